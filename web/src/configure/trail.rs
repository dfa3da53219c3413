//! What the audit trail says of a changed integration, beyond its name.

use std::collections::HashMap;

use errand_core::{
    configuration::Configuration,
    manifest::{Endpoint, Integration},
    text::listed,
};
use indexmap::IndexMap;

const MOST_NAMED: usize = 20;

/// Each action, and the endpoints that it concerns.
pub(super) fn of_endpoints(before: &Configuration, after: &Configuration) -> Vec<(&'static str, String)> {
    let earlier: HashMap<_, _> = before.integrations.iter().map(|stored| (stored.id, &stored.value)).collect();
    let pairs = after.integrations.iter().filter_map(|now| Some((*earlier.get(&now.id)?, &now.value)));
    pairs.filter(|(then, now)| then.endpoints != now.endpoints).flat_map(|(then, now)| between(then, now)).collect()
}

fn between(then: &Integration, now: &Integration) -> Vec<(&'static str, String)> {
    let mut left: IndexMap<_, _> = then.endpoints.iter().map(|endpoint| (&endpoint.name, endpoint)).collect();
    let needs_approval = |endpoint: &Endpoint| endpoint.tool.as_ref().map(|tool| tool.require_approval);
    let mut names = IndexMap::<_, Vec<_>>::new();
    for endpoint in &now.endpoints {
        let action = match left.swap_remove(&endpoint.name) {
            None => "added the endpoint",
            Some(old) if old == endpoint => continue,
            Some(old) => match (needs_approval(old), needs_approval(endpoint)) {
                (Some(true), Some(false)) => "turned off human approval for",
                (Some(false), Some(true)) => "turned on human approval for",
                _ => "changed the endpoint",
            },
        };
        names.entry(action).or_default().push(&endpoint.name);
    }
    left.into_keys().for_each(|name| names.entry("deleted the endpoint").or_default().push(name));
    names
        .into_iter()
        .map(|(action, names)| (action, format!("{} in {}", listed(names, MOST_NAMED), now.name)))
        .collect()
}
