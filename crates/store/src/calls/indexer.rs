//! Takes calls off the queue and into the search index and the statistics, exactly once, behind the calls themselves.

use errand_core::words::{whole, words};
use foldhash::{HashMap, HashSet};
use futures_util::TryStreamExt;
use sqlx::{AssertSqlSafe, PgConnection, QueryBuilder, Row, postgres::PgRow};
use uuid::Uuid;

use super::{
    rollup::Rollup,
    terms::{self, BLOCK_CALLS, BLOCK_TERMS, Facets, SEARCHED_TEXT},
};
use crate::{Result, Store};

/// Fewer calls wait for a minute, so that blocks are not tiny. Queries read the queue too.
const WORTHWHILE: i64 = 1_024;
const ROUND_CALLS: i64 = 32_768;
const INDEXER_LOCK: i64 = 0x0069_6e64_6578;

/// What is indexed of a call.
pub(super) struct Queued<'a> {
    pub firm: Uuid,
    pub id: Uuid,
    pub tool: &'a str,
    pub integration: Option<&'a str>,
    pub outcome: &'a str,
    pub reason: Option<&'a str>,
    pub duration_ms: i32,
    agent: Option<&'a str>,
    status: Option<&'a str>,
    channel: &'a str,
    text: &'a str,
}

#[derive(Default)]
struct Block {
    ids: Vec<Uuid>,
    marks: Vec<i64>,
    terms: HashSet<u64>,
    /// Most calls repeat another's facets, whose terms and mark need not be worked out again.
    facets: HashMap<u64, i64>,
}

impl Store {
    /// Until little is left, or another node is at it.
    pub async fn index_calls(&self) -> Result<()> {
        loop {
            let indexed = self.index_some_calls().await?;
            if indexed > 0 {
                // Every round leaves the queue's rows dead, and queries scan that table whole.
                sqlx::raw_sql("VACUUM (SKIP_LOCKED, TRUNCATE false) unindexed_calls").execute(&self.pool).await?;
            }
            if indexed < ROUND_CALLS / 2 {
                return Ok(());
            }
        }
    }

    async fn index_some_calls(&self) -> Result<i64> {
        let due = "SELECT coalesce(sum(cardinality(ids)) >= $1 OR min(queued_at) < now() - interval '1 minute', false)
                   FROM (SELECT * FROM unindexed_calls LIMIT $1) queued";
        let due = sqlx::query_scalar::<_, bool>(due).bind(WORTHWHILE);
        if !self.promptly(async |database| Ok(due.fetch_one(database).await?)).await? {
            return Ok(0);
        }
        let mut transaction = self.pool.begin().await?;
        // A round that a crash undoes is simply done again, so its commit need not wait for the disk.
        let lock =
            "SELECT pg_try_advisory_xact_lock($1), set_config('idle_in_transaction_session_timeout', '30s', true),
                           set_config('synchronous_commit', 'off', true), set_config('jit', 'off', true)";
        if !sqlx::query_scalar::<_, bool>(lock).bind(INDEXER_LOCK).fetch_one(&mut *transaction).await? {
            return Ok(0);
        }
        let indexed = index_a_round(&mut transaction).await?;
        transaction.commit().await?;
        Ok(indexed)
    }
}

/// Drops the filters of the blocks that have these calls, since a filter can confirm a guessed word.
pub(crate) async fn forget_words(transaction: &mut PgConnection, firm: Uuid, ids: &[Uuid]) -> Result<()> {
    // A round that is under way may have read the calls as they were.
    sqlx::query("SELECT pg_advisory_xact_lock($1)").bind(INDEXER_LOCK).execute(&mut *transaction).await?;
    let sql =
        "UPDATE call_blocks SET terms = NULL WHERE firm_id = $1 AND last_id >= $2 AND first_id <= $3 AND ids && $4";
    let update = sqlx::query(sql).bind(firm).bind(ids.iter().min()).bind(ids.iter().max()).bind(ids);
    Ok(update.execute(transaction).await.map(drop)?)
}

/// Selects the calls that the rows of `queue` list, for [`Queued::read`].
pub(super) fn select_queued(queue: &str, text: &str) -> String {
    // OFFSET 0 keeps the planner to one index lookup for each call.
    format!(
        "SELECT c.* FROM (SELECT firm_id, unnest(ids) AS id FROM {queue}) q, LATERAL (
             SELECT firm_id, id, tool, integration, outcome, reason, duration_ms, agent, status::text, channel, {text}
             FROM calls WHERE firm_id = q.firm_id AND id = q.id OFFSET 0
         ) c"
    )
}

async fn index_a_round(database: &mut PgConnection) -> Result<i64> {
    let sql = format!(
        "WITH taken AS (
             DELETE FROM unindexed_calls WHERE ctid = ANY (ARRAY(
                 SELECT ctid FROM (
                     SELECT ctid, sum(cardinality(ids)) OVER (ROWS UNBOUNDED PRECEDING) - cardinality(ids) AS before
                     FROM unindexed_calls LIMIT $1
                 ) queued WHERE before < $1))
             RETURNING firm_id, ids
         ) {}",
        select_queued("taken", SEARCHED_TEXT)
    );
    let mut rows = sqlx::query(AssertSqlSafe(sql)).bind(ROUND_CALLS).fetch(&mut *database);
    let (mut closed, mut filling, mut rollup) = (Vec::new(), HashMap::<Uuid, Block>::default(), Rollup::default());
    let close = |(firm, block): (Uuid, Block)| (firm, terms::filter(block.terms.into_iter()), block.ids, block.marks);
    while let Some(row) = rows.try_next().await? {
        let call = Queued::read(&row)?;
        rollup.count(&call);
        let block = filling.entry(call.firm).or_default();
        block.add(&call);
        if block.ids.len() >= BLOCK_CALLS || block.terms.len() >= BLOCK_TERMS {
            closed.extend(filling.remove_entry(&call.firm).map(close));
        }
        // Rows arrive many at a time, and calls are waiting for this thread.
        tokio::task::coop::consume_budget().await;
    }
    drop(rows);
    closed.extend(filling.into_iter().map(close));
    for blocks in closed.chunks(200) {
        let mut insert = QueryBuilder::new("INSERT INTO call_blocks ");
        insert.push_values(blocks, |mut row, (firm, terms, ids, marks)| {
            row.push_bind(firm).push_bind(ids.iter().min()).push_bind(ids.iter().max());
            row.push_bind(terms).push_bind(ids).push_bind(marks);
        });
        insert.build().persistent(false).execute(&mut *database).await?;
    }
    rollup.add_to_stored(database).await?;
    Ok(closed.iter().map(|(_, _, ids, _)| ids.len() as i64).sum())
}

impl<'a> Queued<'a> {
    pub fn read(row: &'a PgRow) -> Result<Self> {
        Ok(Self {
            firm: row.try_get_unchecked(0)?,
            id: row.try_get_unchecked(1)?,
            tool: row.try_get_unchecked(2)?,
            integration: row.try_get_unchecked(3)?,
            outcome: row.try_get_unchecked(4)?,
            reason: row.try_get_unchecked(5)?,
            duration_ms: row.try_get_unchecked(6)?,
            agent: row.try_get_unchecked(7)?,
            status: row.try_get_unchecked(8)?,
            channel: row.try_get_unchecked(9)?,
            text: row.try_get_unchecked(10)?,
        })
    }
}

impl Block {
    fn add(
        &mut self,
        &Queued { id, tool, integration, outcome, reason, agent, status, channel, text, .. }: &Queued<'_>,
    ) {
        self.ids.push(id);
        self.terms.extend(words(text));
        let (what, how, channel) = ([Some(tool), integration], [reason, status, Some(outcome)], Some(channel));
        let all = [what[0], what[1], how[0], how[1], how[2], agent, channel];
        let mark = self.facets.entry(whole(&all.map(Option::unwrap_or_default))).or_insert_with(|| {
            let facets = Facets { what, agent, how, channel };
            self.terms.extend(facets.terms());
            facets.mark()
        });
        self.marks.push(*mark);
    }
}
