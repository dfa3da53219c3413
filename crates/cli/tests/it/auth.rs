//! The credentials that the firm's API receives.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use errand_testkit::{Canned, SECRET, Stage};
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::stage;

fn oauth(secret: &str, more: &str) -> String {
    format!(
        "auth: {{type: oauth2_client_credentials, token_url: OTHER_URL/token, client_id_secret: ID, client_secret_secret: KEY, {more}}}\n\
         secrets: {{ID: my client, KEY: {secret}}}\nendpoints: [{{method: POST}}]"
    )
}

/// Its issuer gives `issued-token-1`, `issued-token-2` and so on.
async fn with_issuer(more: &str, expires_in: Value, delay: Duration) -> Stage {
    let (mut stage, issued) = (stage().await, AtomicUsize::new(1));
    stage.other_api.answer(move |_| {
        let token = format!("issued-token-{}", issued.fetch_add(1, Ordering::SeqCst));
        let reply = json!({"access_token": token, "expires_in": expires_in, "scope": ["a"]});
        Canned::json(200, reply).header("content-type", "text/plain").after(delay)
    });
    stage.go_live(&oauth("THE_SECRET", more)).await;
    stage
}

async fn token_used(stage: &Stage) -> String {
    stage.sent("{}").await.header("authorization").unwrap().replace("Bearer issued-token-", "")
}

#[tokio::test]
async fn fixed_credentials_replace_any_other_header_and_are_redacted() {
    let mut stage = stage().await;
    let pair = STANDARD.encode(format!("broker:{SECRET}"));
    for (auth, header, value) in [
        ("type: api_key, secret: KEY", "x-api-key", SECRET.to_owned()),
        ("type: bearer, secret: KEY", "authorization", format!("Bearer {SECRET}")),
        ("type: basic, username_secret: USER, password_secret: KEY", "authorization", format!("Basic {pair}")),
        ("type: basic, username_secret: USER", "authorization", "Basic YnJva2VyOg==".to_owned()),
    ] {
        let secrets = "secrets: {KEY: THE_SECRET, USER: broker}";
        stage.go_live(&format!("auth: {{{auth}}}\n{secrets}\nendpoints: [{{headers: {{{header}: other}}}}]")).await;
        let result = stage.told(Canned::json(200, json!(value)), "succeeded").await;
        assert_eq!(Vec::from_iter(stage.api.last().headers.get_all(header)), [&value]);
        assert_eq!(result["body"].as_str().unwrap().rsplit(' ').next(), Some("[redacted]"));
    }
    let faults = stage.refused("auth: {type: bearer, secret: KEY}\nsecrets: {KEY: \"a\\nb\"}").await;
    assert!(faults.contains("line break"), "{faults}");
    assert!(!stage.refused("auth: {type: bearer, secret: sk-pasted-here}").await.contains("pasted"));
}

#[tokio::test]
async fn a_token_is_kept_until_its_credential_changes() {
    let mut stage = with_issuer("scope: read write, extra: {audience: a b}", json!("3600"), Duration::ZERO).await;
    assert_eq!(token_used(&stage).await, "1");
    let form = Value::from_iter(stage.other_api.last().form());
    let expected = json!({"grant_type": "client_credentials", "scope": "read write", "client_id": "my client", "client_secret": SECRET, "audience": "a b"});
    assert_eq!(form, expected);
    stage.new_key("preview").await;
    assert_eq!(token_used(&stage).await, "1", "another change to the firm keeps the token");
    // As read from a file, with its line break.
    stage.go_live(&oauth(r#""a b+c\n""#, "send_as: basic").replace("my client", "' my client '")).await;
    assert_eq!(token_used(&stage).await, "2");
    let request = stage.other_api.last();
    assert_eq!(request.body, "grant_type=client_credentials");
    assert_eq!(request.header("authorization").unwrap(), format!("Basic {}", STANDARD.encode("my+client:a+b%2Bc")));
}

#[tokio::test]
async fn an_expired_token_is_renewed() {
    let stage = with_issuer("", json!(0), Duration::ZERO).await;
    assert_eq!([token_used(&stage).await, token_used(&stage).await], ["1", "2"]);
}

#[tokio::test]
async fn a_401_is_retried_once_and_concurrent_calls_share_the_new_token() {
    let stage = with_issuer("", Value::Null, Duration::from_millis(100)).await;
    let both_tokens = r#"["issued-token-1", "issued-token-2"]"#;
    stage.api.answer(move |request| match request.header("authorization") {
        Some("Bearer issued-token-1") => Canned::new(401, "issued-token-1"),
        _ => Canned::new(200, both_tokens),
    });
    let calls = join_all((0..10).map(|_| stage.call(json!({})))).await;
    assert_eq!(stage.other_api.count(), 2);
    for call in calls.iter().map(|reply| reply.ended("succeeded")) {
        assert_eq!(call["result"]["body"], json!(["[redacted]", "[redacted]"]));
        let record = stage.record_of(&call).await;
        let own =
            stage.api.received().into_iter().filter(|request| request.header("idempotency-key") == call["id"].as_str());
        assert_eq!(own.count(), record["attempts"].as_array().unwrap().len());
        assert!(!record.to_string().contains("issued-token"));
    }
    let before = stage.api.count();
    stage.told(Canned::new(401, "{}"), "failed/unauthorized").await;
    assert_eq!(stage.api.count(), before + 2);
}

#[tokio::test]
async fn a_failed_token_request_is_explained_and_not_remembered() {
    let stage = with_issuer("", Value::Null, Duration::ZERO).await;
    stage
        .other_api
        .reply(Canned::json(400, json!({"error": "invalid_client", "error_description": format!("Not {SECRET}")})));
    let call = stage.call(json!({})).await.ended("not_sent/auth_failed");
    assert_eq!(
        stage.record_of(&call).await["cause"],
        "The token request failed: HTTP 400, invalid_client: Not [redacted]."
    );
    stage.other_api.reply(Canned::new(200, r#"{"access_token": "issued-token-9"}"#));
    assert_eq!(token_used(&stage).await, "9");
}
