//! Checks that an earlier version still has its integrations, and does not slip a renamed tool past a policy.

use crate::{
    arguments::Parameters,
    configuration::{Configuration, Snapshot, Stored},
    fault::Place,
    manifest::{Action, Agent, Effect, Endpoint, Integration, Method, Parameter},
    policy::{CompiledPolicy, ToolFacts},
};

/// Why `version` must not be made live.
pub fn rollback(drafts: &Configuration, version: &Snapshot) -> Option<String> {
    // Nobody could pause it, or change its secrets.
    if let Some(gone) = version.integrations.iter().find(|old| drafts.integrations.iter().all(|now| now.id != old.id)) {
        return Some(format!("That version uses the integration `{}`, which has been deleted.", gone.value.name));
    }
    let (policy, tool) = lost_policy(drafts, version, |_| true)?;
    Some(format!(
        "The policy `{policy}` would not cover `{tool}` in that version, where the tool or its argument has an earlier \
         name. Give it that name again in the draft and the policy, then roll back."
    ))
}

/// A refusing policy that a held call would get past only because its tool or an argument was renamed while it waited.
pub fn refusal_lost_while_held(drafts: &Configuration, held: &Snapshot) -> Option<String> {
    lost_policy(drafts, held, |policy| policy.effect == Effect::Refuse).map(|(policy, _)| policy)
}

/// A policy that covers one of the version's tools only under the drafts' names, and that tool.
fn lost_policy(
    drafts: &Configuration,
    version: &Snapshot,
    counts: fn(&CompiledPolicy) -> bool,
) -> Option<(String, String)> {
    let agent = drafts.agents.iter().find(|agent| agent.id == version.agent.id)?;
    let compile = |policy| CompiledPolicy::new(policy, &Place::root()).ok();
    let policies: Vec<CompiledPolicy> = drafts.policies.iter().filter_map(compile).filter(counts).collect();
    let current = if policies.is_empty() { return None } else { tools(&drafts.integrations, &agent.value) };
    tools(&version.integrations, &version.agent.value).iter().find_map(|old| {
        let new = current
            .iter()
            .find(|new| new.name == old.name)
            .or_else(|| current.iter().find(|new| new.sends == old.sends))?;
        // An argument that the old version simply lacked is no rename.
        let was_renamed = old.parameters.iter().any(|then| new.parameters.iter().all(|now| now.name != then.name));
        let covers = |policy: &CompiledPolicy, name: &str, parameters: &[Parameter]| {
            let facts = ToolFacts::new(name, new.integration, Some(&agent.value.name), new.sends.1.into(), new.writes);
            policy.concerns(&facts, &Parameters::new(parameters, &Place::root(), &mut Vec::new()))
        };
        let old_parameters = if was_renamed { &old.parameters } else { &new.parameters };
        let is_lost = |policy: &&CompiledPolicy| {
            covers(policy, &new.name, &new.parameters) && !covers(policy, &old.name, old_parameters)
        };
        let policy = policies.iter().filter(|_| was_renamed || old.name != new.name).find(is_lost)?;
        Some((policy.name.clone(), old.name.clone()))
    })
}

struct Known<'a> {
    name: String,
    /// The integration, the method, and the address without its parameters' names.
    sends: (Option<uuid::Uuid>, Method, String),
    integration: Option<&'a str>,
    writes: bool,
    parameters: Vec<Parameter>,
}

fn tools<'a>(integrations: &'a [Stored<Integration>], agent: &Agent) -> Vec<Known<'a>> {
    let of_action = |action: &Action| Known {
        name: action.tool_name(),
        sends: (None, action.method, action.url.clone()),
        integration: None,
        writes: action.writes(),
        parameters: action.parameters(),
    };
    let of_endpoints = integrations.iter().flat_map(|Stored { id, value: integration }| {
        integration.tools().map(|(name, endpoint, tool)| Known {
            name: name.to_owned(),
            sends: (Some(*id), endpoint.method, fixed_part(endpoint)),
            integration: Some(&integration.name),
            writes: endpoint.writes(),
            parameters: tool.parameters.clone(),
        })
    });
    of_endpoints.chain(agent.actions.iter().map(of_action)).collect()
}

fn fixed_part(endpoint: &Endpoint) -> String {
    endpoint.path.split("{{").map(|piece| piece.rsplit("}}").next().unwrap_or(piece)).collect()
}
