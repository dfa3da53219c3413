//! Retention, with the clock passed in, and erasing a conversation.

use std::time::Duration;

use errand_core::record::first_id_at;
use errand_store::{Store, sealing::Keyring};
use errand_testkit::{Canned, Database, Reply, Stage, until};
use reqwest::Method;
use serde_json::{Value, json};
use time::{OffsetDateTime, macros::datetime};
use uuid::Uuid;

use crate::{live, stage};

/// Thirty days before it is 1 March, and seven days before it 24 March.
const NOW: OffsetDateTime = datetime!(2031-03-31 15:00 UTC);
const PERSONAL: &str = "12 Acacia Avenue";
const TOOLS: &str = "endpoints:
  - {method: POST, body_from_parameters: true, tool: {parameters: [to], sensitive_fields: [code]}}
  - {name: ask, method: POST, body_from_parameters: true, tool: {parameters: [to], require_approval: true}}";

struct Log {
    database: Database,
    store: Store,
}

impl Log {
    async fn new() -> Self {
        let (database, keyring) = (Database::new().await, Keyring::generate().unwrap().parse().unwrap());
        Self { store: Store::open(database.url.parse().unwrap(), keyring).await.unwrap(), database }
    }

    async fn firm(&self, days: i32) -> Uuid {
        let actor = self.store.create_firm("Firm", &format!("{days}@example.com")).await.unwrap().actor;
        let mut change = self.store.change(&actor).await.unwrap();
        change.set_retention_days(days).await.unwrap();
        change.commit().await.unwrap();
        actor.firm
    }

    /// Unknown writes with sealed results, all in one millisecond.
    async fn add(&self, firm: Uuid, at: OffsetDateTime, count: u32) {
        let (start, seconds) = (&first_id_at(at).simple().to_string()[..24], at.unix_timestamp());
        let sql = format!(
            "SELECT ensure_call_partition(to_timestamp({seconds}));
             WITH added AS (
                 INSERT INTO calls (id, firm_id, duration_ms, writes, tool, channel, outcome, arguments, result, detail)
                 SELECT ('{start}' || lpad(to_hex(n), 8, '0'))::uuid, '{firm}', 1, true, 't', 'api', 'unknown', '{{}}', '{{}}', '{{}}'
                 FROM generate_series(0, {count} - 1) n RETURNING firm_id, id
             ), unknown AS (INSERT INTO unknown_writes (firm_id, call) SELECT * FROM added)
             INSERT INTO sealed_results (firm_id, call, sealed) SELECT *, '' FROM added"
        );
        self.database.execute(&sql).await;
    }

    /// The side tables must agree.
    async fn kept(&self, firm: Uuid) -> i64 {
        let count =
            async |table| self.database.count(&format!("SELECT count(*) FROM {table} WHERE firm_id = '{firm}'")).await;
        let calls = count("calls").await;
        assert_eq!([count("unknown_writes").await, count("sealed_results").await], [calls; 2]);
        calls
    }

    async fn has_day(&self, day: &str) -> bool {
        self.database.count(&format!("SELECT count(*) FROM pg_class WHERE relname = 'calls_{day}'")).await == 1
    }
}

#[tokio::test]
async fn whole_days_go_when_every_firm_allows_it_and_rows_when_one_does() {
    let log = Log::new().await;
    let (month, week) = (log.firm(30).await, log.firm(7).await);
    for firm in [month, week] {
        log.add(firm, datetime!(2031-02-28 23:59:59.999 UTC), 1).await;
        log.add(firm, datetime!(2031-03-01 00:00 UTC), 2).await;
        log.add(firm, datetime!(2031-03-23 23:59:59.999 UTC), 4_500).await;
        log.add(firm, datetime!(2031-03-24 00:00 UTC), 10).await;
    }
    // The same moment, on what is already the next day there.
    log.store.apply_retention(NOW.to_offset(time::macros::offset!(+12))).await.unwrap();
    assert_eq!([log.kept(month).await, log.kept(week).await], [4_512, 10]);
    assert_eq!([log.has_day("20310228").await, log.has_day("20310301").await], [false, true]);

    log.store.apply_retention(datetime!(2031-03-31 23:59:59.999 UTC)).await.unwrap();
    assert_eq!([log.kept(month).await, log.kept(week).await], [4_512, 10]);
    log.store.apply_retention(datetime!(2031-04-01 00:00 UTC)).await.unwrap();
    assert_eq!([log.kept(month).await, log.kept(week).await], [4_510, 0]);
    assert!(!log.has_day("20310301").await);
}

#[tokio::test]
async fn an_open_call_stays_and_keeps_its_day() {
    let log = Log::new().await;
    let firm = log.firm(30).await;
    log.add(firm, datetime!(2031-01-10 23:59 UTC), 1).await;
    log.database.execute("INSERT INTO open_calls SELECT *, 'held', now() FROM calls").await;
    log.store.apply_retention(NOW).await.unwrap();
    assert_eq!((log.kept(firm).await, log.database.count("SELECT count(*) FROM open_calls").await), (0, 1));
    assert!(log.has_day("20310110").await);
    log.database.execute("DELETE FROM open_calls").await;
    log.store.apply_retention(NOW).await.unwrap();
    assert!(!log.has_day("20310110").await);
}

#[tokio::test]
async fn a_long_reader_delays_the_drop_but_no_insert_and_an_interrupted_drop_is_finished() {
    let log = Log::new().await;
    let firm = log.firm(30).await;
    log.add(firm, datetime!(2031-01-10 12:00 UTC), 1).await;
    log.add(firm, NOW, 1).await;
    let mut connection = log.database.connect().await;
    let mut reader = sqlx::Connection::begin(&mut connection).await.unwrap();
    sqlx::query("SELECT count(*) FROM calls").execute(&mut *reader).await.unwrap();
    let store = log.store.clone();
    let dropping = tokio::spawn(async move { store.apply_retention(NOW).await });
    let detaching = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    until("the drop to wait", async || {
        (log.database.count(&format!("SELECT count(*) {detaching}")).await == 1).then_some(())
    })
    .await;
    log.add(firm, NOW + Duration::from_secs(1), 1).await;

    log.database.execute(&format!("SELECT pg_cancel_backend(pid) {detaching}")).await;
    assert!(dropping.await.unwrap().is_err());
    reader.rollback().await.unwrap();
    log.store.apply_retention(NOW).await.unwrap();
    assert_eq!(log.kept(firm).await, 2);
    assert_eq!(log.database.count("SELECT count(*) FROM pg_class WHERE relname = 'calls_20310110'").await, 0);
}

#[tokio::test]
async fn an_admin_sets_the_period_and_a_node_applies_it() {
    let stage = stage().await;
    let set = async |days: i32| {
        let request = stage.node.request(Method::PUT, "/v1/admin/retention").bearer_auth(&stage.token);
        Reply::to(request.json(&json!({"days": days}))).await.status
    };
    assert_eq!(stage.admin_get("/retention").await.ok(), json!({"days": 30}));
    assert_eq!([set(6).await, set(3651).await, set(3650).await, set(7).await], [422, 422, 200, 200]);
    assert_eq!(stage.database.count("SELECT count(*) FROM audit_events WHERE subject = '7 days'").await, 1);
    let old_days = "SELECT count(*) FROM pg_tables WHERE tablename ~ '^calls_'
                    AND tablename < to_char(now() - interval '3 days', '\"calls_\"YYYYMMDD')";
    stage.database.execute("SELECT ensure_call_partition(now() - interval '9 days')").await;
    let _node = stage.another_node(&[]).await;
    until("the old day to go", async || (stage.database.count(old_days).await == 0).then_some(())).await;
}

fn asking(tool: &str, call_id: &str) -> Value {
    json!({"tool": tool, "arguments": {"to": PERSONAL}, "context": {"home": PERSONAL}, "call_id": call_id, "conversation_id": "c/1"})
}

async fn erase(stage: &Stage, token: &str, conversation: &str) -> Reply {
    stage.node.post("/v1/admin/conversations/erase", token, &json!({"conversation_id": conversation})).await
}

#[tokio::test]
async fn erasing_leaves_no_content_and_a_repeat_sends_nothing() {
    let stage = live(TOOLS).await;
    let other = json!({"arguments": {"to": "Elm Row"}, "conversation_id": "c/2"});
    let other = stage.call(other).await.ended("succeeded");
    stage.api.reply(Canned::json(201, json!({"to": PERSONAL, "code": "0451"})));
    let done = stage.call(asking("t", "done")).await.ended("succeeded");
    let declined = stage.call(asking("ask", "declined")).await.ended("held");
    stage.decide(&declined, "decline", json!({"note": PERSONAL})).await.ok();
    let held = stage.call(asking("ask", "held")).await.ended("held");
    stage.api.reply(Canned::hang_up());
    let unknown = stage.call(asking("t", "unknown")).await.ended("unknown/connection_lost");
    stage.decide(&unknown, "settle", json!({"happened": true, "note": PERSONAL})).await.ok();

    let (strangers, _) = stage.create_firm("Other", "other@example.com");
    assert_eq!(
        [erase(&stage, &strangers, "c/1").await.status, erase(&stage, &stage.token, "c\0").await.status],
        [404; 2]
    );
    assert_eq!(erase(&stage, &stage.token, "c/1").await.ok(), json!({"calls": 4}));
    assert!(!stage.database.dump().contains("Acacia"));
    assert_eq!(
        stage.database.count("SELECT (SELECT count(*) FROM sealed_results) + count(*) FROM open_calls").await,
        0
    );
    assert_eq!(stage.database.count("SELECT count(*) FROM audit_events WHERE action LIKE 'erased%'").await, 1);
    assert_eq!(stage.record_of(&other).await["arguments"]["to"], "Elm Row");
    assert_eq!(stage.record_of(&unknown).await["settlement"]["happened"], true);
    assert_eq!(stage.record_of(&declined).await["erased"], true);

    let sent = stage.api.count();
    let again = stage.call(asking("t", "done")).await.ended("succeeded");
    assert_eq!((&again["id"], &again["result"]["status"]), (&done["id"], &json!(201)));
    assert!(again["result"]["message"].as_str().unwrap().contains("erased"));
    stage.call(asking("t", "unknown")).await.ended("unknown/connection_lost");
    stage.outcome_of(&held).await.ended("not_sent/declined");
    assert_eq!(stage.api.count(), sent);
}

#[tokio::test]
async fn erasing_is_refused_while_a_write_is_being_sent() {
    let stage = live(TOOLS).await;
    stage.api.reply(Canned::json(200, json!({})).after(Duration::from_secs(60)));
    let [sending, held] =
        [stage.call(asking("ask", "a")).await.ended("held"), stage.call(asking("ask", "b")).await.ended("held")];
    stage.decide(&sending, "approve", json!({})).await.ok();
    assert_eq!(erase(&stage, &stage.token, "c/1").await.status, 409);
    assert_eq!(stage.record_of(&held).await["outcome"], "held");
}
