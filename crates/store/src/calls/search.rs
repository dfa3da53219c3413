//! Finds calls, open or ended.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use errand_core::{
    outcome::{Channel, Outcome, Reason},
    record::{Record, Summary, first_id_at},
    words,
};
use futures_util::TryStreamExt;
use sqlx::{AssertSqlSafe, PgConnection, Postgres, QueryBuilder, Row};
use time::OffsetDateTime;
use uuid::Uuid;

use super::{SUMMARY, terms};
use crate::{Result, Store, drafts::CONSISTENT_READ};

const SEARCH_TIME: Duration = Duration::from_secs(3);
const BLOCKS_AT_ONCE: usize = 32;
/// Of a long phrase, this many words are enough to pick the blocks.
const MAX_PROBES: usize = 16;

#[derive(Debug, Clone, Default)]
pub struct CallFilter {
    pub agent: Option<String>,
    pub tool: Option<String>,
    pub integration: Option<String>,
    pub conversation_id: Option<String>,
    pub outcome: Option<Outcome>,
    pub reason: Option<Reason>,
    pub channel: Option<Channel>,
    pub status: Option<u16>,
    pub since: Option<OffsetDateTime>,
    pub until: Option<OffsetDateTime>,
    /// Whole words of the arguments, the result or the conversation's id, in any letter case. It may be a call's id.
    pub text: Option<String>,
    /// Only calls older than this one.
    pub before: Option<Uuid>,
    /// Only calls newer than this one.
    pub after: Option<Uuid>,
}

#[derive(Debug)]
pub struct Page {
    /// Newest first.
    pub calls: Vec<Summary>,
    /// The `before` of the next page.
    pub next: Option<Uuid>,
}

impl Store {
    pub async fn call(&self, firm: Uuid, id: Uuid) -> Result<Option<Record>> {
        let query = sqlx::query("SELECT * FROM all_calls WHERE firm_id = $1 AND id = $2").bind(firm).bind(id);
        let row = self.promptly(async |database| Ok(query.fetch_optional(database).await?)).await?;
        row.as_ref().map(super::record).transpose()
    }

    /// The call for its caller: with its sealed result, if the record's is masked.
    pub async fn answer(&self, firm: Uuid, id: Uuid) -> Result<Option<(Summary, Option<Vec<u8>>)>> {
        let sql = format!(
            "SELECT {SUMMARY}, (SELECT sealed FROM sealed_results WHERE firm_id = $1 AND call = $2)
             FROM all_calls WHERE firm_id = $1 AND id = $2"
        );
        let query = sqlx::query(AssertSqlSafe(sql)).bind(firm).bind(id);
        let row = self.promptly(async |database| Ok(query.fetch_optional(database).await?)).await?;
        row.map(|row| Ok((super::summary(&row)?, row.try_get("sealed")?))).transpose()
    }

    /// A search that runs out of time gives what it has found, and a `next` from which to go on.
    pub async fn calls(&self, firm: Uuid, filter: &CallFilter, limit: u32) -> Result<Page> {
        let (limit, mut database) = (limit as usize, self.pool.begin_with(CONSISTENT_READ).await?);
        // Each of these statements has a best plan that depends on its values, and is too short to be worth compiling.
        sqlx::raw_sql("SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off")
            .execute(&mut *database)
            .await?;
        let mut query = filter.select(SUMMARY, firm);
        let mut searched_to = None;
        if filter.phrase().is_some() || (filter.conversation_id.is_none() && filter.facets().1 != 0) {
            let mut search =
                Search { database: &mut database, firm, filter, wanted: limit + 1, found: BTreeSet::new() };
            searched_to = search.run().await?;
            let newest = search.found.into_iter().rev().take_while(|id| Some(*id) >= searched_to).take(limit + 1);
            restrict_to(&mut query, newest.collect());
        }
        let rows = query
            .push(" ORDER BY id DESC LIMIT ")
            .push_bind(limit as i64 + 1)
            .build()
            .fetch_all(&mut *database)
            .await?;
        database.commit().await?;
        let calls = rows.iter().take(limit).map(super::summary).collect::<Result<Vec<_>>>()?;
        let next = calls.last().filter(|_| rows.len() > calls.len()).map(|last| last.id).or(searched_to);
        Ok(Page { calls, next })
    }
}

/// Finds the newest matches by reading only the blocks that may have one.
struct Search<'a> {
    database: &'a mut PgConnection,
    firm: Uuid,
    filter: &'a CallFilter,
    wanted: usize,
    found: BTreeSet<Uuid>,
}

impl Search<'_> {
    /// If it runs out of time, the id from which on nothing was missed.
    async fn run(&mut self) -> Result<Option<Uuid>> {
        let (filter, started) = (self.filter, Instant::now());
        if let Some(id) = filter.text.as_ref().and_then(|text| text.trim().parse::<Uuid>().ok()) {
            let mut by_id = filter.select("id", self.firm);
            restrict_to(&mut by_id, vec![id]);
            self.found.extend(by_id.build_query_scalar::<Uuid>().fetch_all(&mut *self.database).await?);
        }
        let loose = "SELECT unnest(ids) FROM unindexed_calls WHERE firm_id = $1 UNION ALL SELECT id FROM open_calls WHERE firm_id = $1";
        let loose = sqlx::query_scalar(loose).bind(self.firm).fetch_all(&mut *self.database).await?;
        self.try_calls(loose).await?;
        let mut below = Uuid::max();
        loop {
            let blocks = self.blocks_below(below).await?;
            let (is_last_lot, mut ids) = (blocks.len() < BLOCKS_AT_ONCE, Vec::new());
            for (last_id, own) in blocks {
                if ids.len() >= terms::BLOCK_CALLS {
                    self.try_calls(std::mem::take(&mut ids)).await?;
                }
                if ids.is_empty() && self.found.range(last_id..).count() >= self.wanted {
                    return Ok(None);
                }
                if ids.is_empty()
                    && started.elapsed() > SEARCH_TIME
                    && filter.before.is_none_or(|before| below < before)
                {
                    return Ok(Some(Uuid::from_u128(last_id.as_u128() + 1)));
                }
                ids.extend(own);
                below = last_id;
            }
            self.try_calls(ids).await?;
            if is_last_lot {
                return Ok(None);
            }
        }
    }

    /// Each block's last id and those of its calls that may match, newest first.
    async fn blocks_below(&mut self, below: Uuid) -> Result<Vec<(Uuid, Vec<Uuid>)>> {
        let (filter, mut query) =
            (self.filter, QueryBuilder::new("SELECT last_id, ids, marks FROM call_blocks WHERE firm_id = "));
        query.push_bind(self.firm).push(" AND last_id < ").push_bind(below);
        filter.restrict_time(&mut query, "first_id", "last_id");
        let (facets, wanted) = filter.facets();
        for term in filter.phrase().into_iter().flatten().take(MAX_PROBES).chain(facets) {
            terms::must_have(&mut query, term);
        }
        query.push(format_args!(" ORDER BY last_id DESC LIMIT {BLOCKS_AT_ONCE}"));
        let blocks = query.build_query_as().persistent(false).fetch_all(&mut *self.database).await?;
        let narrowed = |(last_id, ids, marks): (Uuid, Vec<Uuid>, Vec<i64>)| {
            let marked = ids.into_iter().zip(marks).filter(|(_, mark)| terms::may_match(*mark, wanted));
            (last_id, marked.map(|(id, _)| id).collect())
        };
        Ok(blocks.into_iter().map(narrowed).collect())
    }

    async fn try_calls(&mut self, ids: Vec<Uuid>) -> Result<()> {
        let phrase = self.filter.phrase();
        let text = if phrase.is_some() { terms::SEARCHED_TEXT } else { "''" };
        let mut query = self.filter.select(&format!("id, {text}"), self.firm);
        restrict_to(&mut query, ids);
        if let Some(run) = self.filter.text.as_deref().and_then(longest_ascii_word) {
            // Only to spare sending most rows: the words are matched below.
            query.push(format_args!(r#" AND strpos(lower({text} COLLATE "C"), "#)).push_bind(run).push(") > 0");
        }
        let mut rows = query.build_query_as::<(Uuid, String)>().fetch(&mut *self.database);
        while let Some((id, text)) = rows.try_next().await? {
            if phrase.as_ref().is_none_or(|phrase| words::has_phrase(&text, phrase)) {
                self.found.insert(id);
            }
        }
        Ok(())
    }
}

impl CallFilter {
    /// Every condition but the text.
    fn select(&self, columns: &str, firm: Uuid) -> QueryBuilder<Postgres> {
        let mut query = QueryBuilder::new(format!("SELECT {columns} FROM all_calls WHERE firm_id = "));
        query.push_bind(firm);
        let words = [
            ("agent", self.agent.as_deref()),
            ("tool", self.tool.as_deref()),
            ("integration", self.integration.as_deref()),
            ("conversation_id", self.conversation_id.as_deref()),
            ("outcome", self.outcome.map(Outcome::as_str)),
            ("reason", self.reason.map(Reason::as_str)),
            ("channel", self.channel.map(Channel::as_str)),
        ];
        for (column, word) in words.into_iter().filter_map(|(column, word)| Some((column, word?))) {
            query.push(format_args!(" AND {column} = ")).push_bind(word.replace('\0', "\u{fffd}"));
        }
        if let Some(status) = self.status {
            query.push(" AND status = ").push_bind(i32::from(status));
        }
        self.restrict_time(&mut query, "id", "id");
        query
    }

    fn restrict_time(&self, query: &mut QueryBuilder<Postgres>, first: &str, last: &str) {
        let (since, until) = (self.since.map(first_id_at), self.until.map(first_id_at));
        for (column, comparison, id) in
            [(last, ">=", since), (last, ">", self.after), (first, "<", until), (first, "<", self.before)]
        {
            if let Some(id) = id {
                query.push(format_args!(" AND {column} {comparison} ")).push_bind(id);
            }
        }
    }

    fn phrase(&self) -> Option<Vec<u64>> {
        let text = self.text.as_deref().map(str::trim).filter(|text| !text.is_empty())?;
        Some(words::words(&serde_json::Value::from(text).to_string()).collect())
    }

    /// Their terms and their mark.
    fn facets(&self) -> (Vec<u64>, i64) {
        let status = self.status.map(|status| status.to_string());
        let facets = terms::Facets {
            what: [self.tool.as_deref(), self.integration.as_deref()],
            agent: self.agent.as_deref(),
            how: [self.reason.map(Reason::as_str), status.as_deref(), self.outcome.map(Outcome::as_str)],
            channel: self.channel.map(Channel::as_str),
        };
        (facets.terms(), facets.mark())
    }
}

/// The range lets Postgres skip partitions, and choose the primary key.
fn restrict_to(query: &mut QueryBuilder<Postgres>, ids: Vec<Uuid>) {
    query
        .push(" AND id BETWEEN ")
        .push_bind(ids.iter().min().copied())
        .push(" AND ")
        .push_bind(ids.iter().max().copied());
    query.push(" AND id = ANY (").push_bind(ids).push(")");
}

fn longest_ascii_word(text: &str) -> Option<String> {
    let runs = |is_part: fn(&char) -> bool| text.split(move |c| !is_part(&c));
    runs(char::is_ascii_alphabetic)
        .chain(runs(char::is_ascii_digit))
        .max_by_key(|run| run.len())
        .map(str::to_ascii_lowercase)
}
