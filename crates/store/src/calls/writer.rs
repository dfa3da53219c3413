//! Group commit: one task writes whatever has queued, in one statement.

use std::{sync::Arc, time::Duration};

use errand_core::record::started_at;
use sqlx::{Connection, PgConnection};
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, timeout},
};

use super::{Entry, Written, batch};
use crate::{PATIENCE, PgConnectOptions, Result, Store, StoreError};

const QUEUE: usize = 8_192;
const BATCH_ENTRIES: usize = 512;
const BATCH_BYTES: usize = 4 << 20;
/// A connection that has been idle this long is tried before it is trusted with a batch.
const IDLE: Duration = Duration::from_millis(200);
const NO_PARTITION: &str = "23514";

#[derive(Clone)]
pub struct Writer(mpsc::Sender<Job>);

/// The entry may or may not have been committed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum WriteError {
    #[error("Postgres is not taking records")]
    Outage,
    #[error("Postgres refused the record")]
    Refused,
}

struct Job {
    entry: Arc<Entry>,
    reply: oneshot::Sender<Result<Written, WriteError>>,
}

impl Writer {
    /// The task ends when the last clone is dropped.
    pub fn start(store: &Store) -> Self {
        let (sender, queue) = mpsc::channel(QUEUE);
        tokio::spawn(Link { options: store.pool.connect_options(), connection: None, used: Instant::now() }.run(queue));
        Self(sender)
    }

    /// Returns once the entry is on disk, or after [`PATIENCE`].
    pub async fn write(&self, entry: Arc<Entry>) -> Result<Written, WriteError> {
        let (reply, replied) = oneshot::channel();
        let written = timeout(PATIENCE, async {
            self.0.send(Job { entry, reply }).await.ok()?;
            replied.await.ok()
        });
        written.await.ok().flatten().unwrap_or(Err(WriteError::Outage))
    }
}

/// The writer's own connection, so that a busy pool never delays a record.
struct Link {
    options: Arc<PgConnectOptions>,
    connection: Option<PgConnection>,
    used: Instant,
}

impl Link {
    async fn run(mut self, mut queue: mpsc::Receiver<Job>) {
        while let Some(first) = queue.recv().await {
            let (mut bytes, mut batch) = (first.entry.bytes(), vec![first]);
            while batch.len() < BATCH_ENTRIES
                && bytes < BATCH_BYTES
                && let Ok(job) = queue.try_recv()
            {
                bytes += job.entry.bytes();
                batch.push(job);
            }
            // Whoever has stopped waiting has been told that nothing was sent.
            batch.retain(|job| !job.reply.is_closed());
            if !batch.is_empty() {
                self.commit(batch).await;
            }
        }
    }

    async fn commit(&mut self, batch: Vec<Job>) {
        let entries: Vec<&Entry> = batch.iter().map(|job| &*job.entry).collect();
        let results = match self.attempt(&entries, false).await {
            Ok(written) => written.into_iter().map(Ok).collect(),
            Err(error) if error.is_outage() => vec![Err(report(&error)); entries.len()],
            // Postgres refused the batch, so none of it was committed. One bad row must fail alone.
            Err(error) => {
                let mut results = Vec::new();
                for entry in entries {
                    let written = self.attempt(&[entry], error.code().as_deref() == Some(NO_PARTITION)).await;
                    results.push(written.map(|mut written| written.swap_remove(0)).map_err(|error| report(&error)));
                }
                results
            }
        };
        for (job, result) in batch.into_iter().zip(results) {
            let _ = job.reply.send(result);
        }
    }

    async fn attempt(&mut self, entries: &[&Entry], add_partition: bool) -> Result<Vec<Written>> {
        let writing = timeout(PATIENCE, async {
            let connection = self.connect().await?;
            if add_partition {
                let ensure = sqlx::query("SELECT ensure_call_partition($1)").bind(started_at(entries[0].summary.id));
                ensure.execute(&mut *connection).await?;
            }
            batch::write(connection, entries).await
        });
        let written = writing.await.unwrap_or(Err(StoreError::TimedOut));
        if written.as_ref().is_err_and(StoreError::is_outage) {
            self.connection = None;
        }
        self.used = Instant::now();
        written
    }

    async fn connect(&mut self) -> Result<&mut PgConnection> {
        if let Some(mut connection) = self.connection.take()
            && (self.used.elapsed() < IDLE || matches!(timeout(PATIENCE / 4, connection.ping()).await, Ok(Ok(()))))
        {
            return Ok(self.connection.insert(connection));
        }
        Ok(self.connection.insert(PgConnection::connect_with(&self.options).await?))
    }
}

fn report(error: &StoreError) -> WriteError {
    tracing::warn!(%error, "could not write call records");
    if error.is_outage() { WriteError::Outage } else { WriteError::Refused }
}
