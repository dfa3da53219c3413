//! Commands, and the tools that they become.

use serde_json::json;

use super::{imported, manifest, refusal};
use crate::{Options, curl};

const KEY: &str = "hunter2hunter";

#[test]
fn a_command_becomes_a_typed_tool() {
    let import = imported(
        r#"curl https://api.shop.com/v1/orders/POL-1001/refunds?notify=true -H 'Idempotency-Key: 7' \
           --json '{"amount": 18.40, "zip": "014", "lines": [{"n": 1, "gift": true}, {"n": 2}]}'"#,
    );
    let line = json!([{"name": "n", "type": "integer", "description": "Such as 1", "required": true}, {"name": "gift", "type": "boolean"}]);
    let expected = json!({
        "name": "create_order_refund", "method": "POST", "path": "/v1/orders/{{order_id}}/refunds",
        "query": {"notify": "{{ notify }}"}, "body_from_parameters": true,
        "headers": {"Idempotency-Key": "{{ call.id }}", "Accept": "application/json"},
        "tool": {
            "description": "Create order refund through api.shop.com, given order id, notify, amount, zip, lines.",
            "require_approval": true,
            "parameters": [
                {"name": "order_id", "type": "string", "description": "Such as POL-1001", "required": true},
                {"name": "notify", "type": "boolean", "required": true},
                {"name": "amount", "type": "number", "description": "Such as 18.40", "required": true},
                {"name": "zip", "type": "string", "description": "Such as 014", "required": true},
                {"name": "lines", "type": "array", "required": true, "items": {"type": "object", "properties": line}},
            ],
        },
    });
    assert_eq!(manifest(&import)["endpoints"][0], expected);
    assert_eq!(import.integration.name, "shop");
}

#[test]
fn every_spelling_of_a_command_gives_the_same_tool() {
    let clean =
        imported(r#"curl -X PUT 'https://a.com/b?c=1&d=2' -H 'Content-Type: application/json' -d '{"e":"f g"}'"#);
    for text in [
        "\u{feff}# Update\r\n$ curl -sSXPUT \\\r\n 'https://a.com/b?c=1&d=2' \\  \r\n --header 'Content-Type: application/json' \\\r\n --data-raw '{\"e\":\"f g\"}' | jq .",
        "curl –X PUT “https://a.com/b?c=1&d=2”\u{a0}—header ‘Content-Type: application/json’ -d ‘{“e”:“f g”}’",
        "```sh\ncurl --request put --url https://a.com/b?c=1&d=2\n  -H content-type:application/json\n  -d $'{\\x22e\":\"f\\u0020g\"}'\n```",
        "curl ^\"https://a.com/b?c=1^&d=2^\" ^\n -X PUT ^\n -H ^\"content-type: application/json^\" ^\n --data-raw ^\"^{^\\^\"e^\\^\":^\\^\"f g^\\^\"^}^\"",
        "curl.exe -X PUT `\n \"https://a.com/b?c=1&d=2\" \\ -H \"Content-Type: application/json\" `\n -d \"{\\\"e\\\":\\\"f g\\\"}\" > out.json",
        "curl -X PUT 'https://a.com/b?c=1' --url-query d=2 -H 'Content-Type: application/json' -d @- <<'END'\n{\"e\": \"f g\"}\nEND",
    ] {
        assert_eq!(imported(text).integration, clean.integration, "{text}");
    }
    assert_eq!(imported("curl a.com -d 'note=“it’s”'").operations[0].example["note"], "“it’s”");
}

#[test]
fn a_credential_is_only_ever_in_a_secret() {
    for arguments in [
        "https://a.com -u me:KEY",
        "https://a.com -u KEY:",
        "https://me:KEY@a.com/",
        "https://a.com -H 'Authorization: Basic bWU6aHVudGVyMmh1bnRlcg=='",
        "https://a.com -H 'X-Copy: a KEY' -H 'authorization: Token KEY' -d echo=KEY",
        "https://a.com --oauth2-bearer KEY",
        "https://a.com --aws-sigv4 aws:amz:eu-west-1:s3 -u id:KEY",
        "https://a.com -H 'DD-API-KEY: other' -H 'DD-APPLICATION-KEY: KEY'",
        "https://a.com -b 'session=KEY'",
        "https://a.com -e 'https://b.com/?token=KEY'",
        "'https://a.com?a=1&apikey=KEY'",
        "https://a.com/token/KEY/orders",
        "https://hooks.a.com/services/T01/B02/KEY",
        "https://a.com -d 'a=1&password=KEY'",
        r#"https://a.com --json '{"a": [{"auth": {"accessToken": "KEY", "n": 1}}]}'"#,
        "https://a.com -H 'Content-Type: text/xml' -d '<a key=\"KEY\"><!-- KEY --><Password>KEY</Password><b>1</b></a>'",
    ] {
        let import = imported(&format!("curl {}", arguments.replace("-KEY", "-Key").replace("KEY", KEY)));
        assert!(!format!("{import:?}").contains(KEY), "{arguments}: {import:?}");
        assert!(import.integration.secrets.values().flatten().any(|it| it.expose().contains(KEY)), "{arguments}");
    }
}

#[test]
fn variables_and_placeholders_are_explained_and_never_read() {
    let import = imported(
        r#"curl "https://a.com/users/$USER/{team}/:repo?\$top=1&$skip=2" -H "Authorization: Bearer $(cat key)" -H 'X-Key: <your key>'"#,
    );
    assert_eq!(import.integration.endpoints[0].path, "/users/{{user}}/{{team}}/{{repo}}");
    assert_eq!(import.operations[0].example.keys().collect::<Vec<_>>(), ["user", "team", "repo", "top", "skip"]);
    assert!(import.warnings[0].message.contains("$USER") && import.warnings[1].message.contains("TOKEN, KEY"));

    assert!(refusal("curl $HOST/v1/orders").contains("`HOST`"));
    let options = Options { base_url: Some("https://a.com/v1".into()), ..Options::default() };
    assert_eq!(curl("curl $HOST/v1/orders", &options).unwrap().integration.endpoints[0].path, "/orders");
}

#[test]
fn the_model_cannot_choose_a_graphql_operation() {
    let import = imported(
        r#"curl https://a.com/graphql --json '{"query": "query($id: ID){a(id:$id){b{c}}}", "variables": {"id": 1}}'"#,
    );
    let endpoint = &import.integration.endpoints[0];
    assert_eq!(json!(import.operations[0].example), json!({"id": 1}));
    assert!(!endpoint.writes() && endpoint.success[0].field == "body.errors");
    assert!(imported(r#"curl a.com --json '{"query": "mutation {a}"}'"#).integration.endpoints[0].writes());
}

#[test]
fn a_refusal_names_its_cause() {
    for (arguments, cause) in [
        ("-d @body.json", "local file `body.json`"),
        ("--data-urlencode a@note.txt", "local file `note.txt`"),
        ("-F photo=@me.png", "local file `me.png`"),
        ("-F a=b", "multipart"),
        ("-I", "HEAD"),
        ("-X GET -d a=1", "GET with a body"),
        ("--digest", "--digest"),
        ("--bogus=hunter2hunter", "`--bogus`"),
        ("-H", "no value"),
        ("-u 'me:hunter2hunter", "never closed"),
        ("https://b.com", "more than one URL"),
        ("--json '{\"a\": }'", "not valid JSON"),
        ("-d '<a>'", "not well-formed"),
        ("-H 'Content-Type: text/csv' -d a,b", "text/csv"),
        ("-d \"$BODY\"", "variable"),
    ] {
        let message = refusal(&format!("curl https://a.com {arguments}"));
        assert!(message.contains(cause) && !message.contains(KEY), "{arguments}: {message}");
    }
}

#[test]
fn a_value_between_quotes_in_a_path_is_escaped() {
    for (written, path) in [
        ("/Users('{name}')/Orders/{order}", "/Users('{{name|odata_escape}}')/Orders/{{order}}"),
        ("/Users(%27{name}%27)/Orders/{order}", "/Users('{{name|odata_escape}}')/Orders/{{order}}"),
        ("/find/%22it's{name}%22/{order}", "/find/%22it's{{name|soql_escape}}%22/{{order}}"),
    ] {
        let import = imported(&format!(r#"curl "https://api.shop.com{written}""#));
        assert_eq!(import.integration.endpoints[0].path, path);
    }
}

#[test]
fn only_the_identifier_in_a_segment_is_a_parameter() {
    for (written, path) in [
        ("/data/accounts(00000000-0000-0000-0000-000000000001)", "/data/accounts({{account_id}})"),
        ("/Orders('4500001')/Items", "/Orders('{{order_id|odata_escape}}')/Items"),
        ("/properties/123456789:runReport", "/properties/{{property_id}}:runReport"),
        ("/invoices/42.pdf", "/invoices/{{invoice_id}}.pdf"),
        ("/Items(Order='4500001',Item='10')", "/Items({{item_id}})"),
        ("/domains/shop123.com/records", "/domains/{{domain_id}}/records"),
        ("/users/ann@example.com", "/users/{{user_id}}"),
    ] {
        assert_eq!(imported(&format!(r#"curl "https://a.com{written}""#)).integration.endpoints[0].path, path);
    }
}

#[test]
fn a_name_or_a_requests_own_id_is_no_secret() {
    let uuid = "99391c7e-ad88-49ec-a2ad-99ddcb1f7721";
    let import = imported(&format!(
        r#"curl https://a.com/issues -H 'X-Request-ID: {uuid}' -H 'X-Idempotency-Id: 1' -H 'Request-Id: {uuid}' \
           --json '{{"fields": {{"project": {{"key": "HELP"}}, "parent": {{"key": "HELP-12"}}, "none": null}},
                    "metafields": [{{"key": "status", "value": "gold"}}]}}'"#
    ));
    assert!(import.integration.secrets.is_empty(), "{:?}", import.integration.secrets.keys());
    assert_eq!(manifest(&import).to_string().matches("{{ call.id").count(), 3);
    let import = imported(&format!(
        r#"curl 'https://a.com/?client_request_id=A-1' --json '{{"clientToken": "{uuid}", "auth": {{"key": "hunter2", "value": 1}}}}'"#
    ));
    assert_eq!((import.integration.secrets.len(), manifest(&import).to_string().contains("call.id")), (2, false));
    let import = imported(&format!(
        r#"curl https://a.com --aws-sigv4 aws:amz:eu-west-1:ecs -u id:key --json '{{"clientToken": "{uuid}"}}'"#
    ));
    assert!(import.integration.endpoints[0].body.as_ref().unwrap().contains("call.id"));
    let import = imported("curl https://a.com -H 'X-Original-Request-Id: 7'");
    assert!(!manifest(&import).to_string().contains("call.id"));
}

#[test]
fn the_model_cannot_choose_the_operation() {
    let tool =
        |data: &str| manifest(&imported(&format!("curl https://a.com/api -d '{data}'")))["endpoints"][0]["tool"].take();
    assert_eq!(tool(r##"{"query": "# Orders\nquery { a }"}"##).get("parameters"), None);
    assert_eq!(tool("Action=Refund")["parameters"][0]["enum"], json!(["Refund"]));
}
