//! Roles, removal and admin tokens.

use super::{PASSWORD, Visitor, id_in, link_in, path_of};
use crate::stage;

#[tokio::test]
async fn a_change_of_role_or_a_removal_applies_to_the_next_request() {
    let stage = stage().await;
    let admin = Visitor::admin(&stage).await;
    let other = Visitor::welcomed(&stage, &admin.invite("other@example.com", "admin").await).await;
    let person = format!("/settings/people/{}", id_in(&stage, "users WHERE email LIKE 'other%'").await);
    assert_eq!(admin.post("/settings/people", &[("email", "OTHER@example.com"), ("role", "viewer")]).await.status, 422);
    assert_eq!(other.get("/settings/people").await.status, 200);
    admin.post(&format!("{person}/role"), &[("role", "approver")]).await;
    assert_eq!(other.get("/settings/people").await.status, 403);

    let first = link_in(&admin.post(&format!("{person}/link"), &[]).await);
    let second = link_in(&admin.post(&format!("{person}/link"), &[]).await);
    assert_eq!([other.get(path_of(&first)).await.status, other.get(path_of(&second)).await.status], [404, 200]);
    admin.post(&format!("{person}/remove"), &[]).await;
    assert!(!other.is_signed_in().await);
    assert_eq!(other.get(path_of(&second)).await.status, 404);
    assert_eq!(other.try_password("other@example.com", PASSWORD).await.status, 422);
}

#[tokio::test]
async fn the_last_admin_stays() {
    let stage = stage().await;
    let first = Visitor::admin(&stage).await;
    let link = first.invite("second@example.com", "admin").await;
    let page_of =
        async |name| format!("/settings/people/{}", id_in(&stage, &format!("users WHERE email LIKE '{name}%'")).await);
    let (own, other) = (page_of("admin").await, page_of("second").await);
    let admins = async || stage.database.count("SELECT count(*) FROM users WHERE role = 'admin'").await;
    for verb in ["role", "remove"] {
        first.post(&format!("{own}/{verb}"), &[("role", "viewer")]).await;
        assert!(
            first.get("/settings/people").await.text.contains("A firm needs an admin"),
            "an invitation is no admin"
        );
    }
    assert_eq!(admins().await, 2);

    let second = Visitor::welcomed(&stage, &link).await;
    let (own, other) = (format!("{own}/role"), format!("{other}/role"));
    tokio::join!(first.post(&own, &[("role", "viewer")]), second.post(&other, &[("role", "viewer")]));
    assert_eq!(admins().await, 1);
}

#[tokio::test]
async fn an_admin_token_is_shown_once_and_works_until_it_is_revoked() {
    let stage = stage().await;
    let admin = Visitor::admin(&stage).await;
    let token = link_in(&admin.post("/settings/tokens", &[("name", "Pipeline")]).await);
    assert!(!admin.get("/settings/tokens").await.text.contains(&token));
    assert_eq!(stage.node.get("/v1/admin/export", &token).await.status, 200);
    admin
        .post(&format!("/settings/tokens/{}/revoke", id_in(&stage, "admin_tokens WHERE name = 'Pipeline'").await), &[])
        .await;
    assert_eq!(stage.node.get("/v1/admin/export", &token).await.status, 401);
}

#[tokio::test]
async fn whoever_stops_being_an_admin_loses_their_tokens_and_links_and_has_their_keys_pointed_out() {
    let stage = stage().await;
    stage.admin_post("/apply", &serde_json::json!({"agents": [{"name": "helper"}]})).await.ok();
    let keys = format!("/agents/{}/keys", id_in(&stage, "agents").await);
    let admin = Visitor::admin(&stage).await;
    for (name, verb) in [("demoted", "role"), ("removed", "remove")] {
        let other = Visitor::welcomed(&stage, &admin.invite(&format!("{name}@example.com"), "admin").await).await;
        let token = link_in(&other.post("/settings/tokens", &[("name", "Mine")]).await);
        other.post(&keys, &[("kind", "live")]).await;
        let link = other.invite(&format!("by-{name}@example.com"), "admin").await;
        let link_works = async || Visitor::stranger(&stage.node.url).get(path_of(&link)).await.status == 200;
        let person = format!("/settings/people/{}", id_in(&stage, &format!("users WHERE email LIKE '{name}%'")).await);
        admin.post(&format!("{person}/role"), &[("role", "admin")]).await;
        assert_eq!(stage.node.get("/v1/admin/export", &token).await.status, 200);
        assert!(link_works().await);
        admin.post(&format!("{person}/{verb}"), &[("role", "viewer")]).await;
        assert!(!link_works().await);
        assert_eq!(stage.node.get("/v1/admin/export", &token).await.status, 401);
        assert!(admin.get("/settings/people").await.text.contains("may still have 1 agent key that they made"));
    }
    stage.admin_get("/export").await.ok();
}
