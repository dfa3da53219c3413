//! Custom actions.

use errand_testkit::{Canned, SECRET};
use serde_json::json;

use crate::{live, stage};

fn action(method: &str, more: &str) -> String {
    let fields = "[{name: order, required: true}, {name: people}, {name: note}]";
    format!(
        "actions: [{{label: T, description: d, method: {method}, url: 'API_URL/hook/?shop=7', fields: {fields}, {more}}}]"
    )
}

#[tokio::test]
async fn a_get_appends_its_fields_and_sends_its_header_as_given() {
    let header = format!("auth_header: {{name: Authorization, value: 'Token {SECRET}'}}");
    let stage = live(&action("GET", &header)).await;
    let request = stage.sent("{note: 'a&b', order: 7, people: ''}").await;
    assert_eq!(request.target, "/hook/?shop=7&order=7&note=a%26b");
    assert_eq!(request.header("authorization").unwrap(), format!("Token {SECRET}"));
    assert_eq!(
        (request.header("accept"), request.header("idempotency-key")),
        (Some("application/json, text/plain"), None)
    );
    stage.api.reply(Canned::json(403, json!(format!("Bad key {SECRET}"))));
    let call = stage.call(json!({"arguments": {"order": "1"}})).await.ended("failed/rejected");
    assert_eq!(call["result"]["body"], r#""Bad key [redacted]""#);
}

#[tokio::test]
async fn a_post_sends_strings_and_a_source_that_the_agent_cannot_set() {
    let stage = live(&action("POST", "")).await;
    stage
        .call(json!({"arguments": {"people": 4, "order": "A-1", "note": ""}, "channel": "slack"}))
        .await
        .ended("succeeded");
    assert_eq!(
        stage.api.last().body,
        r#"{"order":"A-1","people":"4","_source":{"assistant":"Shop helper","channel":"slack"}}"#
    );
    let envelope = json!({"tool": "t", "arguments": {"order": "A-1"}, "channel": "web"});
    stage.node.post("/v1/calls", &stage.new_key("preview").await, &envelope).await.ended("succeeded");
    assert_eq!(stage.api.last().json()["_source"]["channel"], "test");
    stage.stopped("{order: A-1, _source: forged}", "invalid_arguments").await;
    stage.stopped("{order: ''}", "invalid_arguments").await;
}

#[tokio::test]
async fn only_the_start_of_an_answer_counts() {
    let stage = live("actions: [{label: T, description: d, method: GET, url: API_URL}]").await;
    assert_eq!(stage.told(Canned::new(200, r#"{"a": 1.50}"#), "succeeded").await["body"].to_string(), r#"{"a":1.50}"#);
    assert_eq!(stage.told(Canned::new(200, "Accepted"), "succeeded").await["body"], "Accepted");
    let long = stage.told(Canned::new(200, "é".repeat(4001)), "succeeded").await;
    assert_eq!(long["body"], "é".repeat(4000));
    assert!(long["message"].as_str().unwrap().ends_with(" The response was truncated."));
    assert_eq!(stage.told(Canned::new(500, "é".repeat(400)), "failed/server_error").await["body"], "é".repeat(300));
}

#[tokio::test]
async fn saving_checks_labels_counts_and_the_header() {
    let stage = stage().await;
    let labelled = |label: &str| format!("{{label: \"{label}\", description: d, method: GET, url: API_URL}}");
    stage.apply(&format!("actions: [{}, {}]", labelled("Where's my café order?"), labelled("24h help"))).await.ok();
    let tools = stage.node.get("/v1/tools", &stage.new_key("preview").await).await.ok();
    assert_eq!([&tools["tools"][0]["name"], &tools["tools"][1]["name"]], ["wheres_my_cafe_order", "_24h_help"]);

    let thirteen = Vec::from_iter((0..13).map(|n| labelled(&format!("A {n}")))).join(", ");
    for (integration, word) in [
        (format!("actions: [{thirteen}]"), "at most 12"),
        (format!("endpoints: [{{}}]\nactions: [{}]", labelled("T")), "already has"),
        (action("PUT", ""), "POST"),
        (action("GET", "auth_header: {name: X Key, value: v}"), "hyphens"),
        (action("GET", "auth_header: {name: Host, value: v}"), "itself"),
        (action("GET", "auth_header: {name: X-Key, value: \"a\\nb\"}"), "one line"),
    ] {
        let faults = stage.refused(&integration).await;
        assert!(faults.contains(word), "{faults}");
    }
}

#[tokio::test]
async fn an_answer_does_not_give_the_agent_a_hooks_key() {
    let url = "API_URL/hooks/orders/7f3a9c?code=xKfPqZ&region=Europe";
    let stage = live(&format!("actions: [{{label: T, description: d, method: POST, url: '{url}'}}]")).await;
    let answer = stage.told(Canned::new(200, url), "succeeded").await;
    assert_eq!(answer["body"], "API_URL/hooks/orders/[redacted]?code=[redacted]&region=Europe");
    let error = stage.told(Canned::new(404, format!("No route: {url}")), "failed/rejected").await;
    assert_eq!(error["body"], "No route: API_URL[redacted]?[redacted]&[redacted]");
}
