//! The log, metrics and traces.

use errand_testkit::{Api, Canned, Reply, SECRET, Stage, http_client, until};
use opentelemetry_proto::tonic::{collector::trace::v1::ExportTraceServiceRequest, trace::v1::Span};
use prost::Message;
use reqwest::Method;
use serde_json::{Value, json};

use crate::{ERRAND, live};

const ARGUMENT: &str = "a-customers-address";
const TOOLS: &str = "auth: {type: api_key, secret: KEY, query: key}\nsecrets: {KEY: THE_SECRET}\nendpoints:
  - {tool: {parameters: [to]}}
  - {name: send, method: POST, tool: {require_approval: true}}";

async fn watched(variables: &[(&str, &str)]) -> Stage {
    let mut stage = Stage::with(ERRAND, variables).await;
    stage.go_live(TOOLS).await;
    stage
}

/// A call that succeeds, one that fails and one to no tool.
async fn three_calls(stage: &Stage) -> [Value; 3] {
    let asked = json!({"arguments": {"to": ARGUMENT}, "conversation_id": ARGUMENT, "context": {"to": ARGUMENT}});
    let succeeded = stage.call(asked.clone()).await.ended("succeeded");
    stage.api.reply(Canned::json(404, json!([ARGUMENT, SECRET])));
    let failed = stage.call(asked).await.ended("failed/rejected");
    stage.api.reply(Canned::json(200, json!({})));
    [succeeded, failed, stage.call(json!({"tool": ARGUMENT})).await.ended("not_sent/unknown_tool")]
}

fn assert_discreet(text: &str) {
    assert!(!text.contains(ARGUMENT) && !text.contains("51c0ffez"), "{text}");
}

#[tokio::test]
async fn by_default_only_calls_that_did_not_succeed_are_logged_and_there_are_no_metrics() {
    let stage = live(TOOLS).await;
    let calls = three_calls(&stage).await;
    let log = stage.node.printed();
    assert_eq!(calls.map(|call| log.contains(call["id"].as_str().unwrap())), [false, true, true], "{log}");
    assert_discreet(&log);
    assert!(!log.contains("/metrics"));
    assert_eq!(stage.node.get("/metrics", "").await.status, 404);
}

#[tokio::test]
async fn the_json_log_at_its_fullest_has_every_call_and_nothing_of_its_content() {
    let stage = watched(&[("ERRAND_LOG", "trace"), ("ERRAND_LOG_FORMAT", "json")]).await;
    three_calls(&stage).await;
    for verb in ["decline", "approve"] {
        let held = stage.call(json!({"tool": "send"})).await.ended("held");
        stage.decide(&held, verb, json!({"note": ARGUMENT})).await.ok();
    }
    let calls = until("every line", async || {
        let lines = Vec::from_iter(stage.node.printed().lines().filter_map(|line| line.parse::<Value>().ok()));
        Some(Vec::from_iter(lines.into_iter().filter(|line| line["message"] == "call")))
            .filter(|calls| calls.len() == 7)
    });
    let calls = calls.await;
    let outcomes = Vec::from_iter(calls.iter().map(|line| line["outcome"].as_str().unwrap()));
    assert_eq!(outcomes, ["succeeded", "failed", "not_sent", "held", "not_sent", "held", "succeeded"]);
    assert_eq!(
        json!(["agent", "integration", "tool", "status"].map(|key| &calls[1][key])),
        json!(["helper", "api", "t", 404])
    );
    assert_discreet(&stage.node.printed());
}

#[tokio::test]
async fn metrics_count_calls_on_a_listener_of_their_own() {
    let stage = watched(&[("ERRAND_METRICS_LISTEN", "127.0.0.1:0")]).await;
    three_calls(&stage).await;
    for _ in 0..2 {
        stage.call(json!({"tool": "send", "call_id": "once"})).await.ended("held");
    }
    let metrics = Reply::to(http_client().get(stage.node.printed_word("/metrics"))).await.text;
    for line in [
        r#"integration="api",tool="t",outcome="succeeded",reason=""} 1"#,
        r#"integration="api",tool="t",outcome="failed",reason="rejected"} 1"#,
        r#"integration="",tool="",outcome="not_sent",reason="unknown_tool"} 1"#,
        r#"tool="send",outcome="held",reason=""} 1"#,
        r#"integration="api"} 2"#,
        "errand_calls_total{firm=",
        "errand_call_duration_seconds_bucket{",
        "errand_ready 1\n",
    ] {
        assert!(metrics.contains(line), "no {line} in {metrics}");
    }
    assert_discreet(&metrics);
    assert_eq!(stage.node.get("/metrics", "").await.status, 404);
}

#[tokio::test]
async fn each_call_is_a_span_under_its_callers_own() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, (sender, received)) = (format!("http://{}/", listener.local_addr().unwrap()), std::sync::mpsc::channel());
    let receive =
        async move |headers: axum::http::HeaderMap, body: axum::body::Bytes| sender.send((headers, body)).unwrap();
    tokio::spawn(
        axum::serve(listener, axum::Router::new().route("/v1/traces", axum::routing::post(receive))).into_future(),
    );
    let mut stage =
        watched(&[("OTEL_EXPORTER_OTLP_ENDPOINT", &url), ("OTEL_EXPORTER_OTLP_HEADERS", "x-team=shop")]).await;
    let calls = three_calls(&stage).await;
    for sampled in ["01", "00"] {
        let parent = format!("00-{}-{}-{sampled}", "ab".repeat(16), "cd".repeat(8));
        let request =
            stage.node.request(Method::POST, "/v1/calls").bearer_auth(&stage.key).header("traceparent", parent);
        Reply::to(request.json(&json!({"tool": "t"}))).await.ended("succeeded");
        assert_eq!(stage.api.last().header("traceparent"), None);
    }
    assert!(stage.node.stop().await.success());

    let mut spans: Vec<Span> = Vec::new();
    for (headers, body) in received.try_iter() {
        assert_eq!(headers["x-team"], "shop");
        assert_discreet(&String::from_utf8_lossy(&body));
        let resources = ExportTraceServiceRequest::decode(body).unwrap().resource_spans;
        spans.extend(resources.into_iter().flat_map(|resource| resource.scope_spans).flat_map(|scope| scope.spans));
    }
    let shown =
        Vec::from_iter(spans.iter().map(|span| (span.name.as_str(), span.status.as_ref().unwrap().message.as_str())));
    let t = "execute_tool t";
    assert_eq!(shown, [(t, ""), (t, "rejected"), ("execute_tool", "unknown_tool"), (t, "")]);
    assert!(format!("{:?}", spans[0].attributes).contains(calls[0]["id"].as_str().unwrap()));
    assert!(spans[0].start_time_unix_nano < spans[0].end_time_unix_nano);
    assert_eq!((&spans[3].trace_id[..], &spans[3].parent_span_id[..]), (&[0xab; 16][..], &[0xcd; 8][..]));
}

#[tokio::test]
async fn a_collector_in_trouble_is_reported_and_harms_no_call() {
    let collector = Api::start().await;
    collector.reply(Canned::new(403, ""));
    let mut stage = watched(&[("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)]).await;
    three_calls(&stage).await;
    assert!(stage.node.stop().await.success());
    assert!(stage.node.printed().contains("the collector refused traces"));
}
