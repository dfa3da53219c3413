//! Validates an edit against what was there: the drafts, the stored secrets and the live versions.

use std::collections::{HashMap, HashSet};

use errand_core::{
    configuration::{Configuration, Snapshot, Stored},
    fault::{Fault, Place},
    manifest::Policy,
    secret::{Binding, Secret},
    validate::{self, ToolIndex},
};
use errand_executor::{Outbound, validate_agent, validate_credentials, validate_integration};

use super::{Edit, Refusal};

const MAX_SECRET_BYTES: usize = 32 << 10;

#[derive(Default)]
pub(super) struct Checked {
    pub new_secrets: Vec<(Binding, String, Secret)>,
    pub drafted_secrets: Vec<(Binding, String)>,
    /// For each replaced secret, the undrafted ones that had its value, as a renamed one does: its name, theirs, and
    /// the new value.
    pub twins: Vec<(Binding, [String; 2], Secret)>,
}

/// Takes the secrets' values out of the drafts. Parts that did not change are not checked again.
pub(super) fn check(
    before: &Configuration,
    edit: &mut Edit,
    live: &[(i32, Snapshot)],
    outbound: &Outbound,
) -> Result<Checked, Refusal> {
    let (root, mut faults) = (Place::root(), Vec::new());
    let checked = take_secrets(edit, &mut faults);
    let after = &edit.drafts;
    let with_new_secrets: HashSet<_> = checked.new_secrets.iter().map(|(binding, ..)| binding.owner).collect();
    for (index, integration) in after.integrations.iter().enumerate() {
        if before.integrations.contains(integration) && !with_new_secrets.contains(&integration.id) {
            continue;
        }
        let (at, binding) = (root.item("integrations", index), integration.value.binding(integration.id));
        let own = validate_integration(integration, outbound.rules(), &at);
        let value = |name: &String| Some((name.clone(), edit.secrets.get(&(binding.clone(), name.clone()))?.clone()));
        let secrets: Option<HashMap<_, _>> = integration.value.secrets.keys().map(value).collect();
        faults.extend(
            secrets
                .filter(|_| own.is_empty())
                .and_then(|all| validate_credentials(&integration.value, &all, outbound, &at)),
        );
        faults.extend(own);
    }
    for (index, agent) in after.agents.iter().enumerate().filter(|(_, agent)| !before.agents.contains(agent)) {
        faults.extend(validate_agent(&agent.value, outbound.rules(), &root.item("agents", index)));
    }
    validate::references(after, &mut faults);
    let stays_live = |snapshot: &&Snapshot| {
        !edit.promote.contains(&snapshot.agent.id) && after.agents.iter().any(|agent| agent.id == snapshot.agent.id)
    };
    let staying: Vec<&Snapshot> = live.iter().map(|(_, snapshot)| snapshot).filter(stays_live).collect();
    check_deletions(before, after, &staying, &mut faults);
    if !after.policies.is_empty() {
        check_policies(before, after, &staying, &mut faults);
        // Where a policy is left naming nothing, that has been said.
        if faults.is_empty() {
            faults = validate::cover_lost_by_edit(before, after);
        }
    }
    if faults.is_empty() { Ok(checked) } else { Err(Refusal::Invalid(faults)) }
}

fn take_secrets(Edit { drafts, secrets, .. }: &mut Edit, faults: &mut Vec<Fault>) -> Checked {
    let (mut checked, mut replaced) = (Checked::default(), Vec::new());
    for slot in drafts.secret_slots() {
        let key = (slot.binding, slot.name);
        let entered_elsewhere = || secrets.keys().any(|(binding, name)| binding.owner == key.0.owner && *name == key.1);
        let fault = match slot.value.take() {
            None if secrets.contains_key(&key) => None,
            None if entered_elsewhere() => Some(
                "The address has changed, so enter this secret again. A secret goes only where it was entered for.",
            ),
            None => Some("This secret has no value yet."),
            Some(value) if value.expose().trim().is_empty() => Some("A secret cannot be empty."),
            Some(value) if value.expose().len() > MAX_SECRET_BYTES => Some("A secret is at most 32 KiB."),
            Some(value) if slot.is_header && value.expose().trim().contains(char::is_control) => {
                Some("A header's value is one line of text.")
            }
            Some(value) => {
                let before = secrets.insert(key.clone(), value.clone());
                if before.as_ref() != Some(&value) {
                    replaced.extend(before.map(|before| (key.clone(), before, value.clone())));
                    checked.new_secrets.push((key.0.clone(), key.1.clone(), value));
                }
                None
            }
        };
        faults.extend(fault.map(|message| slot.place.fault(message)));
        checked.drafted_secrets.push(key);
    }
    for ((binding, name), before, value) in replaced {
        let twins = secrets.iter().filter(|(key, stored)| key.0 == binding && **stored == before);
        for (_, twin) in twins.map(|(key, _)| key).filter(|key| !checked.drafted_secrets.contains(key)) {
            checked.twins.push((binding.clone(), [name.clone(), twin.clone()], value.clone()));
        }
    }
    checked
}

/// A live version needs its integration, if only so that it can be paused.
fn check_deletions(before: &Configuration, after: &Configuration, live: &[&Snapshot], faults: &mut Vec<Fault>) {
    for gone in before.integrations.iter().filter(|old| after.integrations.iter().all(|kept| kept.id != old.id)) {
        for snapshot in live.iter().filter(|snapshot| snapshot.integrations.iter().any(|used| used.id == gone.id)) {
            faults.push(Place::root().key("integrations").fault(format_args!(
                "The integration `{}` cannot be deleted: the live version of `{}` uses it. Promote a version that does not.",
                gone.value.name, snapshot.agent.value.name
            )));
        }
    }
}

fn check_policies(before: &Configuration, after: &Configuration, live: &[&Snapshot], faults: &mut Vec<Fault>) {
    let (was, is, is_live) = (ToolIndex::new(before), ToolIndex::new(after), ToolIndex::of_versions(live));
    let faults_in = |policy: &Stored<Policy>, index: &ToolIndex<'_>, at: &Place| {
        let mut faults = Vec::new();
        validate::policy(policy, index, &is_live, at, &mut faults);
        faults
    };
    for (position, policy) in after.policies.iter().enumerate() {
        let at = Place::root().item("policies", position);
        let old = before.policies.iter().find(|old| old.id == policy.id);
        // A name that was kept for a version which is no longer live does no harm.
        let known = if old == Some(policy) { faults_in(policy, &was, &at) } else { Vec::new() };
        let new = faults_in(policy, &is, &at);
        if new.len() > known.len() {
            faults.extend(new);
        }
        faults.extend(old.and_then(|old| validate::live_cover(&old.value, &policy.value, &is, &is_live, &at)));
    }
}
