use std::sync::Arc;

use errand_core::{configuration::Stored, document, fault::Place, manifest};
use proptest::prelude::*;

use super::*;
use crate::plan::Source;

const PARAMETERS: &str = "[{name: v}, {name: list, type: array, items: {}}, {name: free, type: object}]";

fn plan(integration: &str, endpoint: &str) -> Result<Plan, String> {
    let text = format!(
        "{{name: i, {integration}, endpoints: [{{name: t, tool: {{description: d, parameters: {PARAMETERS}}}, {endpoint}}}]}}"
    );
    let integration: Stored<manifest::Integration> =
        Stored::new(manifest::read(&document::parse(&text).unwrap()).unwrap());
    let (at, mut faults) = (Place::root(), Vec::new());
    let source = Arc::new(Source::of_integration(&integration, &at, &mut faults));
    Plan::of_endpoint(&source, &integration.value.endpoints[0], &at, &mut faults).ok_or_else(|| faults[0].to_string())
}

fn request(plan: &Plan, mut arguments: Value) -> Result<Request, Reason> {
    plan.parameters.check(&mut arguments, None).map_err(|_| Reason::InvalidArguments)?;
    let (arguments, secrets) = (arguments.as_object().unwrap(), &Map::new());
    let inputs = Inputs { id: Uuid::nil(), channel: Channel::Api, timestamp: 0, arguments, secrets, query_key: None };
    build(plan, inputs).map(|built| built.request).map_err(|stop| stop.reason)
}

#[test]
fn addresses() {
    for (base, path, arguments, expected) in [
        ("/v2/", "/a", "{}", Some("/v2/a")),
        ("/v2", "a/", "{}", Some("/v2/a/")),
        ("/v2", "", "{}", Some("/v2")),
        ("/v2/", "", "{}", Some("/v2/")),
        ("", "//other.example/a", "{}", Some("/other.example/a")),
        ("/v2?k=1", "/a?b=2", "{v: 'x y'}", Some("/v2/a?k=1&b=2&v=x+y")),
        ("/v2", "?q={{v}}", "{v: 'a&b'}", Some("/v2?q=a%26b")),
        ("", "/{{v}}", "{v: 'a b/c+d'}", Some("/a+b%2Fc%2Bd")),
        ("", "/{{ v | upcase }}.json", "{v: 'a/b'}", Some("/A%2FB.json")),
        ("", "/{{list}}", "{list: ['a,b', c]}", Some("/a%2Cb,c")),
        (
            "",
            "/a",
            "{free: {s: open, n: {m: [0]}}, list: [a, b]}",
            Some("/a?list=a&list=b&free%5Bs%5D=open&free%5Bn%5D%5Bm%5D=0"),
        ),
        ("", "/{{v}}", "{v: '%2e%2e'}", Some("/%252e%252e")),
        ("", "/{{v}}", "{}", None),
        ("", "/{{v}}/a", "{v: '..'}", None),
        ("", "/.{{v}}", "{v: '.'}", None),
        ("", "/{{ v | strip }}/a", "{v: ' '}", None),
        ("", "/{{list}}/a", "{list: []}", None),
        ("", "/a", "{free: {'a][b': 1}}", None),
    ] {
        let plan =
            plan(&format!("base_url: 'https://api.example{base}'"), &format!("method: GET, path: '{path}'")).unwrap();
        let url = request(&plan, document::parse(arguments).unwrap()).map(|request| request.url.to_string());
        let expected = expected.map(|target| format!("https://api.example{target}")).ok_or(Reason::InvalidArguments);
        assert_eq!(url, expected, "{base} {path} {arguments}");
    }
}

#[test]
fn a_faulty_path_is_refused_on_saving() {
    for (path, word) in [
        ("https://other.example/a", "no host"),
        ("/a/../b", "segment"),
        ("/a/%2E", "segment"),
        ("/a#b", "never sent"),
        ("/{v}", "two braces"),
        ("/{{v", "no `}}`"),
        ("/{% if v %}", "tags"),
        ("/{{w}}", "`w`"),
    ] {
        let fault = plan("base_url: 'https://api.example'", &format!("method: GET, path: '{path}'")).err().unwrap();
        assert!(fault.starts_with("path: ") && fault.contains(word), "{path}: {fault}");
    }
}

#[test]
fn later_headers_replace_or_remove_earlier_ones() {
    let plan = plan(
        "base_url: 'https://api.example', headers: {X-A: default, X-B: default, User-Agent: ours}",
        "method: PUT, headers: {x-b: '{{ v }}', Idempotency-Key: ''}",
    );
    let headers = |arguments| {
        let headers = request(plan.as_ref().unwrap(), arguments)?.headers;
        let mut lines =
            Vec::from_iter(headers.iter().map(|(name, value)| format!("{name}: {}", value.to_str().unwrap())));
        lines.sort();
        Ok(lines.join("; "))
    };
    let usual = "accept: application/json; content-length: 0; user-agent: ours; x-a: default";
    assert_eq!(headers(json!({})), Ok(usual.to_owned()));
    assert_eq!(headers(json!({"v": "own"})), Ok(format!("{usual}; x-b: own")));
    for broken in ["a\r\nX-Admin: 1", "a\n", "\0"] {
        assert_eq!(headers(json!({"v": broken})), Err(Reason::InvalidArguments));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_argument_changes_a_request_s_shape_or_host(v in r#"([./\\?#&=@:%+;,'"<>{}\[\] \t\r\n]|%2e|%2F|\.\.|//|[a-c]|\PC){1,12}"#) {
        let endpoint = r#"method: POST, path: '{{v}}/x/{{ v }}?a={{v}}', query: {b: '{{ v }}', c: 'is {{ v }}'},
            body: '{"k": {{ v }}, "q": "<{{ v }}>"}'"#;
        let plan = plan("base_url: 'https://api.example:8443'", endpoint).unwrap();
        let Ok(request) = request(&plan, json!({"v": v})) else {
            prop_assert!(v == "." || v == "..");
            return Ok(());
        };
        let url = &request.url;
        prop_assert_eq!((&url[..Position::BeforePath], url.fragment()), ("https://api.example:8443", None));
        let decode = |segment: &str| form_urlencoded::parse(segment.as_bytes()).map(|(text, _)| text.into_owned()).collect::<String>();
        prop_assert_eq!(Vec::from_iter(url.path_segments().unwrap().map(decode)), [&v, "x", &v]);
        let query = Vec::from_iter(url.query_pairs().map(|(name, value)| format!("{name} {value}")));
        prop_assert_eq!(query, [format!("a {v}"), format!("b {v}"), format!("c is {v}")]);
        prop_assert_eq!(serde_json::from_slice::<Value>(&request.body.unwrap()).unwrap(), json!({"k": v, "q": format!("<{v}>")}));
    }
}

#[test]
fn a_row_or_header_made_only_of_a_left_out_value_is_not_sent() {
    let endpoint = "method: GET, path: /a, query: {pence: '{{ v | times: 100 }}', q: 'n:{{ v | upcase }}'}, \
                    headers: {X-Pence: '{{ v | times: 100 }}'}";
    let plan = plan("base_url: 'https://api.example'", endpoint).unwrap();
    for (arguments, query, has_header) in [(json!({}), "q=n%3A", false), (json!({"v": "0"}), "pence=0&q=n%3A0", true)] {
        let request = request(&plan, arguments).unwrap();
        assert_eq!((request.url.query(), request.headers.contains_key("x-pence")), (Some(query), has_header));
    }
}

#[test]
fn an_argument_cannot_close_a_quote_in_the_path() {
    let with = |path: &str| plan("base_url: 'https://api.example'", &format!(r#"method: GET, path: "{path}""#));
    assert!(with("/Users(%27a%27)/50%25/{{v}}").is_ok());
    for path in ["/Users('{{v}}')", "/query?q=Email='{{ v | downcase }}'", "/Users(%27{{v}}%27)", "/find?q=%22{{v}}%22"]
    {
        assert!(with(path).is_err_and(|fault| fault.contains("odata_escape")), "{path}");
    }
    let sent = request(&with("/Users('{{ v | odata_escape }}')/{{list}}").unwrap(), json!({"v": "a')", "list": ["b"]}));
    assert_eq!(sent.unwrap().url.path(), "/Users('a%27%27%29')/b");
}

#[test]
fn url_encode_at_the_end_of_an_address_output_encodes_once() {
    let rows = r#"method: GET, path: '/{{ v | url_encode }}', query: {a: '{{v|upcase|url_encode}}', b: '/?c={{ v | url_encode }}'}"#;
    let url = request(&plan("base_url: 'https://api.example'", rows).unwrap(), json!({"v": "a@b"})).unwrap().url;
    assert_eq!(url.as_str(), "https://api.example/a%40b?a=A%40B&b=%2F%3Fc%3Da%2540b");
}

#[test]
fn the_items_of_a_list_never_run_together() {
    let refused = Err(Reason::TemplateFailed);
    for (endpoint, expected) in [
        ("format: form, body: 'a=1&id[]={{ list }}&b=2'", Ok("a=1&id[]=1&id[]=2+3&b=2")),
        ("format: form, body: 'id={{ list | join: \",\" }}'", Ok("id=1%2C2+3")),
        ("body: '[{{ list }}, \"{{ list | json }}\"]'", Ok(r#"[["1","2 3"],"[\"1\",\"2 3\"]"]"#)),
        ("format: form, body: 'id=x{{ list }}'", refused),
        ("format: form, body: 'id={{ list }}x'", refused),
        ("format: xml, body: '<a>{{ list }}</a>'", refused),
        ("body: '\"{{ list }}\"'", refused),
        ("headers: {X-Ids: '{{ list }}'}", refused),
        ("query: {q: 'id:{{ list }}'}", refused),
        ("query: {q: \"('{{ list | soql_escape }}')\"}", refused),
        ("query: {q: '{{ 1 | append: list }}'}", refused),
    ] {
        let plan = plan("base_url: 'https://api.example'", &format!("method: POST, {endpoint}")).unwrap();
        let body = request(&plan, json!({"list": ["1", "2 3"]})).map(|request| request.body.unwrap());
        assert_eq!(body, expected.map(Into::into), "{endpoint}");
    }
}

#[test]
fn a_required_filter_cannot_vanish_from_a_query() {
    for endpoint in ["method: DELETE", "method: POST, query: {a: '{{list}}', b: '{{free}}'}"] {
        let mut plan = plan("base_url: 'https://api.example'", endpoint).unwrap();
        assert!(request(&plan, json!({"list": [], "free": {}})).is_ok());
        ["list", "free"].into_iter().for_each(|name| plan.parameters.require(name));
        for (list, free, is_sent) in [
            (json!(["a"]), json!({"k": 0}), true),
            (json!([]), json!({"k": 0}), false),
            (json!(["a"]), json!({"k": []}), false),
            (json!(["a"]), json!({"k".repeat(2_000): 0}), false),
        ] {
            let refusal = request(&plan, json!({"list": list, "free": free})).err();
            assert_eq!(refusal, (!is_sent).then_some(Reason::InvalidArguments), "{endpoint}: {list} {free}");
        }
    }
}
