//! MCP, on the wire.

use errand_testkit::{Canned, Link, Node, Reply, Stage, until, yaml};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::live;

const HELD: &str = "endpoints: [{method: POST, tool: {require_approval: true}}]";

fn request(node: &Node, key: &str, method: &str, params: &Value) -> RequestBuilder {
    let request = node.request(Method::POST, "/mcp").header("accept", "application/json, text/event-stream");
    request.bearer_auth(key).json(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
}

/// On a 2025 revision.
async fn rpc(stage: &Stage, method: &str, params: Value) -> Value {
    Reply::to(request(&stage.node, &stage.key, method, &params).header("mcp-protocol-version", "2025-11-25")).await.ok()
}

/// On 2026-07-28, from a client that supports tasks.
async fn with_tasks(stage: &Stage, key: &str, method: &str, mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {"extensions": {"io.modelcontextprotocol/tasks": {}}},
    });
    let name = params.get("name").unwrap_or(&params["taskId"]).as_str().unwrap();
    let request = request(&stage.node, key, method, &params).header("mcp-protocol-version", "2026-07-28");
    Reply::to(request.header("mcp-method", method).header("mcp-name", name)).await.ok()
}

async fn listed(stage: &Stage) -> Vec<String> {
    let list = rpc(stage, "tools/list", json!({})).await;
    let line = |tool: &Value| format!("{} {}", tool["name"].as_str().unwrap(), tool["annotations"]["readOnlyHint"]);
    list["result"]["tools"].as_array().unwrap().iter().map(line).collect()
}

#[tokio::test]
async fn the_built_in_tool_is_listed_only_while_calls_can_be_held() {
    let endpoints = "endpoints: [{}, {name: w, method: POST}]";
    let stage = live(endpoints).await;
    assert_eq!(listed(&stage).await, ["t true", "w false"]);
    let policy = "{name: p, effect: hold, message: Wait., when: [{field: tool, op: equals, value: w}]}";
    stage.apply(&format!("{endpoints}\npolicies: [{policy}]")).await.ok();
    assert_eq!(listed(&stage).await, ["t true", "w false", "get_call_result true"]);
}

#[tokio::test]
async fn a_call_keeps_its_digits_and_carries_its_meta() {
    let parameters = "[{name: a, type: number}, {name: b, type: integer}, {name: who, from_context: user.id}]";
    let endpoint = format!("{{method: POST, body_from_parameters: true, tool: {{parameters: {parameters}}}}}");
    let stage = live(&format!("endpoints: [{endpoint}]")).await;
    stage.api.reply(Canned::new(200, r#"{"z":18.40,"a":123456789012345678901234567890}"#));
    let mut params = yaml(
        "{name: t, arguments: {a: 1.50, b: 123456789012345678901234567890}, _meta: {errand/call_id: c1,
          errand/conversation_id: talk, errand/channel: slack, errand/context: {user: {id: u7}}}}",
    );
    let result = rpc(&stage, "tools/call", params.clone()).await["result"].take();
    assert_eq!(stage.api.last().body, r#"{"a":1.50,"b":123456789012345678901234567890,"who":"u7"}"#);
    assert_eq!(result["structuredContent"]["body"].to_string(), r#"{"z":18.40,"a":123456789012345678901234567890}"#);
    assert_eq!(result["content"][0]["text"], result["structuredContent"].to_string());
    let record = stage.record_of(&json!({"id": result["_meta"]["errand/id"]})).await;
    assert_eq!([&record["conversation_id"], &record["channel"]], ["talk", "slack"]);

    assert_eq!(rpc(&stage, "tools/call", params.clone()).await["result"], result);
    params["arguments"]["a"] = 2.into();
    assert_eq!(rpc(&stage, "tools/call", params).await["error"]["code"], -32602);
    assert_eq!(stage.api.count(), 1);
}

#[tokio::test]
async fn a_callers_mistake_is_an_error_and_a_models_is_a_result() {
    let stage = live("endpoints: [{}]").await;
    for (params, words) in [
        (json!({"name": "tt"}), "no tool named tt"),
        (json!({"name": "t", "arguments": []}), "invalid parameters"),
        (json!({"name": "t", "_meta": {"errand/callId": "x"}}), "errand/call_id"),
        (json!({"name": "t", "_meta": {"errand/channel": "fax"}}), "telegram"),
        (json!({"name": "t", "_meta": {"errand/context": "x"}}), "errand/context"),
        (json!({"name": "t", "_meta": {"errand/call_id": "x".repeat(257)}}), "256"),
    ] {
        let error = rpc(&stage, "tools/call", params).await["error"].take();
        assert!(error["code"] == -32602 && error["message"].as_str().unwrap().contains(words), "{error}");
    }
    assert_eq!(stage.admin_get("/calls").await.ok()["calls"][0]["reason"], "unknown_tool");
    let result = rpc(&stage, "tools/call", json!({"name": "t", "arguments": {"x": 1}})).await["result"].take();
    assert_eq!((&result["isError"], &result["_meta"]["errand/reason"]), (&json!(true), &json!("invalid_arguments")));

    let large = json!({"name": "t", "arguments": {"x": "x".repeat(2 << 20)}});
    assert_eq!(Reply::to(request(&stage.node, &stage.key, "tools/call", &large)).await.status, 413);
    assert_eq!(Reply::to(request(&stage.node, &stage.token, "tools/list", &json!({}))).await.status, 401);
    assert_eq!(stage.node.get("/mcp", &stage.key).await.status, 405);
    assert_eq!(stage.api.count(), 0);
}

#[tokio::test]
async fn without_tasks_the_model_asks_for_a_held_calls_result() {
    let stage = live(HELD).await;
    let held = rpc(&stage, "tools/call", json!({"name": "t"})).await["result"].take();
    let call = &held["structuredContent"];
    assert!(held["isError"] == false && call["message"].as_str().unwrap().contains("get_call_result"), "{held}");
    let ask = |id: &Value| rpc(&stage, "tools/call", json!({"name": "get_call_result", "arguments": {"id": id}}));
    let (answer, _) = tokio::join!(ask(&call["id"]), stage.decide(call, "approve", json!({})));
    assert_eq!(answer["result"]["structuredContent"]["body"], json!({"ok": true}));
    assert_eq!(ask(&json!("nonsense")).await["result"]["isError"], true);
}

#[tokio::test]
async fn a_held_call_is_a_task_that_ends_as_it_is_decided() {
    let stage = live(HELD).await;
    let preview = stage.new_key("preview").await;
    for (verb, status, is_error) in
        [("approve", "completed", json!(false)), ("decline", "completed", json!(true)), ("", "cancelled", Value::Null)]
    {
        let task = with_tasks(&stage, &stage.key, "tools/call", json!({"name": "t"})).await["result"].take();
        assert_eq!([&task["resultType"], &task["status"]], ["task", "working"]);
        let (id, call) = (json!({"taskId": task["taskId"]}), json!({"id": task["taskId"]}));
        for method in ["tasks/get", "tasks/cancel"] {
            assert_eq!(with_tasks(&stage, &preview, method, id.clone()).await["error"]["code"], -32602);
        }
        if !verb.is_empty() {
            stage.decide(&call, verb, json!({})).await.ok();
        }
        assert!(with_tasks(&stage, &stage.key, "tasks/cancel", id.clone()).await["result"].is_object());
        assert_eq!(stage.decide(&call, "approve", json!({})).await.status, 409);
        stage.outcome_of(&call).await.ok();
        let ended = with_tasks(&stage, &stage.key, "tasks/get", id).await["result"].take();
        assert_eq!((&ended["status"], &ended["result"]["isError"]), (&json!(status), &is_error));
    }
    assert_eq!(stage.api.count(), 1);
}

/// Only the headers name other sites. Every request goes to the test's own nodes.
#[tokio::test]
async fn host_and_origin_follow_the_public_url() {
    let stage = live("endpoints: [{}]").await;
    let proxied = stage.another_node(&[("ERRAND_PUBLIC_URL", "https://errand.example.com")]).await;
    for (header, value, statuses) in [
        ("host", "Errand.example.com:443", [403, 200]),
        ("host", "other.example.com", [403, 403]),
        ("host", "errand:8080", [200, 200]),
        ("host", "192.0.2.7:8080", [200, 200]),
        ("host", "[::1]:8080", [200, 200]),
        ("host", "errand.tools.svc.cluster.local", [200, 200]),
        ("origin", "https://errand.example.com", [403, 200]),
        ("origin", "http://errand.example.com", [403, 403]),
        ("origin", "http://localhost:6274", [200, 403]),
        ("origin", "null", [403, 403]),
    ] {
        for (node, status) in [&stage.node, &proxied].into_iter().zip(statuses) {
            let reply = Reply::to(request(node, &stage.key, "tools/list", &json!({})).header(header, value)).await;
            assert_eq!(reply.status, status, "{header}: {value}");
            assert_eq!(reply.text.contains("ERRAND_PUBLIC_URL"), status == 403 && header == "host");
        }
    }
}

#[tokio::test]
async fn in_an_outage_a_call_is_a_result_and_the_list_is_an_error() {
    let stage = live("endpoints: [{method: POST}]").await;
    let link = Link::to(stage.database.socket.clone()).await;
    let node = stage.another_node(&[("DATABASE_URL", &link.url(&stage.database))]).await;
    link.cut();
    until("the node to notice", async || (node.get("/readyz", "").await.status == 503).then_some(())).await;
    let ask = async |method, params| Reply::to(request(&node, &stage.key, method, &params)).await.ok();
    let result = ask("tools/call", json!({"name": "t"})).await["result"].take();
    assert_eq!((&result["isError"], &result["_meta"]["errand/reason"]), (&json!(true), &json!("unavailable")));
    assert_eq!(ask("tools/list", json!({})).await["error"]["code"], -32603);
    let asked = ask("tools/call", json!({"name": "get_call_result", "arguments": {"id": "x"}})).await.to_string();
    assert!(asked.contains("Try again") && !asked.contains("nothing was done"), "{asked}");
    assert_eq!(stage.api.count(), 0);
}

#[tokio::test]
async fn a_plain_call_is_answered_as_the_transport_would_answer_it() {
    let stage = live("endpoints: [{method: POST}, {name: held, method: POST, tool: {require_approval: true}}]").await;
    let modern = |capabilities: Value| {
        json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28",
               "io.modelcontextprotocol/clientCapabilities": capabilities})
    };
    let tasks = json!({"extensions": {"io.modelcontextprotocol/tasks": {}}});
    let metas = [json!({}), modern(json!({})), modern(tasks), modern(Value::Null), json!({"errand/x": 1})];
    for version in [None, Some("2025-06-18"), Some("2026-07-28"), Some("1999-01-01")] {
        for (tool, named) in [("t", "t"), ("t", "other"), ("held", "held"), ("absent", "absent")] {
            for mut meta in metas.clone() {
                // Both tries are then one call, with one id.
                meta["errand/call_id"] = uuid::Uuid::now_v7().to_string().into();
                let message = json!({"jsonrpc": "2.0", "id": "7", "method": "tools/call", "params": {"name": tool, "_meta": meta}});
                let mut answers = Vec::new();
                // A weight makes the request unusual.
                for accept in ["application/json, text/event-stream", "application/json, text/event-stream;q=1"] {
                    let request = stage.node.request(Method::POST, "/mcp").bearer_auth(&stage.key).json(&message);
                    let request =
                        request.header("accept", accept).header("mcp-method", "tools/call").header("mcp-name", named);
                    let request = version
                        .iter()
                        .fold(request, |request, version| request.header("mcp-protocol-version", *version));
                    let reply = Reply::to(request).await;
                    answers.push((reply.status, reply.headers.get("content-type").cloned(), reply.text));
                }
                assert_eq!(answers[0], answers[1], "{version:?} {named} {message}");
            }
        }
    }
    assert!(stage.api.count() > 0);
}
