//! Checks that no edit, rollback or late approval slips a renamed tool or argument past a policy.

use std::collections::{HashMap, HashSet};

use super::policy::{fields, tools_named};
use crate::{
    arguments::Parameters,
    configuration::{Configuration, Snapshot, Stored},
    fault::{Fault, Place},
    manifest::{Action, Agent, Effect, Integration, Method, Parameter, Policy},
    policy::{CompiledPolicy, ToolFacts},
};

/// A policy that covers several tools stays valid when one of them or its argument is renamed, but stops covering that one.
pub fn cover_lost_by_edit(before: &Configuration, after: &Configuration) -> Vec<Fault> {
    let is_settled = |new: &Stored<Policy>| {
        before.policies.iter().any(|old| old.id == new.id && fields(&old.value).eq(fields(&new.value)))
    };
    let compiled =
        after.policies.iter().enumerate().filter_map(|(position, policy)| Some((position, compile(policy)?)));
    let (settled, edited): (Vec<_>, Vec<_>) =
        compiled.partition(|(position, _)| is_settled(&after.policies[*position]));
    let mut owners = Vec::new();
    for new in after.integrations.iter().filter(|new| !before.integrations.contains(new)) {
        let old = before.integrations.iter().filter(|old| old.id == new.id).flat_map(endpoints);
        owners.push((Vec::from_iter(old), Vec::from_iter(endpoints(new))));
    }
    for new in &after.agents {
        let old = before.agents.iter().filter(|old| old.id == new.id).flat_map(|old| actions(&old.value));
        owners.push((Vec::from_iter(old), Vec::from_iter(actions(&new.value))));
    }
    let agents = Vec::from_iter(after.agents.iter().map(|agent| Some(agent.value.name.as_str())).chain([None]));
    let mut faults = Vec::new();
    let is_renamed = |(old, new): &(&Known<'_>, &Known<'_>)| old.name != new.name || old.has_more_than(new);
    for (old, new) in owners.iter().flat_map(|(old, new)| pairs(old, new)).filter(is_renamed) {
        let covers = |policy: &CompiledPolicy, tool: &Known<'_>| {
            agents.iter().any(|agent| new.is_covered(policy, *agent, &tool.name, &tool.parameters))
        };
        // A policy that was written for the new name in the same edit takes over.
        if edited.iter().any(|(_, policy)| covers(policy, new) && !covers(policy, old)) {
            continue;
        }
        for (position, policy) in settled.iter().filter(|(_, policy)| covers(policy, old) && !covers(policy, new)) {
            // An argument that has simply gone needs no cover, unless the policy names its tool.
            let is_named = tools_named(&after.policies[*position].value).contains(&new.name);
            if is_named || old.name != new.name || new.has_more_than(old) {
                faults.push(Place::root().item("policies", *position).fault(format_args!(
                    "The policy `{}` would stop covering `{}`, because of its new name or an argument that it loses. \
                     Change the policy to suit, or add the new argument and a policy for it before you remove the old one.",
                    policy.name, new.name
                )));
            }
        }
    }
    faults
}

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
    let policies: Vec<CompiledPolicy> = drafts.policies.iter().filter_map(compile).filter(counts).collect();
    let current = if policies.is_empty() { return None } else { tools(&drafts.integrations, &agent.value) };
    pairs(&tools(&version.integrations, &version.agent.value), &current).find_map(|(old, new)| {
        // An argument that the old version simply lacked is no rename.
        let was_renamed = old.has_more_than(new);
        let covers = |policy, name, parameters| new.is_covered(policy, Some(&agent.value.name), name, parameters);
        let old_parameters = if was_renamed { &old.parameters } else { &new.parameters };
        let mut candidates = policies.iter().filter(|_| was_renamed || old.name != new.name);
        let lost = candidates
            .find(|policy| covers(policy, &new.name, &new.parameters) && !covers(policy, &old.name, old_parameters))?;
        Some((lost.name.clone(), old.name.clone()))
    })
}

fn compile(policy: &Stored<Policy>) -> Option<CompiledPolicy> {
    CompiledPolicy::new(policy, &Place::root()).ok()
}

struct Known<'a> {
    name: String,
    /// The integration, the method, and the address without its parameters' names.
    sends: (Option<uuid::Uuid>, Method, String),
    integration: Option<&'a str>,
    writes: bool,
    parameters: Vec<Parameter>,
}

impl Known<'_> {
    /// Whether the policy would concern this tool if it had that name and those parameters.
    fn is_covered(&self, policy: &CompiledPolicy, agent: Option<&str>, name: &str, parameters: &[Parameter]) -> bool {
        let facts = ToolFacts::new(name, self.integration, agent, self.sends.1.into(), self.writes);
        policy.concerns(&facts, &Parameters::new(parameters, &Place::root(), &mut Vec::new()))
    }

    /// Whether it has a parameter, at any depth, that the other lacks.
    fn has_more_than(&self, other: &Self) -> bool {
        fn paths(parameters: &[Parameter]) -> HashSet<String> {
            let own = |parameter: &Parameter| {
                let innermost = std::iter::successors(Some(parameter), |outer| outer.items.as_deref()).last();
                let inside = innermost.into_iter().flat_map(|innermost| paths(&innermost.properties));
                Vec::from_iter(inside.map(|path| format!("{}.{path}", parameter.name)).chain([parameter.name.clone()]))
            };
            parameters.iter().flat_map(own).collect()
        }
        self.parameters != other.parameters && !paths(&self.parameters).is_subset(&paths(&other.parameters))
    }
}

/// Each old tool with the new one of its name or else, since it may have been renamed, one that sends the same.
fn pairs<'a, 'b>(old: &'a [Known<'b>], new: &'a [Known<'b>]) -> impl Iterator<Item = (&'a Known<'b>, &'a Known<'b>)> {
    let by_name: HashMap<_, _> = new.iter().rev().map(|tool| (&tool.name, tool)).collect();
    let old_names: HashSet<_> = old.iter().map(|tool| &tool.name).collect();
    let newcomers = || new.iter().rev().filter(|tool| !old_names.contains(&tool.name));
    // An API such as GraphQL has all its operations at one address, so parameters tell them apart.
    let shape = |tool: &'a Known<'b>| (&tool.sends, Vec::from_iter(tool.parameters.iter().map(|p| &p.name)));
    let by_shape: HashMap<_, _> = newcomers().map(|tool| (shape(tool), tool)).collect();
    let by_request: HashMap<_, _> = newcomers().map(|tool| (&tool.sends, tool)).collect();
    old.iter().filter_map(move |old| {
        let renamed = || by_shape.get(&shape(old)).or(by_request.get(&old.sends));
        Some((old, *by_name.get(&old.name).or_else(renamed)?))
    })
}

fn tools<'a>(integrations: &'a [Stored<Integration>], agent: &'a Agent) -> Vec<Known<'a>> {
    integrations.iter().flat_map(endpoints).chain(actions(agent)).collect()
}

fn endpoints(Stored { id, value: integration }: &Stored<Integration>) -> impl Iterator<Item = Known<'_>> {
    integration.tools().map(|(name, endpoint, tool)| Known {
        name: name.to_owned(),
        sends: (Some(*id), endpoint.method, endpoint.fixed_path().concat()),
        integration: Some(&integration.name),
        writes: endpoint.writes(),
        parameters: tool.parameters.clone(),
    })
}

fn actions(agent: &Agent) -> impl Iterator<Item = Known<'_>> {
    agent.actions.iter().map(|action: &Action| Known {
        name: action.tool_name(),
        sends: (None, action.method, action.url.clone()),
        integration: None,
        writes: action.writes(),
        parameters: action.parameters(),
    })
}
