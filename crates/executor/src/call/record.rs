//! Turns a call into its record, and commits that before anyone is answered.

use std::{sync::Arc, time::Duration};

use errand_core::{outcome::Reason, record::Summary, redact::Redactor};
use errand_store::{
    PATIENCE,
    calls::{Entry, OpenState, WriteError, Written},
};
use tokio::time::{Instant, timeout};

use super::{Answered, Call, CallIdReused, Target, admit::Clearance, unrecorded};
use crate::{
    Executor,
    catalog::Tools,
    millis,
    told::{Stop, Told},
    waiting,
};

const RETRY_PAUSE: Duration = Duration::from_millis(200);
/// How long a stopping node goes on trying to record a result.
const LAST_TRIES: Duration = Duration::from_secs(20);
/// Seconds before each try at a withdrawal.
const WITHDRAWAL_PAUSES: [u64; 3] = [0, 1, 3];

pub(super) struct Ending {
    pub told: Told,
    /// The same for the record, if sensitive values are masked there.
    pub masked: Option<Told>,
}

impl From<Told> for Ending {
    fn from(told: Told) -> Self {
        Self { told, masked: None }
    }
}

impl Call {
    /// The call's next entry, with nothing sensitive in it.
    pub(super) fn entry(&mut self, tools: &Tools, target: Option<Target<'_>>, told: &Told) -> Entry {
        let masking = target.map_or_else(|| self.masking_for_unknown_tool(tools), |target| self.masking(target.plan));
        let masking = masking.as_ref();
        let none = Redactor::default();
        let connection = target.and_then(|target| target.bound.connection.as_ref().ok());
        let redactor = connection.map_or(&none, |connection| connection.credential.redactor());
        let arguments = masking.map_or(&self.arguments, |masking| &masking.arguments);
        let recorded = self.claim.as_ref().map_or_else(|| redactor.json(arguments), |claim| claim.arguments.clone());
        self.detail.action = target.is_some_and(|target| target.plan.is_action());
        // An approved call's was masked when it was held.
        if let Some(context) = self.context.as_ref().filter(|_| self.clearance != Clearance::Approved) {
            let context = self.detail.context.insert(context.clone());
            tools.sensitive_context().mask(context, &mut Vec::new());
            masking.map_or_else(|| redactor.clone(), |masking| masking.redactor(redactor)).value(context);
        }
        let summary = Summary {
            id: self.id,
            firm_id: self.firm.id,
            agent_id: self.agent.map(|(id, _)| id),
            agent: tools.agent.clone(),
            tool: self.tool.clone(),
            integration: target.and_then(|target| target.bound.integration.clone()),
            version: tools.version(),
            channel: self.channel,
            conversation_id: self.conversation_id.clone(),
            writes: target.is_some_and(|target| target.plan.writes),
            outcome: told.outcome,
            reason: told.reason,
            status: told.status,
            duration_ms: millis(self.started.elapsed()),
            arguments: recorded,
            result: told.result(),
        };
        let mut entry = Entry::new(summary, &self.detail);
        entry.twin = self.twin;
        entry.leaves = (self.clearance == Clearance::Approved).then_some(OpenState::Approved);
        entry.key =
            self.key.filter(|_| target.is_none_or(|target| target.plan.writes) || self.detail.approval.is_some());
        entry
    }

    pub(super) fn ending_of(&mut self, stop: Stop) -> Ending {
        self.detail.cause = stop.cause;
        Told::not_sent(&self.tool, stop.reason, &stop.advice).into()
    }

    pub(super) fn stopped(&mut self, tools: &Tools, target: Option<Target<'_>>, stop: Stop) -> Entry {
        let told = self.ending_of(stop).told;
        self.entry(tools, target, &told)
    }

    /// Ends a call that was never admitted.
    pub(super) async fn stop(
        &mut self,
        tools: &Tools,
        target: Option<Target<'_>>,
        stop: Stop,
    ) -> Result<Answered, CallIdReused> {
        // An approved call keeps its turn until there is room.
        if stop.reason == Reason::Overloaded && self.clearance == Clearance::Approved {
            return Ok(self.unavailable());
        }
        if let Some(target) = target {
            self.report_credential(target, &Told::not_sent("", stop.reason, ""));
        }
        let entry = Arc::new(self.stopped(tools, target, stop));
        match self.executor.writer.write(entry.clone()).await {
            Ok(Written::Stored) => Ok(entry.summary.clone()),
            Ok(Written::Repeated) => Box::pin(self.replay()).await,
            _ => Ok(self.unavailable()),
        }
    }

    /// The answer of the first call with this `call_id`, once it is no longer running.
    pub(super) async fn replay(&self) -> Result<Answered, CallIdReused> {
        let Some(key) = self.key else { return Ok(self.unavailable()) };
        let first = match self.executor.store.call_with_key(key.id).await {
            Ok(Some((_, fingerprint))) if fingerprint != key.fingerprint => return Err(CallIdReused),
            Ok(Some((first, _))) => self.executor.wait_while_running(self.firm.id, first).await.ok().flatten(),
            // The first call was withdrawn a moment ago.
            Ok(None) => return Ok(self.unavailable()),
            Err(_) => None,
        };
        Ok(first.unwrap_or_else(|| unrecorded(self.id, Told::repeat_unavailable(&self.tool), &self.tool)))
    }

    /// Records how an admitted call ended.
    pub(super) async fn finish(&mut self, target: Target<'_>, Ending { told, masked }: Ending) -> Answered {
        let mut entry = self.entry(target.tools, Some(target), masked.as_ref().unwrap_or(&told));
        let claim = self.claim.take();
        (entry.key, entry.leaves) = (None, claim.as_ref().map(|_| OpenState::Sending));
        let mut answered = entry.summary.clone();
        if let Some(result) = masked.map(|_| told.result()).filter(|result| result.get() != answered.result.get()) {
            // Kept only where the caller can come back for it.
            let will_return = claim.is_some() && (self.key.is_some() || self.clearance == Clearance::Approved);
            entry.sealed =
                will_return.then(|| waiting::seal_result(&self.executor.store, &answered, &result).ok()).flatten();
            answered = Arc::new(Summary { result, ..(*answered).clone() });
        }
        let (entry, executor) = (Arc::new(entry), &self.executor);
        let Some(claim) = claim else {
            return if executor.writer.write(entry).await.is_ok() { answered } else { self.unavailable() };
        };
        executor.chores.note_claim();
        let written = timeout(PATIENCE, executor.write_until_taken(&entry)).await;
        match written {
            Ok(Some(Written::Stored)) => answered,
            // It was ended as interrupted, or an earlier try was committed after all. The record decides.
            Ok(Some(_)) => Box::pin(executor.answer(self.firm.id, self.id)).await.ok().flatten().unwrap_or(claim),
            _ => {
                executor.write_eventually(entry);
                claim
            }
        }
    }

    fn unavailable(&self) -> Answered {
        unrecorded(self.id, Told::not_sent(&self.tool, Reason::Unavailable, ""), &self.tool)
    }
}

impl Executor {
    /// For an entry that leaves a state, and so cannot be written twice.
    pub(super) fn write_eventually(self: &Arc<Self>, entry: Arc<Entry>) {
        let executor = self.clone();
        self.tasks.spawn(async move { executor.write_until_taken(&entry).await });
    }

    /// The entry that it undoes may arrive after it, on a connection that was given up, so it is tried again.
    pub(super) fn withdraw_eventually(self: &Arc<Self>, entry: Arc<Entry>) {
        let Some(place) = self.chores.place_for_withdrawal() else { return };
        let executor = self.clone();
        self.tasks.spawn(async move {
            for pause in WITHDRAWAL_PAUSES.map(Duration::from_secs) {
                executor.stopping.run_until_cancelled(tokio::time::sleep(pause)).await;
                if executor.write_until_taken(&entry).await != Some(Written::Superseded) {
                    break;
                }
            }
            drop(place);
        });
    }

    async fn write_until_taken(&self, entry: &Arc<Entry>) -> Option<Written> {
        let mut stopping_since = None;
        loop {
            match self.writer.write(entry.clone()).await {
                Ok(written) => return Some(written),
                Err(WriteError::Refused) => return None,
                Err(WriteError::Outage) => tokio::time::sleep(RETRY_PAUSE).await,
            }
            if self.stopping.is_cancelled() && stopping_since.get_or_insert_with(Instant::now).elapsed() > LAST_TRIES {
                return None;
            }
        }
    }
}
