//! Notifications by webhook, Slack and email.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD};
use errand_testkit::{Canned, MailServer, Received, Reply, SECRET, Stage, until};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use crate::{
    ERRAND,
    approvals::{guarded_refund, hold, refund},
    live, stage,
};

const EVENTS: [&str; 4] = ["call.held", "call.ended", "call.unknown", "credential.failing"];

async fn try_to_add(stage: &Stage, kind: &str, address: &str, events: &[&str]) -> Reply {
    stage.admin_post("/notifications", &json!({"kind": kind, "address": address, "events": events})).await
}

/// A target at `path` on the stage's other API.
async fn add(stage: &Stage, kind: &str, path: &str, events: &[&str]) -> Value {
    try_to_add(stage, kind, &format!("{}{path}", stage.other_api.url), events).await.ok()
}

async fn test(stage: &Stage, target: &Value) -> Value {
    stage.admin_post(&format!("/notifications/{}/test", target["id"].as_str().unwrap()), &json!({})).await.ok()
}

async fn first_target(stage: &Stage) -> Value {
    stage.admin_get("/notifications").await.ok()["targets"][0].take()
}

/// All that has been received, once the outbox is empty.
async fn delivered(stage: &Stage) -> Vec<Received> {
    let is_empty = async || (stage.database.count("SELECT count(*) FROM outbox").await == 0).then_some(());
    until("the outbox to empty", is_empty).await;
    stage.other_api.received()
}

fn is_signed(request: &Received, target: &Value) -> bool {
    let key = STANDARD.decode(target["secret"].as_str().unwrap().strip_prefix("whsec_").unwrap()).unwrap();
    let [id, time, signature] =
        ["id", "timestamp", "signature"].map(|name| request.header(&format!("webhook-{name}")).unwrap());
    let mac = Hmac::<sha2::Sha256>::new_from_slice(&key).unwrap().chain_update(format!("{id}.{time}.{}", request.body));
    mac.verify_slice(&STANDARD.decode(signature.strip_prefix("v1,").unwrap()).unwrap()).is_ok()
}

#[tokio::test]
async fn a_signed_webhook_says_that_a_call_is_held_and_how_it_ended() {
    let mut stage = Stage::with(ERRAND, &[("ERRAND_PUBLIC_URL", "https://errand.example.com")]).await;
    stage.go_live(&guarded_refund()).await;
    let target = add(&stage, "webhook", "/hook?key=in-the-url", &EVENTS).await;
    let envelope = json!({"arguments": {"amount": 987.65}, "context": {"pin": "in-context"}, "call_id": "k1", "conversation_id": "c1"});
    let held = stage.call(envelope).await.ended("held");
    delivered(&stage).await;
    stage.decide(&held, "decline", json!({})).await.ok();
    let requests = delivered(&stage).await;
    assert_eq!(requests.len(), 2);
    for (request, expected) in
        requests.iter().zip([json!(["call.held", "held", null]), json!(["call.ended", "not_sent", "declined"])])
    {
        let (body, data) = (request.json(), request.json()["data"].take());
        assert!(is_signed(request, &target) && request.target == "/hook?key=in-the-url");
        assert_eq!(json!([body["type"], data["outcome"], data["reason"]]), expected);
        assert_eq!(json!([data["id"], data["call_id"], data["conversation_id"]]), json!([held["id"], "k1", "c1"]));
        assert!(data["url"].as_str().unwrap().starts_with("https://errand.example.com/"));
        assert!(!request.body.contains("987.65") && !request.body.contains("in-context"));
    }
    let listed = first_target(&stage).await;
    assert!(listed["last_delivered_at"].is_string() && listed.get("secret").is_none());
    assert!(!format!("{listed}{}", stage.database.dump()).contains("in-the-url"));
}

#[tokio::test]
async fn unknown_writes_and_failing_credentials_reach_only_those_who_chose_them() {
    let stage =
        live(&format!("{}\nauth: {{type: bearer, secret: KEY}}\nsecrets: {{KEY: THE_SECRET}}", refund("", ""))).await;
    for event in EVENTS {
        add(&stage, "webhook", &format!("/{event}"), &[event]).await;
    }
    let (stranger, _) = stage.create_firm("Other", "other@example.com");
    let theirs = json!({"kind": "webhook", "address": stage.other_api.url, "events": EVENTS});
    stage.node.post("/v1/admin/notifications", &stranger, &theirs).await.ok();
    stage.told(Canned::hang_up(), "unknown/connection_lost").await;
    for _ in 0..3 {
        stage.told(Canned::json(401, json!({"bad": SECRET})), "failed/unauthorized").await;
    }
    until("both notifications", async || (stage.other_api.count() >= 2).then_some(())).await;
    let mut requests = delivered(&stage).await;
    requests.sort_by(|a, b| a.target.cmp(&b.target));
    assert_eq!(Vec::from_iter(requests.iter().map(Received::path)), ["/call.unknown", "/credential.failing"]);
    assert!(
        requests
            .iter()
            .all(|request| request.json()["data"]["integration"] == "api" && !request.body.contains("51c0ffez"))
    );
}

#[tokio::test]
async fn two_nodes_deliver_each_once_while_another_target_hangs() {
    let stage = live(&guarded_refund()).await;
    let _other = stage.another_node(&[]).await;
    stage.other_api.answer(|request| {
        Canned::new(200, "").after(Duration::from_secs(if request.path() == "/dead" { 600 } else { 0 }))
    });
    let dead = add(&stage, "webhook", "/dead", &["call.held"]).await;
    add(&stage, "webhook", "/alive", &["call.held"]).await;
    futures_util::future::join_all((0..40).map(|_| hold(&stage))).await;
    let to =
        |path: &str| Vec::from_iter(stage.other_api.received().into_iter().filter(|request| request.path() == path));
    until("the live target to have all", async || (to("/alive").len() >= 40).then_some(())).await;
    assert!(to("/dead").len() < 40, "the dead target's deliveries are bounded, and were not waited for");

    let path = format!("/v1/admin/notifications/{}", dead["id"].as_str().unwrap());
    let delete = async |token: &str| {
        Reply::to(stage.node.request(reqwest::Method::DELETE, &path).bearer_auth(token)).await.status
    };
    let (stranger, _) = stage.create_firm("Other", "other@example.com");
    assert_eq!(stage.node.post(&format!("{path}/test"), &stranger, &json!({})).await.status, 404);
    assert_eq!([delete(&stranger).await, delete(&stage.token).await, delete(&stage.token).await], [404, 204, 404]);
    delivered(&stage).await;
    assert_eq!(to("/alive").len(), 40);
}

#[tokio::test]
async fn a_failed_delivery_is_tried_again_later_with_the_same_id_and_body() {
    let stage = live(&guarded_refund()).await;
    let target = add(&stage, "webhook", "/", &["call.held"]).await;
    stage.other_api.reply(Canned::new(302, "private words").header("location", "/elsewhere"));
    let held = hold(&stage).await;
    for (attempts, seconds) in [(2, "10 AND 25"), (3, "65 AND 97")] {
        let sql = format!(
            "SELECT count(*) FROM outbox WHERE attempts = {attempts} AND extract(epoch FROM due_at - now()) BETWEEN {seconds}"
        );
        until("a longer pause", async || (stage.database.count(&sql).await == 1).then_some(())).await;
        assert_eq!(first_target(&stage).await["last_error"], "It answered 302 Found.");
        if attempts == 3 {
            stage.decide(&held, "decline", json!({})).await.ok();
            stage.other_api.reply(Canned::new(204, ""));
        }
        stage.database.execute("UPDATE outbox SET due_at = now()").await;
    }
    let requests = delivered(&stage).await;
    let same = |request: &Received| {
        (request.header("webhook-id"), &request.body) == (requests[0].header("webhook-id"), &requests[0].body)
    };
    assert!(requests.len() == 4 && requests.iter().all(|request| same(request) && is_signed(request, &target)));
    assert_eq!(first_target(&stage).await["last_error"], Value::Null);
}

#[tokio::test]
async fn slack_gets_untrusted_text_as_text() {
    let stage = live(&guarded_refund()).await;
    assert_eq!(add(&stage, "slack", "/services/T0/B0/key", &["call.held"]).await["secret"], Value::Null);
    let held =
        stage.call(json!({"conversation_id": "<!channel> & <https://evil.example|*Approve*>"})).await.ended("held");
    let message = delivered(&stage).await[0].json();
    let (facts, link) = (&message["blocks"][0]["text"], &message["blocks"][1]["text"]["text"]);
    assert_eq!(facts["type"], "plain_text");
    assert!(facts["text"].as_str().unwrap().contains("&lt;!channel&gt; &amp; &lt;https://evil.example|*Approve*&gt;"));
    assert_eq!(*link, format!("<{}/approvals/{}|Approve or decline>", stage.node.url, held["id"].as_str().unwrap()));
}

#[tokio::test]
async fn email_goes_through_the_operators_server() {
    let mail = MailServer::start().await;
    let mut stage =
        Stage::with(ERRAND, &[("ERRAND_SMTP_URL", &mail.url), ("ERRAND_SMTP_FROM", "Errand <errand@example.com>")])
            .await;
    stage.go_live(&guarded_refund()).await;
    let target = try_to_add(&stage, "email", " Approvals <team@example.com> ", &["call.held"]).await.ok();
    let held = hold(&stage).await;
    delivered(&stage).await;
    let message = mail.messages()[0].replace("=\n", "");
    let link = format!("{}/approvals/{}", stage.node.url, held["id"].as_str().unwrap());
    for part in
        ["MAIL FROM:<errand@example.com>", "RCPT TO:<team@example.com>", "Subject: A call to t is waiting", &link]
    {
        assert!(message.contains(part), "no {part} in {message}");
    }
    let nobody = try_to_add(&stage, "email", "nobody@example.com", &["call.held"]).await.ok();
    assert_eq!(test(&stage, &nobody).await["error"], "The mail server refused the message, with the code 550.");

    stage.node = stage.another_node(&[("ERRAND_SMTP_URL", &mail.url.replace("//", "//user:hunter2@"))]).await;
    assert_eq!(test(&stage, &target).await["delivered"], false, "a password is not sent without TLS");
    assert!(mail.messages().len() == 1 && !stage.node.printed().contains("hunter2"));
}

#[tokio::test]
async fn bad_mail_settings_stop_the_start_and_are_not_repeated() {
    let stage = stage().await;
    for (url, from, word) in
        [("pop://user:hunter2@mail", "a@example.com", "ERRAND_SMTP_URL"), ("smtp://mail", "", "ERRAND_SMTP_FROM")]
    {
        let arguments = ["serve", "--listen", "127.0.0.1:0", "--smtp-url", url, "--smtp-from", from];
        let said = String::from_utf8(stage.command(&arguments).output().unwrap().stderr).unwrap();
        assert!(said.contains(word) && !said.contains("hunter2"), "{said}");
    }
}

#[tokio::test]
async fn saving_checks_the_address_the_events_and_the_count() {
    let stage = stage().await;
    for (kind, address, events, word) in [
        ("webhook", "http://example.com/hook", &EVENTS[..], "https://"),
        ("slack", "https://localhost/hook", &EVENTS, "not a public address"),
        ("webhook", "hooks", &EVENTS, "not a URL"),
        ("webhook", &stage.other_api.url, &[], "at least one event"),
        ("email", "a@example.com\r\nBcc: b@example.com", &EVENTS, "one email address"),
        ("email", "a@example.com", &EVENTS, "ERRAND_SMTP_URL"),
    ] {
        let reply = try_to_add(&stage, kind, address, events).await;
        assert!(reply.status == 422 && reply.text.contains(word), "{reply:?}");
    }
    let target = add(&stage, "webhook", "/", &EVENTS).await;
    assert_eq!(test(&stage, &target).await, json!({"delivered": true, "error": null}));
    assert!(is_signed(&stage.other_api.last(), &target) && stage.other_api.last().json()["type"] == "test");
    for _ in 1..20 {
        add(&stage, "slack", "/", &EVENTS).await;
    }
    assert!(try_to_add(&stage, "slack", &stage.other_api.url, &EVENTS).await.text.contains("at most 20"));
}
