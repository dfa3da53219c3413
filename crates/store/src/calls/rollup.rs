//! Adds calls up by minute and tool, and keeps those tallies for each span that a chart shows.

use std::collections::HashMap;

use errand_core::record::started_at;
use futures_util::TryStreamExt;
use sqlx::{AssertSqlSafe, PgConnection, Row, postgres::PgRow};
use uuid::Uuid;

use super::{
    indexer::{Queued, select_queued},
    stats::{Span, Tally, ToolName},
};
use crate::Result;

/// Binds one array for each expression, with a value for each row.
macro_rules! bind_columns {
    ($query:expr, $rows:expr, |$e:ident| $($column:expr),+ $(,)?) => {
        $query$(.bind($rows.iter().map(|$e| $column).collect::<Vec<_>>()))+
    };
}

/// By firm, minute and tool.
#[derive(Default)]
pub(super) struct Rollup(HashMap<(Uuid, i64, ToolName), Tally>);

impl Rollup {
    /// The firm's calls that are not in the stored tallies yet.
    pub async fn of_queued(database: &mut PgConnection, firm: Uuid) -> Result<Self> {
        let sql = select_queued("unindexed_calls WHERE firm_id = $1", "''");
        let (mut rows, mut rollup) = (sqlx::query(AssertSqlSafe(sql)).bind(firm).fetch(database), Self::default());
        while let Some(row) = rows.try_next().await? {
            rollup.count(&Queued::read(&row)?);
        }
        Ok(rollup)
    }

    pub fn count(&mut self, call: &Queued<'_>) {
        let tool = if call.reason == Some("unknown_tool") { "" } else { call.tool };
        let name = ToolName { tool: tool.to_owned(), integration: call.integration.map(str::to_owned) };
        let failed = !matches!(call.reason, None | Some("refused" | "declined" | "expired" | "paused"));
        let tally = self.0.entry((call.firm, started_at(call.id).unix_timestamp() / 60, name)).or_default();
        tally.count(failed, (call.outcome != "not_sent").then_some(call.duration_ms));
    }

    /// By firm, bucket of `step` seconds, and tool.
    pub fn in_steps_of(&self, step: i64) -> HashMap<(Uuid, i64, &ToolName), Tally> {
        let mut wider = HashMap::<_, Tally>::new();
        for ((firm, minute, name), tally) in &self.0 {
            wider.entry((*firm, minute * 60 / step, name)).or_default().add(tally);
        }
        wider
    }

    pub async fn add_to_stored(&self, database: &mut PgConnection) -> Result<()> {
        let sql = "INSERT INTO call_stats AS s
            SELECT firm, $1, bucket, tool, integration, calls, failures, latency::bigint[], to_timestamp((bucket + $2) * $1)
            FROM unnest($3::uuid[], $4::bigint[], $5::text[], $6::text[], $7::bigint[], $8::bigint[], $9::text[])
                e(firm, bucket, tool, integration, calls, failures, latency)
            WHERE to_timestamp((bucket + $2) * $1) > now()
            ON CONFLICT (firm_id, step, bucket, tool, integration) DO UPDATE
            SET calls = s.calls + excluded.calls, failures = s.failures + excluded.failures,
                latency = ARRAY(SELECT coalesce(a, 0) + coalesce(b, 0) FROM unnest(s.latency, excluded.latency) bins(a, b))";
        for span in Span::ALL {
            let step = span.step.whole_seconds();
            let (keys, tallies): (Vec<_>, Vec<_>) = self.in_steps_of(step).into_iter().unzip();
            let query = sqlx::query(sql).bind(step).bind(i64::from(span.buckets));
            let query = bind_columns!(
                query,
                keys,
                |key| key.0,
                key.1,
                &*key.2.tool,
                key.2.integration.as_deref().unwrap_or("")
            );
            let query =
                bind_columns!(query, tallies, |tally| tally.calls as i64, tally.failures as i64, bins_as_text(tally));
            query.execute(&mut *database).await?;
        }
        Ok(())
    }
}

/// Gives `each` the stored tallies from the bucket `first` on.
pub(super) async fn read(
    database: &mut PgConnection,
    firm: Uuid,
    step: i64,
    first: i64,
    mut each: impl FnMut(i64, ToolName, &Tally),
) -> Result<()> {
    let sql = "SELECT bucket, tool, nullif(integration, ''), calls, failures, latency FROM call_stats
               WHERE firm_id = $1 AND step = $2 AND bucket >= $3";
    let mut rows = sqlx::query(sql).bind(firm).bind(step).bind(first).fetch(database);
    while let Some(row) = rows.try_next().await? {
        each(row.try_get(0)?, ToolName { tool: row.try_get(1)?, integration: row.try_get(2)? }, &tally_in(&row)?);
    }
    Ok(())
}

fn tally_in(row: &PgRow) -> Result<Tally> {
    let count = |column: usize| row.try_get(column).map(i64::unsigned_abs);
    let mut tally = Tally { calls: count(3)?, failures: count(4)?, ..Tally::default() };
    tally.latency.iter_mut().zip(row.try_get::<Vec<i64>, _>(5)?).for_each(|(bin, count)| *bin = count.unsigned_abs());
    Ok(tally)
}

/// An array's literal, since an array of arrays cannot be bound. Empty bins at the end are left off.
fn bins_as_text(tally: &Tally) -> String {
    let used = tally.latency.iter().rposition(|count| *count > 0).map_or(0, |last| last + 1);
    format!("{{{}}}", Vec::from_iter(tally.latency[..used].iter().map(u64::to_string)).join(","))
}
