//! Importing over an integration that the admin has since made their own.

mod matching;
mod parameters;
mod path_keys;

use std::fmt;

use errand_core::manifest::{Endpoint, Integration, Parameter, Tool};
use indexmap::IndexMap;
use matching::counterparts;
use parameters::Merge;

use crate::{
    Import,
    liquid::{mentions, templates},
    names::Names,
};

#[derive(Debug, Clone)]
pub struct Reimport {
    pub integration: Integration,
    /// For each imported endpoint, its name in `integration`.
    pub endpoints: Vec<String>,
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
    let (mut merged, mut endpoints, mut changes) = (stored.clone(), Vec::new(), Vec::new());
    let fresh: Vec<_> = imported.endpoints.iter().map(|endpoint| rebased(endpoint, imported, stored)).collect();
    let used = stored.endpoints.iter().flat_map(|endpoint| [Some(endpoint.name.as_str()), endpoint.tool_name()]);
    let mut names: Names = used.flatten().map(str::to_owned).collect();
    for (index, mut endpoint) in counterparts(&stored.endpoints, &fresh, *has_guessed_names).into_iter().zip(fresh) {
        let mut messages = Vec::new();
        path_keys::adopt(&mut endpoint, index.map(|index| &stored.endpoints[index]), imported, &mut merged);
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
        endpoints.push(name);
    }
    for (name, value) in &imported.secrets {
        let variable = format!("secret.{name} ");
        if merged.endpoints.iter().flat_map(templates).any(|template| template.contains(&variable)) {
            merged.secrets.entry(name.clone()).or_insert_with(|| value.clone());
        }
    }
    let added = merged.secrets.keys().filter(|name| !stored.secrets.contains_key(*name));
    changes.extend(added.map(|name| Change { endpoint: None, message: format!("The secret `{name}` is new.") }));
    Reimport { integration: merged, endpoints, changes }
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

fn merge_endpoint(old: &Endpoint, mut new: Endpoint, changes: &mut Vec<String>) -> Endpoint {
    let (Some(old_tool), Some(new_tool)) = (&old.tool, new.tool.take()) else { return old.clone() };
    let is_in_template = |name: &str| templates(&new).any(|template| mentions(template, name));
    let is_still_sent = |name: &str| match templates(old).any(|template| mentions(template, name)) {
        true => old.query.values().chain(old.headers.values()).any(|row| mentions(row, name)),
        false => new.sends_the_rest(),
    };
    let mut merge = Merge { is_in_template: &is_in_template, is_still_sent: &is_still_sent, changes };
    let parameters = merge.parameters(&old_tool.parameters, new_tool.parameters, "");
    // What the admin allowed for a read says nothing about a write, or about another request.
    let is_another_request = (old.method, &old.path, &old.body) != (new.method, &new.path, &new.body);
    let now_writes = !old.writes() && new.writes() && is_another_request;
    let gone: Vec<_> = old_tool.parameters.iter().filter(|old| parameters.iter().all(|p| p.name != old.name)).collect();
    let query = merge_rows("query row", str::eq, &old.query, new.query, &gone, changes);
    let headers = merge_rows("header", str::eq_ignore_ascii_case, &old.headers, new.headers, &gone, changes);
    if (old.method, &old.path) != (new.method, &new.path) {
        changes.push(format!("{} {} becomes {} {}.", old.method, old.path, new.method, new.path));
    }
    if (old.format, &old.body, old.body_from_parameters) != (new.format, &new.body, new.body_from_parameters) {
        changes.push("The body is built in another way.".to_owned());
    }
    if now_writes {
        changes.push("It is now a write, and requires approval.".to_owned());
    }
    if !changes.is_empty() && path_keys::named_in(old).next().is_some() {
        changes.push("Its address keeps the stored key. Import another hook as an integration of its own.".to_owned());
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

fn merge_rows(
    noun: &str,
    is_same: fn(&str, &str) -> bool,
    old: &Rows,
    new: Rows,
    gone: &[&Parameter],
    changes: &mut Vec<String>,
) -> Rows {
    let mut rows = old.clone();
    for (name, template) in new {
        let known = old.iter().find(|(known, _)| is_same(known, &name));
        match known {
            Some((_, before)) if *before == template => {}
            Some(_) => changes.push(format!("The {noun} `{name}` has another value.")),
            None => changes.push(format!("The {noun} `{name}` is new.")),
        }
        rows.insert(known.map_or(name, |(known, _)| known.clone()), template);
    }
    let orphans = rows.extract_if(.., |_, template| gone.iter().any(|parameter| mentions(template, &parameter.name)));
    changes.extend(orphans.map(|(name, _)| format!("The {noun} `{name}` is removed.")));
    rows
}
