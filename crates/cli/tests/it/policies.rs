//! Policies: what they match, their limits, and what saving refuses.

use errand_testkit::{Stage, until};
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::{
    approvals::{decide_on, message, refund},
    live,
};

const OVER_100: &str = "when: [{field: arguments.amount, op: greater_than, value: 100}]";

fn limited(effect: &str, limit: &str) -> String {
    format!("{{name: cap, effect: {effect}, limit: {{seconds: 3600, {limit}}}}}")
}

async fn pay(stage: &Stage, amount: impl Into<Value>, expected: &str) -> Value {
    stage.call(json!({"arguments": {"amount": amount.into()}})).await.ended(expected)
}

#[tokio::test]
async fn refuse_beats_hold_and_the_record_names_both() {
    let refuse = "{name: huge, effect: refuse, message: Too much., when: [{field: arguments.amount, op: greater_than, value: 500}]}";
    let stage =
        live(&refund("", &format!("{{name: large, effect: hold, message: One moment., {OVER_100}}}, {refuse}"))).await;
    pay(&stage, "100.00", "succeeded").await;
    assert!(message(&pay(&stage, "100.01", "held").await).ends_with("One moment."));
    let refused = pay(&stage, 501, "not_sent/refused").await;
    assert!(message(&refused).ends_with("Too much."));
    assert_eq!(stage.record_of(&refused).await["policies"].as_array().unwrap().len(), 2);
    // A missing amount fails closed.
    pay(&stage, Value::Null, "not_sent/refused").await;
    assert_eq!(stage.api.count(), 1);
}

#[tokio::test]
async fn each_field_tells_calls_apart() {
    let endpoints = "endpoints: [{method: POST, tool: {parameters: [amount]}}, {name: read}]";
    let stage = live(endpoints).await;
    for (condition, refuses_write, refuses_read) in [
        ("field: tool, op: equals, value: read", false, true),
        ("field: integration, op: equals, value: api", true, true),
        ("field: agent, op: not_equals, value: helper", false, false),
        ("field: channel, op: equals, value: web", true, false),
        ("field: method, op: equals, value: GET", false, true),
        ("field: writes, op: equals, value: true", true, false),
        ("field: context.customer.tier, op: equals, value: free", true, false),
        ("field: arguments.amount, op: less_than, value: 1", true, false),
    ] {
        stage
            .apply(&format!("{endpoints}\npolicies: [{{name: p, effect: refuse, when: [{{{condition}}}]}}]"))
            .await
            .ok();
        let write =
            json!({"arguments": {"amount": "lots"}, "channel": "web", "context": {"customer": {"tier": "free"}}});
        for (envelope, refused) in [(write, refuses_write), (json!({"tool": "read"}), refuses_read)] {
            assert_eq!(stage.call(envelope).await.ok()["reason"] == "refused", refused, "{condition}");
        }
    }
}

#[tokio::test]
async fn a_new_policy_reaches_another_node_with_no_promotion() {
    let stage = live(&refund("", "")).await;
    let other = stage.another_node(&[]).await;
    stage.call_on(&other, json!({})).await.ended("succeeded");
    stage.apply(&refund("", "{name: stop, effect: refuse}")).await.ok();
    pay(&stage, 1, "not_sent/refused").await;
    until("the refusal", async || (stage.call_on(&other, json!({})).await.ok()["reason"] == "refused").then_some(()))
        .await;
}

#[tokio::test]
async fn saving_refuses_a_policy_that_names_what_does_not_exist() {
    let stage = live(&refund("", "")).await;
    for (keys, word) in [
        ("when: [{field: tol, op: equals, value: t}]", "`tool`"),
        ("when: [{field: tool, op: one_of, value: [t, gone]}]", "`gone`"),
        ("when: [{field: arguments.amuont, op: present}]", "arguments.amuont"),
        ("limit: {max: 1, per: firm, seconds: 60, sum: arguments.total}", "arguments.total"),
        ("limit: {max: -1, per: firm, seconds: 60}", "0 or more"),
    ] {
        let faults = stage.refused(&refund("", &format!("{{name: p, effect: refuse, {keys}}}"))).await;
        assert!(faults.contains(word), "{faults}");
    }
}

#[tokio::test]
async fn saving_refuses_a_condition_that_could_never_hold() {
    let with = |condition: &str| {
        let tool = "{parameters: [{name: to, type: array, items: {}}]}";
        format!(
            "endpoints: [{{method: POST, tool: {tool}}}, {{name: one, tool: {{parameters: [to]}}}}]\npolicies: [{{name: p, effect: refuse, when: [{condition}]}}]"
        )
    };
    let stage = live(&with("{field: 'arguments.to[]', op: matches, value: '@rival'}")).await;
    stage.stopped("{to: [a@shop.com, b@rival.com]}", "refused").await;
    stage.call(json!({"tool": "one", "arguments": {"to": "b@rival.com"}})).await.ended("not_sent/refused");
    stage
        .apply(&with("{field: method, op: equals, value: GET}, {field: arguments.to, op: matches, value: a}"))
        .await
        .ok();
    for (condition, words) in [
        ("{field: arguments.to, op: matches, value: '@rival'}", "write `arguments.to[]`"),
        ("{field: arguments.to, op: one_of, value: [b@rival.com]}", "write `arguments.to[]`"),
        ("{field: writes, op: equals, value: true}, {field: arguments.to, op: matches, value: a}", "a list in `t`"),
        ("{field: agent, op: equals, value: helper}, {field: arguments.to, op: matches, value: a}", "a list in `t`"),
        ("{field: tool, op: contains, value: [t, u]}", "use `one_of`"),
        ("{field: method, op: matches, value: 'post|delete'}", "There are: GET, POST"),
    ] {
        let faults = stage.refused(&with(condition)).await;
        assert!(faults.contains(words), "{faults}");
    }
}

#[tokio::test]
async fn no_rename_or_deletion_leaves_a_tool_uncovered() {
    let on = |tool: &str| format!("{{name: p, effect: refuse, when: [{{field: tool, op: one_of, value: [{tool}]}}]}}");
    let stage = live(&refund("", &on("t"))).await;
    for (integration, word) in [
        (refund("name: renamed", ""), "would not exist"),
        ("endpoints: []".to_owned(), "would not exist"),
        (refund("name: renamed", &on("renamed")), "live version"),
    ] {
        let faults = stage.refused(&integration).await;
        assert!(faults.contains(word), "{faults}");
    }
    stage.apply(&refund("name: renamed", &on("t, renamed"))).await.ok();
    pay(&stage, 1, "not_sent/refused").await;
}

#[tokio::test]
async fn no_rename_leaves_an_argument_uncovered() {
    for keys in [OVER_100, "limit: {max: 100, per: firm, seconds: 60, sum: arguments.amount}"] {
        let before = refund("", &format!("{{name: p, effect: refuse, {keys}}}"));
        let mut stage = live(&before).await;
        assert!(stage.refused(&refund("", "").replace("amount", "total")).await.contains("arguments.amount"));
        let after = before.replace("amount", "total");
        assert!(stage.refused(&after).await.contains("live version"));
        pay(&stage, 101, "not_sent/refused").await;
        stage.go_live(&after).await;
        stage.stopped("{total: 101}", "refused").await;
    }
}

#[tokio::test]
async fn a_limit_is_exact_across_nodes() {
    let stage = live(&refund("", &limited("refuse", "max: 1, per: firm, sum: arguments.amount"))).await;
    let other = stage.another_node(&[]).await;
    let call = |n: usize| {
        stage.call_on(
            [&stage.node, &other][n % 2],
            json!({"arguments": {"amount": "0.1"}, "conversation_id": n.to_string()}),
        )
    };
    let replies = join_all((0..30).map(call)).await;
    assert_eq!(replies.iter().filter(|reply| reply.ok()["outcome"] == "succeeded").count(), 10);
    assert_eq!(stage.api.count(), 10);
}

#[tokio::test]
async fn a_sum_counts_only_what_was_let_through_in_its_window() {
    let stage = live(&refund("", &limited("refuse", "max: 100, per: agent, sum: arguments.amount"))).await;
    for amount in [json!(-1), Value::Null, json!(101)] {
        pay(&stage, amount, "not_sent/refused").await;
    }
    for _ in 0..2 {
        stage.call(json!({"arguments": {"amount": 60}, "call_id": "once"})).await.ended("succeeded");
    }
    stage.database.execute("UPDATE limit_usage SET at = at - interval '59 minutes'").await;
    pay(&stage, 41, "not_sent/refused").await;
    pay(&stage, 40, "succeeded").await;
    stage.database.execute("UPDATE limit_usage SET at = at - interval '2 minutes'").await;
    pay(&stage, 61, "not_sent/refused").await;
    pay(&stage, 60, "succeeded").await;
}

#[tokio::test]
async fn a_limit_is_kept_for_each_conversation_agent_or_firm() {
    for (per, expected) in [("conversation", 3), ("agent", 2), ("firm", 1)] {
        let mut stage = crate::stage().await;
        let mut manifest = stage
            .manifest(&format!("endpoints: [{{}}]\npolicies: [{}]", limited("refuse", &format!("max: 1, per: {per}"))));
        manifest["agents"].as_array_mut().unwrap().push(json!({"name": "second", "tools": ["t"]}));
        stage.go_live_with(&manifest).await;
        let second = stage.admin_post("/agents/second/keys", &json!({"kind": "live"})).await.ok();
        // Calls that name no conversation count as one.
        for conversation in [None, None, Some("a"), Some("a")] {
            stage.call(json!({"conversation_id": conversation})).await.ok();
        }
        stage.node.post("/v1/calls", second["key"].as_str().unwrap(), &json!({"tool": "t"})).await.ok();
        assert_eq!(stage.api.count(), expected, "{per}");
    }
}

#[tokio::test]
async fn past_a_holding_limit_a_call_counts_only_once_approved() {
    let stage = live(&refund("", &limited("hold", "max: 100, per: firm, sum: arguments.amount"))).await;
    pay(&stage, 60, "succeeded").await;
    let held = pay(&stage, 50, "held").await;
    pay(&stage, 10, "succeeded").await;
    stage.decide(&held, "approve", json!({})).await.ok();
    stage.outcome_of(&held).await.ended("succeeded");
    assert_eq!(stage.record_of(&held).await["policies"][0]["applied"], true);
    pay(&stage, 1, "held").await;
}

#[tokio::test]
async fn approvals_cannot_pass_a_refusing_limit() {
    let stage = live(&refund("require_approval: true", &limited("refuse", "max: 3, per: firm"))).await;
    let other = stage.another_node(&[]).await;
    let calls = join_all((0..8).map(|_| pay(&stage, 1, "held"))).await;
    let approve = |(n, call)| decide_on(&stage, [&stage.node, &other][n % 2], call, "approve");
    assert!(join_all(calls.iter().enumerate().map(approve)).await.iter().all(|reply| reply.status == 200));
    let ended = join_all(calls.iter().map(|call| stage.outcome_of(call))).await;
    assert_eq!((stage.api.count(), ended.iter().filter(|call| call.ok()["reason"] == "refused").count()), (3, 5));
    pay(&stage, 1, "not_sent/refused").await;
}

#[tokio::test]
async fn a_call_that_was_held_before_a_rename_does_not_get_past_a_refusing_policy() {
    let named = |tool: &str, policies: &str| {
        let tool = format!("{{name: {tool}, method: POST, tool: {{require_approval: true, parameters: [amount]}}}}");
        format!("endpoints: [{tool}]\npolicies: [{policies}]")
    };
    let mut stage = live(&named("t", "")).await;
    let held = [pay(&stage, "1", "held").await, pay(&stage, "2", "held").await];
    for (call, effect, expected) in [(&held[0], "refuse", "not_sent/refused"), (&held[1], "hold", "succeeded")] {
        let policy = format!("{{name: p, effect: {effect}, when: [{{field: tool, op: equals, value: refund}}]}}");
        stage.go_live(&named("refund", &policy)).await;
        stage.decide(call, "approve", json!({})).await.ok();
        stage.outcome_of(call).await.ended(expected);
    }
    assert_eq!(stage.api.count(), 1);
}

#[tokio::test]
async fn a_comparison_with_the_context_fails_closed() {
    let policy = "{name: risky, effect: refuse, when: [{field: context.risk, op: greater_than, value: 80}]}";
    let stage = live(&format!("endpoints: [{{}}]\npolicies: [{policy}]")).await;
    stage.call(json!({"context": {"risk": 80}})).await.ended("succeeded");
    for context in [json!({"risk": 81}), json!({"risk": "high"}), json!({}), Value::Null] {
        stage.call(json!({"context": context})).await.ended("not_sent/refused");
    }
}

#[tokio::test]
async fn an_exception_may_keep_a_name_that_only_the_live_version_has() {
    let only = |tool: &str, exceptions: &[&str]| {
        let when =
            Vec::from_iter(exceptions.iter().map(|name| format!("{{field: tool, op: not_equals, value: {name}}}")));
        format!("endpoints: [{{name: {tool}}}]\npolicies: [{{name: p, effect: refuse, when: [{}]}}]", when.join(", "))
    };
    let stage = live(&only("t", &["t"])).await;
    stage.refused(&only("renamed", &["t"])).await;
    stage.apply(&only("renamed", &["t", "renamed"])).await.ok();
    stage.sent("{}").await;
}
