//! Sensitive parameters and response fields: whole for the API and the agent, and nowhere in the database.

use errand_testkit::{Canned, Received, Stage};
use serde_json::{Value, json};

use crate::live;

const MASK: &str = "[sensitive]";
/// Whatever is made of it in these tests has one of [`TRACES`] in it.
const CARD: &str = "4929 7zq8&kx31/é";
const CODE: &str = "wj58-rt20-code";
const TRACES: [&str; 5] = ["7zq8", "kx31", "rt20", "ndkyosa3", "13xk"];

fn assert_no_trace(stage: &Stage) {
    let everything = (stage.database.dump() + &stage.node.printed()).to_lowercase();
    let leaks = Vec::from_iter(everything.lines().filter(|line| TRACES.iter().any(|trace| line.contains(trace))));
    assert!(leaks.is_empty(), "{leaks:#?}");
}

fn echo(request: &Received) -> Canned {
    let headers = Vec::from_iter(request.headers.values().map(|value| String::from_utf8_lossy(value.as_bytes())));
    let body = request.body.parse::<Value>().unwrap_or_default();
    Canned::json(200, json!({"url": request.target, "text": request.body, "body": body, "headers": headers}))
        .header("location", &request.target)
}

#[tokio::test]
async fn an_argument_is_masked_wherever_it_is_sent_and_echoed() {
    let stage = live(
        r#"endpoints:
  - {path: '/cards/{{card}}', tool: &tool {parameters: [{name: card, sensitive: true}, name], response_headers: [location]}}
  - {name: query, tool: *tool}
  - {name: form, method: POST, format: form, body_from_parameters: true, tool: *tool}
  - {name: xml, method: POST, format: xml, body: '<a b="{{name}}">{{card}}</a>', tool: *tool}
  - name: filters
    method: POST
    headers: {X-Card: '{{ card | base64_encode }}'}
    query: {c: "{{ card | remove: ' ' | upcase }}"}
    body: '{"n": {{name}}, "a": {{ card | remove: "&" }}, "b": {{ card | split: "" | reverse | join: "" }}, "c": {{ card | sha256 }}}'
    tool: *tool"#,
    )
    .await;
    stage.api.answer(echo);
    for tool in ["t", "query", "form", "xml", "filters"] {
        let call =
            stage.call(json!({"tool": tool, "arguments": {"card": CARD, "name": "Robin"}})).await.ended("succeeded");
        let (sent, record) = (stage.api.last(), stage.record_of(&call).await);
        assert!(format!("{sent:?}").contains("kx31"), "{tool}");
        assert_eq!(
            (&call["result"]["body"]["url"], &call["result"]["body"]["text"]),
            (&json!(sent.target), &json!(sent.body))
        );
        assert_eq!(record["arguments"], json!({"card": MASK, "name": "Robin"}));
        for part in ["request", "response"] {
            assert!(record["attempts"][0][part].to_string().contains("Robin"), "{tool}: {record}");
        }
    }
    assert!(!stage.database.dump().contains(stage.api.last().json()["c"].as_str().unwrap()));
    assert_no_trace(&stage);
}

#[tokio::test]
async fn nested_numeric_long_and_many_values_are_masked() {
    let stage = live(
        "endpoints: [{method: POST, body_from_parameters: true, tool: {parameters: [
            {name: pin, type: integer, sensitive: true}, {name: story, sensitive: true},
            {name: cards, type: array, items: {type: object, properties: [{name: number, sensitive: true}, {name: label}]}}]}}]",
    )
    .await;
    stage.api.answer(echo);
    let arguments = json!({"pin": 86_420_975, "cards": [{"number": CARD, "label": "work"}], "story": "a b. ".repeat(200) + "r t 2"});
    let call = stage.call(json!({"arguments": arguments})).await.ended("succeeded");
    assert_eq!(call["result"]["body"]["body"]["pin"], 86_420_975);
    let record = stage.record_of(&call).await;
    let masked = json!({"pin": MASK, "cards": [{"number": MASK, "label": "work"}], "story": MASK});
    assert_eq!((&record["arguments"], &record["result"]["body"]["body"]), (&masked, &masked));

    let cards = Value::from_iter((0..1_500).map(|n| json!({"number": format!("{n}kx31")})));
    stage.call(json!({"arguments": {"cards": cards}})).await.ended("succeeded");
    assert_no_trace(&stage);
}

#[tokio::test]
async fn response_fields_reach_the_agent_only() {
    let stage = live(
        "endpoints:
  - outcome_rules: [{when: [{field: status, op: equals, value: 409}], then: rejected, message_from: body.why}]
    tool: {sensitive_fields: ['people[].code', why]}
  - {name: xml, response_format: xml, tool: {sensitive_fields: [person.code]}}",
    )
    .await;
    let body = json!({"people": [{"code": CODE, "name": "Robin"}], "summary": format!("It is {CODE}.")});
    stage.api.reply(Canned::json(200, body.clone()).header("x-code", CODE));
    let call = stage.call(json!({})).await.ended("succeeded");
    assert_eq!(call["result"]["body"], body);
    let masked = json!({"people": [{"code": MASK, "name": "Robin"}], "summary": "It is [sensitive]."});
    assert_eq!(stage.record_of(&call).await["result"]["body"], masked);

    let said = stage.told(Canned::json(409, json!({"why": CODE})), "failed/rejected").await;
    assert!(said["message"].as_str().unwrap().contains(CODE));
    stage.told(Canned::json(500, body.clone()), "failed/server_error").await;
    // An answer that is cut short has no fields to find.
    stage.told(Canned::new(200, body.to_string().trim_end_matches('}')), "succeeded").await;
    stage.api.reply(Canned::new(200, format!("<person><code>{CODE}</code></person>")));
    assert_eq!(stage.call(json!({"tool": "xml"})).await.ended("succeeded")["result"]["body"]["person"]["code"], CODE);
    assert_no_trace(&stage);
}

#[tokio::test]
async fn a_call_that_is_not_sent_is_masked_too() {
    let stage = live(
        "lookups: {codes: {a: b}}
policies: [{name: no, effect: refuse, when: [{field: tool, op: equals, value: refused}]}]
endpoints:
  - {tool: {parameters: [{name: card, sensitive: true, pattern: '^1$'}, {name: kind, enum: [a], sensitive: true}]}}
  - {name: refused, tool: &tool {parameters: [{name: card, sensitive: true}]}}
  - {name: looked_up, query: {c: '{{ card | lookup: \"codes\" }}'}, tool: *tool}
  - {name: counted, query: {c: '{{ card | to_int }}'}, tool: *tool}
  - {name: broken, method: POST, body: '{\"a\": {{ card | raw }}}', tool: *tool}
  - {name: header, headers: {X-Card: '{{ card }}'}, tool: *tool}",
    )
    .await;
    let card = json!({"card": CARD});
    for (tool, arguments, reason) in [
        ("t", json!({"card": CARD, "kind": CARD}), "invalid_arguments"),
        ("t", json!({"crad": CARD}), "invalid_arguments"),
        ("t", json!({"card": [CARD]}), "invalid_arguments"),
        ("t", json!(format!("{{\"card\": \"{CARD}")), "invalid_arguments"),
        ("t", json!([CARD]), "invalid_arguments"),
        ("refused", card.clone(), "refused"),
        ("looked_up", card.clone(), "invalid_arguments"),
        ("counted", card.clone(), "template_failed"),
        ("broken", card.clone(), "template_failed"),
        ("header", json!({"card": format!("{CARD}\nx")}), "invalid_arguments"),
        ("mistyped", card.clone(), "unknown_tool"),
        ("mistyped", json!(card.to_string()), "unknown_tool"),
    ] {
        let call = stage.call(json!({"tool": tool, "arguments": arguments})).await.ok();
        assert_eq!(call["outcome"], "not_sent", "{tool}");
        assert_eq!(call["reason"], reason, "{tool}");
    }
    stage.api.reply(Canned::hang_up());
    stage.call(json!({"tool": "header", "arguments": {"card": CODE}})).await.ended("failed/connection_lost");
    stage.admin_post("/integrations/api/pause", &json!({})).await.ok();
    stage.call(json!({"tool": "header", "arguments": {"card": CODE}})).await.ended("not_sent/paused");
    assert_no_trace(&stage);
}

#[tokio::test]
async fn a_value_from_the_context_is_masked_in_every_call_of_the_agent() {
    let stage = live(
        "endpoints:
  - {tool: {parameters: [{name: card, sensitive: true, from_context: customer.card}]}}
  - {name: other}
  - {name: held, tool: {require_approval: true}}",
    )
    .await;
    let context = json!({"customer": {"card": CARD, "tier": "gold"}});
    for (tool, arguments) in
        [("t", json!({})), ("t", json!({"a": 1})), ("other", json!({})), ("none", json!({})), ("held", json!({}))]
    {
        let call = stage.call(json!({"tool": tool, "arguments": arguments, "context": context})).await.ok();
        if tool == "held" {
            stage.decide(&call, "approve", json!({})).await.ok();
            stage.outcome_of(&call).await.ended("succeeded");
        }
        assert_eq!(
            stage.record_of(&call).await["context"],
            json!({"customer": {"card": MASK, "tier": "gold"}}),
            "{tool}"
        );
    }
    assert_eq!(stage.api.received()[0].query(), [("card".into(), CARD.into())]);
    assert_no_trace(&stage);
}

#[tokio::test]
async fn an_approver_sees_the_value_and_a_caller_that_waits_or_repeats_gets_the_whole_result() {
    let stage = live(
        "endpoints:
  - {method: POST, body_from_parameters: true, tool: {parameters: &card [{name: card, sensitive: true}], sensitive_fields: [code]}}
  - {name: held, method: POST, body_from_parameters: true, tool: {parameters: *card, sensitive_fields: [code], require_approval: true}}",
    )
    .await;
    let body = json!({"code": CODE, "card": CARD});
    stage.api.reply(Canned::json(200, body.clone()));
    let asking = |tool: &str, id: &str| json!({"tool": tool, "arguments": {"card": CARD}, "call_id": id, "context": {"said": CARD}});
    let first = stage.call(asking("t", "once")).await.ended("succeeded");
    assert_eq!(first["result"]["body"], body);
    assert_eq!(stage.call(asking("t", "once")).await.ok(), first);

    let approved = stage.call(asking("held", "approved")).await.ended("held");
    let shown = stage.record_of(&approved).await;
    assert!(shown["arguments"]["card"] == CARD && shown["planned"]["body"].as_str().unwrap().contains(CARD));
    stage.decide(&approved, "approve", json!({})).await.ok();
    assert_eq!(stage.outcome_of(&approved).await.ended("succeeded")["result"]["body"], body);
    assert_eq!((stage.api.count(), &stage.api.last().json()["card"]), (2, &json!(CARD)));

    let declined = stage.call(asking("held", "declined")).await.ended("held");
    stage.decide(&declined, "decline", json!({})).await.ok();
    let expired = stage.call(asking("held", "expired")).await.ended("held");
    stage.database.execute("UPDATE open_calls SET deadline = now()").await;
    stage.outcome_of(&expired).await.ended("not_sent/expired");
    assert_no_trace(&stage);
}

#[tokio::test]
async fn a_sensitive_field_may_be_spelled_as_in_a_condition() {
    let stage = live("endpoints: [{tool: {sensitive_fields: [body.account.iban]}}]").await;
    stage.api.reply(Canned::new(200, r#"{"account":{"iban":"GB33BUKB20201555555555"}}"#));
    let call = stage.call(json!({})).await.ended("succeeded");
    assert!(call.to_string().contains("GB33") && !stage.record_of(&call).await.to_string().contains("GB33"));
}

#[tokio::test]
async fn a_sensitive_value_is_masked_in_the_other_arguments_too() {
    let tool = "{parameters: [{name: card, sensitive: true}, note]}";
    let stage = live(&format!("endpoints: [{{method: POST, body_from_parameters: true, tool: {tool}}}]")).await;
    let arguments = json!({"card": "4242424242424242", "note": "Paid by 4242424242424242 today"});
    let call = stage.call(json!({"arguments": arguments})).await.ended("succeeded");
    assert_eq!(stage.api.last().json(), arguments);
    let record = stage.record_of(&call).await;
    assert_eq!(record["arguments"]["note"], "Paid by [sensitive] today");
    assert!(!record.to_string().contains("42424242"), "{record}");
}

#[tokio::test]
async fn the_record_masks_what_filters_and_branches_make_of_a_value_and_nothing_else() {
    let stage = live(
        r#"endpoints:
  - method: POST
    headers: {X-Known: '{% if known %}Y{% else %}N{% endif %}', X-Size: '{% if pin > 999 %}long{% endif %}'}
    body: >
      {% assign pence = pin | times: 100 %}
      {"pin": {{ pin | to_int }}, "pence": {{ pence }}, "born": "{{ born | date: '%d/%m/%Y' }}",
       "note": {{ note | upcase }}, {% if born != nil %}"file": {{ file }}{% endif %}}
    tool:
      parameters:
        - {name: pin, type: integer, sensitive: true}
        - {name: born, sensitive: true}
        - {name: known, type: boolean, sensitive: true}
        - note
        - file"#,
    )
    .await;
    stage.api.answer(|request| Canned::new(200, format!("{}}}", request.body.split(r#","file""#).next().unwrap())));
    let file = String::from_iter((0..12_000).map(|n| format!("word{n} ")));
    let arguments =
        json!({"pin": 7391, "born": "1980-04-12", "known": false, "note": "Call after lunch", "file": file});
    let call = stage.call(json!({"arguments": arguments})).await.ended("succeeded");
    assert_eq!(call["result"]["body"]["born"], "12/04/1980");
    let record = stage.record_of(&call).await;
    assert_eq!(
        record["arguments"],
        json!({"pin": MASK, "born": MASK, "known": MASK, "note": "Call after lunch", "file": file})
    );
    let shown = json!({"pin": MASK, "pence": MASK, "born": MASK, "note": "CALL AFTER LUNCH"});
    assert_eq!(record["result"]["body"], shown);
    let request = &record["attempts"][0]["request"];
    assert!(request["body"].as_str().unwrap().starts_with(shown.to_string().trim_end_matches('}')), "{request:.300}");
    assert_eq!([&request["headers"]["x-known"], &request["headers"]["x-size"]], [MASK; 2]);
}

#[tokio::test]
async fn a_value_is_masked_in_a_longer_output_in_a_branch_and_in_its_filtered_form_elsewhere() {
    let stage = live(
        r#"endpoints:
  - method: POST
    body: >
      {"a": {{ born | date: "%d/%m/%y" | prepend: "DOB " }}, "c": {{ card | remove: " " }}, "note": {{ note }}
       {% if born != "none" %}, "b": {{ born | date: "%d.%m.%Y" }}{% endif %}}
    query: {note: "{{ note }}"}
    tool: {parameters: [{name: born, sensitive: true}, {name: card, sensitive: true}, note]}"#,
    )
    .await;
    stage.api.answer(|request| Canned::new(200, request.body.clone()));
    let arguments = json!({"born": "1980-04-12", "card": "4929 1234", "note": "Paid with 49291234"});
    let record = stage.record_of(&stage.call(json!({"arguments": arguments})).await.ended("succeeded")).await;
    assert_eq!(record["result"]["body"], json!({"a": MASK, "c": MASK, "note": "Paid with [sensitive]", "b": MASK}));
    assert!(!record.to_string().contains("49291234"), "{record}");
}
