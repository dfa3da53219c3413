//! A node whose link to Postgres is cut, goes silent or leads to a standby.

use errand_testkit::{Link, Node, Stage, until};
use futures_util::future::join_all;
use nix::sys::signal::Signal;
use serde_json::json;
use sqlx::AssertSqlSafe;

use crate::{
    approvals::{guarded_refund, message, pass_deadlines, refund},
    at_most_once::{begin_write, envelope, last_sent},
    live,
};

const LIMIT: &str = "{name: cap, effect: refuse, limit: {max: 100, per: firm, seconds: 60}}";

/// The node has made a call, so it has the agent's tools and its connections.
async fn linked_node(stage: &Stage) -> (Link, Node) {
    let link = Link::to(stage.database.socket.clone()).await;
    let node = stage.another_node(&[("DATABASE_URL", &link.url(&stage.database))]).await;
    stage.call_on(&node, json!({"arguments": {"undeclared": 1}})).await.ended("not_sent/invalid_arguments");
    (link, node)
}

async fn until_open_calls(stage: &Stage, condition: &str, count: i64) {
    let sql = format!("SELECT count(*) FROM open_calls WHERE {condition}");
    until(&sql, async || (stage.database.count(&sql).await == count).then_some(())).await;
}

async fn nothing_is_sent_until_the_link_is_mended(policies: &str, break_link: fn(&Link)) {
    let stage = live(&refund("", policies)).await;
    let (link, node) = linked_node(&stage).await;
    break_link(&link);
    for reply in join_all(["a", "b", "c"].map(|id| stage.call_on(&node, envelope(id)))).await {
        reply.ended("not_sent/unavailable");
    }
    until("the node to be unready", async || (node.get("/readyz", "").await.status == 503).then_some(())).await;
    assert_eq!((node.get("/healthz", "").await.status, stage.api.count()), (200, 0));

    link.mend();
    node.until_ready().await;
    let succeeded = async || (stage.call_on(&node, envelope("a")).await.ok()["outcome"] == "succeeded").then_some(());
    until("the same call id to go through", succeeded).await;
    assert_eq!(stage.api.count(), 1);
}

#[tokio::test]
async fn a_cut_link() {
    nothing_is_sent_until_the_link_is_mended("", Link::cut).await;
}

#[tokio::test]
async fn a_frozen_link() {
    nothing_is_sent_until_the_link_is_mended("", Link::freeze).await;
}

#[tokio::test]
async fn a_frozen_link_under_a_limit() {
    nothing_is_sent_until_the_link_is_mended(LIMIT, Link::freeze).await;
}

#[tokio::test]
async fn a_node_leaves_a_server_that_a_failover_made_read_only() {
    let stage = live(&refund("", "")).await;
    let mut operator = stage.database.connect().await;
    // Only connections made from then on have the new setting, as when a name moves to another server.
    let mut execute = async |sql: String| sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut operator).await.unwrap();
    let read_only = |is| format!("ALTER DATABASE {} SET default_transaction_read_only = {is}", stage.database.name);
    execute(read_only("on")).await;
    execute("CREATE TEMP TABLE failover AS SELECT now() AS moment".into()).await;
    // Again and again, since a connection that was just being made is not listed yet.
    let end_older = "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity, failover
                     WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_start < moment";
    until("the node to be unready", async || {
        execute(end_older.into()).await;
        (stage.node.get("/readyz", "").await.status == 503).then_some(())
    })
    .await;
    stage.call(envelope("a")).await.ended("not_sent/unavailable");
    assert_eq!(stage.api.count(), 0);

    execute(read_only("off")).await;
    stage.node.until_ready().await;
    let succeeded = async || (stage.call(envelope("a")).await.ok()["outcome"] == "succeeded").then_some(());
    until("the same call id to go through", succeeded).await;
    until("a change to be saved", async || (stage.apply(&guarded_refund()).await.status == 200).then_some(())).await;
    assert_eq!(stage.api.count(), 1);
}

#[tokio::test]
async fn a_result_is_recorded_when_postgres_returns_and_the_write_is_not_sent_again() {
    let stage = live(&refund("", "")).await;
    let (link, node) = linked_node(&stage).await;
    let calling = begin_write(&stage, &node, "a", 2).await;
    link.cut();
    assert_eq!(calling.await.unwrap().unwrap()["outcome"], "running");
    link.mend();
    stage.outcome_of(&last_sent(&stage)).await.ended("succeeded");
    assert_eq!(stage.api.count(), 1);
}

#[tokio::test]
async fn a_repeat_whose_first_call_cannot_be_read_claims_nothing_about_it() {
    let stage = live(&guarded_refund()).await;
    let held = stage.call(envelope("a")).await.ended("held");
    stage.database.execute("ALTER VIEW all_calls RENAME TO out_of_reach").await;
    let repeat = stage.call(envelope("a")).await.ended("not_sent/unavailable");
    assert!(message(&repeat).contains("do not repeat it"), "{repeat}");
    stage.database.execute("ALTER VIEW out_of_reach RENAME TO all_calls").await;
    assert_eq!(stage.call(envelope("a")).await.ok(), held);
}

/// The commit stalls until its caller has been told that nothing was done. A plain lock would only time out.
async fn commit_late(stage: &Stage, node: &Node) -> sqlx::PgConnection {
    let stall = "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                     WHILE NOT pg_try_advisory_xact_lock_shared(1) LOOP PERFORM pg_sleep(0.01); END LOOP;
                     RETURN NEW;
                 END $$;
                 CREATE TRIGGER stall BEFORE INSERT ON call_keys FOR EACH ROW EXECUTE FUNCTION stall()";
    stage.database.execute(stall).await;
    let mut blocker = stage.database.connect().await;
    sqlx::raw_sql("SELECT pg_advisory_lock(1)").execute(&mut blocker).await.unwrap();
    stage.call_on(node, envelope("a")).await.ended("not_sent/unavailable");
    blocker
}

#[tokio::test]
async fn a_claim_that_is_committed_late_is_withdrawn() {
    let stage = live(&refund("", "")).await;
    drop(commit_late(&stage, &stage.node).await);
    let withdrawn = "SELECT count(*) FROM calls WHERE reason = 'unavailable'";
    until("the withdrawal", async || (stage.database.count(withdrawn).await == 1).then_some(())).await;
    stage.call(envelope("a")).await.ended("succeeded");
    assert_eq!(stage.api.count(), 1);
}

#[tokio::test]
async fn a_hold_whose_caller_was_told_that_nothing_was_done_cannot_be_approved() {
    let stage = live(&guarded_refund()).await;
    let (_link, doomed) = linked_node(&stage).await;
    let blocker = commit_late(&stage, &doomed).await;
    doomed.signal(Signal::SIGKILL);
    drop(blocker);
    until_open_calls(&stage, "true", 1).await;
    let call = &stage.admin_get("/calls?outcome=held").await.ok()["calls"][0];
    assert_eq!(stage.decide(call, "approve", json!({})).await.status, 409);
    pass_deadlines(&stage).await;
    stage.outcome_of(call).await.ended("not_sent/unavailable");
    assert_ne!(stage.call(envelope("a")).await.ended("held")["id"], call["id"]);
    assert_eq!(stage.api.count(), 0);
}

#[tokio::test]
async fn a_result_outlasts_a_lock_on_the_log() {
    let stage = live("endpoints: [{method: POST}]").await;
    let mut holder = stage.database.connect().await;
    sqlx::raw_sql("BEGIN; LOCK TABLE unindexed_calls IN SHARE MODE").execute(&mut holder).await.unwrap();
    let call = stage.call(json!({})).await.ended("running");
    sqlx::raw_sql("COMMIT").execute(&mut holder).await.unwrap();
    stage.outcome_of(&call).await.ended("succeeded");
    assert_eq!(stage.api.count(), 1);
}
