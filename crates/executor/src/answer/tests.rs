use serde_json::json;

use super::*;

fn fields(entries: &str) -> Fields {
    Fields::new(&Vec::from_iter(entries.split_whitespace().map(String::from)))
}

#[test]
fn response_fields_keep_their_nesting_and_the_answer_s_order() {
    for (entries, body, expected, found) in [
        ("b a", r#"{"a":1,"x":2,"b":{"c":3}}"#, r#"{"a":1,"b":{"c":3}}"#, true),
        ("a", r#"[{"a":1,"x":2},{"x":3},4]"#, r#"[{"a":1},{}]"#, true),
        ("t.s", r#"{"t":{"s":null,"x":1}}"#, r#"{"t":{"s":null}}"#, true),
        ("t.s", r#"{"t":"secret text"}"#, "{}", false),
        ("t.s", r#"{"t.s":1,"x":2}"#, r#"{"t.s":1}"#, true),
        ("r[].n", r#"{"r":[]}"#, r#"{"r":[]}"#, true),
        ("r[].n", r#"{"r":{"n":1,"x":2}}"#, r#"{"r":[{"n":1}]}"#, true),
        ("r[1].n", r#"{"r":[{"n":1},{"n":2,"x":3}]}"#, r#"{"r":[{"n":2}]}"#, true),
        ("a", r#"{"x":1}"#, "{}", false),
        ("a", r#""text""#, "{}", false),
    ] {
        let mut value: Value = body.parse().unwrap();
        assert_eq!(
            (fields(entries).select(&mut value), value.to_string().as_str()),
            (found, expected),
            "{entries} of {body}"
        );
    }
}

#[test]
fn sensitive_fields_are_masked_in_lists_and_single_elements() {
    let (mut body, mut taken) = (json!({"p": [{"ni": "A"}, {"ni": null}], "one": {"ni": "B"}, "t": ["C"]}), Vec::new());
    fields("p.ni one[].ni t[]").mask(&mut body, &mut taken);
    let masked = "[sensitive]";
    assert_eq!(body, json!({"p": [{"ni": masked}, {"ni": null}], "one": {"ni": masked}, "t": [masked]}));
    assert_eq!(taken, ["A", "B", "C"]);
}

#[test]
fn a_skimmed_answer_is_judged_and_told_as_the_whole_one_is() {
    let secret = "a-secret-that-is-much-longer-than-its-placeholder";
    let row = |n: usize| json!({"id": n, "key": secret, "tags": vec![n; n % 9], "late": (n == 899).then_some(1)});
    let rows = Value::from_iter((0..900).map(row));
    let bodies = [
        json!({"rows": rows, "meta": {"ok": true, "rows": rows}, "last": 1}),
        rows,
        json!({"rows": {"id": "é".repeat(9_000)}}),
    ];
    let redactor = Redactor::new(vec![secret.to_owned()]);
    for (success, tool) in [
        ("", ""),
        ("", "max_items: 3"),
        ("", "max_items: 700"),
        ("", "response_fields: [last, id]"),
        ("", "response_fields: [absent, rows.absent]"),
        ("", "response_fields: ['rows[].key', 'meta.rows[].tags'], max_items: 5"),
        ("", "response_fields: ['rows[899].late', 'rows[0]', '[7]']"),
        ("", "response_fields: ['rows[]']"),
        ("{field: body.meta.ok, op: equals, value: true}", "response_fields: [last]"),
        ("{field: 'body.rows[].id', op: less_than, value: 899}", "response_fields: [rows.id]"),
        ("{field: 'body.meta.rows[899].late', op: present}", ""),
        ("{field: body.rows.id, op: empty}", "response_fields: [last]"),
    ] {
        let endpoint = format!("{{name: t, method: GET, success: [{success}], tool: {{description: d, {tool}}}}}");
        let endpoint: Endpoint =
            errand_core::manifest::read(&errand_core::document::parse(&endpoint).unwrap()).unwrap();
        let plan = AnswerPlan::of_endpoint(&endpoint, endpoint.tool.as_ref().unwrap(), &Place::root(), &mut Vec::new());
        for body in &bodies {
            let told = |skim: Option<&Redactor>| {
                let fetched =
                    Fetched { status: http::StatusCode::OK, headers: HeaderMap::new(), body: body.to_string().into() };
                let answer = plan.read(fetched, skim);
                let start = Told::new(Outcome::Succeeded, plan.judge(&answer).reason, String::new());
                (start.reason, answer.add_body(start, &plan, &redactor).result().to_string())
            };
            assert_eq!(told(Some(&redactor)), told(None), "{success} {tool}");
        }
    }
}

#[test]
fn xml_becomes_json() {
    let text = r#"<?xml version="1.0"?><s:A xmlns:s="urn:s" s:id="1>"><!-- <x> --><b>1</b><c/><b u="kg">2<![CDATA[<]]></b></s:A>"#;
    assert_eq!(
        xml::to_json(text).unwrap(),
        json!({"A": {"@id": "1>", "b": ["1", {"@u": "kg", "#text": "2<"}], "c": ""}})
    );
    for refused in [
        "<a>",
        "<a/><b/>",
        r#"<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>"#,
        &("<a>".repeat(99_999) + &"</a>".repeat(99_999)),
    ] {
        assert_eq!(xml::to_json(refused), None);
    }
}

#[test]
fn a_skimmed_xml_answer_is_told_as_the_whole_one_is() {
    let rows = String::from_iter((0..2_000).map(|n| format!(r#"<row id="{n}"><v>"{n}" &amp; é</v></row><gap/>"#)));
    let (text, redactor) = (format!("<all>{rows}<last>1</last></all>"), Redactor::default());
    for entries in ["", "all.last", "all.row[].v"] {
        let plan = AnswerPlan { format: ResponseFormat::Xml, fields: fields(entries), ..AnswerPlan::default() };
        let told = |skim: Option<&Redactor>| {
            let fetched =
                Fetched { status: http::StatusCode::OK, headers: HeaderMap::new(), body: text.clone().into() };
            let start = Told::new(Outcome::Succeeded, None, String::new());
            plan.read(fetched, skim).add_body(start, &plan, &redactor).result().to_string()
        };
        assert!(told(None).contains("all") && told(Some(&redactor)) == told(None), "{entries}");
    }
}

fn read(endpoint: &str, status: u16, body: &[u8]) -> (AnswerPlan, Answer) {
    let endpoint = errand_core::document::parse(&format!("{{name: t, {endpoint}}}")).unwrap();
    let endpoint: Endpoint = errand_core::manifest::read(&endpoint).unwrap();
    let plan = AnswerPlan::of_endpoint(&endpoint, &Tool::default(), &Place::root(), &mut Vec::new());
    let answer =
        plan.read(Fetched { status: status.try_into().unwrap(), headers: HeaderMap::new(), body: body.into() }, None);
    (plan, answer)
}

#[test]
fn a_rule_does_not_judge_an_error_by_what_it_lacks() {
    let not_ok = "{when: [{field: body.ok, op: not_equals, value: true}], then: rejected}";
    let no_errors = "{when: [{field: body.errors, op: empty}], then: succeeded}";
    let says_error = "{when: [{field: body.raw, op: contains, value: ERROR}], then: rejected}";
    let any_error = "{when: [{field: status, op: greater_than, value: 399}], then: rejected}";
    for (method, rule, status, body, reason) in [
        ("POST", not_ok, 200, "{}", Some(Reason::Rejected)),
        ("POST", not_ok, 500, r#"{"ok": false}"#, Some(Reason::Rejected)),
        ("POST", not_ok, 504, "<html>", Some(Reason::ServerError)),
        ("GET", no_errors, 500, "<html>", Some(Reason::ServerError)),
        ("POST", "{when: [{field: body, op: empty}], then: succeeded}", 502, "", Some(Reason::ServerError)),
        ("POST", "{when: [{field: body, op: present}], then: rejected}", 502, "<html>", Some(Reason::ServerError)),
        ("POST", says_error, 500, "ERROR 7", Some(Reason::Rejected)),
        ("POST", says_error, 504, "<h1>504 ERROR</h1>", Some(Reason::ServerError)),
        ("GET", no_errors, 404, r#"{"errors": null}"#, None),
        ("GET", any_error, 504, "<html>", Some(Reason::Rejected)),
        ("POST", any_error, 500, "<html>", Some(Reason::Rejected)),
        ("POST", any_error, 502, "<html>", Some(Reason::ServerError)),
    ] {
        let (plan, answer) = read(&format!("method: {method}, outcome_rules: [{rule}]"), status, body.as_bytes());
        assert_eq!(plan.judge(&answer).reason, reason, "{method} {rule} {status}");
    }
}

#[test]
fn xml_keeps_its_declared_charset_and_attributes_that_share_a_name() {
    let body = |xml: &[u8]| read("method: GET, response_format: xml", 200, xml).1.body;
    assert_eq!(body(b"<?xml version='1.0' encoding='ISO-8859-1'?><a>M\xfcller</a>"), json!({"a": "Müller"}));
    assert_eq!(body("<?xml version='1.0' encoding='utf-16'?><a>é</a>".as_bytes()), json!({"a": "é"}));
    let shared = body(b"<a xmlns:x='u' type='mobile' x:type='Phone' x:id='1'/>");
    assert_eq!(shared, json!({"a": {"@type": "mobile", "@x:type": "Phone", "@id": "1"}}));
    for (count, key) in [(256, "a"), (257, "raw")] {
        let attributes = String::from_iter((0..count).map(|n| format!(" n{n}='1'")));
        assert!(body(format!("<a{attributes}/>").as_bytes()).get(key).is_some(), "{count}");
    }
}
