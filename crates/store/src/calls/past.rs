//! What a policy would have seen of past calls.

use errand_core::{
    outcome::Channel,
    record::{Detail, first_id_at},
};
use serde_json::Value;
use sqlx::{Row, postgres::PgRow};
use time::OffsetDateTime;
use uuid::Uuid;

use crate::{Result, Store};

#[derive(Debug)]
pub struct PastCall {
    pub id: Uuid,
    pub agent: String,
    pub tool: String,
    pub integration: Option<String>,
    pub channel: Channel,
    pub conversation_id: Option<String>,
    pub writes: bool,
    /// As JSON.
    pub arguments: String,
    pub context: Option<Value>,
}

impl Store {
    /// Agents' calls that got as far as the policies and were not erased, newest first.
    pub async fn past_calls(
        &self,
        firm: Uuid,
        since: OffsetDateTime,
        most: u32,
        with_context: bool,
    ) -> Result<Vec<PastCall>> {
        let sql = "SELECT id, agent, tool, integration, channel, conversation_id, writes, arguments,
                          CASE WHEN $4 THEN detail END AS detail
                   FROM all_calls WHERE firm_id = $1 AND id >= $2 AND agent IS NOT NULL
                   AND coalesce(reason, '') NOT IN ('unknown_tool', 'invalid_arguments', 'missing_context')
                   AND NOT (arguments = '{}' AND detail LIKE '%\"erased\":true}')
                   ORDER BY id DESC LIMIT $3";
        let query = sqlx::query(sql).bind(firm).bind(first_id_at(since)).bind(i64::from(most)).bind(with_context);
        // Outside a transaction, PgBouncer could parse an unnamed statement on one server and run it on another.
        let mut transaction = self.pool.begin().await?;
        let rows = query.persistent(false).fetch_all(&mut *transaction).await?;
        transaction.commit().await?;
        rows.iter().map(past_call).collect()
    }
}

fn past_call(row: &PgRow) -> Result<PastCall> {
    let detail: Option<Detail> = row.try_get::<Option<&str>, _>("detail")?.map(serde_json::from_str).transpose()?;
    Ok(PastCall {
        id: row.try_get("id")?,
        agent: row.try_get("agent")?,
        tool: row.try_get("tool")?,
        integration: row.try_get("integration")?,
        channel: super::word(row.try_get("channel")?)?,
        conversation_id: row.try_get("conversation_id")?,
        writes: row.try_get("writes")?,
        arguments: row.try_get("arguments")?,
        context: detail.and_then(|detail| detail.context),
    })
}
