//! Importing over what an admin has edited.

use errand_core::manifest::{Endpoint, Parameter};
use serde_json::{Value, json};

use super::{assert_valid, document, imported, json_body};
use crate::{Import, avoid_tool_names, reimport};

fn shop(id: &str, properties: Value) -> Import {
    let mut refund = json_body(json!({"properties": properties}));
    refund["operationId"] = id.into();
    imported(&document(json!({"/refunds": {"post": refund}, "/orders": {"get": {}}}), json!({})).to_string())
}

#[test]
fn the_admins_choices_outlive_a_new_document() {
    let mut stored = shop("refund", json!({"amount": {"type": "integer"}, "email": {}, "old": {}})).integration;
    stored.base_url = "https://sandbox.example.com".into();
    stored.endpoints[1] = Endpoint { name: "mine".into(), path: "/mine".into(), ..Endpoint::default() };
    stored.endpoints[0].headers.extend([("X-Old".into(), "{{ old }}".into()), ("X-Own".into(), "old".into())]);
    let tool = stored.endpoints[0].tool.as_mut().unwrap();
    (tool.name, tool.description) = (Some("give_back".into()), "Ours.".into());
    (tool.response_fields, tool.require_approval) = (vec!["id".into()], false);
    (tool.parameters[0].maximum, tool.parameters[0].description) = (Some(500.into()), "In pence.".into());
    (tool.parameters[1].from_context, tool.parameters[1].sensitive) = (Some("customer.email".into()), true);

    let amount = json!({"type": "integer", "maximum": 9999, "description": "Theirs."});
    let fresh = shop("createRefund", json!({"amount": amount, "email": {}, "reason": {}}));
    let merged = reimport(&stored, &fresh);
    assert_valid(&merged.integration);
    let changes: Vec<_> = merged.changes.iter().map(ToString::to_string).collect();
    let expected = [
        "refund: The optional parameter `reason` is new.",
        "refund: The parameter `old` is removed.",
        "refund: The header `X-Old` is removed.",
        "get_orders: This endpoint is new: GET https://sandbox.example.com/orders.",
    ];
    assert_eq!(changes, expected);
    stored.endpoints[0].headers.shift_remove("X-Old");
    stored.endpoints[0].tool.as_mut().unwrap().parameters[2].name = "reason".into();
    stored.endpoints.push(fresh.integration.endpoints[1].clone());
    assert_eq!(merged.integration, stored);
    assert_eq!(reimport(&stored, &fresh).changes, []);
}

#[test]
fn a_command_joins_an_integration_under_its_base_url() {
    let fresh = imported("curl https://api.example.com/v1/notes -d 'a=1&password=hunter2' -u me:other");
    let merged = reimport(&shop("refund", json!({})).integration, &fresh).integration;
    assert_valid(&merged);
    assert_eq!(merged.endpoints[2].path, "/notes");
    assert_eq!(merged.secrets.keys().collect::<Vec<_>>(), ["PASSWORD_2"]);
}

#[test]
fn operations_that_share_a_path_stay_apart() {
    let graphql = |text: &str| format!(r#"-d '{{"query": "{text}", "variables": {{"id": "7"}}}}'"#);
    let rpc =
        |method: &str| format!(r#"-d '{{"jsonrpc": "2.0", "id": 1, "params": {{"a": 1}}, "method": "{method}"}}'"#);
    let soap = |name: &str| {
        format!(
            "-H 'Content-Type: text/xml' -d '<s:Envelope xmlns:s=\"s\"><s:Body><{name}><id>7</id></{name}></s:Body></s:Envelope>'"
        )
    };
    let order = graphql("query Order($id: ID!) { order(id: $id) { status } }");
    for (first, second, endpoints) in [
        (order.clone(), graphql("mutation Order($id: ID!) { order(id: $id) { status } }"), 2),
        (order.clone(), graphql(r"query Order($id: ID!) {\n order(id: $id) { status total } }"), 1),
        (graphql("{ orders { id } }"), graphql("{ people { id } }"), 2),
        (graphql(r"# Ours\n{ orders { id } }"), graphql(r"# Ours\n{ people { id } }\n# End"), 2),
        ("-d action=refund -d n=5".into(), "-d action=cancel -d n=5".into(), 2),
        ("-d action=refund -d n=5".into(), "-d action=refund -d m=5".into(), 1),
        (r#"-d '{"method": "card", "a": null}'"#.into(), r#"-d '{"method": "cash"}'"#.into(), 1),
        (rpc("order.get"), rpc("order.cancel"), 2),
        (soap("GetOrder"), soap("CancelOrder"), 2),
    ] {
        let [first, second] = [first, second].map(|data| imported(&format!("curl https://shop.com/api {data}")));
        let merged = reimport(&first.integration, &second).integration;
        assert_eq!(merged.endpoints.len(), endpoints, "{:?}", merged.endpoints);
        assert_eq!(merged.endpoints[endpoints - 1].writes(), second.integration.endpoints[0].writes());
        assert_eq!(reimport(&merged, &second).changes, []);
    }
}

#[test]
fn commands_that_only_get_the_same_name_stay_apart() {
    let [first, second] = ["refunds", "terminal/refunds"].map(|path| imported(&format!("curl a.com/{path} -d n=1")));
    let merged = reimport(&first.integration, &second).integration;
    assert_eq!(Vec::from_iter(merged.tools().map(|(name, ..)| name)), ["create_refund", "create_refund_2"]);
    assert_eq!(reimport(&first.integration, &second).endpoints, ["create_refund_2"]);
    assert_eq!(reimport(&merged, &second).changes, []);
}

#[test]
fn a_read_that_sends_something_else_needs_approval_again() {
    let command = |data: &str| imported(&format!("curl https://shop.com/api -H 'Content-Type: text/xml' -d '{data}'"));
    let mut stored = command("<find><id>7</id></find>").integration;
    stored.endpoints[0].read_only = true;
    stored.endpoints[0].tool.as_mut().unwrap().require_approval = false;
    for (data, writes) in [("<find><id>8</id></find>", false), ("<cancel><id>7</id></cancel>", true)] {
        let merged = &reimport(&stored, &command(data)).integration.endpoints[0];
        assert_eq!((merged.writes(), merged.tool.as_ref().unwrap().require_approval), (writes, writes));
    }
}

#[test]
fn a_renamed_parameter_is_known_by_its_wire_name() {
    let fresh = shop("refund", json!({"amount": {"type": "integer"}}));
    let mut stored = fresh.integration.clone();
    let renamed = &mut stored.endpoints[0].tool.as_mut().unwrap().parameters[0];
    (renamed.name, renamed.wire_name) = ("pence".into(), Some("amount".into()));
    (renamed.sensitive, renamed.maximum) = (true, Some(500.into()));
    let merged = reimport(&stored, &fresh);
    assert_eq!((merged.integration, merged.changes), (stored, vec![]));
}

#[test]
fn the_admins_own_value_from_the_context_stays() {
    let fresh = imported("curl https://shop.com/orders?status=open");
    let mut stored = fresh.integration.clone();
    stored.endpoints[0].headers.insert("X-On-Behalf-Of".into(), "{{ customer }}".into());
    let own = |name: &str| Parameter { name: name.into(), from_context: Some("id".into()), ..Parameter::default() };
    stored.endpoints[0].tool.as_mut().unwrap().parameters.extend([own("customer"), own("owner")]);
    let merged = reimport(&stored, &fresh);
    assert_eq!((&merged.integration, merged.changes), (&stored, vec![]));

    let merged = reimport(&stored, &imported("curl 'https://shop.com/orders?status=open&owner_id=7'"));
    assert_valid(&merged.integration);
    assert!(merged.changes.iter().any(|change| change.message.starts_with("The import lacks `owner`")));

    let mut stored = imported(r#"curl https://shop.com/refunds --json '{"owner": 7, "amount": 5}'"#).integration;
    stored.endpoints[0].tool.as_mut().unwrap().parameters[0] = own("owner");
    let templated = imported(r#"curl https://shop.com/refunds --json '{"api_key": "abcd1234efgh", "amount": 5}'"#);
    let changes = reimport(&stored, &templated).changes;
    assert!(changes[0].message.contains("no longer comes from the caller's context"), "{changes:?}");
}

#[test]
fn a_documents_operation_is_known_whatever_the_admin_allows_as_its_action() {
    let fresh = shop("change", json!({"action": {"type": "string"}}));
    let mut stored = fresh.integration.clone();
    stored.endpoints[0].tool.as_mut().unwrap().parameters[0].choices = vec!["pause".into()];
    assert_eq!(reimport(&stored, &fresh).integration, stored);
}

#[test]
fn each_hook_keeps_its_own_key() {
    let hook = |path: &str, data: &str| imported(&format!("curl https://hooks.example.com/{path} -d {data}"));
    let refunds = hook("refunds/z9y8x7w6v5u4", "n=1");
    let merged = reimport(&hook("orders/a1b2c3d4e5f6", "n=1").integration, &refunds).integration;
    assert_valid(&merged);
    let keys = merged.secrets.iter().map(|(name, key)| (name.as_str(), key.as_ref().unwrap().expose()));
    assert_eq!(Vec::from_iter(keys), [("PATH_KEY", "a1b2c3d4e5f6"), ("PATH_KEY_2", "z9y8x7w6v5u4")]);
    assert_eq!(merged.endpoints[1].path, "/refunds/{{ secret.PATH_KEY_2 }}");
    assert_eq!(reimport(&merged, &refunds).changes, []);
    let changes = reimport(&merged, &hook("refunds/q1w2e3r4t5y6", "m=1")).changes;
    assert!(changes.last().unwrap().message.contains("keeps the stored key"), "{changes:?}");
}

#[test]
fn tool_names_avoid_those_in_use() {
    let mut integration = shop("refund", json!({})).integration;
    let renamed = avoid_tool_names(&mut integration, ["refund", "shop_api_refund"]);
    assert_eq!((&*renamed[0].from, renamed.len()), ("refund", 1));
    assert_eq!(integration.tools().map(|(name, ..)| name).collect::<Vec<_>>(), ["shop_api_refund_2", "get_orders"]);
}
