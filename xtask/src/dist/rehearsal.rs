//! A busy day's calls, from which the compiler learns which code is hot. It shares no input with the benchmark.

use std::path::Path;

use anyhow::{Result, ensure};
use errand_testkit::{Canned, Received, Reply, Stage};
use fastrand::Rng;
use futures_util::{StreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};

const CALLERS: usize = 48;
/// A tool for each common kind of request and answer.
const WAREHOUSE: &str = r#"
auth: {type: api_key, secret: KEY}
secrets: {KEY: THE_SECRET, SIGNING_KEY: 8d1f0c7e52b94a36a7e0}
static: {DEPOT: "031"}
lookups:
  speeds: {standard: STD, express: EXP}
headers: {X-Depot: "{{ static.DEPOT }}"}
endpoints:
  - name: find_parcel
    path: /parcels/{{code}}
    tool: {parameters: [code]}
  - name: search_stock
    path: /stock
    tool:
      parameters: [text, {name: rows, type: integer}, {name: tags, type: array, items: {type: string}}]
      response_fields: [total, "items[].sku", "items[].price"]
      max_items: 20
  - name: list_stock
    path: /stock
    tool: {parameters: [{name: rows, type: integer}]}
  - name: read_manifest
    path: /manifests
    response_format: xml
    tool: {parameters: [{name: rows, type: integer}]}
  - name: find_recipient
    path: /parcels/{{postcode}}
    tool:
      parameters: [{name: postcode, sensitive: true}]
      sensitive_fields: [recipient]
  - name: redirect_parcel
    method: PATCH
    path: /parcels/{{code}}
    body: '{"street": {{ street | trim }}, "speed": {{ speed | lookup: "speeds" }}{% if note %}, "note": "{{ note }}"{% endif %}}'
    success: [{field: body.state, op: present}]
    tool: {parameters: [code, street, {name: speed, enum: [standard, express]}, note]}
  - name: add_note
    method: POST
    path: /notes
    body_from_parameters: true
    tool: {parameters: [code, text]}
  - name: credit_postage
    method: POST
    path: /credits
    format: form
    body: "parcel={{ code }}&pence={{ amount | times: 100 | to_int }}"
    headers: {X-Signature: "{{ request.body | hmac_sha256: secret.SIGNING_KEY }}"}
    tool: {parameters: [code, {name: amount, type: number}]}
policies:
  - name: large credits
    effect: refuse
    when: [{field: arguments.amount, op: greater_than, value: 90}]
  - name: credits in a conversation
    effect: refuse
    when: [{field: tool, op: equals, value: credit_postage}]
    limit: {max: 1000000, per: conversation, seconds: 3600, sum: arguments.amount}
"#;

/// `variables` are for the program, which is stopped cleanly so that it writes out its counts.
pub fn run(program: &Path, variables: &[(&str, &str)], calls: u64) -> Result<()> {
    eprintln!("Rehearsing {calls} calls");
    tokio::runtime::Runtime::new()?.block_on(async {
        let mut stage = Stage::with(program, variables).await;
        stage.api.answer(answer);
        stage.go_live(WAREHOUSE).await;
        stream::iter(0..calls).for_each_concurrent(CALLERS, |seed| call(&stage, Rng::with_seed(seed))).await;
        ensure!(stage.node.stop().await.success(), "errand did not stop cleanly:\n{}", stage.node.printed());
        Ok(())
    })
}

async fn call(stage: &Stage, mut rng: Rng) {
    let code = format!("PX{:09}GB", rng.u32(..1_000_000_000));
    let (tool, arguments, ending) = match rng.u32(..1000) {
        0..400 => ("find_parcel", json!({"code": code}), "succeeded"),
        400..420 => ("find_parcel", json!({"code": "lost"}), "failed/rejected"),
        420..430 => ("find_parcel", json!({"number": 7}), "not_sent/invalid_arguments"),
        430..550 => ("search_stock", json!({"text": "grünes Band", "rows": 5, "tags": ["a", "b"]}), "succeeded"),
        550..553 => ("search_stock", json!({"rows": rng.usize(200..2_000)}), "succeeded"),
        553..556 => ("list_stock", json!({"rows": rng.usize(200..2_000)}), "succeeded"),
        556..558 => ("read_manifest", json!({"rows": rng.usize(200..2_000)}), "succeeded"),
        558..580 => ("read_manifest", json!({"rows": "4"}), "succeeded"),
        580..600 => ("find_recipient", json!({"postcode": "LS1 4AP"}), "succeeded"),
        600..800 => {
            let note = rng.bool().then_some("Ring \"twice\"");
            let arguments = json!({"code": code, "street": " 4 Mill Lane", "speed": "express", "note": note});
            ("redirect_parcel", arguments, "succeeded")
        }
        800..930 => ("add_note", json!({"code": code, "text": "Left with a neighbour."}), "succeeded"),
        930..932 => ("add_note", json!({"code": code, "text": "Checked at gate 9.\n".repeat(4_000)}), "succeeded"),
        932..990 => ("credit_postage", json!({"code": code, "amount": "4.85"}), "succeeded"),
        _ => ("credit_postage", json!({"code": code, "amount": 120}), "not_sent/refused"),
    };
    if rng.u32(..4) == 0 {
        let params = json!({"name": tool, "arguments": arguments});
        let request = (stage.node.request(Method::POST, "/mcp").bearer_auth(&stage.key))
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", "2025-11-25")
            .json(&json!({"jsonrpc": "2.0", "id": rng.u16(..), "method": "tools/call", "params": params}));
        assert_eq!(Reply::to(request).await.ok()["result"]["isError"], ending != "succeeded");
        return;
    }
    let mut envelope = json!({"tool": tool, "arguments": arguments});
    if rng.bool() {
        envelope["call_id"] = code.into();
        envelope["conversation_id"] = format!("chat-{}", rng.u16(..)).into();
    }
    stage.call(envelope).await.ended(ending);
}

fn answer(request: &Received) -> Canned {
    let rows = request.query().iter().find(|(name, _)| name == "rows").and_then(|(_, rows)| rows.parse().ok());
    let rows = 0..rows.unwrap_or(0_usize);
    match request.path() {
        "/parcels/lost" => Canned::json(404, json!({"error": {"code": "no_such_parcel"}})),
        "/stock" => {
            let item = |n| format!(r#"{{"sku":"T-{n}","title":"Tape, 2\" wide","price":3.{n},"bins":[4,null,true]}}"#);
            Canned::new(
                200,
                format!(r#"{{"total":{},"items":[{}]}}"#, rows.end, Vec::from_iter(rows.clone().map(item)).join(",")),
            )
        }
        "/manifests" => {
            let line = |n| format!(r#"<line no="{n}"><goods>Nuts &amp; bolts</goods><kg>1.{n}</kg></line>"#);
            Canned::new(200, format!("<manifest>{}</manifest>", String::from_iter(rows.map(line))))
                .header("content-type", "application/xml; charset=utf-8")
        }
        path => {
            let scans = Value::from_iter(["Leeds", "York"].map(|depot| json!({"depot": depot, "minutes_ago": 95})));
            let parcel =
                json!({"self": path, "state": "in transit", "recipient": "Flat 2, Quay House", "scans": scans});
            let answer = Canned::json(200, parcel);
            if path.ends_with("0GB") { answer.gzipped() } else { answer }
        }
    }
}
