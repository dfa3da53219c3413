//! Holding a call for a person: approving, declining and expiry.

use errand_testkit::{Canned, Node, Reply, Stage, until};
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::live;

/// A write with an `amount`. `tool` has more keys for its tool, and `policies` is what goes inside that list.
pub fn refund(tool: &str, policies: &str) -> String {
    let parameters = "[{name: amount, type: number}]";
    format!(
        "endpoints: [{{method: POST, body_from_parameters: true, tool: {{parameters: {parameters}, {tool}}}}}]\n\
         policies: [{policies}]"
    )
}

pub fn guarded_refund() -> String {
    refund("require_approval: true", "")
}

pub async fn hold(stage: &Stage) -> Value {
    stage.call(json!({"arguments": {"amount": 5}})).await.ended("held")
}

/// Makes every open call overdue.
pub async fn pass_deadlines(stage: &Stage) {
    stage.database.execute("UPDATE open_calls SET deadline = now() - interval '1 second'").await;
}

pub fn message(call: &Value) -> &str {
    call["result"]["message"].as_str().unwrap()
}

pub async fn decide_on(stage: &Stage, node: &Node, call: &Value, verb: &str) -> Reply {
    node.post(&format!("/v1/admin/calls/{}/{verb}", call["id"].as_str().unwrap()), &stage.token, &json!({})).await
}

#[tokio::test]
async fn a_call_can_be_decided_as_soon_as_it_is_listed_as_held() {
    let stage = live(&guarded_refund()).await;
    let other = stage.another_node(&[]).await;
    let slow_confirmation = "
        CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.3); RETURN NEW; END';
        CREATE TRIGGER slow BEFORE INSERT ON open_calls FOR EACH ROW WHEN (NEW.state = 'held') EXECUTE FUNCTION dawdle()";
    stage.database.execute(slow_confirmation).await;
    for (node, verb, ending) in [(&stage.node, "approve", "succeeded"), (&other, "decline", "not_sent/declined")] {
        let decide = async {
            let listed = async || stage.admin_get("/calls?outcome=held").await.ok()["calls"].get(0).cloned();
            decide_on(&stage, node, &until("a held call", listed).await, verb).await.ok()
        };
        let (held, _) = tokio::join!(hold(&stage), decide);
        stage.outcome_of(&held).await.ended(ending);
    }
    assert_eq!(stage.api.count(), 1);
}

#[tokio::test]
async fn approval_sends_the_arguments_and_version_that_were_shown() {
    let mut stage = live(&guarded_refund()).await;
    let other = stage.another_node(&[]).await;
    let held = stage.call(json!({"arguments": {"amount": "18.40"}})).await.ended("held");
    assert!(message(&held).contains("has not happened yet"));
    let shown = stage.record_of(&held).await;
    assert_eq!(shown["planned"]["body"], r#"{"amount":18.40}"#);
    stage.go_live(&guarded_refund().replace("method: POST", "method: PUT, path: /newer")).await;
    assert_eq!(stage.api.count(), 0);

    let (waited, approved) = tokio::join!(stage.outcome_of(&held), decide_on(&stage, &other, &held, "approve"));
    approved.ok();
    let ended = waited.ended("succeeded");
    assert_eq!((&ended["version"], &ended["result"]["body"]), (&json!(1), &json!({"ok": true})));
    let sent = stage.api.last();
    assert_eq!((stage.api.count(), sent.path(), &json!(sent.body)), (1, "/things", &shown["planned"]["body"]));
    assert_eq!(sent.header("idempotency-key"), held["id"].as_str());
    assert_eq!(stage.record_of(&held).await["approval"]["decision"]["approved"], true);
}

#[tokio::test]
async fn a_held_draft_is_not_changed_by_a_later_edit() {
    let mut stage = live(&guarded_refund()).await;
    stage.key = stage.new_key("preview").await;
    let held = hold(&stage).await;
    stage.apply(&guarded_refund().replace("method: POST", "method: PUT")).await.ok();
    stage.decide(&held, "approve", json!({})).await.ok();
    stage.outcome_of(&held).await.ended("succeeded");
    assert_eq!(stage.api.last().method, "POST");
}

#[tokio::test]
async fn of_many_decisions_on_two_nodes_one_counts() {
    let stage = live(&guarded_refund()).await;
    let other = stage.another_node(&[]).await;
    let mut approvals = 0;
    for round in 0..8 {
        let held = hold(&stage).await;
        let verb = |n: usize| ["approve", "decline"][(n / 2 + round) % 2];
        let replies = join_all((0..8).map(|n| decide_on(&stage, [&stage.node, &other][n % 2], &held, verb(n)))).await;
        let counted: Vec<usize> = (0..8).filter(|&n| replies[n].status != 409).collect();
        assert_eq!(counted.len(), 1, "{replies:?}");
        let approved = verb(counted[0]) == "approve";
        stage.outcome_of(&held).await.ended(if approved { "succeeded" } else { "not_sent/declined" });
        approvals += usize::from(approved);
    }
    assert_eq!(stage.api.count(), approvals);
}

#[tokio::test]
async fn declining_passes_the_note_and_is_final() {
    let stage = live(&guarded_refund()).await;
    let held = hold(&stage).await;
    assert_eq!(stage.decide(&held, "decline", json!({"note": "x".repeat(1001)})).await.status, 400);
    stage.decide(&held, "decline", json!({"note": " Offer a voucher. "})).await.ok();
    assert!(message(&stage.outcome_of(&held).await.ended("not_sent/declined")).ends_with("Offer a voucher."));
    assert_eq!(stage.decide(&held, "approve", json!({})).await.status, 409);
    assert_eq!(stage.api.count(), 0);
}

#[tokio::test]
async fn another_firm_cannot_decide() {
    let stage = live(&guarded_refund()).await;
    let (held, (token, _)) = (hold(&stage).await, stage.create_firm("Other", "other@example.com"));
    let path = format!("/v1/admin/calls/{}/approve", held["id"].as_str().unwrap());
    assert_eq!(stage.node.post(&path, &token, &json!({})).await.status, 404);
    assert_eq!(stage.record_of(&held).await["outcome"], "held");
}

#[tokio::test]
async fn a_held_call_expires_after_a_day() {
    let stage = live(&guarded_refund()).await;
    let held = hold(&stage).await;
    let minutes = "SELECT round(extract(epoch FROM deadline - now()) / 600)::bigint * 10 FROM open_calls";
    assert_eq!(stage.database.count(minutes).await, 24 * 60);
    pass_deadlines(&stage).await;
    assert_eq!(stage.decide(&held, "approve", json!({})).await.status, 409);
    stage.outcome_of(&held).await.ended("not_sent/expired");
    assert_eq!(stage.api.count(), 0);
}

#[tokio::test]
async fn refusals_and_pauses_are_checked_again_on_sending() {
    let stage = live(&guarded_refund()).await;
    let other = stage.another_node(&[]).await;
    let (paused, refused) = (hold(&stage).await, hold(&stage).await);
    stage.admin_post("/integrations/api/pause", &json!({})).await.ok();
    decide_on(&stage, &other, &paused, "approve").await.ok();
    stage.outcome_of(&paused).await.ended("not_sent/paused");

    stage.admin_post("/integrations/api/resume", &json!({})).await.ok();
    stage.apply(&refund("", "{name: stop, effect: refuse, message: No refunds today.}")).await.ok();
    decide_on(&stage, &other, &refused, "approve").await.ok();
    assert!(message(&stage.outcome_of(&refused).await.ended("not_sent/refused")).ends_with("No refunds today."));
    assert_eq!(stage.api.count(), 0);
}

#[tokio::test]
async fn holds_and_approvals_outlive_their_node() {
    let mut stage = live(&guarded_refund()).await;
    let (held, approved) = (hold(&stage).await, hold(&stage).await);
    assert!(stage.node.stop().await.success());
    // As a node leaves it that dies between an approval and the claim.
    let id = approved["id"].as_str().unwrap();
    stage.database.execute(&format!("UPDATE open_calls SET state = 'approved' WHERE id = '{id}'")).await;
    let _other;
    (stage.node, _other) = tokio::join!(stage.another_node(&[]), stage.another_node(&[]));
    stage.decide(&held, "approve", json!({})).await.ok();
    stage.outcome_of(&held).await.ended("succeeded");
    stage.outcome_of(&approved).await.ended("succeeded");
    assert_eq!(stage.api.count(), 2);
}

#[tokio::test]
async fn an_approved_call_waits_for_room() {
    let mut stage = Stage::with(crate::ERRAND, &[("ERRAND_MAX_IN_FLIGHT", "1")]).await;
    stage.go_live(&guarded_refund()).await;
    stage.api.reply(Canned::new(200, "{}").after(std::time::Duration::from_millis(300)));
    let calls = [hold(&stage).await, hold(&stage).await];
    join_all(calls.iter().map(|call| stage.decide(call, "approve", json!({})))).await;
    for call in &calls {
        stage.outcome_of(call).await.ended("succeeded");
    }
    assert_eq!(stage.api.count(), 2);
}

#[tokio::test]
async fn a_sensitive_value_is_shown_to_the_approver_and_masked_once_decided() {
    const IBAN: &str = "GB33BUKB20201555555555";
    let tool = "{require_approval: true, parameters: [{name: iban, sensitive: true}]}";
    let stage = live(&format!("endpoints: [{{method: POST, body_from_parameters: true, tool: {tool}}}]")).await;
    stage.api.reply(Canned::json(200, json!({"paid_to": IBAN})));
    for ending in ["succeeded", "not_sent/declined", "not_sent/expired"] {
        let held = stage.call(json!({"arguments": {"iban": IBAN}, "context": {"account": IBAN}})).await.ended("held");
        let shown = stage.record_of(&held).await;
        assert_eq!(shown["arguments"]["iban"], IBAN);
        assert!(shown["planned"]["body"].as_str().unwrap().contains(IBAN));
        match ending {
            "succeeded" => drop(stage.decide(&held, "approve", json!({})).await.ok()),
            "not_sent/declined" => drop(stage.decide(&held, "decline", json!({})).await.ok()),
            _ => pass_deadlines(&stage).await,
        }
        let ended = stage.outcome_of(&held).await.ended(ending);
        assert_eq!(ended["result"]["body"]["paid_to"] == IBAN, ending == "succeeded");
        assert_eq!(stage.record_of(&held).await["arguments"]["iban"], "[sensitive]");
        assert!(!stage.database.dump().contains(IBAN), "{ending}");
    }
    assert_eq!((stage.api.count(), stage.api.last().json()), (1, json!({"iban": IBAN})));
}
