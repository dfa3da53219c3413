//! Every change to a firm's configuration, from a form or a manifest: edit, validate and save in one transaction.

mod checks;
mod trail;

use std::collections::{BTreeMap, HashMap};

use errand_core::{
    configuration::{Configuration, Named, Stored},
    fault::{Fault, Place},
    manifest::Manifest,
    secret::{Binding, Secret},
};
use errand_store::{
    StoreError,
    audit::Actor,
    change::{Change, Changed},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::App;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// The paths are places in the edited drafts.
    #[error("The configuration has faults, so nothing was changed.")]
    Invalid(Vec<Fault>),
    #[error("{0}")]
    Conflict(String),
    #[error("There is no such {0}.")]
    NotFound(&'static str),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// The drafts, under the firm's lock.
pub struct Edit {
    /// A secret that is None keeps its stored value.
    pub drafts: Configuration,
    /// The stored values.
    pub secrets: HashMap<(Binding, String), Secret>,
    /// Agents to promote in the same transaction, unless their draft is already live.
    pub promote: Vec<Uuid>,
    pub dry_run: bool,
    /// The firm's revision when a form was opened. A secret that has been set since is not overwritten.
    pub seen: Option<i64>,
}

#[derive(Debug, Default, Clone, Copy, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ApplyOptions {
    /// Check and report, but change nothing.
    pub dry_run: bool,
    /// Promote each agent in the manifest whose draft differs from its live version.
    pub promote: bool,
    /// Delete the integrations, agents and policies that the manifest does not name.
    pub prune: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Applied {
    pub changes: Vec<Changed>,
    /// The live version of each agent that was to be promoted.
    pub versions: BTreeMap<String, i32>,
    /// What a model provider would refuse in the manifest, and parameters that nothing sends. It is saved all the same.
    pub warnings: Vec<Fault>,
}

impl Edit {
    /// `value` is what the drafts give the new name: nothing, for the stored value, or one that replaces it.
    pub fn rename_secret(&mut self, binding: Binding, [old, new]: [&str; 2], value: &mut Option<Secret>) {
        let Some(stored) = self.secrets.get(&(binding.clone(), old.to_owned())).cloned() else { return };
        if *value.get_or_insert_with(|| stored.clone()) != stored {
            self.secrets.entry((binding, new.to_owned())).or_insert(stored);
        }
    }
}

impl App {
    pub async fn edit(
        &self,
        actor: &Actor,
        edit: impl FnOnce(&mut Edit) -> Result<(), Refusal>,
    ) -> Result<Applied, Refusal> {
        let mut change = self.store().change(actor).await?;
        let before = change.configuration().await?;
        let live = change.live_versions().await?;
        let secrets = change.secrets().await?;
        let mut after = Edit { drafts: before.clone(), secrets, promote: Vec::new(), dry_run: false, seen: None };
        edit(&mut after)?;
        // Thousands of templates take a while, which other firms' calls must not wait for.
        let checked =
            tokio::task::block_in_place(|| checks::check(&before, &mut after, &live, self.executor.outbound()))?;
        change.save(&before, &after.drafts).await?;
        trail::of_endpoints(&before, &after.drafts).into_iter().for_each(|(action, names)| change.note(action, names));
        for (binding, name, value) in &checked.new_secrets {
            if !change.put_secret(binding, name, value, after.seen).await? {
                return Err(Refusal::Conflict(format!(
                    "Someone else set the secret `{name}` after you opened this page, so nothing was saved. \
                     To replace their value, open the page again."
                )));
            }
        }
        // A version that has a secret under an earlier name must not go on using its old value.
        for (binding, names @ [_, earlier], value) in &checked.twins {
            if !change.has_version_with_both(binding, names).await? {
                change.put_secret(binding, earlier, value, None).await?;
            }
        }
        let mut versions = BTreeMap::new();
        for agent in after.drafts.agents.iter().filter(|agent| after.promote.contains(&agent.id)) {
            let snapshot = after.drafts.snapshot(agent);
            let number = match live.iter().find(|(_, live)| live.is_same_as(&snapshot)) {
                Some((number, _)) => *number,
                None => change.promote(&snapshot).await?,
            };
            versions.insert(agent.value.name.clone(), number);
        }
        change.drop_unused_secrets(&checked.drafted_secrets).await?;
        let changes = change.done().to_vec();
        if !after.dry_run {
            self.commit(change).await?;
        }
        Ok(Applied { changes, versions, warnings: Vec::new() })
    }

    pub async fn apply(&self, actor: &Actor, manifest: Manifest, options: ApplyOptions) -> Result<Applied, Refusal> {
        let given = (manifest.integrations.len(), manifest.agents.len(), manifest.policies.len());
        let warnings = tokio::task::block_in_place(|| errand_executor::manifest_warnings(&manifest));
        let mut elsewhere = Vec::new();
        let applied = self.edit(actor, |edit| {
            edit.drafts.apply(manifest, options.prune);
            let Configuration { integrations, agents, policies } = &edit.drafts;
            elsewhere = [by_name(integrations, given.0), by_name(agents, given.1), by_name(policies, given.2)].concat();
            edit.promote = agents[..given.1].iter().filter(|_| options.promote).map(|agent| agent.id).collect();
            edit.dry_run = options.dry_run;
            Ok(())
        });
        let mut applied = applied.await;
        if let Err(Refusal::Invalid(faults)) = &mut applied {
            for fault in faults {
                let renamed = elsewhere
                    .iter()
                    .find_map(|(index, name)| Some(format!("{name}{}", fault.path.strip_prefix(index)?)));
                fault.path = renamed.unwrap_or(std::mem::take(&mut fault.path));
            }
        }
        applied.map(|applied| Applied { warnings, ..applied })
    }

    /// Freezes the draft as a new version or, given a number, makes that version live again.
    pub async fn promote(&self, actor: &Actor, agent: Uuid, version: Option<i32>) -> Result<i32, Refusal> {
        let mut change = self.store().change(actor).await?;
        let drafts = change.configuration().await?;
        let number = match version {
            Some(number) => {
                let earlier = change.version(agent, number).await?.ok_or(Refusal::NotFound("version"))?;
                if let Some(objection) = errand_core::validate::rollback(&drafts, &earlier) {
                    return Err(Refusal::Conflict(objection));
                }
                change.restore(agent, number).await?;
                number
            }
            None => {
                let draft = drafts.agents.iter().find(|draft| draft.id == agent).ok_or(Refusal::NotFound("agent"))?;
                change.promote(&drafts.snapshot(draft)).await?
            }
        };
        self.commit(change).await?;
        Ok(number)
    }

    /// Commits, and makes this node's next call see the change.
    pub async fn commit(&self, change: Change<'_>) -> Result<(), StoreError> {
        change.commit().await?;
        // The change stands even if this fails, and the next poll brings it.
        let _ = self.executor.refresh().await;
        Ok(())
    }
}

/// For the stored items that follow a manifest's own, their place by position and by name.
fn by_name<T: Named>(items: &[Stored<T>], given: usize) -> Vec<(String, String)> {
    let list = Place::root().key(T::LIST);
    let places = |(index, item): (usize, &Stored<T>)| {
        (list.index(index).as_str().into(), list.key(item.value.name()).as_str().into())
    };
    items.iter().enumerate().skip(given).map(places).collect()
}
