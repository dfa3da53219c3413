//! Importing over an integration that the admin has since made their own.

use std::{collections::HashMap, fmt, sync::LazyLock};

use errand_core::{
    arguments::Parameters,
    fault::Place,
    manifest::{Endpoint, Integration, Parameter, Tool},
    number::decimal_in,
    text::{listed, plain},
};
use indexmap::IndexMap;
use regex::Regex;
use serde_json::Value;

use crate::{
    Import,
    curl::is_action,
    liquid::{mentions, templates},
    names::Names,
    prose::pattern,
};

/// What names the operation in a body: GraphQL's kind, name and first field, a JSON-RPC method, or SOAP's first element.
static OPERATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?sx-u) "query"\s*:\s*" (?:\\[nrt]|\s|\#(?u:[^\\"])*)* (\w*) \s* (\w*) [\w\s\\$:!,()\[\]=]* \{ (?:\\[nrt]|\s)* (\w+)
        | "jsonrpc" (?u:[^{])*? "method"\s*:\s*"([\w./-]+)" | "method"\s*:\s*"([\w./-]+)" (?u:.)*? "jsonrpc"
        | <(?:\w+:)?Body\b[\w\s:="'/.-]*>\s*<(?:\w+:)?([\w.-]+)"#,
    )
});

#[derive(Debug, Clone)]
pub struct Reimport {
    pub integration: Integration,
    /// Empty if saving it would change nothing.
    pub changes: Vec<Change>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// The endpoint's name, unless the change is to the integration itself.
    pub endpoint: Option<String>,
    pub message: String,
}

/// Takes the shape of each request from `imported`, and all that an admin decides from `stored`.
pub fn reimport(stored: &Integration, Import { integration: imported, has_guessed_names, .. }: &Import) -> Reimport {
    let (mut merged, mut changes) = (stored.clone(), Vec::new());
    let fresh: Vec<_> = imported.endpoints.iter().map(|endpoint| rebased(endpoint, imported, stored)).collect();
    let used = stored.endpoints.iter().flat_map(|endpoint| [Some(endpoint.name.as_str()), endpoint.tool_name()]);
    let mut names: Names = used.flatten().map(str::to_owned).collect();
    for (index, mut endpoint) in counterparts(&stored.endpoints, &fresh, *has_guessed_names).into_iter().zip(fresh) {
        let mut messages = Vec::new();
        let name = if let Some(index) = index {
            merged.endpoints[index] = merge_endpoint(&stored.endpoints[index], endpoint, &mut messages);
            stored.endpoints[index].name.clone()
        } else {
            let name = names.claim(&endpoint.name);
            messages.push(format!(
                "This endpoint is new: {} {}{}.",
                endpoint.method,
                stored.base_url.trim_end_matches('/'),
                endpoint.path
            ));
            endpoint.name.clone_from(&name);
            merged.endpoints.push(endpoint);
            name
        };
        changes.extend(messages.into_iter().map(|message| Change { endpoint: Some(name.clone()), message }));
    }
    for (name, value) in imported.secrets.iter().filter(|(name, _)| !stored.secrets.contains_key(*name)) {
        let variable = format!("secret.{name} ");
        if merged.endpoints.iter().flat_map(templates).any(|template| template.contains(&variable)) {
            merged.secrets.insert(name.clone(), value.clone());
            changes.push(Change { endpoint: None, message: format!("The secret `{name}` is new.") });
        }
    }
    Reimport { integration: merged, changes }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.endpoint.iter().try_for_each(|endpoint| write!(f, "{endpoint}: "))?;
        f.write_str(&self.message)
    }
}

/// The endpoint with the path that reaches the same URL from the stored base URL, if one base starts with the other.
fn rebased(endpoint: &Endpoint, imported: &Integration, stored: &Integration) -> Endpoint {
    let whole = format!("{}{}", imported.base_url.trim_end_matches('/'), endpoint.path);
    let path = whole.strip_prefix(stored.base_url.trim_end_matches('/')).filter(|path| path.starts_with('/'));
    Endpoint { path: path.unwrap_or(&endpoint.path).to_owned(), ..endpoint.clone() }
}

/// For each fresh endpoint, the index of the stored one that it replaces.
fn counterparts<'a>(stored: &'a [Endpoint], fresh: &'a [Endpoint], has_guessed_names: bool) -> Vec<Option<usize>> {
    let mut by_name: HashMap<_, _> =
        stored.iter().enumerate().map(|(index, old)| ((&old.name, operation(old)), index)).collect();
    let same_name = |new: &'a Endpoint| {
        let key = (&new.name, operation(new));
        by_name.get(&key).filter(|index| !has_guessed_names || route(&stored[**index]) == route(new))?;
        by_name.remove(&key)
    };
    let mut found: Vec<_> = fresh.iter().map(same_name).collect();
    let mut by_route = HashMap::<_, Vec<_>>::new();
    for (index, old) in
        stored.iter().enumerate().rev().filter(|(_, old)| by_name.contains_key(&(&old.name, operation(old))))
    {
        by_route.entry(route(old)).or_default().push(index);
    }
    for (found, new) in found.iter_mut().zip(fresh).filter(|(found, _)| found.is_none()) {
        *found = by_route.get_mut(&route(new)).and_then(Vec::pop);
    }
    found
}

/// The method, the path whatever its parameters are called, and the operation.
fn route(endpoint: &Endpoint) -> (&'static str, Vec<&str>, Vec<&str>) {
    let fixed = endpoint.path.trim_matches('/').split("{{").map(|part| part.split_once("}}").map_or(part, |cut| cut.1));
    (endpoint.method.into(), fixed.collect(), operation(endpoint))
}

/// What tells apart the operations of an API that has them all at one path.
fn operation(endpoint: &Endpoint) -> Vec<&str> {
    let names_it = |name: &str| ["SOAPAction", "X-Amz-Target"].iter().any(|known| known.eq_ignore_ascii_case(name));
    let in_headers = endpoint.headers.iter().filter(|(name, _)| names_it(name)).map(|(_, value)| value.as_str());
    let in_body = endpoint.body.as_deref().and_then(|body| OPERATION.captures(body));
    let in_body = in_body.iter().flat_map(|found| found.iter().skip(1).flatten()).map(|word| word.as_str());
    let parameters = endpoint.tool.iter().flat_map(|tool| &tool.parameters);
    let action = parameters.filter(|parameter| is_action(parameter)).filter_map(|action| match &action.choices[..] {
        [only] => only.as_str(),
        _ => None,
    });
    in_headers.chain(in_body).chain(action).collect()
}

fn merge_endpoint(old: &Endpoint, mut new: Endpoint, changes: &mut Vec<String>) -> Endpoint {
    let (Some(old_tool), Some(new_tool)) = (&old.tool, new.tool.take()) else { return old.clone() };
    let is_in_template = |name: &str| templates(&new).any(|template| mentions(template, name));
    let parameters =
        Merge { is_in_template: &is_in_template, changes }.parameters(&old_tool.parameters, new_tool.parameters, "");
    // What the admin allowed for a read says nothing about a write, or about another request.
    let is_another_request = (old.method, &old.path, &old.body) != (new.method, &new.path, &new.body);
    let now_writes = !old.writes() && new.writes() && is_another_request;
    let gone: Vec<_> = old_tool.parameters.iter().filter(|old| parameters.iter().all(|p| p.name != old.name)).collect();
    let mut rows = |noun, old, new| merge_rows(noun, old, new, &gone, changes);
    let (query, headers) = (rows("query row", &old.query, new.query), rows("header", &old.headers, new.headers));
    if (old.method, &old.path) != (new.method, &new.path) {
        changes.push(format!("{} {} becomes {} {}.", old.method, old.path, new.method, new.path));
    }
    if (old.format, &old.body, old.body_from_parameters) != (new.format, &new.body, new.body_from_parameters) {
        changes.push("The body is built in another way.".to_owned());
    }
    if now_writes {
        changes.push("It is now a write, and requires approval.".to_owned());
    }
    Endpoint {
        method: new.method,
        path: new.path,
        query,
        headers,
        format: new.format,
        body: new.body,
        body_from_parameters: new.body_from_parameters,
        read_only: old.read_only && !now_writes,
        tool: Some(Tool { parameters, require_approval: old_tool.require_approval || now_writes, ..old_tool.clone() }),
        ..old.clone()
    }
}

type Rows = IndexMap<String, String>;

fn merge_rows(noun: &str, old: &Rows, new: Rows, gone: &[&Parameter], changes: &mut Vec<String>) -> Rows {
    let mut rows = old.clone();
    for (name, template) in new {
        let known =
            old.iter().find(|(known, _)| **known == name || noun == "header" && known.eq_ignore_ascii_case(&name));
        match known {
            Some((_, before)) if *before == template => {}
            Some(_) => changes.push(format!("The {noun} `{name}` has another value.")),
            None => changes.push(format!("The {noun} `{name}` is new.")),
        }
        rows.insert(known.map_or(name, |(known, _)| known.clone()), template);
    }
    rows.retain(|_, template| !gone.iter().any(|parameter| mentions(template, &parameter.name)));
    rows
}

struct Merge<'a> {
    /// Whether one of the imported templates uses a name, which the parameter must then have.
    is_in_template: &'a dyn Fn(&str) -> bool,
    changes: &'a mut Vec<String>,
}

impl Merge<'_> {
    fn parameters(&mut self, old: &[Parameter], new: Vec<Parameter>, parent: &str) -> Vec<Parameter> {
        let mut unmatched: IndexMap<_, _> = old.iter().map(|parameter| (parameter.name.as_str(), parameter)).collect();
        let same_names = Vec::from_iter(new.iter().map(|parameter| unmatched.shift_remove(parameter.name.as_str())));
        let by_wire_name: HashMap<_, _> = unmatched.iter().map(|(name, old)| (old.wire_name(), *name)).collect();
        let mut merged = Vec::new();
        for (same_name, mut parameter) in same_names.into_iter().zip(new) {
            let Some(old) = same_name.or_else(|| unmatched.shift_remove(by_wire_name.get(parameter.wire_name())?))
            else {
                let need = if parameter.required { "required" } else { "optional" };
                self.changes.push(format!("The {need} parameter `{parent}{}` is new.", parameter.name));
                merged.push(parameter);
                continue;
            };
            if old.name != parameter.name && (self.is_in_template)(&parameter.name) {
                self.changes.push(format!("The parameter `{parent}{}` is renamed `{}`.", old.name, parameter.name));
            } else if old.name != parameter.name {
                (parameter.name, parameter.wire_name) = (old.name.clone(), old.wire_name.clone());
            }
            let name = format!("{parent}{}", parameter.name);
            merged.push(self.parameter(old, parameter, &name));
        }
        for (name, parameter) in unmatched {
            let loss = match parameter {
                Parameter { from_context: Some(_), .. } => ", and no longer comes from the caller's context",
                Parameter { sensitive: true, .. } => ". It was sensitive, so mark any that takes its place",
                _ => "",
            };
            self.changes.push(format!("The parameter `{parent}{name}` is removed{loss}."));
        }
        merged
    }

    fn parameter(&mut self, old: &Parameter, mut new: Parameter, name: &str) -> Parameter {
        new.properties = self.parameters(&old.properties, new.properties, &format!("{name}."));
        if let (Some(old), Some(items)) = (&old.items, &mut new.items) {
            **items = self.parameter(old, std::mem::take(items), &format!("{name}[]"));
        }
        if !old.description.is_empty() {
            new.description.clone_from(&old.description);
        }
        new.sensitive = old.sensitive;
        new.from_context.clone_from(&old.from_context);
        if old.kind == new.kind {
            new = with_limits_of(old, new);
        }
        if new.from_context.is_some() {
            new.default = None;
        }
        let mut note =
            |differs: bool, what: &str| self.changes.extend(differs.then(|| format!("The parameter `{name}` {what}.")));
        note(old.kind != new.kind, &format!("changes from {} to {}", old.kind, new.kind));
        note(old.required != new.required, if new.required { "becomes required" } else { "becomes optional" });
        let choices =
            if new.choices.is_empty() { "any value".to_owned() } else { listed(new.choices.iter().map(plain), 10) };
        note(old.choices != new.choices, &format!("now takes {choices}"));
        note(limits(old) != limits(&new), "has other limits or another format");
        note(old.default != new.default, "has another default");
        note((old.wire_name(), old.style) != (new.wire_name(), new.style), "is sent in another way");
        note(old.description != new.description, "gains a description");
        new
    }
}

fn limits(parameter: &Parameter) -> impl PartialEq {
    (&parameter.minimum, &parameter.maximum, parameter.max_length, &parameter.pattern, &parameter.format)
}

/// An admin's ceiling on an amount must outlive an import, so the tighter limit stays wherever it still fits.
fn with_limits_of(old: &Parameter, new: Parameter) -> Parameter {
    let bounds = |old: &Option<Value>, new: &Option<Value>| [old.clone(), new.clone()].into_iter().flatten();
    let kept = Parameter {
        minimum: bounds(&old.minimum, &new.minimum).max_by_key(decimal_in),
        maximum: bounds(&old.maximum, &new.maximum).min_by_key(decimal_in),
        max_length: old.max_length.into_iter().chain(new.max_length).min(),
        pattern: new.pattern.clone().or_else(|| old.pattern.clone()),
        default: old.default.clone().or_else(|| new.default.clone()),
        choices: if new.choices.is_empty() { &old.choices } else { &new.choices }.clone(),
        ..new.clone()
    };
    if kept == new {
        return new;
    }
    let mut faults = Vec::new();
    Parameters::new(std::slice::from_ref(&kept), &Place::root(), &mut faults);
    let bound = |value: &Option<Value>| decimal_in(value.as_ref()?);
    let ordered = bound(&kept.minimum).zip(bound(&kept.maximum)).is_none_or(|(least, most)| least <= most);
    if faults.is_empty() && ordered { kept } else { new }
}
