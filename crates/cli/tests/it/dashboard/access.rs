//! Walks every route of the dashboard. The list is the router's own, so no route can be left out.

use std::collections::HashMap;

use errand_store::people::Role;
use errand_testkit::{Canned, Reply, Stage};
use errand_web::dashboard::{RouteInfo, route_table};
use reqwest::Method;
use serde_json::json;

use super::{Visitor, id_in, location};
use crate::live;

/// It is in each of the firm's names and calls, so a page that has it has some of the firm's data.
const MARK: &str = "quokka";
const CONFIGURATION: &str = "
name: quokka_api
auth: {type: bearer, secret: KEY}
secrets: {KEY: THE_SECRET}
endpoints:
  - {name: quokka_held, method: POST, tool: {parameters: [note], require_approval: true}}
  - {name: quokka_write, method: POST, tool: {parameters: [note]}}
actions: [{label: Quokka action, description: An action., method: GET, url: API_URL/hook}]
policies: [{name: quokka_policy, effect: refuse, when: [{field: channel, op: equals, value: teams}], message: No.}]";

const OPEN_TO_STRANGERS: [&str; 3] = ["/sign-in", "/setup/{token}", "/welcome/{token}"];
const VIEWERS_CHANGES: [&str; 3] = ["/sign-out", "/settings/account", "/settings/account/password"];
const APPROVERS_CHANGES: [&str; 2] = ["/approvals/{id}/approve", "/approvals/{id}/decline"];
/// Enough for most forms to get as far as looking their subject up.
const FIELDS: [(&str, &str); 2] = [("role", "admin"), ("happened", "true")];

/// A firm with one of everything.
struct Walk {
    stage: Stage,
    admin: Visitor,
    /// What goes in a route's placeholder, by the segment before it.
    subjects: HashMap<&'static str, String>,
}

impl Walk {
    async fn new() -> Self {
        let stage = live(CONFIGURATION).await;
        let admin = Visitor::admin(&stage).await;
        admin.invite("quokka@example.com", "viewer").await;
        stage.api.reply(Canned::hang_up());
        let call = async |tool, outcome| {
            let envelope = json!({"tool": tool, "arguments": {"note": MARK}, "conversation_id": MARK});
            stage.call(envelope).await.ended(outcome)["id"].as_str().unwrap().to_owned()
        };
        let (held, unknown) =
            (call("quokka_held", "held").await, call("quokka_write", "unknown/connection_lost").await);
        let target = json!({"kind": "webhook", "address": stage.other_api.url, "events": ["credential.failing"]});
        stage.admin_post("/notifications", &target).await.ok();
        upload(&admin, "/integrations/import", "curl https://quokka.example.com/orders").await;
        let subjects = HashMap::from([
            ("actions", "quokka_action".to_owned()),
            ("agents", id_in(&stage, "agents").await),
            ("approvals", held),
            ("decisions", unknown.clone()),
            ("endpoints", "quokka_write".to_owned()),
            ("import", id_in(&stage, "unfinished_imports").await),
            ("integrations", id_in(&stage, "integrations").await),
            ("keys", id_in(&stage, "agent_keys").await),
            ("logs", unknown),
            ("notifications", id_in(&stage, "notification_targets").await),
            ("people", id_in(&stage, "users WHERE role = 'viewer'").await),
            ("policies", id_in(&stage, "policies").await),
            ("tokens", id_in(&stage, "admin_tokens").await),
            ("versions", "1".to_owned()),
        ]);
        Self { stage, admin, subjects }
    }

    /// Each route behind the sign-in, with a path that names this firm's things. Signing out comes last.
    fn routes(&self) -> Vec<(RouteInfo, String)> {
        let mut routes: Vec<_> = route_table().into_iter().filter(|route| route.needs.is_some()).collect();
        routes.sort_by_key(|route| route.path == "/sign-out");
        routes.into_iter().map(|route| (route.clone(), self.filled(route.path))).collect()
    }

    fn filled(&self, path: &str) -> String {
        let segments: Vec<&str> = path.split('/').collect();
        let fill = |pair: &[&str]| match (pair[1].starts_with('{'), self.subjects.get(pair[0])) {
            (false, _) => format!("/{}", pair[1]),
            (true, Some(subject)) => format!("/{subject}"),
            (true, None) => panic!("for {path}, give the walk's firm one of `{}`", pair[0]),
        };
        segments.windows(2).map(fill).collect()
    }

    /// All that a change to the firm would show in.
    async fn state(&self) -> String {
        let firm = "(SELECT id FROM firms WHERE name = 'Test firm')";
        let events =
            self.stage.database.count(&format!("SELECT count(*) FROM audit_events WHERE firm_id = {firm}")).await;
        let (drafts, calls) = (self.stage.admin_get("/export").await.text, self.stage.admin_get("/calls").await.text);
        format!("{events} {} {} {drafts} {calls}", self.stage.api.count(), self.stage.other_api.count())
    }
}

/// A route takes one of the two kinds of form, and answers 400 to the other.
async fn ask(visitor: &Visitor, route: &RouteInfo, path: &str) -> Reply {
    if route.method == Method::GET {
        return visitor.get(path).await;
    }
    let reply = visitor.post(path, &FIELDS).await;
    if reply.status != 400 || !reply.text.contains("The form cannot be read") {
        return reply;
    }
    upload(visitor, path, "").await
}

async fn upload(visitor: &Visitor, path: &str, source: &str) -> Reply {
    let part = |name, text| format!("--b\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{text}\r\n");
    let body = part("csrf", visitor.csrf.as_str()) + &part("source", source) + "--b--\r\n";
    Reply::to(visitor.request(Method::POST, path).header("content-type", "multipart/form-data; boundary=b").body(body))
        .await
}

#[test]
fn only_these_routes_ask_for_less_than_an_admin_to_change_something() {
    for RouteInfo { method, path, needs } in route_table() {
        let is_expected = match needs {
            None => OPEN_TO_STRANGERS.contains(&path),
            Some(Role::Viewer) => method == Method::GET || VIEWERS_CHANGES.contains(&path),
            Some(Role::Approver) => method == Method::GET || APPROVERS_CHANGES.contains(&path),
            Some(Role::Admin) => true,
        };
        assert!(is_expected, "{method} {path} needs only {needs:?}");
    }
}

#[tokio::test]
async fn the_firms_admin_can_open_every_page_and_that_changes_nothing() {
    let walk = Walk::new().await;
    let before = walk.state().await;
    for (_, path) in walk.routes().iter().filter(|(route, _)| route.method == Method::GET) {
        let reply = walk.admin.get(path).await;
        assert!(
            reply.status == 200 || (reply.status == 303 && !location(&reply).contains("sign-in")),
            "{path}: {reply:?}"
        );
        assert!(!reply.text.contains("51c0ffez"), "{path} shows a secret");
        assert!(reply.headers["content-security-policy"].to_str().unwrap().contains("script-src 'self';"), "{path}");
        assert_eq!(reply.headers["cache-control"], "no-store", "{path}");
    }
    assert_eq!(walk.state().await, before);
}

#[tokio::test]
async fn a_stranger_is_sent_to_sign_in() {
    let walk = Walk::new().await;
    let (stranger, before) = (Visitor::stranger(&walk.stage.node.url), walk.state().await);
    for (route, path) in walk.routes() {
        let reply = ask(&stranger, &route, &path).await;
        assert!(reply.status == 303 && location(&reply).starts_with("/sign-in"), "{path}: {reply:?}");
        assert!(!reply.headers.contains_key("set-cookie"), "{path} starts a session");
    }
    assert_eq!(walk.state().await, before);
}

#[tokio::test]
async fn viewers_and_approvers_reach_only_what_their_role_allows() {
    let walk = Walk::new().await;
    for role in [Role::Viewer, Role::Approver] {
        let link = walk.admin.invite(&format!("{role}@example.com"), role.as_str()).await;
        let (person, before) = (Visitor::welcomed(&walk.stage, &link).await, walk.state().await);
        for (route, path) in walk.routes() {
            if route.needs > Some(role) {
                assert_eq!(ask(&person, &route, &path).await.status, 403, "{role}: {} {path}", route.method);
            } else if route.method == Method::GET {
                assert!(matches!(person.get(&path).await.status, 200 | 303), "{role}: {path}");
            }
        }
        assert!(person.is_signed_in().await);
        assert_eq!(walk.state().await, before);
    }
}

#[tokio::test]
async fn another_firms_admin_finds_nothing_and_changes_nothing() {
    let walk = Walk::new().await;
    let (_, link) = walk.stage.create_firm("Other firm", "other@example.com");
    let (outsider, before) = (Visitor::welcomed(&walk.stage, &link).await, walk.state().await);
    for (route, path) in walk.routes() {
        let reply = ask(&outsider, &route, &path).await;
        assert!(reply.status < 500 && !reply.text.to_lowercase().contains(MARK), "{} {path}: {reply:?}", route.method);
        assert!(!route.path.contains('{') || reply.status == 404, "{} {path}: {}", route.method, reply.status);
    }
    assert_eq!(walk.state().await, before);
}

#[tokio::test]
async fn a_post_from_another_site_or_without_the_token_is_refused() {
    let walk = Walk::new().await;
    let (before, other) = (walk.state().await, Visitor::signed_in(&walk.stage, "admin@example.com").await);
    let open = OPEN_TO_STRANGERS.map(|path| path.replace("{token}", "0"));
    let posts: Vec<_> = walk.routes().into_iter().filter(|(route, _)| route.method == Method::POST).collect();
    for (route, path) in &posts {
        for csrf in ["", &other.csrf] {
            let forged = Visitor { csrf: csrf.to_owned(), ..walk.admin.clone() };
            assert_eq!(ask(&forged, route, path).await.status, 403, "{path}");
        }
    }
    let elsewhere = [
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
        ("origin", "https://elsewhere.example"),
        ("origin", "null"),
    ];
    for path in posts.iter().map(|(_, path)| path).chain(&open) {
        for (name, value) in elsewhere {
            assert_eq!(Reply::to(walk.admin.form(path, &FIELDS).header(name, value)).await.status, 403, "{path}");
        }
    }
    let from_here = walk.admin.form("/settings/account", &[("name", "A")]).header("origin", &walk.stage.node.url);
    assert_eq!(Reply::to(from_here).await.status, 303);
    assert_eq!(walk.state().await, before);
}

#[tokio::test]
async fn an_endless_form_or_upload_is_cut_off() {
    let stage = crate::limits::capped().await;
    let admin = Visitor::admin(&stage).await;
    let chunk = format!("4000\r\n{}\r\n", "a".repeat(0x4000));
    for (path, kind) in [
        ("/settings/tokens", "application/x-www-form-urlencoded"),
        ("/integrations/import", "multipart/form-data; boundary=b"),
    ] {
        let headers =
            format!("Host: a\r\nCookie: {}\r\nContent-Type: {kind}\r\nTransfer-Encoding: chunked", admin.cookie);
        let start = format!("POST {path} HTTP/1.1\r\n{headers}\r\n\r\n");
        assert_eq!(crate::limits::status(&stage, start, chunk.clone()).await, 413, "{path}");
    }
    assert!(admin.is_signed_in().await);
}
