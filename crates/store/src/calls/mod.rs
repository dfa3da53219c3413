//! The call log and the claims of open calls.

mod batch;
mod conversation;
mod entry;
mod indexer;
mod open;
mod past;
mod restored;
mod rollup;
mod search;
pub mod stats;
mod terms;
mod writer;

pub use entry::{Bucket, CallKey, Entry, Event, OpenState, Written};
pub(crate) use indexer::forget_words;
pub use open::{OpenCall, Settlement};
pub use past::PastCall;
pub use search::{CallFilter, Page};
use serde_json::value::RawValue;
use sqlx::{Row, postgres::PgRow};
pub use writer::{WriteError, Writer};

use crate::{Result, StoreError};
use errand_core::record::{Record, Summary};

/// Every column but `detail`.
const SUMMARY: &str = "id, firm_id, agent_id, version, status, duration_ms, writes, agent, tool, integration, channel, \
                       conversation_id, outcome, reason, arguments, result";

fn summary(row: &PgRow) -> Result<Summary> {
    Ok(Summary {
        id: row.try_get("id")?,
        firm_id: row.try_get("firm_id")?,
        agent_id: row.try_get("agent_id")?,
        agent: row.try_get("agent")?,
        tool: row.try_get("tool")?,
        integration: row.try_get("integration")?,
        version: row.try_get("version")?,
        channel: word(row.try_get("channel")?)?,
        conversation_id: row.try_get("conversation_id")?,
        writes: row.try_get("writes")?,
        outcome: word(row.try_get("outcome")?)?,
        reason: row.try_get::<Option<&str>, _>("reason")?.map(word).transpose()?,
        status: row.try_get::<Option<i32>, _>("status")?.and_then(|status| status.try_into().ok()),
        duration_ms: row.try_get::<i32, _>("duration_ms")?.unsigned_abs(),
        arguments: RawValue::from_string(row.try_get("arguments")?)?,
        result: RawValue::from_string(row.try_get("result")?)?,
    })
}

fn record(row: &PgRow) -> Result<Record> {
    Ok(Record { summary: summary(row)?, detail: serde_json::from_str(row.try_get("detail")?)? })
}

fn word<T: std::str::FromStr>(text: &str) -> Result<T> {
    text.parse().map_err(|_| StoreError::NewerDatabase)
}
