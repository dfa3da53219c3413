//! The API reference: the OpenAPI description, laid out for reading.

use askama::Template;
use errand_core::text::plain;
use serde_json::Value;

use crate::{
    api::DESCRIPTION,
    dashboard::kit::{Layout, PageResult, Viewer, render},
};

type Text = &'static str;
type Part = &'static Value;

#[derive(Template)]
#[template(path = "connect/reference.html")]
struct Reference {
    layout: Layout,
    groups: Vec<Group>,
    objects: Vec<Object>,
}

struct Group {
    name: Text,
    about: Text,
    operations: Vec<Operation>,
}

struct Operation {
    method: String,
    path: Text,
    summary: Text,
    about: Text,
    parameters: Vec<Field>,
    /// What is sent, and its fields.
    body: Option<(Kind, Vec<Field>)>,
    answers: Vec<Field>,
}

struct Object {
    name: Text,
    about: Text,
    choices: String,
    /// One list of fields for each form that it can take.
    forms: Vec<Vec<Field>>,
}

struct Field {
    name: Text,
    kind: Kind,
    is_required: bool,
    about: Text,
}

/// Such as `list of ` and the name of an object.
#[derive(Default)]
struct Kind {
    words: String,
    object: Text,
}

pub(super) async fn page(Viewer(visit): Viewer) -> PageResult {
    let group = |tag: Part| Group {
        name: text(&tag["name"]),
        about: text(&tag["description"]),
        operations: operations(&tag["name"]),
    };
    let object = |(name, schema): (&'static String, Part)| Object {
        name,
        about: text(&schema["description"]),
        choices: choices(schema),
        forms: forms(schema).map(fields).filter(|fields| !fields.is_empty()).collect(),
    };
    let objects = members(&DESCRIPTION["components"]["schemas"]).map(object).collect();
    render(&Reference {
        layout: visit.layout().await?,
        groups: items(&DESCRIPTION["tags"]).map(group).collect(),
        objects,
    })
}

fn operations(tag: Part) -> Vec<Operation> {
    let field = |name, schema, described: Part| Field {
        name,
        kind: kind(schema),
        is_required: described["required"] == true,
        about: text(&described["description"]),
    };
    let content = |message: Part| members(&message["content"]).next().map(|(_, content)| &content["schema"]);
    let mut found = Vec::new();
    for (path, methods) in members(&DESCRIPTION["paths"]) {
        for (method, operation) in members(methods).filter(|(_, operation)| operation["tags"][0] == *tag) {
            let answers = members(&operation["responses"]);
            found.push(Operation {
                method: method.to_uppercase(),
                path,
                summary: text(&operation["summary"]),
                about: text(&operation["description"]),
                parameters: items(&operation["parameters"])
                    .map(|it| field(text(&it["name"]), &it["schema"], it))
                    .collect(),
                body: content(&operation["requestBody"])
                    .map(|schema| (kind(schema), forms(schema).flat_map(fields).collect())),
                answers: answers.map(|(status, it)| field(status, content(it).unwrap_or(&Value::Null), it)).collect(),
            });
        }
    }
    found
}

/// The schema's alternatives other than null, or else itself.
fn forms(schema: Part) -> impl Iterator<Item = Part> {
    items(&schema["oneOf"]).filter(|form| form["type"] != "null").chain(schema.get("oneOf").is_none().then_some(schema))
}

fn fields(schema: Part) -> Vec<Field> {
    if let Some(target) = text(&schema["$ref"]).strip_prefix('#').and_then(|pointer| DESCRIPTION.pointer(pointer)) {
        return fields(target);
    }
    let own = members(&schema["properties"]).map(|(name, property)| Field {
        name,
        kind: kind(property),
        is_required: items(&schema["required"]).any(|required| required == name),
        about: forms(property).chain([property]).find_map(|it| it["description"].as_str()).unwrap_or_default(),
    });
    items(&schema["allOf"]).flat_map(fields).chain(own).collect()
}

fn kind(schema: Part) -> Kind {
    let schema = forms(schema).next().unwrap_or(schema);
    let inside = |words: &str, inner: Kind| Kind { words: format!("{words} {}", inner.words), ..inner };
    let words = match schema {
        Value::Null => String::new(),
        _ if schema["items"].is_object() => return inside("list of", kind(&schema["items"])),
        _ if schema["additionalProperties"].is_object() => {
            return inside("map of", kind(&schema["additionalProperties"]));
        }
        _ if schema["$ref"].is_string() => {
            return Kind { object: text(&schema["$ref"]).rsplit('/').next().unwrap_or_default(), ..Kind::default() };
        }
        _ if schema["enum"].is_array() => choices(schema),
        _ if matches!(text(&schema["format"]), "uuid" | "date-time") => text(&schema["format"]).to_owned(),
        _ if schema["allOf"].is_array() => "object".to_owned(),
        _ => schema["type"].as_str().or(schema["type"][0].as_str()).unwrap_or("any").to_owned(),
    };
    Kind { words, object: "" }
}

fn choices(schema: Part) -> String {
    Vec::from_iter(items(&schema["enum"]).map(plain)).join(", ")
}

fn text(part: Part) -> Text {
    part.as_str().unwrap_or_default()
}

fn items(part: Part) -> impl Iterator<Item = Part> {
    part.as_array().into_iter().flatten()
}

fn members(part: Part) -> impl Iterator<Item = (&'static String, Part)> {
    part.as_object().into_iter().flatten()
}
