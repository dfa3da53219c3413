//! Holds a call with everything needed to send it later, on any node, exactly as it was shown.

use std::sync::Arc;

use errand_core::{
    arguments::MASK,
    configuration::Snapshot,
    json,
    manifest::Effect,
    outcome::{KeyKind, Outcome, Reason},
    record::{Detail, LoggedRequest, Record, Summary},
    validate::refusal_lost_while_held,
};
use errand_store::{
    Result, Store, StoreError,
    calls::{CallKey, Entry, OpenCall, OpenState},
    sealing::SealedIn,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use uuid::Uuid;

use super::{Call, CallRequest, Target, admit::Clearance};
use crate::{
    Executor,
    catalog::Tools,
    plan::Toolset,
    told::{Stop, Told},
};

#[derive(Serialize, Deserialize)]
pub(crate) struct Resume {
    /// With the one tool, so that a later edit to a draft changes nothing.
    snapshot: Snapshot,
    kind: KeyKind,
    key: Option<CallKey>,
    arguments: Box<RawValue>,
    context: Option<Box<RawValue>>,
    /// Only for a call whose record is masked.
    unmasked: Option<Unmasked>,
}

/// What an approver has to see, sensitive values and all.
#[derive(Serialize, Deserialize)]
struct Unmasked {
    arguments: Box<RawValue>,
    planned: Option<LoggedRequest>,
}

impl Resume {
    pub fn open(store: &Store, call: &OpenCall) -> Result<Self> {
        let summary = &call.record.summary;
        let sealed = call.sealed.as_deref().ok_or(StoreError::BrokenSeal)?;
        Ok(serde_json::from_slice(
            &store.keyring().open(&SealedIn::OpenCalls.row(summary.firm_id, summary.id), sealed)?,
        )?)
    }

    pub fn key(&self) -> Option<CallKey> {
        self.key
    }
}

impl Call {
    pub(super) fn held_entry(&mut self, target: Target<'_>, told: &Told) -> Result<Entry> {
        let mut entry = self.entry(target.tools, Some(target), told);
        let connection = target.bound.connection.as_ref().ok().filter(|_| target.plan.has_sensitive_arguments);
        let unmasked = connection.map(|connection| Unmasked {
            arguments: connection.credential.redactor().json(&self.arguments),
            planned: self.build(target.plan, connection, None).ok().map(|(_, shown, _)| shown),
        });
        let resume = Resume {
            snapshot: target.tools.snapshot().ok_or(StoreError::BrokenSeal)?.only(&self.tool),
            kind: self.agent.map_or(KeyKind::Preview, |(_, kind)| kind),
            key: self.key,
            arguments: json::raw(&self.arguments),
            context: self.context.as_ref().map(json::raw),
            unmasked,
        };
        let identity = &SealedIn::OpenCalls.row(self.firm.id, self.id);
        entry.sealed = Some(self.executor.store.keyring().seal(identity, &serde_json::to_vec(&resume)?)?);
        Ok(entry)
    }
}

impl Executor {
    /// The record as its approver sees it: while the call is held, with its sensitive values.
    pub async fn for_approver(&self, mut record: Record) -> Result<Record> {
        let Summary { firm_id, id, outcome, arguments, .. } = &record.summary;
        if *outcome == Outcome::Held
            && arguments.get().contains(MASK)
            && let Some(open) = self.held_call(*firm_id, *id).await?
            && let Some(Unmasked { arguments, planned }) = Resume::open(&self.store, &open)?.unmasked
        {
            (record.summary.arguments, record.detail.planned) = (arguments, planned);
        }
        Ok(record)
    }

    /// Several nodes may try this at once: only the one that commits `approved → sending` sends.
    pub(crate) async fn send_approved(self: &Arc<Self>, firm: Uuid, id: Uuid) -> Result<()> {
        let open = self.store.open_call(firm, id).await?;
        let Some(open) = open.filter(|open| open.state == OpenState::Approved) else { return Ok(()) };
        // With the policies and pauses of this moment.
        let Some(firm) = self.firm(firm).await? else { return Ok(()) };
        let resume = Resume::open(&self.store, &open)?;
        let OpenCall { record: Record { summary, detail }, twin, .. } = open;
        let agent = resume.snapshot.agent.id;
        let request = CallRequest {
            tool: summary.tool,
            arguments: json::from_record(&resume.arguments),
            context: resume.context.as_deref().map(json::from_record),
            conversation_id: summary.conversation_id,
            channel: Some(summary.channel),
            ..CallRequest::default()
        };
        let lost_refusal = match firm.policies.iter().any(|policy| policy.effect == Effect::Refuse) {
            true => refusal_lost_while_held(firm.drafts().await?, &resume.snapshot),
            false => None,
        };
        let name = firm.agent(agent).map(|agent| agent.name.clone());
        let toolset = name.is_some().then(|| Arc::new(Toolset::new(resume.snapshot, summary.version)));
        let tools = Tools::new(toolset, name.or(summary.agent));
        let new = Call::new(self, firm.clone(), Some((agent, resume.kind)), request);
        // Whoever approved a restored call has been warned, and what follows is known.
        let detail = Detail { restored: false, cause: None, ..detail };
        let mut call = Call { id, detail, twin, clearance: Clearance::Approved, ..new };
        let answered = match tools.find(&call.tool, &firm) {
            Some((plan, bound)) => {
                let target = Target { tools: &tools, plan, bound };
                match lost_refusal {
                    None => call.admit_and_send(target).await,
                    Some(policy) => call.stop(&tools, Some(target), changed_while_held(&policy)).await,
                }
            }
            None => {
                call.arguments = json::from_record(&summary.arguments);
                call.stop(&tools, None, Stop::new(Reason::UnknownTool, "The agent was deleted.")).await
            }
        };
        // `unavailable` means that the call is still waiting, or that another node took it.
        answered.iter().filter(|call| call.reason != Some(Reason::Unavailable)).for_each(|ended| call.observe(ended));
        Ok(())
    }
}

fn changed_while_held(policy: &str) -> Stop {
    Stop {
        reason: Reason::Refused,
        advice: "The tool was changed while the call waited. Make the call again.".to_owned(),
        cause: Some(format!("The tool or an argument was renamed, so the policy `{policy}` could not be checked.")),
    }
}
