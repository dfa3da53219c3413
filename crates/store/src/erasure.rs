//! Erases what a conversation's calls carried, and keeps the fact that they were made.

use errand_core::record::Detail;
use uuid::Uuid;

use crate::{
    Result, Store,
    audit::{self, Actor},
    calls::{OpenState, forget_words},
};

const BATCH: i64 = 200;

impl Store {
    pub async fn open_calls_in(&self, firm: Uuid, conversation: &str) -> Result<Vec<(Uuid, OpenState)>> {
        let query = sqlx::query_as("SELECT id, state FROM open_calls WHERE firm_id = $1 AND conversation_id = $2");
        let rows: Vec<(Uuid, String)> = query.bind(firm).bind(conversation).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|(id, state)| (id, state.parse().unwrap_or(OpenState::Sending))).collect())
    }

    /// All of the conversation's ended calls or none, and says how many there are. `message` replaces each result's.
    ///
    /// A call keeps its outcome and its `call_id`, so that a repeat is still answered from the record and not sent.
    pub async fn erase_conversation(&self, actor: &Actor, conversation: &str, message: &str) -> Result<u64> {
        let mut transaction = self.pool.begin().await?;
        let (mut erased, mut after) = (0, Uuid::nil());
        loop {
            let sql = "SELECT id, detail FROM calls WHERE firm_id = $1 AND conversation_id = $2 AND id > $3
                       ORDER BY id LIMIT $4";
            let query = sqlx::query_as(sql).bind(actor.firm).bind(conversation).bind(after).bind(BATCH);
            let rows: Vec<(Uuid, String)> = query.fetch_all(&mut *transaction).await?;
            let ids = Vec::from_iter(rows.iter().map(|(id, _)| *id));
            let Some(&last) = ids.last() else { break };
            let details = rows.iter().map(|(_, detail)| what_remains(detail)).collect::<Result<Vec<_>>>()?;
            let sql = r#"WITH results AS (DELETE FROM sealed_results WHERE firm_id = $1 AND call = ANY ($2)),
                notes AS (UPDATE unknown_writes SET note = NULL WHERE firm_id = $1 AND call = ANY ($2))
                UPDATE calls c SET arguments = '{}', detail = e.detail,
                    result = format('{"status":%s,"message":%s}', coalesce(status::text, 'null'), to_json($4::text))
                FROM unnest($2, $3) e(id, detail) WHERE c.firm_id = $1 AND c.id = ANY ($2) AND c.id = e.id"#;
            sqlx::query(sql).bind(actor.firm).bind(&ids).bind(details).bind(message).execute(&mut *transaction).await?;
            forget_words(&mut transaction, actor.firm, &ids).await?;
            (erased, after) = (erased + ids.len() as u64, last);
        }
        if erased > 0 {
            // The trail is kept for ever, and a conversation's id may name a person.
            audit::note(&mut *transaction, actor, "erased the conversation of call", &after.to_string()).await?;
        }
        transaction.commit().await?;
        Ok(erased)
    }
}

/// It names what stays, so that a field added later is erased.
fn what_remains(detail: &str) -> Result<String> {
    let Detail { call_id, action, tested_by, policies, mut approval, .. } = serde_json::from_str(detail)?;
    if let Some(decision) = approval.as_mut().and_then(|approval| approval.decision.as_mut()) {
        decision.note = None;
    }
    let remains = Detail { call_id, action, tested_by, policies, approval, erased: true, ..Detail::default() };
    Ok(serde_json::to_string(&remains)?)
}
