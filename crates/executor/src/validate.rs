//! The one validation behind forms, manifests and importers: core's checks, and compiling every plan.

use std::{collections::HashMap, sync::Arc};

use errand_core::{
    address::AddressRules,
    configuration::Stored,
    fault::{Fault, Place},
    manifest::{Agent, Integration, Manifest},
    secret::Secret,
    validate,
};

use crate::{
    catalog::Connection,
    outbound::Outbound,
    plan::{Plan, Source},
};

/// `at` is its place in the manifest.
pub fn validate_integration(integration: &Stored<Integration>, rules: &AddressRules, at: &Place) -> Vec<Fault> {
    let mut faults = Vec::new();
    validate::integration(&integration.value, rules, at, &mut faults);
    let source = Arc::new(Source::of_integration(integration, at, &mut faults));
    for (index, endpoint) in integration.value.endpoints.iter().enumerate() {
        Plan::of_endpoint(&source, endpoint, &at.item("endpoints", index), &mut faults);
    }
    faults
}

pub fn validate_agent(agent: &Agent, rules: &AddressRules, at: &Place) -> Vec<Fault> {
    let mut faults = Vec::new();
    validate::agent(agent, rules, at, &mut faults);
    faults
}

/// Whether these secret values make a usable credential and client certificate, for an otherwise valid integration.
pub fn validate_credentials(
    integration: &Integration,
    secrets: &HashMap<String, Secret>,
    outbound: &Outbound,
    at: &Place,
) -> Option<Fault> {
    let unusable = Connection::new(&Source::unsaved(integration), secrets, Vec::new(), outbound).err()?;
    Some(at.key(unusable.key).fault(unusable.message))
}

/// What is probably a mistake, although it can be saved.
pub fn manifest_warnings(manifest: &Manifest) -> Vec<Fault> {
    let mut warnings = errand_core::providers::manifest_warnings(manifest);
    for (index, integration) in manifest.integrations.iter().enumerate() {
        let source = Source::unsaved(integration);
        for (number, endpoint) in integration.endpoints.iter().enumerate() {
            let at = Place::root().item("integrations", index).item("endpoints", number);
            warnings.extend(source.unsent(endpoint).into_iter().map(|name| {
                at.fault(format_args!(
                    "Nothing sends the parameter `{name}`. Use it in the path, body or headers, or set `body_from_parameters`."
                ))
            }));
        }
    }
    warnings
}
