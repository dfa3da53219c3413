//! Paging, filters, the CSV export, statistics, and what only admins may see.

use errand_store::{
    Store,
    calls::stats::{Span, ToolName},
    sealing::Keyring,
};
use errand_testkit::{Canned, Stage};
use serde_json::json;

use super::{Visitor, between, id_in};
use crate::{ERRAND, live};

const LOOK_UP: &str = "endpoints: [{tool: {parameters: [order]}}]";

fn rows(text: &str) -> Vec<csv::StringRecord> {
    csv::Reader::from_reader(text.as_bytes()).records().map(Result::unwrap).collect()
}

#[tokio::test]
async fn pages_and_the_export_have_each_call_once() {
    let stage = live(LOOK_UP).await;
    let call =
        |number: usize| stage.call(json!({"arguments": {"order": format!("A{number}")}, "conversation_id": "long"}));
    let made = futures_util::future::join_all((0..230).map(call)).await;
    let mut ids: Vec<String> =
        made.iter().map(|reply| reply.ended("succeeded")["id"].as_str().unwrap().into()).collect();
    ids.sort_by(|a, b| b.cmp(a));
    stage.call(json!({"tool": "other"})).await;
    let admin = Visitor::admin(&stage).await;
    let links =
        |page: &str, start: &str| page.split(start).skip(1).map(|rest| rest[..36].to_owned()).collect::<Vec<_>>();

    let (mut listed, mut next) = (Vec::new(), Some("/logs?tool=t".to_owned()));
    while let Some(path) = next {
        let page = admin.get(&path).await.text;
        listed.extend(links(&page, r#"class="row-link mono" href="/logs/"#));
        next =
            page.split_once(r#"">Older"#).map(|(before, _)| before.rsplit('"').next().unwrap().replace("&#38;", "&"));
    }
    assert_eq!(listed, ids);
    let exported = rows(&admin.get("/logs/export.csv?tool=t").await.text);
    assert_eq!(exported.iter().map(|row| &row[1]).collect::<Vec<_>>(), ids);

    let (mut told, mut next) = (std::collections::BTreeSet::new(), Some(ids[0].clone()));
    while let Some(id) = next {
        let page = admin.get(&format!("/decisions/{id}")).await.text;
        told.extend(links(&page, r#"id="call-"#));
        next = page.split_once(r#"">Earlier calls"#).map(|(before, _)| before[before.len() - 36..].to_owned());
    }
    assert_eq!(told.into_iter().rev().collect::<Vec<_>>(), ids);
}

#[tokio::test]
async fn a_filter_that_cannot_be_read_is_refused_and_not_ignored() {
    let stage = live(LOOK_UP).await;
    stage.sent("order: PLANTED").await;
    let admin = Visitor::admin(&stage).await;
    for query in
        ["outcome=fine", "status=4xx", "since=yesterday", "range=1y", "before=7", "until=9999-12-31T23:59:59-23:00"]
    {
        let page = admin.get(&format!("/logs?{query}")).await;
        assert!(page.status == 422 && page.text.contains("” is not ") && !page.text.contains("PLANTED"), "{query}");
        assert_eq!(admin.get(&format!("/logs/export.csv?{query}")).await.status, 400);
    }
    let (past, future) = ("2020-01-01T09:30", "2999-01-01T09:30:00%2B09:00");
    for (query, found) in
        [(format!("since={past}&until={future}"), 1), (format!("until={past}"), 0), ("q=%00".into(), 0)]
    {
        assert_eq!(rows(&admin.get(&format!("/logs/export.csv?{query}")).await.text).len(), found, "{query}");
    }
}

#[tokio::test]
async fn no_exported_cell_is_a_formula() {
    let stage = live(LOOK_UP).await;
    for text in ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "＝1", "a\",=1"] {
        stage.call(json!({"tool": text, "conversation_id": text, "arguments": -1})).await.ok();
    }
    let exported = rows(&Visitor::admin(&stage).await.get("/logs/export.csv").await.text);
    let conversations: Vec<&str> = exported.iter().rev().map(|row| &row[4]).collect();
    assert_eq!(conversations[..4], ["'=1+1", "'+1", "'-1", "'@SUM(A1)"]);
    assert_eq!(conversations[6], "a\",=1");
    assert!(!exported.iter().flatten().any(|cell| cell.trim_start().starts_with(['=', '+', '-', '@', '＝'])));
}

#[tokio::test]
async fn only_admins_see_a_custom_actions_path_and_query() {
    let stage = live(
        "actions: [{label: Catch, description: A hook., method: POST, url: 'API_URL/hooks/pathkey?k=querykey'}]
policies: [{name: hold, effect: hold, when: [{field: channel, op: equals, value: slack}]}]",
    )
    .await;
    let echo = |target: &str| format!("Got POST {target}, for hooks/pathkey");
    stage.api.answer(move |asked| Canned::new(200, echo(&asked.target)).header("x-path", &asked.target));
    let sent = stage.call(json!({"tool": "catch"})).await.ended("succeeded");
    let held = stage.call(json!({"tool": "catch", "channel": "slack"})).await.ended("held");
    let [sent, held] = [&sent, &held].map(|call| call["id"].as_str().unwrap());
    let admin = Visitor::admin(&stage).await;
    let approver = Visitor::welcomed(&stage, &admin.invite("approver@example.com", "approver").await).await;
    let paths =
        [format!("/logs/{sent}"), format!("/logs/{held}"), format!("/decisions/{sent}"), format!("/approvals/{held}")];
    for path in paths.iter().map(String::as_str).chain(["/approvals", "/logs/export.csv"]) {
        let (whole, hidden) = (admin.get(path).await.text, approver.get(path).await.text);
        for key in ["pathkey", "querykey"] {
            assert_eq!([whole.contains(key), hidden.contains(key)], [true, false], "{key} on {path}");
        }
        assert!(hidden.contains("shown only to admins"), "{path}");
    }
}

#[tokio::test]
async fn statistics_count_failures_and_find_percentiles() {
    let key = Keyring::generate().unwrap();
    let mut stage = Stage::with(ERRAND, &[("ERRAND_SECRET_KEY", &key)]).await;
    let refusal =
        "policies: [{name: no, effect: refuse, when: [{field: channel, op: equals, value: teams}], message: No.}]";
    stage.go_live(&format!("{LOOK_UP}\n{refusal}")).await;
    stage.told(Canned::new(500, ""), "failed/server_error").await;
    stage.call(json!({"channel": "teams"})).await.ended("not_sent/refused");
    stage.call(json!({"tool": "made_up"})).await.ended("not_sent/unknown_tool");
    let firm = id_in(&stage, "firms").await;
    let earlier = "now() - interval '3 hours'";
    let sql = format!(
        "SELECT ensure_call_partition({earlier});
         INSERT INTO calls (id, firm_id, duration_ms, writes, tool, integration, channel, outcome, arguments, result, detail)
         SELECT (left(first_id_at({earlier})::text, 24) || lpad(n::text, 12, '0'))::uuid, '{firm}', n * 10, false, 'slow',
                'api', 'api', 'succeeded', '{{}}', '{{}}', '{{}}' FROM generate_series(1, 1000) n;
         INSERT INTO unindexed_calls SELECT firm_id, array_agg(id) FROM calls WHERE tool = 'slow' GROUP BY 1"
    );
    stage.database.execute(&sql).await;

    let store = Store::open(stage.database.url.parse().unwrap(), key.parse().unwrap()).await.unwrap();
    for _ in ["queued", "rolled up"] {
        let activity = store.activity(firm.parse().unwrap(), Span::DAY).await.unwrap();
        assert_eq!((activity.total.calls, activity.total.failures, activity.buckets.len()), (1003, 2, 24));
        assert_eq!(activity.buckets.iter().filter(|(_, tally)| tally.calls == 1000).count(), 1);
        let slow = &activity.tools[&ToolName { tool: "slow".into(), integration: Some("api".into()) }];
        for (share, exact) in [(0.5, 5000.0), (0.95, 9500.0)] {
            assert!((f64::from(slow.percentile(share).unwrap()) / exact - 1.0).abs() < 0.19, "{share}");
        }
        crate::search::index_everything(&stage).await;
    }
    let health = store.integration_health(firm.parse().unwrap()).await.unwrap();
    assert_eq!((health.len(), health["api"].calls, health["api"].failures), (1, 1002, 1));
    let admin = Visitor::admin(&stage).await;
    assert_eq!(between(&admin.get("/?range=7d").await.text, "Calls</dt><dd>", '<'), "1,003");
    assert_eq!(between(&admin.get("/?range=1h").await.text, "Calls</dt><dd>", '<'), "3");
}

#[tokio::test]
async fn only_an_approver_sees_a_held_calls_sensitive_values_and_only_to_decide_it() {
    let stage =
        live("endpoints: [{tool: {require_approval: true, parameters: [{name: iban, sensitive: true}]}}]").await;
    let held = stage.call(json!({"arguments": {"iban": "GB33BUKB2020"}})).await.ended("held");
    let (admin, id) = (Visitor::admin(&stage).await, held["id"].as_str().unwrap());
    assert_eq!(stage.database.count("SELECT count(*) FROM open_calls c WHERE c::text LIKE '%GB33%'").await, 0);
    for role in ["viewer", "approver"] {
        let reader = Visitor::welcomed(&stage, &admin.invite(&format!("{role}@example.com"), role).await).await;
        for page in ["/approvals", "/approvals/ID", "/logs", "/logs/ID", "/logs/export.csv", "/decisions/ID"] {
            let shown = reader.get(&page.replace("ID", id)).await;
            let is_for_deciding = role == "approver" && page.starts_with("/approvals");
            assert_eq!((shown.status, shown.text.contains("GB33")), (200, is_for_deciding), "{role} on {page}");
        }
    }
}
