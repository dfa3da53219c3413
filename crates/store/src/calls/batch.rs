//! The statement that writes a batch of entries.

use bigdecimal::BigDecimal;
use errand_core::outcome::Outcome;
use sqlx::{
    PgConnection, Postgres, Row,
    postgres::{PgHasArrayType, PgTypeInfo},
};
use uuid::Uuid;

use super::{Entry, Written};
use crate::{Result, token::Hash};

/// All of the entries or, on an error, none.
pub(super) async fn write(database: &mut PgConnection, entries: &[&Entry]) -> Result<Vec<Written>> {
    let numbered = || (1..).zip(entries);
    let (opening, ending): (Vec<_>, Vec<_>) = numbered()
        .filter(|(_, entry)| !entry.is_only_for_limits)
        .map(|(n, entry)| CallRow::new(n, entry))
        .partition(|row| row.state.is_some());
    let has_sequels =
        opening.iter().chain(&ending).any(|row| row.events.is_some()) || ending.iter().any(|row| row.sealed.is_some());
    let limits = Vec::from_iter(numbered().flat_map(|(n, entry)| entry.limits.iter().map(move |limit| (n, limit))));
    let is_counted = |entry: &Entry| entry.key.is_some() || !entry.limits.is_empty();
    let row =
        sqlx::query("SELECT * FROM write_calls($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)")
            .bind(Some(opening).filter(|rows| !rows.is_empty()))
            .bind(Some(ending).filter(|rows| !rows.is_empty()))
            .bind(has_sequels)
            .bind(column(entries, |e| (e.leaves.is_some() || is_counted(e)).then_some(e.summary.id)))
            .bind(column(entries, |e| e.leaves.map(<&str>::from)))
            .bind(column(entries, |e| e.twin.filter(|_| e.unless_twin_unknown)))
            .bind(column(entries, |e| is_counted(e).then_some(e.summary.firm_id)))
            .bind(column(entries, |e| e.key.map(|key| key.id)))
            .bind(column(entries, |e| e.key.map(|key| key.fingerprint)))
            .bind(column(entries, |e| (!e.limits.is_empty()).then_some(e.summary.outcome == Outcome::Running)))
            .bind(column(&limits, |(n, _)| Some(*n)))
            .bind(column(&limits, |(_, limit)| Some(limit.id)))
            .bind(column(&limits, |(_, limit)| Some(limit.seconds as i32)))
            .bind(column(&limits, |(_, limit)| Some(limit.amount.to_plain_string())))
            .bind(column(&limits, |(_, limit)| limit.max.as_ref().map(BigDecimal::to_plain_string)))
            // To the end of the stream, since the row comes before the commit is confirmed.
            .fetch_all(database)
            .await?
            .pop()
            .ok_or(sqlx::Error::RowNotFound)?;
    let mut written = vec![Written::Stored; entries.len()];
    for (column, why) in [Written::TwinUnknown, Written::Repeated, Written::Superseded].into_iter().enumerate() {
        for position in row.try_get::<Vec<i64>, _>(column)? {
            written[position as usize - 1] = why.clone();
        }
    }
    for position in row.try_get::<Vec<i64>, _>("passed_limits")? {
        let (n, limit) = limits[position as usize - 1];
        match &mut written[n as usize - 1] {
            Written::PastLimits(buckets) => buckets.push(limit.id),
            other => *other = Written::PastLimits(vec![limit.id]),
        }
    }
    Ok(written)
}

/// The type `call_row`. Postgres takes one array of rows more quickly than an array for each column.
#[derive(sqlx::Encode)]
struct CallRow<'a> {
    n: i32,
    id: Uuid,
    firm_id: Uuid,
    agent_id: Option<Uuid>,
    version: Option<i32>,
    status: Option<i32>,
    duration_ms: i32,
    writes: bool,
    agent: Option<&'a str>,
    tool: &'a str,
    integration: Option<&'a str>,
    channel: &'a str,
    conversation_id: Option<&'a str>,
    outcome: &'a str,
    reason: Option<&'a str>,
    arguments: &'a str,
    result: &'a str,
    detail: &'a str,
    state: Option<&'a str>,
    seconds: Option<i32>,
    twin: Option<Hash>,
    sealed: Option<&'a [u8]>,
    events: Option<String>,
}

impl<'a> CallRow<'a> {
    fn new(n: i32, entry: &'a Entry) -> Self {
        let call = &*entry.summary;
        Self {
            n,
            id: call.id,
            firm_id: call.firm_id,
            agent_id: call.agent_id,
            version: call.version,
            status: call.status.map(i32::from),
            duration_ms: call.duration_ms as i32,
            writes: call.writes,
            agent: call.agent.as_deref(),
            tool: &call.tool,
            integration: call.integration.as_deref(),
            channel: call.channel.as_str(),
            conversation_id: call.conversation_id.as_deref(),
            outcome: call.outcome.as_str(),
            reason: call.reason.map(|reason| reason.as_str()),
            arguments: call.arguments.get(),
            result: call.result.get(),
            detail: &entry.detail,
            state: entry.enters.map(|(state, _)| state.into()),
            seconds: entry.enters.map(|(_, seconds)| seconds as i32),
            twin: entry.twin,
            sealed: entry.sealed.as_deref(),
            events: entry.events(),
        }
    }
}

impl sqlx::Type<Postgres> for CallRow<'_> {
    fn type_info() -> PgTypeInfo {
        PgTypeInfo::with_name("call_row")
    }
}

impl PgHasArrayType for CallRow<'_> {
    fn array_type_info() -> PgTypeInfo {
        PgTypeInfo::array_of("call_row")
    }
}

/// Null unless some row has a value, since Postgres takes several microseconds to unpack even an empty array.
fn column<'a, R, T>(rows: &'a [R], value: impl Fn(&'a R) -> Option<T>) -> Option<Vec<Option<T>>> {
    rows.iter().any(|row| value(row).is_some()).then(|| rows.iter().map(value).collect())
}
