//! Lets callers wait for open calls to end, on whichever node that happens, with one query for all of them.

use std::{collections::HashMap, sync::Arc, time::Duration};

use errand_core::{
    manifest::Endpoint,
    outcome::{KeyKind, Outcome},
    record::Summary,
};
use errand_store::{Result, Store, sealing::SealedIn};
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::sync::watch;
use uuid::Uuid;

use crate::{Answered, Caller, Executor};

/// Long enough for the slowest call, and for its claim to be found abandoned.
const LONGEST_RUN: Duration = Duration::from_secs(Endpoint::MAX_TIMEOUT_SECONDS as u64 + 15);

/// Dropping a call's sender wakes those who wait for it.
#[derive(Default)]
pub(crate) struct Waiters(Mutex<HashMap<Uuid, watch::Sender<()>>>);

impl Executor {
    /// The call as its caller sees it now.
    pub async fn answer(&self, firm: Uuid, id: Uuid) -> Result<Option<Answered>> {
        let Some((mut summary, sealed)) = self.store.answer(firm, id).await? else { return Ok(None) };
        if let Some(sealed) = sealed {
            summary.result =
                serde_json::from_slice(&self.store.keyring().open(&SealedIn::SealedResults.row(firm, id), &sealed)?)?;
        }
        Ok(Some(Arc::new(summary)))
    }

    /// The same, unless it is another agent's. A preview key cannot read what live conversations were told.
    pub async fn own_call(&self, caller: &Caller, id: Uuid) -> Result<Option<Answered>> {
        let is_own = |call: &Answered| {
            call.agent_id == Some(caller.agent) && (caller.kind == KeyKind::Live || call.version.is_none())
        };
        Ok(self.answer(caller.firm.id, id).await?.filter(is_own))
    }

    /// The call once it has ended, or as it is when `patience` runs out or this node stops.
    pub async fn wait(&self, call: Answered, patience: Duration) -> Answered {
        if !call.outcome.is_open() || patience.is_zero() {
            return call;
        }
        let mut ended = self.waiters.0.lock().entry(call.id).or_default().subscribe();
        let _ = self.stopping.run_until_cancelled(tokio::time::timeout(patience, ended.changed())).await;
        self.answer(call.firm_id, call.id).await.ok().flatten().unwrap_or(call)
    }

    pub(crate) async fn wait_while_running(&self, firm: Uuid, id: Uuid) -> Result<Option<Answered>> {
        Ok(match self.answer(firm, id).await? {
            Some(call) if call.outcome == Outcome::Running => Some(self.wait(call, LONGEST_RUN).await),
            other => other,
        })
    }

    pub(crate) async fn wake_waiters(&self) -> Result<()> {
        let awaited: Vec<Uuid> = {
            let mut waiters = self.waiters.0.lock();
            waiters.retain(|_, sender| !sender.is_closed());
            waiters.keys().copied().collect()
        };
        if !awaited.is_empty() {
            let open: std::collections::HashSet<Uuid> = self.store.still_open(&awaited).await?.into_iter().collect();
            let mut waiters = self.waiters.0.lock();
            awaited.iter().filter(|id| !open.contains(id)).for_each(|id| drop(waiters.remove(id)));
        }
        Ok(())
    }
}

pub(crate) fn seal_result(store: &Store, call: &Summary, result: &RawValue) -> Result<Vec<u8>> {
    store.keyring().seal(&SealedIn::SealedResults.row(call.firm_id, call.id), result.get().as_bytes())
}
