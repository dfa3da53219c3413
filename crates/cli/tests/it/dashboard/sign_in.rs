//! Links, passwords, throttling, and how sessions end.

use errand_testkit::{Reply, Stage, until};
use reqwest::Method;

use super::{PASSWORD, Visitor, location, path_of};
use crate::{ERRAND, stage};

const ADMIN: &str = "admin@example.com";

#[tokio::test]
async fn a_link_survives_being_looked_at_and_works_once() {
    let stage = stage().await;
    let (stranger, path) = (Visitor::stranger(&stage.node.url), path_of(&stage.sign_in_url));
    assert_eq!([stranger.get(path).await.status, stranger.get(path).await.status], [200, 200]);
    assert_eq!(stranger.post(path, &[("password", "short")]).await.status, 422);
    assert_eq!(stranger.get(&path.replace("welcome", "setup")).await.status, 404);
    let admin = Visitor::admin(&stage).await;
    assert_eq!(stranger.post(path, &[("password", "another long password")]).await.status, 404);

    let link = admin.invite("late@example.com", "viewer").await;
    stage.database.execute("UPDATE sign_in_links SET expires_at = now()").await;
    assert_eq!(stranger.post(path_of(&link), &[("password", PASSWORD)]).await.status, 404);
    let dump = stage.database.dump();
    assert!(dump.contains("$argon2id$") && !dump.contains(PASSWORD));
}

#[tokio::test]
async fn a_set_up_link_ends_once_there_is_a_firm() {
    let stage = Stage::without_firm(ERRAND, &[]).await;
    until("the link", async || stage.node.printed().contains("/setup/").then_some(())).await;
    let path = stage.node.printed_word("/setup/").replace(&stage.node.url, "");
    stage.create_firm("Made on the command line", ADMIN);
    let fields = [("firm", "Second"), ("email", "second@example.com"), ("password", PASSWORD)];
    assert_eq!(Visitor::stranger(&stage.node.url).post(&path, &fields).await.status, 404);
    assert_eq!(stage.database.count("SELECT count(*) FROM firms").await, 1);
}

#[tokio::test]
async fn guesses_are_throttled_alike_whether_or_not_the_account_exists() {
    let stage = stage().await;
    let (_, second) = (Visitor::admin(&stage).await, stage.another_node(&[]).await);
    let nodes = [&stage.node.url, &second.url].map(|url| Visitor::stranger(url));
    for number in 0..12 {
        let spelled = |email: &str| if number % 3 == 0 { email.to_uppercase() } else { email.to_owned() };
        let mut pages = Vec::new();
        for email in [ADMIN, "nobody@example.com"].map(spelled) {
            let reply = nodes[number % 2].try_password(&email, "a wrong guess").await;
            assert_eq!(reply.status, if number < 10 { 422 } else { 429 });
            pages.push(reply.text.replace(&email, ""));
        }
        assert_eq!(pages[0], pages[1]);
    }
    assert_eq!(nodes[0].try_password(ADMIN, PASSWORD).await.status, 429);
    stage.database.execute("UPDATE sign_in_tries SET expires_at = now()").await;
    assert_eq!(nodes[0].try_password(ADMIN, PASSWORD).await.status, 303);
}

#[tokio::test]
async fn signing_in_gives_a_new_session_and_stays_on_this_site() {
    let stage = stage().await;
    let mut admin = Visitor::admin(&stage).await;
    let away = ["//elsewhere.example", "/\\elsewhere.example", "/\t/elsewhere.example", "https://elsewhere.example"];
    for (next, expected) in away.map(|next| (next, "/")).into_iter().chain([("/logs?q=a", "/logs?q=a")]) {
        let reply = admin.post("/sign-in", &[("email", ADMIN), ("password", PASSWORD), ("next", next)]).await;
        assert_eq!(location(&reply), expected);
        let again = admin.entered(reply).await;
        assert!(again.cookie != admin.cookie && again.csrf != admin.csrf && !admin.is_signed_in().await);
        admin = again;
    }
}

#[tokio::test]
async fn the_cookie_is_secure_under_https_and_the_apis_ignore_it() {
    let stage = Stage::with(ERRAND, &[("ERRAND_PUBLIC_URL", "https://errand.example.com")]).await;
    let stranger = Visitor::stranger(&stage.node.url);
    let reply = stranger.post(path_of(&stage.sign_in_url), &[("password", PASSWORD)]).await;
    for part in ["__Host-errand=", "HttpOnly", "SameSite=Lax", "Secure"] {
        assert!(reply.headers["set-cookie"].to_str().unwrap().contains(part), "{reply:?}");
    }
    assert_eq!(stranger.entered(reply).await.get("/v1/admin/export").await.status, 401);
}

#[tokio::test]
async fn signing_out_ends_a_session_even_if_it_is_saved_back() {
    let stage = stage().await;
    let (admin, elsewhere) = (Visitor::admin(&stage).await, Visitor::signed_in(&stage, ADMIN).await);
    stage.database.execute("CREATE TABLE in_flight AS SELECT * FROM sessions").await;
    admin.post("/sign-out", &[]).await;
    stage.database.execute("INSERT INTO sessions SELECT * FROM in_flight ON CONFLICT DO NOTHING").await;
    assert_eq!([admin.is_signed_in().await, elsewhere.is_signed_in().await], [false, true]);
}

#[tokio::test]
async fn a_new_password_needs_the_old_one_and_ends_other_sessions() {
    let stage = stage().await;
    let (admin, elsewhere) = (Visitor::admin(&stage).await, Visitor::signed_in(&stage, ADMIN).await);
    let new = " spaces count here ";
    let change =
        async |current| admin.post("/settings/account/password", &[("current", current), ("password", new)]).await;
    assert_eq!(change("a wrong guess").await.status, 422);
    assert!(elsewhere.is_signed_in().await);
    let renewed = admin.entered(change(PASSWORD).await).await;
    assert_eq!(
        [renewed.is_signed_in().await, admin.is_signed_in().await, elsewhere.is_signed_in().await],
        [true, false, false]
    );
    for (password, status) in [(PASSWORD, 422), (new.trim(), 422), (new, 303)] {
        assert_eq!(elsewhere.try_password(ADMIN, password).await.status, status);
    }
}

#[tokio::test]
async fn a_session_ends_when_idle_or_old() {
    let stage = stage().await;
    let pass = async |hours: u32| {
        let span = format!("interval '{hours} hours'");
        let sql = format!("UPDATE sign_ins SET last_seen_at = last_seen_at - {span}, expires_at = expires_at - {span}");
        stage.database.execute(&sql).await;
    };
    let idle = Visitor::admin(&stage).await;
    pass(23).await;
    assert_eq!(Reply::to(idle.request(Method::GET, "/logs").header("errand-poll", "1")).await.status, 200);
    pass(2).await;
    assert!(!idle.is_signed_in().await, "a live tail is not activity");

    let busy = Visitor::signed_in(&stage, ADMIN).await;
    for step in 1..=15 {
        pass(23).await;
        assert_eq!(busy.is_signed_in().await, step * 23 < 14 * 24, "after {step} steps");
    }
}

#[tokio::test]
async fn behind_a_proxy_tries_are_counted_for_each_client_and_for_all() {
    let stage = stage().await;
    let visitor = Visitor::admin(&stage).await;
    let try_from = async |hops: &str, password| {
        let form = visitor.form("/sign-in", &[("email", ADMIN), ("password", password)]);
        Reply::to(form.header("x-forwarded-for", hops)).await.status
    };
    // What a client puts before the proxy's own entry counts for nothing.
    for n in 0..11 {
        assert_eq!(try_from(&format!("192.0.2.{n}, 203.0.113.1"), "wrong").await, if n < 10 { 422 } else { 429 });
    }
    assert_eq!(try_from("203.0.113.2", PASSWORD).await, 303);
    for n in 0..101 {
        assert_eq!(try_from(&format!("198.51.100.{n}"), "wrong").await, if n < 100 { 422 } else { 429 });
    }
}

#[tokio::test]
async fn people_sign_in_where_the_tables_are_in_another_schema() {
    let database = errand_testkit::Database::new().await;
    database.execute("CREATE SCHEMA AUTHORIZATION CURRENT_USER").await;
    let stage = Stage::with(ERRAND, &[("DATABASE_URL", &database.url)]).await;
    assert!(Visitor::admin(&stage).await.is_signed_in().await);
    assert_eq!(database.count("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'").await, 0);
}
