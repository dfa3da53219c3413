//! Moves a waiting call on: approved, declined, or overdue.

use std::{sync::Arc, time::Duration};

use errand_core::{
    outcome::Reason,
    record::{Decision, Record},
};
use errand_store::{
    PATIENCE, StoreError,
    audit::Actor,
    calls::{Entry, OpenCall, OpenState, WriteError, Written},
};
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use crate::{Answered, Executor, Work, call::Resume, told::Told};

/// If no node has sent an approved call by then, the approver would no longer expect it to be sent.
const APPROVED_SECONDS: u32 = 3600;
const CONFIRMATION_POLL: Duration = Duration::from_millis(20);

#[derive(Debug, thiserror::Error)]
pub enum DecideError {
    #[error("There is no such call.")]
    NoSuchCall,
    #[error("This call is not waiting for approval: it was decided, it expired, or it was never held.")]
    NotHeld,
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Write(#[from] WriteError),
}

impl Executor {
    /// Of any number of concurrent decisions, one counts. A declining `note` is passed to the agent.
    pub async fn decide(
        self: &Arc<Self>,
        actor: &Actor,
        id: Uuid,
        approved: bool,
        note: Option<&str>,
    ) -> Result<Answered, DecideError> {
        let Some(mut call) = self.held_call(actor.firm, id).await? else {
            return Err(self
                .store
                .answer(actor.firm, id)
                .await?
                .map_or(DecideError::NoSuchCall, |_| DecideError::NotHeld));
        };
        let note = note.map(str::trim).filter(|note| !note.is_empty());
        if let Some(approval) = &mut call.record.detail.approval {
            let (by, at) = (actor.name.clone(), time::OffsetDateTime::now_utc());
            approval.decision = Some(Decision { approved, by, at, note: note.map(str::to_owned) });
        }
        let tool = &call.record.summary.tool;
        let entry = if approved {
            let (told, sealed) = (Told::running(tool), call.sealed.clone());
            let mut entry = self.moved_on(call, &told);
            (entry.enters, entry.sealed) = (Some((OpenState::Approved, APPROVED_SECONDS)), sealed);
            entry
        } else {
            let told = Told::not_sent(
                tool,
                Reason::Declined,
                &note.map(|note| format!("Their note: {note}")).unwrap_or_default(),
            );
            self.moved_on(call, &told)
        };
        let answered = entry.summary.clone();
        if self.writer.write(Arc::new(entry)).await? != Written::Stored {
            return Err(DecideError::NotHeld);
        }
        if approved {
            self.take_up(actor.firm, id);
        } else {
            self.observe(&answered, Work::default());
        }
        Ok(answered)
    }

    /// The call, if it is held. It is listed as held from its first commit, so the second is waited for.
    pub(crate) async fn held_call(&self, firm: Uuid, id: Uuid) -> errand_store::Result<Option<OpenCall>> {
        let asked = Instant::now();
        loop {
            let call = self.store.open_call(firm, id).await?;
            match call.as_ref().map(|call| call.state) {
                Some(OpenState::Held) => return Ok(call),
                Some(OpenState::Tentative) if asked.elapsed() < PATIENCE => sleep(CONFIRMATION_POLL).await,
                _ => return Ok(None),
            }
        }
    }

    /// Expires held calls, and ends the claims of nodes that have died. True if it ended any, so more may be left.
    pub(crate) async fn end_overdue_calls(&self) -> errand_store::Result<bool> {
        let end = async |mut call: OpenCall| {
            let Record { summary, detail } = &mut call.record;
            let told = match call.state {
                OpenState::Sending | OpenState::Held if detail.restored && summary.writes => {
                    Told::unanswered(&summary.tool, Reason::Interrupted, true)
                }
                OpenState::Sending => {
                    detail.cause = Some("The node that was sending it stopped, or lost Postgres.".to_owned());
                    Told::unanswered(&summary.tool, Reason::Interrupted, summary.writes)
                }
                OpenState::Tentative => Told::not_sent(&summary.tool, Reason::Unavailable, ""),
                OpenState::Held | OpenState::Approved => Told::not_sent(&summary.tool, Reason::Expired, ""),
            };
            // On a failure, the call is found again in the next round.
            let entry = Arc::new(self.moved_on(call, &told));
            let is_ended = self.writer.write(entry.clone()).await == Ok(Written::Stored);
            if is_ended {
                self.observe(&entry.summary, Work::default());
            }
            is_ended
        };
        Ok(futures_util::future::join_all(self.store.overdue_calls().await?.into_iter().map(end)).await.contains(&true))
    }

    fn moved_on(&self, call: OpenCall, told: &Told) -> Entry {
        // A hold that was never confirmed gives up its `call_id`, so that its caller can try again.
        let key = (call.state == OpenState::Tentative).then(|| Resume::open(&self.store, &call).ok()?.key()).flatten();
        let Record { mut summary, detail } = call.record;
        (summary.outcome, summary.reason, summary.result) = (told.outcome, told.reason, told.result());
        let mut entry = Entry::new(summary, &detail);
        (entry.leaves, entry.twin, entry.key) = (Some(call.state), call.twin, key);
        entry
    }
}
