//! The node's background work. Every node does all of it, and Postgres settles who does what.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use errand_store::{Result, StoreError};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::Executor;

/// A server that vanishes in mid-statement never answers. Every chore can go on from where it was stopped.
const LONGEST_ROUND: Duration = Duration::from_secs(600);
/// Claims after which their table is vacuumed.
const VACUUM_AFTER: u64 = 20_000;
/// A database that is read-only for hours must not fill the node with retries. Past this, claims run to their deadline.
const MAX_WITHDRAWALS: usize = 4_096;

#[derive(Default)]
pub(crate) struct Chores {
    stopped: CancellationToken,
    /// Approved calls that this node is already sending.
    taken_up: Mutex<HashSet<Uuid>>,
    claims: AtomicU64,
    had_postgres: AtomicBool,
    /// Each withdrawal under way holds a clone.
    withdrawals: Arc<()>,
}

pub(crate) fn start(executor: &Arc<Executor>) {
    let ms = Duration::from_millis;
    executor.repeat("following changes", ms(250), async |executor| executor.refresh().await);
    executor.repeat("waking callers", ms(50), async |executor| executor.wake_waiters().await);
    executor.repeat("moving open calls on", ms(1_000), async |executor| executor.move_open_calls_on().await);
    executor.repeat("indexing calls", ms(500), async |executor| executor.store.index_calls().await);
    executor.repeat("tidying", ms(60_000), async |executor| executor.store.tidy().await);
    executor.repeat("applying retention", ms(600_000), async |executor| {
        // One clock that runs ahead must not cost anyone their records.
        let now = executor.store.now().await?.min(time::OffsetDateTime::now_utc());
        executor.store.apply_retention(now).await
    });
    executor.repeat("vacuuming claims", ms(1_000), async |executor| {
        let due = executor.chores.claims.fetch_update(Relaxed, Relaxed, |claims| (claims >= VACUUM_AFTER).then_some(0));
        if due.is_ok() { executor.store.vacuum_claims().await } else { Ok(()) }
    });
}

impl Chores {
    pub fn stop(&self) {
        self.stopped.cancel();
    }

    pub fn place_for_withdrawal(&self) -> Option<Arc<()>> {
        (Arc::strong_count(&self.withdrawals) <= MAX_WITHDRAWALS).then(|| self.withdrawals.clone())
    }

    pub fn note_claim(&self) {
        self.claims.fetch_add(1, Relaxed);
    }
}

impl Executor {
    /// Does a chore until the node has drained, with `pause` between rounds. Only a run's first failure is logged.
    pub fn repeat<F>(
        self: &Arc<Self>,
        chore: &'static str,
        pause: Duration,
        round: impl Fn(Arc<Self>) -> F + Send + 'static,
    ) where
        F: Future<Output = Result<()>> + Send,
    {
        let executor = self.clone();
        tokio::spawn(self.chores.stopped.clone().run_until_cancelled_owned(async move {
            let mut was_failing = false;
            loop {
                let done = tokio::time::timeout(LONGEST_ROUND, round(executor.clone())).await;
                let done = done.unwrap_or(Err(StoreError::TimedOut));
                match (&done, was_failing) {
                    (Err(error), false) => tracing::warn!(%error, chore, "a background chore is failing"),
                    (Ok(()), true) => tracing::info!(chore, "a background chore works again"),
                    _ => {}
                }
                was_failing = done.is_err();
                tokio::time::sleep(pause).await;
            }
        }));
    }

    pub(crate) fn take_up(self: &Arc<Self>, firm: Uuid, id: Uuid) {
        if self.stopping.is_cancelled() || !self.chores.taken_up.lock().insert(id) {
            return;
        }
        let executor = self.clone();
        self.tasks.spawn(async move {
            if let Err(error) = executor.send_approved(firm, id).await {
                tracing::warn!(%error, call = %id, "could not take up an approved call");
            }
            executor.chores.taken_up.lock().remove(&id);
        });
    }

    async fn move_open_calls_on(self: &Arc<Self>) -> Result<()> {
        let had_postgres = self.chores.had_postgres.swap(false, Relaxed);
        for (firm, id) in self.store.approved_calls().await? {
            self.take_up(firm, id);
        }
        // After an outage, nodes that hold a result get one round in which to record it.
        if had_postgres {
            while self.end_overdue_calls().await? {}
        }
        self.chores.had_postgres.store(true, Relaxed);
        Ok(())
    }
}
