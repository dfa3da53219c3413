//! Each parser, with valid input to start from and what must hold of whatever it accepts.

use std::sync::Arc;

use errand_core::{
    address::AddressRules,
    arguments::MASK,
    configuration::Stored,
    document,
    fault::Place,
    field_path::{self, FieldPath, Step},
    manifest::{Endpoint, Integration, Parameter, Tool},
    redact::Redactor,
};
use errand_executor::{preview, validate_integration, xml_to_json};
use errand_import::{Import, ImportError, Options};
use errand_template::{CallScope, Escaping, Known, Placeholder, Scope, Template};
use serde_json::{Map, Value, json};

const SECRET: &str = "s3 c/r\"é+t&key";
const AWKWARD_TEXT: &str = "../\"<a>&b=c#?\\%2e";

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Target {
    FieldPath,
    EndpointPath,
    Template,
    Yaml,
    Redactor,
    Xml,
    Curl,
    Openapi,
}

impl Target {
    /// Separated by lines of `====`.
    pub fn seeds(self) -> Vec<String> {
        let seeds = match self {
            Self::FieldPath => "body.errors[0].code\n====\nrecords[].Name\n====\n[\"@odata.count\"].a['b.c'][*]",
            Self::EndpointPath => {
                "/a/{{a}}/b.{{ b | upcase }}?q={{a}}&c=d\n====\n{{ static.S }}/x({{b}});v=1/\n====\n?a=b"
            }
            Self::Template => include_str!("seeds/template.txt"),
            Self::Yaml => include_str!("seeds/yaml.txt"),
            Self::Redactor => {
                r#"{"a":"x\u00e9\"%2F&amp;&#x41;"} s3+c%2Fr%22%C3%A9%2Bt%26key s3 c\/r\"\u00e9+t&amp;key"#
            }
            Self::Xml => {
                "<?xml version='1.0'?><s:a xmlns:s='u' b='/>'><!-- <c> --><c>1&amp;</c><c/><d><![CDATA[</d>]]></d></s:a>"
            }
            Self::Curl => include_str!("seeds/curl.txt"),
            Self::Openapi => include_str!("seeds/openapi.txt"),
        };
        seeds.split("\n====\n").map(str::to_owned).collect()
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::FieldPath => ". [ ] [] [*] [0] [\" \"] [' '] \\u00e9 \\ud83d a",
            Self::EndpointPath => {
                "/ // . .. %2e %2E%2e % ? # & = @ : {{ }} {{a}} {{b}} {{a|raw}} {{static.S}} {% %} | https://"
            }
            Self::Template => {
                "{{ }} {% %} {{- -%} {{a}} {{n}} {{list}} {{none}} {{secret.KEY}} | : , . [ ] ( ) .. { } < > </a> & = \
                 {%if\ta%} {%else%} {%endif%} {%for\tx\tin\tlist%} {%endfor%} {%break%} {%capture\tc%} {%endcapture%} \
                 {%raw%} {%endraw%} {%comment%} {%endcomment%} {%when\t1%} |json |raw |times:n |divided_by:0 |round:n \
                 |slice:n |truncate:n |split:'' |pad_left:n |date:'%9Y' |default:a |sort |sum |modulo:n <![CDATA[ ]]>"
            }
            Self::Yaml => ": - ? [ ] { } , &a *a <<: !!str !!int ! | >- |2 # --- ... ~ null 0x1F .inf %YAML",
            Self::Redactor => "% %2 %25 %C3 %F0%9F & &# &#x &#1114112; &amp; ; \\u \\ud83d \\ude00 \\\\ + s3 key",
            Self::Xml => "< > </ /> <c> </c> <!-- --> <![CDATA[ ]]> <? ?> <!DOCTYPE = & &#0; <c\ta='>'> <!--> <?>",
            Self::Curl => {
                "-X -H -d -F -u -G -b --json --url --data-urlencode --data-raw $' $A ${A} $( ` ^ ^\" @ = & ? # / .. % : ; \
                 { } {{ }} {% [] [ ] < > “ ’ null secret token request call \\\n"
            }
            Self::Openapi => {
                "$ref # #/components/schemas/Pet #/definitions/Pet allOf oneOf anyOf items properties type enum required \
                 default minimum maximum maxLength pattern style explode in name schema content const xml servers \
                 security readOnly nullable parameters get post path query header cookie body formData array object \
                 integer boolean string deepObject matrix label true false null [] {} {{ {% { } / .. ? secret call"
            }
        }
    }

    /// Says whether the input was accepted, and panics if a promise is broken.
    pub fn check(self, input: &str) -> bool {
        match self {
            Self::FieldPath => check_field_path(input),
            Self::EndpointPath => check_endpoint_path(input),
            Self::Template => check_template(input),
            Self::Yaml => check_yaml(input),
            Self::Redactor => check_redactor(input),
            Self::Xml => {
                xml_to_json(input).inspect(|value| assert!(depth(value) <= errand_core::json::MAX_DEPTH + 3)).is_some()
            }
            Self::Curl => check_import(errand_import::curl(input, &Options::default())),
            Self::Openapi => check_import(errand_import::openapi(input, &Options::default())),
        }
    }
}

/// A path reads back the same from its fully quoted form.
fn check_field_path(input: &str) -> bool {
    let Ok(path) = input.parse::<FieldPath>() else { return false };
    let quoted = String::from_iter(path.0.iter().map(|step| match step {
        Step::Key(key) => format!("[{}]", json!(key)),
        Step::Index(index) => format!("[{index}]"),
        Step::Each => "[]".to_owned(),
    }));
    assert_eq!(quoted.parse::<FieldPath>().ok().as_ref(), Some(&path));
    field_path::first(&path.0, &json!({"body": {"errors": [{"code": 1}]}, "records": [[], {"Name": null}]}));
    true
}

/// No path that can be saved, and no value, leads out of the Base URL.
fn check_endpoint_path(input: &str) -> bool {
    const BASE: &str = "https://api.example.com/v1";
    let tool = Tool { description: "d".into(), parameters: ["a", "b"].map(Parameter::named).into(), ..Tool::default() };
    let endpoint = Endpoint { name: "e".into(), path: input.into(), tool: Some(tool), ..Endpoint::default() };
    let (statics, endpoints) = ([("S".into(), "s".into())].into(), vec![endpoint.clone()]);
    let integration =
        Integration { name: "i".into(), base_url: BASE.into(), statics, endpoints, ..Integration::default() };
    if !validate_integration(&Stored::new(integration.clone()), &AddressRules::default(), &Place::root()).is_empty() {
        return false;
    }
    for value in [AWKWARD_TEXT, ".", "..", "2e", "e"] {
        if let Ok(request) = preview(&integration, &endpoint, &object(json!({"a": value, "b": value}))) {
            let rest = request.url.strip_prefix(BASE);
            assert!(
                rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '?'])),
                "{value}: {}",
                request.url
            );
        }
    }
    true
}

/// A finished body is valid in its format, no error shows a secret, and no masked rendering a sensitive value.
fn check_template(input: &str) -> bool {
    const PLACEHOLDER: Placeholder = Placeholder { text: MASK, may_be_false: false };
    let arguments = object(json!({"a": AWKWARD_TEXT, "n": 3, "list": [1.5, "b7zq8", {"c": null}], "none": null}));
    let masked = object(json!({"a": AWKWARD_TEXT, "n": MASK, "list": MASK, "none": null}));
    let (secrets, statics, tables) = (object(json!({"KEY": "hunter2"})), Map::new(), Arc::default());
    let call = CallScope { id: "id", channel: "api", timestamp: 1_800_000_000 };
    let scope =
        Scope { arguments: &arguments, secrets: &secrets, statics: &statics, tables: &tables, call, request: None };
    for escaping in [Escaping::Text, Escaping::Json, Escaping::Form, Escaping::Xml] {
        let Ok(template) = Template::compile(input, escaping) else { return false };
        template.check(&Known::default());
        template.unescaped_between_quotes();
        template.unescaped_between_quotes_of_url();
        if let Ok(shown) = template.render_masked(&Scope { arguments: &masked, ..scope }, PLACEHOLDER, &arguments) {
            assert!(!shown.rendered.text.contains("7zq8"), "{}", shown.rendered.text);
        }
        match template.render(&scope) {
            Ok(body) if escaping == Escaping::Json && !body.text.is_empty() => {
                assert!(serde_json::from_str::<&serde_json::value::RawValue>(&body.text).is_ok(), "{}", body.text);
            }
            Ok(_) => {}
            Err(error) => assert!(!error.to_string().contains("hunter2"), "{error}"),
        }
    }
    true
}

/// What was read is written so that it reads back the same.
fn check_yaml(input: &str) -> bool {
    let _ = document::parse_leniently(input);
    document::locate(input, &[FieldPath(vec![Step::Key("a".into()), Step::Index(1)])]);
    let Ok(value) = document::parse(input) else { return false };
    if value.is_object() {
        let written = document::to_yaml(&value);
        assert_eq!(document::parse(&written).ok(), Some(value), "{written}");
    }
    true
}

/// Whatever surrounds a secret, and wherever the text is cut, the secret goes.
fn check_redactor(input: &str) -> bool {
    static REDACTOR: std::sync::LazyLock<Redactor> =
        std::sync::LazyLock::new(|| Redactor::new(vec![SECRET.into(), "key".into()]));
    let (before, after) = input.split_at(input.floor_char_boundary(input.len() / 2));
    let text = [before, SECRET, after].concat();
    assert!(!REDACTOR.text(&text).contains(SECRET));
    assert!(REDACTOR.start_of(&text, before.len() + 5).ends_with("[redacted]"));
    input.len() < 500
}

/// What is imported can be saved.
fn check_import(imported: Result<Import, ImportError>) -> bool {
    let Ok(Import { mut integration, .. }) = imported else { return false };
    // The person who imports is asked for these.
    integration.base_url = "https://api.example.com".into();
    let mut faults = validate_integration(&Stored::new(integration), &AddressRules::default(), &Place::root());
    faults.retain(|fault| !fault.path.ends_with("token_url"));
    assert!(faults.is_empty(), "{faults:?}");
    true
}

fn object(value: Value) -> Map<String, Value> {
    value.as_object().cloned().unwrap_or_default()
}

fn depth(value: &Value) -> usize {
    let members = value.as_object().into_iter().flat_map(Map::values);
    1 + members.chain(value.as_array().into_iter().flatten()).map(depth).max().unwrap_or(0)
}
