//! Documents, and the integrations that they become.

use serde_json::{Value, json};

use super::{assert_valid, document, imported, json_body, manifest, refusal};
use crate::{Import, Options, openapi};

fn of(paths: Value, components: Value) -> Import {
    imported(&document(paths, components).to_string())
}

fn endpoint(path: &str, method: &str, operation: Value, schemas: Value) -> Value {
    manifest(&of(json!({path: {method: operation}}), json!({"schemas": schemas})))["endpoints"][0].take()
}

fn names(import: &Import) -> Vec<&str> {
    import.operations.iter().map(|operation| operation.name.as_str()).collect()
}

fn warns(import: &Import, words: &str) -> bool {
    import.warnings.iter().any(|warning| warning.message.contains(words))
}

#[test]
fn names_are_valid_and_do_not_depend_on_order() {
    let long = "a".repeat(70);
    let mut paths = vec![
        ("/orders/{id}", json!({"get": {}})),
        ("/a", json!({"get": {"operationId": "Orders.list"}, "post": {"operationId": "3DSecure"}})),
        ("/b", json!({"get": {"operationId": "same"}, "put": {"operationId": format!("{long}1")}})),
        ("/b#other", json!({"get": {"operationId": "same"}, "put": {"operationId": format!("{long}2")}})),
    ];
    let first = of(Value::from_iter(paths.clone()), json!({}));
    assert_eq!(names(&first)[..4], ["get_orders_by_id", "orders_list", "call_3d_secure", "get_b"]);
    assert_eq!(first.integration.endpoints[5].path, "/b");
    paths.reverse();
    let second = of(Value::from_iter(paths), json!({}));
    assert!(first.operations.iter().all(|operation| second.operations.contains(operation)));
}

#[test]
fn parameters_keep_their_types_styles_and_wire_names() {
    let list = json!({"type": "array", "items": {"type": "integer"}});
    let parameters = json!([
        {"name": "order-id", "in": "path", "schema": {"type": ["integer", "null"], "exclusiveMinimum": 0}},
        {"name": "Sent<", "in": "query", "description": "<p>Before <b>this</b></p>", "schema": {"format": "date", "pattern": "(?=x)"}},
        {"name": "ids", "in": "query", "explode": false, "required": true, "schema": list},
        {"name": "call", "in": "query", "style": "deepObject", "schema": list},
        {"name": "page", "in": "query", "schema": {"properties": {"size": {"enum": [10, null, 20], "type": "integer", "default": 10}}}},
        {"name": "Shop-Version", "in": "header", "schema": {"default": "2.1"}},
        {"name": "X-Idempotency-Key", "in": "header", "required": true},
    ]);
    let endpoint = endpoint("/orders/{order-id}", "get", json!({"parameters": parameters}), json!({}));
    assert_eq!(endpoint["path"], "/orders/{{order_id}}");
    assert_eq!(endpoint["headers"], json!({"Shop-Version": "2.1", "X-Idempotency-Key": "{{ call.id }}"}));
    let items = json!({"type": "integer"});
    let expected = json!([
        {"name": "order_id", "type": "integer", "required": true, "minimum": 1},
        {"name": "Sent_lt", "type": "string", "description": "Before this", "format": "date", "wire_name": "Sent<"},
        {"name": "ids", "type": "array", "required": true, "style": "comma", "items": items},
        {"name": "call_value", "type": "array", "wire_name": "call", "style": "brackets", "items": items},
        {"name": "size", "type": "integer", "description": "Default: 10.", "enum": [10, 20]},
    ]);
    assert_eq!(endpoint["tool"]["parameters"], expected);
    assert_eq!(endpoint["tool"]["require_approval"], Value::Null);
}

#[test]
fn composed_schemas_are_merged() {
    let schemas = json!({
        "Base": {"required": ["id", "made"], "properties": {"id": {"type": "string"}, "made": {"readOnly": true}}},
        "Card": {"required": ["kind", "last4"], "properties": {"kind": {"const": "card"}, "last4": {}}},
        "Bank": {"required": ["kind"], "properties": {"kind": {"const": "bank"}}},
    });
    let to = |name: &str| json!({"$ref": format!("#/components/schemas/{name}")});
    let own = json!({"properties": {"id": {"maxLength": 9}, "fee": {"anyOf": [{"enum": [""]}, {"type": "integer"}]}}});
    let mut operation = json_body(json!({"allOf": [to("Base"), own], "oneOf": [to("Card"), to("Bank")]}));
    operation["parameters"] = json!([{"name": "dry run", "in": "query", "schema": {"type": "boolean"}}]);
    let endpoint = endpoint("/a/{id}", "post", operation, schemas);
    let expected = json!([
        {"name": "id", "type": "string", "required": true},
        {"name": "dry_run", "type": "boolean"},
        {"name": "body_id", "type": "string", "required": true, "max_length": 9, "wire_name": "id"},
        {"name": "fee", "type": "integer"},
        {"name": "kind", "type": "string", "required": true, "enum": ["card", "bank"]},
        {"name": "last4", "type": "string"},
    ]);
    assert_eq!(endpoint["tool"]["parameters"], expected);
    assert_eq!(endpoint["query"], json!({"dry run": "{{ dry_run }}"}));
    assert!(endpoint["body_from_parameters"] == true && endpoint["tool"]["require_approval"] == true);
}

#[test]
fn recursion_and_size_are_cut_off_with_a_warning() {
    let node = json!({"$ref": "#/components/schemas/Node"});
    let schemas = json!({"Node": {"properties": {"name": {}, "children": {"items": node}}}});
    let import =
        of(json!({"/a": {"post": json_body(json!({"properties": {"root": node}}))}}), json!({"schemas": schemas}));
    let children = &manifest(&import)["endpoints"][0]["tool"]["parameters"][0]["properties"][1];
    assert_eq!(children["items"], json!({"type": "object", "description": "Its keys include name, children."}));
    assert!(warns(&import, "hold themselves"));

    let wide =
        |inner: Value| json!({"properties": Value::from_iter((0..60).map(|n| (format!("p{n}"), inner.clone())))});
    let import = of(json!({"/a": {"post": json_body(wide(wide(json!({"description": "Some words."}))))}}), json!({}));
    assert!(manifest(&import).to_string().len() < 30_000 && warns(&import, "keep the tool small"));
}

#[test]
fn what_cannot_be_expressed_is_skipped_with_its_reason() {
    let content =
        |name: &str, schema| json!({"requestBody": {"required": true, "content": {name: {"schema": schema}}}});
    let fields = json!({"properties": {"a": {}}});
    for (method, operation, reason) in [
        ("head", json!({}), "only GET"),
        ("post", content("multipart/form-data", fields.clone()), "multipart/form-data"),
        ("put", content("image/png", json!({"format": "binary"})), "uploads a file"),
        ("get", content("application/json", fields), "body on a GET"),
        ("get", json!({"parameters": [{"$ref": "other.yaml#/id"}]}), "Nothing is fetched"),
        (
            "get",
            json!({"servers": [{"url": "https://files.example.com"}]}),
            "another server, https://files.example.com",
        ),
    ] {
        let import = of(json!({"/bad": {method: operation}, "/good": {"get": {}}}), json!({}));
        assert_eq!(names(&import), ["get_good"]);
        assert!(import.skipped[0].reason.contains(reason), "{}", import.skipped[0]);
    }
}

#[test]
fn declared_auth_is_imported_with_empty_secrets() {
    let token_url = "https://api.example.com/token";
    for (scheme, auth) in [
        (json!({"type": "http", "scheme": "Bearer"}), json!({"type": "bearer", "secret": "TOKEN"})),
        (
            json!({"type": "apiKey", "in": "query", "name": "key"}),
            json!({"type": "api_key", "secret": "KEY", "query": "key"}),
        ),
        (
            json!({"type": "basic"}),
            json!({"type": "basic", "username_secret": "USERNAME", "password_secret": "PASSWORD"}),
        ),
        (
            json!({"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": "/token"}}}),
            json!({"type": "oauth2_client_credentials", "token_url": token_url, "client_id_secret": "CLIENT_ID",
                   "client_secret_secret": "CLIENT_SECRET", "send_as": "basic", "scope": "read"}),
        ),
    ] {
        let import = of(
            json!({"/a": {"get": {"security": [{"main": ["read"]}]}}}),
            json!({"securitySchemes": {"main": scheme}}),
        );
        assert_eq!(manifest(&import)["auth"], auth);
        assert!(import.integration.secrets.values().all(Option::is_none) && warns(&import, "Fill in"));
    }
}

#[test]
fn credentials_are_kept_from_the_model() {
    let key = |name: &str| json!({"type": "apiKey", "in": "header", "name": name});
    let mut operation =
        json_body(json!({"required": ["client_secret"], "properties": {"client_secret": {}, "page_token": {}}}));
    operation["security"] = json!([{"one": [], "two": []}]);
    operation["parameters"] = json!([
        {"name": "x-one", "in": "header", "required": true},
        {"name": "access_token", "in": "query"},
        {"name": "apiKey", "in": "query", "required": true},
    ]);
    let paths = json!({"/authorizations/{authorization}/keys/{api_key}": {"post": operation}});
    let manifest = manifest(&of(paths, json!({"securitySchemes": {"one": key("X-One"), "two": key("X-Two")}})));
    let endpoint = &manifest["endpoints"][0];
    let shown: Vec<_> = endpoint["tool"]["parameters"].as_array().unwrap().iter().map(|it| &it["name"]).collect();
    assert_eq!(shown, ["authorization", "api_key", "page_token"]);
    assert_eq!(manifest["headers"], json!({"x-two": "{{ secret.TWO }}"}));
    assert_eq!(endpoint["query"], json!({"apiKey": "{{ secret.API_KEY }}"}));
    assert_eq!(endpoint["body"], r#"{ "client_secret": {{ secret.CLIENT_SECRET }}, "page_token": {{ page_token }} }"#);
}

#[test]
fn swagger_has_its_own_words_for_the_same_things() {
    let import = imported(
        "\u{feff}swagger: 2.0\r\nhost: api.example.com\r\nbasePath: /v2\r\nschemes: [http, https]\r\npaths:\r\n  /a:\r\n    \
         post:\r\n      produces: [text/xml]\r\n      parameters:\r\n      \
         - {name: tags, in: formData, required: True, type: array, items: {type: string}}\r\n    \
         delete:\r\n      parameters: [{name: b, in: body, schema: {type: array, items: {type: integer}}}]\r\n",
    );
    let manifest = manifest(&import);
    let (post, delete) = (&manifest["endpoints"][0], &manifest["endpoints"][1]);
    assert_eq!(manifest["base_url"], "https://api.example.com/v2");
    assert!(post["format"] == "form" && post["response_format"] == "xml" && post["headers"]["Accept"] == "text/xml");
    assert!(post["tool"]["parameters"][0]["style"] == "comma" && post["tool"]["parameters"][0]["required"] == true);
    assert_eq!(delete["body"], "{{ body | json }}");
}

#[test]
fn a_server_and_some_operations_can_be_chosen() {
    let files = json!({"servers": [{"url": "https://files.example.com"}]});
    let mut document = document(json!({"/a": {"get": {}, "put": {}}, "/f": {"get": files}}), json!({}));
    document["servers"] = json!([{"url": "https://{region}.example.com", "variables": {"region": {"default": "us", "enum": ["eu", "us"]}}}]);
    let with = |base_url: &str, only: Option<&str>| {
        let options =
            Options { base_url: Some(base_url.into()), only: only.map(|name| vec![name.into()]), ..Options::default() };
        openapi(&document.to_string(), &options).inspect(|import| assert_valid(&import.integration))
    };
    let import = with("https://proxy.example.com/x/", None).unwrap();
    let urls: Vec<_> = import.servers.iter().map(|server| &server.url).collect();
    assert_eq!(urls, ["https://us.example.com", "https://eu.example.com", "https://files.example.com"]);
    assert_eq!(
        (&*import.integration.base_url, names(&import)),
        ("https://proxy.example.com/x", vec!["get_a", "put_a"])
    );
    assert_eq!(names(&with("https://files.example.com", None).unwrap()), ["get_f"]);
    assert_eq!(names(&with("https://eu.example.com", Some("put_a")).unwrap()), ["put_a"]);
    assert!(with("https://eu.example.com", Some("putt_a")).unwrap_err().to_string().contains("`put_a`"));
    assert!(with("example", None).unwrap_err().to_string().contains("base URL"));
}

#[test]
fn careless_documents_mean_what_careful_ones_do() {
    let with = |properties| document(json!({"/a": {"post": json_body(json!({"properties": properties}))}}), json!({}));
    let careful =
        with(json!({"a": {"type": "number", "maximum": 100.5}, "b": {"maxLength": 3}, "c": {"type": "object"}}));
    let careless =
        with(json!({"a": {"type": "Float", "maximum": "1.005e2"}, "b": {"maxLength": "3"}, "c": {"example": {}}}));
    assert_eq!(
        imported(&format!("```json\n{careless}\n```\n")).integration,
        imported(&careful.to_string()).integration
    );
}

#[test]
fn other_documents_are_named_for_what_they_are() {
    for (text, words) in [
        (" \n", "empty"),
        ("<!doctype html>", "web page"),
        ("name: x", "not an OpenAPI document"),
        ("{\"openapi\": [", "line "),
        ("{\"info\": {}, \"item\": []}", "Postman"),
        ("swaggerVersion: '1.2'", "version 1.2"),
        ("openapi: 3.1.0\nwebhooks: {}", "only webhooks"),
        ("openapi: 3.0.0\nservers: [{url: /v1}]\npaths: {/a: {get: {}}}", "Give the API's base URL"),
    ] {
        assert!(refusal(text).contains(words), "{text}: {}", refusal(text));
    }
}

#[test]
fn a_summary_of_dots_counts_as_none() {
    let import = imported(&document(json!({"/a": {"get": {"summary": "..."}}}), json!({})).to_string());
    assert_eq!(manifest(&import)["endpoints"][0]["tool"]["description"], "Calls GET /a.");
}

#[test]
fn a_subtype_has_what_it_inherits_whichever_is_met_first() {
    let to = |name: &str| json!({"$ref": format!("#/components/schemas/{name}")});
    let schemas = json!({
        "Account": {"properties": {"kind": {}}, "oneOf": [to("Iban")]},
        "Iban": {"allOf": [to("Account"), {"properties": {"iban": {}}}]},
    });
    for [first, second] in [["Account", "Iban"], ["Iban", "Account"]] {
        let body = json_body(json!({"properties": {"from": to(first), "to": to(second)}}));
        let parameters = endpoint("/pay", "post", body, schemas.clone())["tool"]["parameters"].take();
        for parameter in [&parameters[0], &parameters[1]] {
            assert_eq!(
                parameter["properties"],
                json!([{"name": "kind", "type": "string"}, {"name": "iban", "type": "string"}])
            );
        }
    }
}

#[test]
fn a_parameter_that_cannot_be_sent_as_described_is_warned_of() {
    let free = json!({"name": "params", "in": "query", "schema": {"type": "object", "additionalProperties": true}});
    let import = of(json!({"/v1/{+name}": {"get": {"parameters": [free]}}}), json!({}));
    assert!(warns(&import, "`params` stands for") && warns(&import, "`name` may hold slashes"));
    assert_eq!(import.integration.endpoints[0].tool.as_ref().unwrap().parameters.len(), 1);
}

#[test]
fn a_deep_hierarchy_of_subtypes_imports() {
    let to = |n: usize| json!({"$ref": format!("#/components/schemas/T{n}")});
    // A binary tree, in which each type lists all its descendants.
    let is_under = |n: usize, top: usize| (1..5).any(|levels| n >> levels == top);
    let schema = |n: usize| {
        let subtypes = Vec::from_iter((1..32).filter(|other| is_under(*other, n)).map(to));
        json!({"allOf": Vec::from_iter((n > 1).then(|| to(n / 2))), "properties": {format!("p{n}"): {}}, "oneOf": subtypes})
    };
    let schemas = Value::from_iter((1..32).map(|n| (format!("T{n}"), schema(n))));
    let parameters = endpoint("/a", "post", json_body(to(1)), schemas)["tool"]["parameters"].take();
    assert_eq!(parameters.as_array().unwrap().len(), 31);
}
