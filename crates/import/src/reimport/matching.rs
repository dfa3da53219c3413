//! Which stored endpoint an imported one replaces.

use std::{collections::HashMap, sync::LazyLock};

use errand_core::manifest::Endpoint;
use regex::Regex;

use crate::{curl::is_action, prose::pattern};

/// What names the operation in a body: GraphQL's kind, name and first field, a JSON-RPC method, or SOAP's first element.
static OPERATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?sx-u) "query"\s*:\s*" (?:\\[nrt]|\s|\#(?u:[^\\"])*)* (\w*) \s* (\w*) [\w\s\\$:!,()\[\]=]* \{ (?:\\[nrt]|\s)* (\w+)
        | "jsonrpc" (?u:.)*? "method"\s*:\s*"([\w./-]+)" | "method"\s*:\s*"([\w./-]+)" (?u:.)*? "jsonrpc"
        | <(?:\w+:)?Body\b[\w\s:="'/.-]*>\s*<(?:\w+:)?([\w.-]+)"#,
    )
});

/// For each fresh endpoint, the index of the stored one that it replaces.
pub fn counterparts<'a>(stored: &'a [Endpoint], fresh: &'a [Endpoint], has_guessed_names: bool) -> Vec<Option<usize>> {
    let mut unmatched: HashMap<_, _> = stored.iter().enumerate().map(|(index, old)| (&old.name, index)).collect();
    let same_name = |new: &'a Endpoint| {
        unmatched.get(&new.name).filter(|index| !has_guessed_names || route(&stored[**index]) == route(new))?;
        unmatched.remove(&new.name)
    };
    let mut found: Vec<_> = fresh.iter().map(same_name).collect();
    let mut by_route = HashMap::<_, Vec<_>>::new();
    for (index, old) in stored.iter().enumerate().rev().filter(|(_, old)| unmatched.contains_key(&old.name)) {
        by_route.entry(route(old)).or_default().push(index);
    }
    for (found, new) in found.iter_mut().zip(fresh).filter(|(found, _)| found.is_none()) {
        *found = by_route.get_mut(&route(new)).and_then(Vec::pop);
    }
    found
}

/// The method, the path whatever its parameters are called, and the operation.
fn route(endpoint: &Endpoint) -> (&'static str, Vec<&str>, Vec<&str>) {
    (endpoint.method.into(), endpoint.fixed_path(), operation(endpoint))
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
