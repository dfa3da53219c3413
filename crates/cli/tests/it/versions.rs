//! Drafts, promotion, keys, and the walls between firms.

use errand_testkit::{Reply, SECRET, until};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{live, stage};

#[tokio::test]
async fn a_version_is_frozen_until_another_is_promoted() {
    let mut stage = stage().await;
    let draft = |n: u8| {
        format!(
            "static: {{N: {n}}}\nendpoints: [{{path: '/{{{{ static.N }}}}', tool: {{parameters: [{{name: v, required: true}}]}}}}]"
        )
    };
    stage.apply(&draft(1)).await.ok();
    stage.key = stage.new_key("live").await;
    assert_eq!(stage.node.get("/v1/tools", &stage.key).await.ok(), json!({"version": null, "tools": []}));
    let promote = async |body: Value| stage.admin_post("/agents/helper/promote", &body).await;
    assert_eq!(promote(json!({})).await.ok(), json!({"version": 1}));
    let schema = json!({"type": "object", "properties": {"v": {"type": "string"}}, "required": ["v"], "additionalProperties": false});
    let tool = json!({"name": "t", "description": "A tool for a test.", "input_schema": schema});
    assert_eq!(stage.node.get("/v1/tools", &stage.key).await.ok(), json!({"version": 1, "tools": [tool]}));

    stage.apply(&draft(2)).await.ok();
    assert_eq!(stage.sent("{v: x}").await.path(), "/1");
    let previewed = stage
        .node
        .post("/v1/calls", &stage.new_key("preview").await, &json!({"tool": "t", "arguments": {"v": "x"}}))
        .await;
    assert_eq!((&previewed.ended("succeeded")["version"], stage.api.last().path()), (&Value::Null, "/2"));
    assert_eq!(promote(json!({})).await.ok()["version"], 2);
    assert_eq!(stage.sent("{v: x}").await.path(), "/2");
    promote(json!({"version": 1})).await.ok();
    assert_eq!(stage.sent("{v: x}").await.path(), "/1");
    assert_eq!(promote(json!({"version": 9})).await.status, 404);
    assert_eq!(promote(json!({})).await.ok()["version"], 3);
}

#[tokio::test]
async fn a_secret_changes_at_once_but_stays_with_its_origin() {
    let with = |url: &str, secret: &str| {
        format!("base_url: {url}\nauth: {{type: bearer, secret: K}}\nsecrets: {{K: {secret}}}\nendpoints: [{{}}]")
    };
    let mut stage = live(&with("API_URL", "first-value")).await;
    stage.apply(&with("API_URL/v2", "THE_SECRET")).await.ok();
    assert!(stage.refused(&with("OTHER_URL", "null")).await.contains("enter this secret again"));
    stage.apply(&with("OTHER_URL", "for-the-new-host")).await.ok();
    let request = stage.sent("{}").await;
    assert_eq!(
        (request.path(), request.header("authorization")),
        ("/things", Some(format!("Bearer {SECRET}").as_str()))
    );
    stage.go_live(&with("OTHER_URL", "null")).await;
    stage.call(json!({})).await.ended("succeeded");
    assert_eq!(stage.other_api.last().header("authorization"), Some("Bearer for-the-new-host"));

    // Someone who can write to the database cannot move a secret to another origin either.
    stage.database.execute("UPDATE secrets s SET sealed = (SELECT sealed FROM secrets WHERE slot <> s.slot)").await;
    let node = stage.another_node(&[]).await;
    stage.call_on(&node, json!({})).await.ended("not_sent/auth_failed");
}

#[tokio::test]
async fn a_faulty_manifest_lists_every_fault_and_changes_nothing() {
    let stage = live("secrets: {K: THE_SECRET}\nendpoints: [{}]").await;
    let exported = stage.admin_get("/export").await;
    let faults = stage
        .refused("secrets: {K: changed}\nendpoints: [{name: 2 bad}, {name: u, timeout_seconds: 61, tool: {parameters: [secret]}}, {name: w, method: POST, body: '{{ nope }}'}]")
        .await;
    let paths = Vec::from_iter(
        faults.lines().map(|line| line.split(": ").next().unwrap().replace("integrations[0].endpoints", "")),
    );
    assert_eq!(paths, ["[0].name", "[1].timeout_seconds", "[1].tool.parameters[0].name", "[2].body"]);
    let without_the_tool = json!({"integrations": [{"name": "api", "base_url": stage.api.url}]});
    assert_eq!(
        stage.admin_post("/apply", &without_the_tool).await.json()["errors"][0]["path"],
        "agents.helper.tools[0]"
    );
    let pruned = stage.admin_post("/apply?prune=true", &json!({"agents": [{"name": "helper"}]})).await;
    assert!(pruned.text.contains("the live version of `helper` uses it"), "{}", pruned.text);
    assert_eq!(stage.admin_get("/export").await.text, exported.text);
    assert_eq!(stage.admin_post("/apply?promote=true", &exported.json()).await.ok()["changes"], json!([]));
}

#[tokio::test]
async fn keys_work_at_once_on_every_node_and_stop_when_revoked() {
    let stage = live("endpoints: [{}]").await;
    let other = stage.another_node(&[]).await;
    stage.call_on(&other, json!({})).await.ended("succeeded");
    let issued = stage.admin_post("/agents/helper/keys", &json!({"kind": "live"})).await.ok();
    let key = issued["key"].as_str().unwrap();
    other.get("/v1/tools", key).await.ok();
    let path = format!("/v1/admin/keys/{}", issued["id"].as_str().unwrap());
    Reply::to(stage.node.request(Method::DELETE, &path).bearer_auth(&stage.token)).await.ok();
    assert_eq!(stage.node.get("/v1/tools", key).await.status, 401);
    until("the other node to refuse the key", async || (other.get("/v1/tools", key).await.status == 401).then_some(()))
        .await;
    assert_eq!(stage.node.get("/v1/admin/export", &stage.key).await.status, 401);
}

#[tokio::test]
async fn firms_and_previews_see_nothing_that_is_not_theirs() {
    let mut stage = live("endpoints: [{path: /first}]").await;
    let call = stage.call(json!({})).await.ended("succeeded");
    let issued = stage.admin_post("/agents/helper/keys", &json!({"kind": "preview"})).await.ok();
    let (id, first_key) = (call["id"].as_str().unwrap(), std::mem::take(&mut stage.key));
    assert_eq!(stage.node.get(&format!("/v1/calls/{id}"), issued["key"].as_str().unwrap()).await.status, 404);

    stage.token = stage.create_firm("Second firm", "second@example.com").0;
    stage.go_live("endpoints: [{path: /second}]").await;
    assert_eq!(stage.admin_get("/calls").await.ok(), json!({"calls": [], "next": null}));
    let revoke = stage.node.request(Method::DELETE, &format!("/v1/admin/keys/{}", issued["id"].as_str().unwrap()));
    for reply in [
        stage.admin_get(&format!("/calls/{id}")).await,
        stage.outcome_of(&call).await,
        stage.decide(&call, "approve", json!({})).await,
        stage.decide(&call, "settle", json!({"happened": true})).await,
        Reply::to(revoke.bearer_auth(&stage.token)).await,
    ] {
        assert_eq!(reply.status, 404, "{}", reply.text);
    }
    assert_eq!(stage.sent("{}").await.target, "/second");
    stage.key = first_key;
    assert_eq!(stage.sent("{}").await.target, "/first");
}

#[tokio::test]
async fn a_forgotten_manifest_prunes_nothing() {
    let stage = live("endpoints: [{}]").await;
    for body in ["", "null"] {
        let request = stage.node.request(reqwest::Method::POST, "/v1/admin/apply?prune=true").bearer_auth(&stage.token);
        assert_eq!(errand_testkit::Reply::to(request.body(body)).await.status, 400);
    }
    stage.call(json!({})).await.ended("succeeded");
}

#[tokio::test]
async fn a_slow_body_does_not_outrun_a_new_policy() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    let stage = live("endpoints: [{}]").await;
    let mut socket = tokio::net::TcpStream::connect(stage.node.url.trim_start_matches("http://")).await.unwrap();
    let head = "POST /v1/calls HTTP/1.1\r\nHost: a\r\nConnection: close\r\nExpect: 100-continue\r\nContent-Length: 12";
    socket.write_all(format!("{head}\r\nAuthorization: Bearer {}\r\n\r\n", stage.key).as_bytes()).await.unwrap();
    // "100 Continue" comes once the key has been judged.
    socket.read_u8().await.unwrap();
    stage.apply("endpoints: [{}]\npolicies: [{name: none, effect: refuse}]").await.ok();
    socket.write_all(br#"{"tool":"t"}"#).await.unwrap();
    let mut answer = String::new();
    socket.read_to_string(&mut answer).await.unwrap();
    assert!(answer.contains(r#""reason":"refused""#), "{answer}");
}

#[tokio::test]
async fn a_rollback_cannot_slip_a_renamed_tool_or_argument_past_a_policy() {
    let named = |tool: &str, covered: &str, parameters: &str, argument: &str| {
        let when =
            format!("[{{field: tool, op: one_of, value: [{covered}]}}, {{field: arguments.{argument}, op: present}}]");
        format!(
            "endpoints: [{{name: {tool}, tool: {{parameters: [{parameters}]}}}}]\npolicies: [{{name: p, effect: refuse, when: {when}}}]"
        )
    };
    let mut stage = live(&named("t", "t", "sum", "sum")).await;
    for (later, status) in [
        (named("t", "t", "sum, urgent", "urgent"), 200),
        (named("t", "t", "amount", "amount"), 409),
        (named("renamed", "renamed", "sum", "sum"), 409),
    ] {
        stage.go_live(&later).await;
        let reply = stage.admin_post("/agents/helper/promote", &json!({"version": 1})).await;
        assert_eq!(reply.status, status, "{later}: {}", reply.text);
    }
    stage.apply(&named("t", "t, renamed", "sum", "sum")).await.ok();
    stage.admin_post("/agents/helper/promote", &json!({"version": 1})).await.ok();
    stage.stopped("{sum: 1}", "refused").await;
}

#[tokio::test]
async fn tools_at_one_address_can_be_renamed_together() {
    let with = |find: &str, refund: &str, amount: &str| {
        format!(
            "endpoints: [{{name: {find}}}, {{name: {refund}, tool: {{parameters: [{amount}]}}}},
                         {{name: other, path: /other, tool: {{parameters: [amount]}}}}]\n\
             policies: [{{name: p, effect: hold, when: [{{field: arguments.amount, op: greater_than, value: 9}}]}}]"
        )
    };
    let stage = crate::stage().await;
    stage.apply(&with("find", "refund", "amount")).await.ok();
    assert!(stage.refused(&with("find_order", "refund_order", "total")).await.contains("would stop covering"));
    stage.apply(&with("find_order", "refund_order", "amount")).await.ok();
}

#[tokio::test]
async fn a_rename_cannot_take_one_of_several_tools_out_of_a_policy() {
    let with = |parameters: &str, policies: &str| {
        let other = "{name: other, path: /other, tool: {parameters: [amount]}}";
        format!("endpoints: [{{tool: {{parameters: [{parameters}]}}}}, {other}]\npolicies: [{policies}]")
    };
    let large = |name: &str, argument: &str, also: &str| {
        format!(
            "{{name: {name}, effect: refuse, when: [{{field: arguments.{argument}, op: greater_than, value: 9}}, {also}]}}"
        )
    };
    let (of_all, of_both) =
        (large("p", "amount", ""), large("p", "amount", "{field: tool, op: one_of, value: [t, other]}"));
    let stage = crate::stage().await;
    let by_pattern = with("amount", "{name: p, effect: hold, when: [{field: tool, op: contains, value: t}]}");
    stage.apply(&by_pattern).await.ok();
    assert!(stage.refused(&by_pattern.replace("name: other", "name: second")).await.contains("stop covering `second`"));
    for (policy, parameters, added, is_allowed) in [
        (&of_all, "total", String::new(), false),
        (&of_both, "total", String::new(), false),
        (&of_both, "", String::new(), false),
        (&of_all, "total", "{name: q, effect: hold, when: [{field: channel, op: equals, value: slack}]}".into(), false),
        (&of_all, "", String::new(), true),
        (&of_all, "amount, total", String::new(), true),
        (&of_all, "total", large("q", "total", ""), true),
    ] {
        stage.apply(&with("amount", policy)).await.ok();
        let reply = stage.apply(&with(parameters, &format!("{policy}, {added}"))).await;
        assert_eq!(reply.status == 200, is_allowed, "{policy} with {parameters}: {}", reply.text);
        assert_eq!(reply.text.contains("`p` would stop covering `t`"), !is_allowed);
    }
}

#[tokio::test]
async fn a_new_value_reaches_versions_that_know_the_secret_by_an_earlier_name() {
    let with = |name: &str, value: &str| {
        format!(
            "auth: {{type: bearer, secret: {name}}}\nsecrets: {{{name}: {value}, OTHER: other-token}}\nendpoints: [{{}}]"
        )
    };
    let stage = live(&with("OLD", "first-token")).await;
    stage.apply(&with("NEW", "first-token")).await.ok();
    stage.apply(&with("NEW", "second-token").replace("other-token", "third-token")).await.ok();
    assert_eq!(stage.sent("{}").await.header("authorization"), Some("Bearer second-token"));
}

#[tokio::test]
async fn two_secrets_with_one_value_stay_apart() {
    let stage = live("auth: {type: bearer, secret: W}\nsecrets: {R: same-token, W: same-token}\nendpoints: [{}]").await;
    stage.apply("auth: {type: bearer, secret: R}\nsecrets: {R: reading-token}\nendpoints: [{}]").await.ok();
    assert_eq!(stage.sent("{}").await.header("authorization"), Some("Bearer same-token"));
}

#[tokio::test]
async fn a_deleted_integration_loses_its_secrets_and_nothing_brings_it_back() {
    let auth = "auth: {type: bearer, secret: K}\nsecrets: {K: THE_SECRET}";
    let stage = live(&format!("{auth}\nendpoints: [{{tool: {{require_approval: true}}}}]")).await;
    let held = stage.call(json!({})).await.ended("held");
    stage.admin_post("/apply?prune=true&promote=true", &json!({"agents": [{"name": "helper"}]})).await.ok();
    assert_eq!(stage.database.count("SELECT count(*) FROM secrets").await, 0);
    let reply = stage.admin_post("/agents/helper/promote", &json!({"version": 1})).await;
    assert!(reply.status == 409 && reply.text.contains("has been deleted"), "{}", reply.text);
    stage.decide(&held, "approve", json!({})).await.ok();
    assert_eq!(stage.outcome_of(&held).await.ok()["outcome"], "not_sent");
    assert_eq!(stage.api.count(), 0);
}

#[tokio::test]
async fn applying_warns_of_a_parameter_that_nothing_sends() {
    let endpoints = "endpoints: [{method: POST, path: '/{{id}}', tool: {parameters: [id, amount]}}, {name: r, tool: {parameters: [q]}}]";
    let warnings = crate::stage().await.apply(endpoints).await.ok()["warnings"].take();
    assert_eq!(warnings.as_array().unwrap().len(), 1, "{warnings}");
    assert!(warnings[0]["message"].as_str().unwrap().contains("`amount`"));
}

#[tokio::test]
async fn a_change_names_its_endpoints_and_any_approval_that_it_turns_off() {
    let stage = live("endpoints: [{name: same}, {name: gone}, {name: moved}, {tool: {require_approval: true}}]").await;
    let applied =
        stage.apply("endpoints: [{name: same}, {name: moved, path: /b}, {}, {name: x}, {name: y}]").await.ok();
    let line = |change: &serde_json::Value| ["action", "subject"].map(|key| change[key].as_str().unwrap()).join(" ");
    let lines = Vec::from_iter(applied["changes"].as_array().unwrap().iter().map(line));
    let expected = [
        "changed the endpoint moved in api",
        "turned off human approval for t in api",
        "added the endpoint x, y in api",
        "deleted the endpoint gone in api",
    ];
    assert_eq!(lines[2..], expected);
}
