//! Whatever is given, the result is a valid integration or an error, and the work is bounded.

use proptest::{
    prelude::*,
    sample::{Index, select},
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use super::{assert_valid, document, imported, json_body, refusal};
use crate::{MAX_COMMAND_BYTES, MAX_DOCUMENT_BYTES, Options, import, reimport};

const COMMANDS: [&str; 4] = [
    r#"curl -X PATCH "https://me:pw@a.com/v1/orders/42/{x}?a=1&a=2&key=k&flag" -H 'X-A: b' --json '{"a":[{"b":null}],"c":{"token":"t"},"d":1.5}'"#,
    "curl a.com/b/:c -d 'a[]=1&password=x' --data-urlencode $'b=\\x41' -H \"Authorization: Token $T\" -b a=b",
    "curl https://a.com -H 'Content-Type: text/xml' -d '<a b=\"c\"><d>1</d><d><![CDATA[x]]></d><pwd>y</pwd></a>'",
    r#"curl https://a.com/graphql --json '{"query":"query {a{b}}","variables":{"nil":[1,"a"]}}'"#,
];
const PIECES: &str =
    "' \" \\ { } {{ }} {% $ ${ $( ` ^\" & = ? # / .. % < > @ : ; - -- \n \u{0} “ ’ é [] null true secret";
const KEYS: &str = "$ref allOf oneOf items properties type enum required default minimum maximum pattern style explode in \
                    name schema content const xml servers security consumes";

fn seed() -> Value {
    let pet = json!({"$ref": "#/components/schemas/Pet"});
    let parameters = json!([
        {"name": "id", "in": "path", "style": "matrix", "schema": {"type": "integer", "minimum": 1, "maximum": 9}},
        {"name": "tags", "in": "query", "explode": false, "schema": {"type": "array", "items": {"enum": ["a", "b"]}}},
        {"name": "X-Version", "in": "header", "required": true, "schema": {"default": "1"}},
        {"name": "pref", "in": "cookie", "schema": {"type": "object"}},
    ]);
    let as_type = |name: &str, schema: &Value| json!({"requestBody": {"content": {name: {"schema": schema}}}});
    let login =
        json!({"xml": {"name": "login"}, "required": ["api_key"], "properties": {"api_key": {}, "a": {"items": {}}}});
    let item = json!({"parameters": parameters, "get": {"operationId": "a", "summary": "b"}, "post": json_body(pet.clone()),
                      "put": as_type("application/xml", &login), "patch": as_type("application/x-www-form-urlencoded", &login)});
    let properties = json!({"name": {"pattern": "^a"}, "age": {"type": "integer", "enum": [1]}, "kin": {"items": pet}});
    let schemes = json!({"key": {"type": "apiKey", "in": "header", "name": "X-Key"}});
    let components = json!({"schemas": {"Pet": {"allOf": [{"properties": properties}]}}, "securitySchemes": schemes});
    document(json!({"/pets/{id}": item}), components)
}

fn pointers(value: &Value, at: String, all: &mut Vec<String>) {
    for (key, member) in value.as_object().into_iter().flatten() {
        pointers(member, format!("{at}/{}", key.replace('~', "~0").replace('/', "~1")), all);
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        pointers(item, format!("{at}/{index}"), all);
    }
    all.push(at);
}

fn any_of(words: &'static str) -> impl Strategy<Value = &'static str> {
    select(words.split(' ').collect::<Vec<_>>())
}

fn check(text: &str) {
    if let Ok(import) = import(text, &Options::default()) {
        assert_valid(&import.integration);
        let again = reimport(&import.integration, &import);
        assert!(again.changes.is_empty() && again.integration == import.integration);
    }
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn mutated_commands(command in select(&COMMANDS[..]), edits in prop::collection::vec((any::<Index>(), 0..3_usize, any_of(PIECES)), 0..4)) {
        let mut text: Vec<_> = command.chars().collect();
        for (at, cut, piece) in edits {
            let at = at.index(text.len());
            text.splice(at..text.len().min(at + cut), piece.chars());
        }
        check(&String::from_iter(text));
    }

    #[test]
    fn mutated_documents(edits in prop::collection::vec((any::<Index>(), any::<Index>(), any_of(KEYS), any_of(PIECES), 0..4), 0..8)) {
        let mut document = seed();
        for (to, from, key, piece, how) in edits {
            let mut all = Vec::new();
            pointers(&document, String::new(), &mut all);
            let copy = document.pointer(from.get::<String>(&all)).unwrap().clone();
            match (document.pointer_mut(to.get::<String>(&all)).unwrap(), how) {
                (Value::Object(members), 0) => drop(members.insert(piece.to_owned(), copy)),
                (Value::Object(members), _) => drop(members.insert(key.to_owned(), copy)),
                (Value::String(text), 0) => text.push_str(piece),
                (other, 1) => *other = piece.into(),
                (other, _) => *other = copy,
            }
        }
        check(&document.to_string());
    }
}

#[test]
fn reference_bombs_are_cut_off() {
    let to = |n: usize| json!({"$ref": format!("#/components/schemas/s{n}")});
    let levels: [&dyn Fn(usize) -> Value; 6] = [
        &|n| json!({"properties": {"a": to(n + 1), "b": to(n + 1), "c": to(n + 1)}, "required": ["a"]}),
        &|n| json!({"allOf": [to(n + 1), to(n + 1)], "properties": {"a": to(n + 1)}}),
        &|n| json!({"oneOf": [to(n + 1), to(n + 2), {"properties": {"a": to(n + 1)}}]}),
        &|n| json!({"items": to(n + 1)}),
        &|n| to(n + 1),
        &|n| json!({"allOf": [to(n), to(0)], "properties": {"a": to(n)}}),
    ];
    for (level, count) in levels.into_iter().flat_map(|level| [(level, 25), (level, 500)]) {
        let schemas = Value::from_iter((0..count).map(|n| (format!("s{n}"), level(n))));
        let paths = json!({"/bomb": {"post": json_body(to(0))}, "/fine": {"get": {}}});
        let import = imported(&document(paths, json!({"schemas": schemas})).to_string());
        assert_eq!(import.operations.last().unwrap().name, "get_fine");
        assert!(super::manifest(&import).to_string().len() < 40_000);
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    assert!(refusal(&"a".repeat(MAX_DOCUMENT_BYTES + 1)).contains("32 MB"));
    assert!(refusal(&format!("curl {}", "a".repeat(MAX_COMMAND_BYTES))).contains("1 MB"));
    assert!(refusal(&format!("curl a.com --json '{}'", "[".repeat(5_000))).contains("not valid JSON"));
    assert!(refusal(&format!("curl a.com -d '{}'", "<a>".repeat(5_000))).contains("500 elements"));
    assert!(refusal(&format!("curl a.com -H 'A: {}'", "a ".repeat(40_000))).contains("60 KB"));
    let pairs: String = (0..600).map(|n| format!("a{n}=1&")).collect();
    assert!(refusal(&format!("curl 'a.com?{pairs}'")).contains("500 values"));
}
