//! What the agent is told, and what is recorded.

use std::time::Duration;

use errand_testkit::{Canned, SECRET, Stage, until};
use serde_json::{Value, json};

use crate::{ERRAND, live};

const SUCCEEDED: &str = "The t call succeeded. Answer using only fields present in the body: never invent values.";

#[tokio::test]
async fn a_body_is_decoded_and_parsed_whatever_it_is_called() {
    let stage = live("endpoints: [{}]").await;
    let latin = Canned::new(200, b"[\"Zo\xeb\"]".to_vec()).header("content-type", "text/html; charset=\"ISO-8859-1\"");
    for (answer, body) in [
        (Canned::new(201, r#"{"z": 9007199254740993, "a": 18.40}"#), r#"{"z":9007199254740993,"a":18.40}"#),
        (Canned::new(200, "\u{feff}[1]").gzipped(), "[1]"),
        (latin, r#"["Zoë"]"#),
        (Canned::new(200, "Done."), r#"{"raw":"Done."}"#),
        (Canned::new(204, ""), "null"),
        (Canned::new(200, b"\0\xff".to_vec()), r#"{"raw":"\u0000�"}"#),
    ] {
        let result = stage.told(answer, "succeeded").await;
        assert_eq!((result["message"].as_str(), result["body"].to_string().as_str()), (Some(SUCCEEDED), body));
        assert_eq!(Vec::from_iter(result.as_object().unwrap().keys()), ["status", "message", "body"]);
    }
}

#[tokio::test]
async fn fields_are_selected_then_secrets_redacted_then_the_body_cut() {
    let stage = live("secrets: {KEY: THE_SECRET}\nendpoints: [{tool: {response_fields: [a]}}]").await;
    let fits = json!({"a": "é".repeat(7992)});
    assert_eq!(
        stage.told(Canned::json(200, json!({"b": "x".repeat(9000), "a": fits["a"]})), "succeeded").await["body"],
        fits
    );
    let long = stage.told(Canned::json(200, json!({"a": format!("{}{SECRET}", "é".repeat(7989))})), "succeeded").await;
    let excerpt = format!("{{\"a\":\"{}[reda", "é".repeat(7989));
    assert_eq!(
        long,
        json!({"status": 200, "message": format!("{SUCCEEDED} The response was truncated."), "body_excerpt": excerpt})
    );
    let none = stage.told(Canned::json(200, json!({"b": 1})), "succeeded").await;
    assert_eq!(
        (&none["body"], none["message"].as_str().unwrap().ends_with("none of the expected fields.")),
        (&json!({}), true)
    );
}

#[tokio::test]
async fn each_status_has_its_outcome() {
    let success = "[{field: body.ok, op: equals, value: true}, {field: headers.X-Done, op: present}]";
    let mut stage = crate::stage().await;
    for (method, gateway) in [("GET", "failed/server_error"), ("POST", "unknown/server_error")] {
        stage
            .go_live(&format!("endpoints: [{{method: {method}, success: {success}, tool: {{response_fields: [ok]}}}}]"))
            .await;
        let whole = json!({"ok": "true", "hint": "h"});
        let before = stage.api.count();
        let cases = [
            (200, "failed/condition_failed", json!({"ok": "true"})),
            (404, "failed/rejected", whole.clone()),
            (401, "failed/unauthorized", whole.clone()),
            (429, "failed/rate_limited", whole.clone()),
            (302, "failed/server_error", Value::Null),
            (500, "failed/server_error", Value::Null),
            (502, gateway, Value::Null),
            (504, gateway, Value::Null),
        ];
        for (status, expected, body) in &cases {
            let answer = Canned::json(*status, whole.clone())
                .header("retry-after", "37")
                .header("location", &stage.other_api.url);
            let result = stage.told(answer, expected).await;
            assert_eq!((&result["status"], &result["body"]), (&json!(status), body));
            assert_eq!(result["message"].as_str().unwrap().contains("37 seconds"), *status == 429);
        }
        assert_eq!(
            (stage.api.count() - before, stage.other_api.connections()),
            (cases.len(), 0),
            "nothing is retried or followed"
        );
        stage.told(Canned::json(200, whole).header("x-done", "1"), "succeeded").await;
    }
}

#[tokio::test]
async fn without_a_whole_answer_a_read_has_failed_and_a_write_is_unknown() {
    let mut stage = crate::stage().await;
    let bomb = Canned::new(200, vec![b' '; 11 << 20]).gzipped();
    for (method, outcome) in [("GET", "failed"), ("POST", "unknown")] {
        stage.go_live(&format!("endpoints: [{{method: {method}, timeout_seconds: 3}}]")).await;
        let late =
            stage.told(Canned::new(200, "{}").after(Duration::from_secs(600)), &format!("{outcome}/timeout")).await;
        assert_eq!(late["message"].as_str().unwrap().contains("do not repeat it"), method == "POST");
        stage.go_live(&format!("endpoints: [{{method: {method}}}]")).await;
        stage.told(bomb.clone(), &format!("{outcome}/response_too_large")).await;
        stage
            .told(
                Canned::new(200, "not gzip").header("content-encoding", "gzip"),
                &format!("{outcome}/connection_lost"),
            )
            .await;
    }
}

#[tokio::test]
async fn a_slow_integration_is_overloaded_alone_and_a_paused_one_sends_nothing() {
    let mut stage = Stage::with(ERRAND, &[("ERRAND_MAX_IN_FLIGHT", "1")]).await;
    stage.go_live("endpoints: [{}]\nactions: [{label: other, description: d, method: GET, url: OTHER_URL}]").await;
    stage.admin_post("/integrations/api/pause", &json!({})).await.ok();
    stage.stopped("{}", "paused").await;
    stage.admin_post("/integrations/api/resume", &json!({})).await.ok();
    stage.api.reply(Canned::new(200, "{}").after(Duration::from_secs(600)));
    let meanwhile = async {
        until("the first call to arrive", async || (stage.api.count() == 1).then_some(())).await;
        stage.stopped("{}", "overloaded").await;
        stage.call(json!({"tool": "other"})).await.ended("succeeded");
    };
    tokio::select! {
        () = meanwhile => {}
        first = stage.call(json!({})) => panic!("{first:?}"),
    }
}

#[tokio::test]
async fn a_record_has_both_sides_of_the_call() {
    let stage = live("endpoints: [{method: POST, path: '/r/{{id}}', body: '[{{ n }}]', tool: {parameters: [id, {name: n, type: number}]}}]").await;
    stage.api.reply(Canned::new(200, format!("\"{}\"", "é".repeat(40_000))).header("set-cookie", "session=abc"));
    let arguments: Value = r#"{"n": "18.40", "id": "A\u0000"}"#.parse().unwrap();
    let call = stage
        .call(json!({"arguments": arguments, "conversation_id": "c-1", "channel": "web"}))
        .await
        .ended("succeeded");
    let record = stage.record_of(&call).await;
    assert_eq!(record["arguments"].to_string(), r#"{"n":18.40,"id":"A\u0000"}"#);
    assert_eq!(
        [&record["result"], &record["version"], &record["channel"]],
        [&call["result"], &json!(1), &json!("web")]
    );
    let (request, response) = (&record["attempts"][0]["request"], &record["attempts"][0]["response"]);
    assert_eq!([&request["url"], &request["body"]], [&format!("{}/r/A%00", stage.api.url), "[18.40]"]);
    assert_eq!((response["body"].as_str().unwrap().len(), &response["cut"]), (65_535, &json!(true)));
    assert_eq!(response["headers"]["set-cookie"], "[redacted]");
    assert_eq!(stage.outcome_of(&call).await.ended("succeeded"), call);
}

#[tokio::test]
async fn no_secret_is_kept_or_repeated_whatever_filter_it_went_through() {
    let stage = live(
        r#"
auth: {type: api_key, secret: KEY, query: key}
secrets: {KEY: THE_SECRET, HEX: 00ff00ff00ff}
endpoints:
  - method: POST
    path: /{{ secret.KEY }}
    headers: {X-Sign: '{{ request.body | hmac_sha256: secret.HEX, key_encoding: "hex" }}'}
    body: '[{{ secret.KEY | split: "" | reverse | join: "" }}, {{ secret.KEY | base64_encode | base64_encode }}, {{ v }}]'
    tool: {parameters: [v]}
"#,
    )
    .await;
    stage.api.answer(|request| {
        let echo = json!([request.target, request.json(), request.header("x-sign")]);
        Canned::json(200, echo).header("x-echo", &request.target)
    });
    let call = stage.call(json!({"arguments": {"v": SECRET}, "context": {"c": SECRET}})).await.ended("succeeded");
    assert_eq!(
        call["result"]["body"],
        json!(["/[redacted]?key=[redacted]", ["[redacted]", "[redacted]", "[redacted]"], "[redacted]"])
    );
    let (request, record) = (stage.api.last(), stage.record_of(&call).await);
    assert_eq!(record["attempts"][0]["request"]["url"], format!("{}/[redacted]?key=[redacted]", stage.api.url));
    let everything =
        [record.to_string(), stage.admin_get("/export").await.text, stage.node.printed(), stage.database.dump()]
            .concat();
    let twice_encoded = request.json()[1].take();
    for trace in [
        "51c0ffez",
        "zeff0c15",
        "00ff00ff",
        twice_encoded.as_str().unwrap(),
        request.header("x-sign").unwrap(),
        &stage.key,
        &stage.token,
    ] {
        assert!(!everything.contains(trace), "{trace}");
    }
}
