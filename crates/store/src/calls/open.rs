//! Reads the calls that have not ended, and settles the writes whose end is unknown.

use errand_core::record::{Record, Summary};
use serde::Serialize;
use sqlx::{AssertSqlSafe, Postgres, Row, postgres::PgArguments, query::Query};
use time::OffsetDateTime;
use uuid::Uuid;

use super::{OpenState, SUMMARY};
use crate::{
    Result, Store,
    audit::{self, Actor},
    token::Hash,
};

#[derive(Debug)]
pub struct OpenCall {
    pub record: Record,
    pub state: OpenState,
    pub twin: Option<Hash>,
    pub sealed: Option<Vec<u8>>,
}

/// What an admin found out about an unknown write.
#[derive(Debug, Serialize, utoipa::ToSchema, sqlx::FromRow)]
pub struct Settlement {
    pub happened: bool,
    pub settled_by: String,
    #[serde(with = "time::serde::rfc3339")]
    pub settled_at: OffsetDateTime,
    pub note: Option<String>,
}

impl Store {
    /// The call, if it is open and not overdue.
    pub async fn open_call(&self, firm: Uuid, id: Uuid) -> Result<Option<OpenCall>> {
        let sql = "SELECT * FROM open_calls WHERE id = $2 AND firm_id = $1 AND deadline > now()";
        Ok(self.open_calls(sqlx::query(sql).bind(firm).bind(id)).await?.pop())
    }

    /// The firm and id of calls, of any firm, that wait to be sent.
    pub async fn approved_calls(&self) -> Result<Vec<(Uuid, Uuid)>> {
        let query = sqlx::query_as("SELECT firm_id, id FROM open_calls WHERE state = 'approved' LIMIT 1000");
        self.promptly(async |database| Ok(query.fetch_all(database).await?)).await
    }

    /// Calls of any firm whose deadline has passed on the database's clock.
    pub async fn overdue_calls(&self) -> Result<Vec<OpenCall>> {
        self.open_calls(sqlx::query("SELECT * FROM open_calls WHERE deadline < now() ORDER BY deadline LIMIT 500"))
            .await
    }

    /// Oldest first.
    pub async fn held_calls(&self, firm: Uuid, after: Option<Uuid>, limit: u32) -> Result<Vec<Record>> {
        let sql = "SELECT * FROM open_calls WHERE state = 'held' AND firm_id = $1 AND id > $2 AND deadline > now()
                   ORDER BY id LIMIT $3";
        let query = sqlx::query(sql).bind(firm).bind(after.unwrap_or_default()).bind(i64::from(limit));
        Ok(self.open_calls(query).await?.into_iter().map(|call| call.record).collect())
    }

    pub async fn count_held(&self, firm: Uuid) -> Result<i64> {
        let sql = "SELECT count(*) FROM open_calls WHERE state = 'held' AND firm_id = $1 AND deadline > now()";
        Ok(sqlx::query_scalar(sql).bind(firm).fetch_one(&self.pool).await?)
    }

    /// Which of these calls have not ended.
    pub async fn still_open(&self, ids: &[Uuid]) -> Result<Vec<Uuid>> {
        let query = sqlx::query_scalar("SELECT id FROM open_calls WHERE id = ANY ($1)").bind(ids);
        self.promptly(async |database| Ok(query.fetch_all(database).await?)).await
    }

    /// The call that has this key, and its fingerprint.
    pub async fn call_with_key(&self, key: Hash) -> Result<Option<(Uuid, Hash)>> {
        let query = sqlx::query_as("SELECT call, fingerprint FROM call_keys WHERE key = $1").bind(key);
        self.promptly(async |database| Ok(query.fetch_optional(database).await?)).await
    }

    /// Unknown writes that nobody has settled, newest first.
    pub async fn unsettled_writes(&self, firm: Uuid, limit: u32) -> Result<Vec<Summary>> {
        let sql = format!(
            "SELECT {SUMMARY} FROM (
                 SELECT call FROM unknown_writes WHERE firm_id = $1 AND happened IS NULL ORDER BY call DESC LIMIT $2
             ) u JOIN calls ON firm_id = $1 AND id = u.call ORDER BY id DESC"
        );
        let rows = sqlx::query(AssertSqlSafe(sql)).bind(firm).bind(i64::from(limit)).fetch_all(&self.pool).await?;
        rows.iter().map(super::summary).collect()
    }

    pub async fn settlement(&self, firm: Uuid, id: Uuid) -> Result<Option<Settlement>> {
        let query =
            sqlx::query_as("SELECT * FROM unknown_writes WHERE firm_id = $1 AND call = $2 AND happened IS NOT NULL");
        Ok(query.bind(firm).bind(id).fetch_optional(&self.pool).await?)
    }

    /// False unless the call is an unknown write that nobody has settled.
    pub async fn settle(&self, actor: &Actor, id: Uuid, happened: bool, note: Option<&str>) -> Result<bool> {
        let mut transaction = self.pool.begin().await?;
        let sql = "UPDATE unknown_writes SET happened = $3, settled_by = $4, settled_at = now(), note = $5
                   WHERE firm_id = $1 AND call = $2 AND happened IS NULL";
        let update = sqlx::query(sql).bind(actor.firm).bind(id).bind(happened).bind(&actor.name).bind(note);
        if update.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(false);
        }
        let action = if happened { "recorded that a write happened" } else { "recorded that a write did not happen" };
        audit::note(&mut *transaction, actor, action, &id.to_string()).await?;
        transaction.commit().await?;
        Ok(true)
    }

    async fn open_calls(&self, query: Query<'_, Postgres, PgArguments>) -> Result<Vec<OpenCall>> {
        let rows = self.promptly(async |database| Ok(query.fetch_all(database).await?)).await?;
        let read = |row| {
            let record = super::record(row)?;
            let (twin, sealed) = (row.try_get("twin")?, row.try_get("sealed")?);
            Ok(OpenCall { record, state: super::word(row.try_get("state")?)?, twin, sealed })
        };
        rows.iter().map(read).collect()
    }
}
