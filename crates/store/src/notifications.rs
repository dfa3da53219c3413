//! Where a firm is notified, and the outbox of what has yet to be delivered there.

use serde::{Deserialize, Serialize};
use sqlx::{Row, postgres::PgRow};
use time::OffsetDateTime;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{Result, Store, StoreError, audit::Actor, calls::Event, sealing::SealedIn};

pub const MAX_TARGETS: i64 = 20;

errand_core::choice! {
    TargetKind in "snake_case" { Webhook, Slack, Email }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct NotificationTarget {
    pub id: Uuid,
    pub kind: TargetKind,
    pub name: String,
    /// A host or an email address. The rest of a URL is never shown, since it may be a key.
    pub label: String,
    pub events: Vec<Event>,
    #[serde(with = "time::serde::rfc3339::option")]
    pub last_delivered_at: Option<OffsetDateTime>,
    /// Why the latest try failed, if it did.
    pub last_error: Option<String>,
    #[serde(with = "time::serde::rfc3339::option")]
    pub last_failed_at: Option<OffsetDateTime>,
    /// Notifications that have yet to be delivered.
    pub waiting: i64,
}

/// The sealed part of a target.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Destination {
    Webhook { url: String, key: Vec<u8> },
    Slack { url: String },
    Email { address: String },
}

/// One notification for one target.
#[derive(Debug)]
pub struct Notice {
    pub id: Uuid,
    pub event: Event,
    /// A call or an integration.
    pub subject: Uuid,
    pub created_at: OffsetDateTime,
}

impl Store {
    /// Oldest first.
    pub async fn notification_targets(&self, firm: Uuid) -> Result<Vec<NotificationTarget>> {
        let sql = "SELECT *, (SELECT count(*) FROM outbox WHERE target_id = t.id) AS waiting
                   FROM notification_targets t WHERE firm_id = $1 ORDER BY id";
        sqlx::query(sql).bind(firm).fetch_all(&self.pool).await?.iter().map(target).collect()
    }

    /// False if the firm already has [`MAX_TARGETS`].
    pub async fn add_notification_target(
        &self,
        actor: &Actor,
        target: &NotificationTarget,
        destination: &Destination,
    ) -> Result<bool> {
        let identity = &SealedIn::NotificationTargets.row(actor.firm, target.id);
        let sealed = self.keyring.seal(identity, &serde_json::to_vec(destination)?)?;
        let events: Vec<&str> = target.events.iter().map(Into::into).collect();
        let mut change = self.change(actor).await?;
        let sql = "INSERT INTO notification_targets (id, firm_id, kind, name, label, sealed, events)
                   SELECT $1, $2, $3, $4, $5, $6, $7 FROM notification_targets WHERE firm_id = $2 HAVING count(*) < $8";
        let insert = sqlx::query(sql).bind(target.id).bind(actor.firm).bind(<&str>::from(target.kind));
        let insert = insert.bind(&target.name).bind(&target.label).bind(sealed).bind(events).bind(MAX_TARGETS);
        if insert.execute(&mut *change.transaction).await?.rows_affected() == 0 {
            return Ok(false);
        }
        change.note("added the notification target", &target.label);
        change.commit().await.map(|()| true)
    }

    /// What waits for it goes too. False if there is no such target.
    pub async fn delete_notification_target(&self, actor: &Actor, id: Uuid) -> Result<bool> {
        let mut change = self.change(actor).await?;
        let sql = "WITH emptied AS (DELETE FROM outbox WHERE firm_id = $1 AND target_id = $2)
                   DELETE FROM notification_targets WHERE firm_id = $1 AND id = $2 RETURNING label";
        let delete = sqlx::query_scalar::<_, String>(sql).bind(actor.firm).bind(id);
        let Some(label) = delete.fetch_optional(&mut *change.transaction).await? else { return Ok(false) };
        change.note("deleted the notification target", label);
        change.commit().await.map(|()| true)
    }

    pub async fn destination(&self, firm: Uuid, target: Uuid) -> Result<Option<Destination>> {
        let sql = "SELECT sealed FROM notification_targets WHERE firm_id = $1 AND id = $2";
        let query = sqlx::query_scalar::<_, Vec<u8>>(sql).bind(firm).bind(target);
        let sealed = self.promptly(async |database| Ok(query.fetch_optional(database).await?)).await?;
        let open = |sealed: Vec<u8>| self.keyring.open(&SealedIn::NotificationTargets.row(firm, target), &sealed);
        sealed.map(|sealed| Ok(serde_json::from_slice(&open(sealed)?)?)).transpose()
    }

    /// The firm and id of each target that has something due, the longest waiting first.
    pub async fn due_targets(&self) -> Result<Vec<(Uuid, Uuid)>> {
        // One step of the index for each target, however much has piled up for it.
        let sql = "WITH RECURSIVE earliest AS (
                (SELECT firm_id, target_id, due_at FROM outbox ORDER BY target_id, due_at LIMIT 1)
                UNION ALL
                SELECT following.* FROM earliest, LATERAL (
                    SELECT firm_id, target_id, due_at FROM outbox WHERE target_id > earliest.target_id
                    ORDER BY target_id, due_at LIMIT 1
                ) following
            )
            SELECT firm_id, target_id FROM earliest WHERE due_at <= now() ORDER BY due_at";
        self.promptly(async |database| Ok(sqlx::query_as(sql).fetch_all(database).await?)).await
    }

    /// Takes up to `most` due notices. No other node takes them for a minute.
    pub async fn lease_notices(&self, target: Uuid, most: u32) -> Result<Vec<Notice>> {
        let sql = "UPDATE outbox SET due_at = now() + interval '1 minute', attempts = attempts + 1
                   WHERE id = ANY (ARRAY(SELECT id FROM outbox WHERE target_id = $1 AND due_at <= now()
                                         ORDER BY due_at LIMIT $2 FOR UPDATE SKIP LOCKED))
                   RETURNING id, event, subject, created_at";
        let query = sqlx::query_as::<_, (Uuid, String, Uuid, OffsetDateTime)>(sql).bind(target).bind(i64::from(most));
        let rows = self.promptly(async |database| Ok(query.fetch_all(database).await?)).await?;
        // An event that only a newer node knows is left for that node.
        let known = |(id, event, subject, created_at): (_, String, _, _)| {
            Some(Notice { id, event: event.parse().ok()?, subject, created_at })
        };
        Ok(rows.into_iter().filter_map(known).collect())
    }

    /// Removes the notices that are `done`. Those that `failed` are due in 5 s, then four times as long each time, up
    /// to 4 hours.
    pub async fn release_notices(&self, done: &[Uuid], failed: &[Uuid]) -> Result<()> {
        let sql = "WITH removed AS (DELETE FROM outbox WHERE id = ANY ($1))
                   UPDATE outbox SET due_at = now() + (1 + random() / 5)
                       * least(interval '5 seconds' * 4 ^ least(attempts - 1, 6), interval '4 hours')
                   WHERE id = ANY ($2)";
        let query = sqlx::query(sql).bind(done).bind(failed);
        self.promptly(async |database| Ok(query.execute(database).await.map(drop)?)).await
    }

    /// Keeps how the latest try at a target went.
    pub async fn note_delivery(&self, target: Uuid, error: Option<&str>) -> Result<()> {
        let sql = "UPDATE notification_targets SET last_error = $2,
                       last_failed_at = CASE WHEN $2 IS NOT NULL THEN now() END,
                       last_delivered_at = CASE WHEN $2 IS NULL THEN now() ELSE last_delivered_at END
                   WHERE id = $1";
        let query = sqlx::query(sql).bind(target).bind(error);
        self.promptly(async |database| Ok(query.execute(database).await.map(drop)?)).await
    }

    /// Gives up on what has not been delivered in three days.
    pub async fn drop_old_notices(&self) -> Result<()> {
        sqlx::query("DELETE FROM outbox WHERE created_at < now() - interval '3 days'").execute(&self.pool).await?;
        Ok(())
    }
}

fn target(row: &PgRow) -> Result<NotificationTarget> {
    let events: Vec<String> = row.try_get("events")?;
    Ok(NotificationTarget {
        id: row.try_get("id")?,
        kind: row.try_get::<&str, _>("kind")?.parse().map_err(|_| StoreError::NewerDatabase)?,
        name: row.try_get("name")?,
        label: row.try_get("label")?,
        events: events.iter().filter_map(|event| event.parse().ok()).collect(),
        last_delivered_at: row.try_get("last_delivered_at")?,
        last_error: row.try_get("last_error")?,
        last_failed_at: row.try_get("last_failed_at")?,
        waiting: row.try_get("waiting")?,
    })
}
