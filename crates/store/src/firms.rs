//! Firms, and what a node must know of each to take its calls.

use errand_core::{
    configuration::Stored,
    manifest::Policy,
    secret::{Binding, Secret},
};
use sqlx::{Connection, PgConnection};
use uuid::Uuid;

use crate::{
    Result, Store, StoreError,
    audit::{self, Actor},
    change::advance_clock,
    drafts,
};

/// What changes without a promotion.
pub struct FirmState {
    pub revision: i64,
    /// For hashes of what calls carry.
    pub hash_key: Vec<u8>,
    pub keys: Vec<KeyState>,
    pub agents: Vec<AgentState>,
    pub integrations: Vec<IntegrationState>,
    pub policies: Vec<Stored<Policy>>,
    pub secrets: Vec<(Binding, String, Secret)>,
}

#[derive(Debug, sqlx::FromRow)]
pub struct KeyState {
    pub hash: crate::token::Hash,
    pub agent_id: Uuid,
    pub preview: bool,
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct AgentState {
    pub id: Uuid,
    pub name: String,
    pub live_version: Option<i32>,
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct IntegrationState {
    pub id: Uuid,
    pub name: String,
    pub paused: bool,
}

pub struct NewFirm {
    /// Its first admin.
    pub actor: Actor,
    pub user: Uuid,
}

impl Store {
    pub async fn create_firm(&self, name: &str, admin_email: &str) -> Result<NewFirm> {
        let mut transaction = self.pool.begin().await?;
        let firm = create(&mut transaction, name, admin_email).await?;
        transaction.commit().await?;
        Ok(firm)
    }

    pub async fn has_firms(&self) -> Result<bool> {
        Ok(sqlx::query_scalar("SELECT EXISTS (SELECT FROM firms)").fetch_one(&self.pool).await?)
    }

    /// The clock, and each firm that has changed since it showed `revision`.
    ///
    /// A server that a failover has left read-only may be out of date, so it counts as an outage. Since the pool's
    /// connections take turns, polling also rids it of each one to such a server.
    pub async fn changes_since(&self, revision: i64) -> Result<(i64, Vec<(Uuid, i64)>)> {
        let sql = "SELECT c.revision, f.id, f.revision FROM clock c LEFT JOIN firms f ON f.revision > $1
                   WHERE current_setting('transaction_read_only') = 'off'";
        let query = sqlx::query_as::<_, (i64, Option<Uuid>, Option<i64>)>(sql).bind(revision);
        self.promptly(async |database| {
            let rows = query.fetch_all(database).await?;
            let clock = rows.first().ok_or(StoreError::ReadOnly)?.0;
            Ok((clock, rows.into_iter().filter_map(|(_, firm, revision)| firm.zip(revision)).collect()))
        })
        .await
    }

    pub async fn firm_state(&self, firm: Uuid) -> Result<FirmState> {
        self.promptly(async |database| {
            let hash_key = self.hash_key(database, firm).await?;
            let mut transaction = database.begin_with(drafts::CONSISTENT_READ).await?;
            let database = &mut *transaction;
            let revision = sqlx::query_scalar("SELECT revision FROM firms WHERE id = $1").bind(firm);
            let keys = "SELECT hash, agent_id, kind = 'preview' AS preview FROM agent_keys WHERE firm_id = $1";
            let agents = "SELECT id, name, live_version FROM agents WHERE firm_id = $1";
            let integrations = "SELECT id, name, paused FROM integrations WHERE firm_id = $1";
            let state = FirmState {
                hash_key,
                revision: revision.fetch_one(&mut *database).await?,
                keys: sqlx::query_as(keys).bind(firm).fetch_all(&mut *database).await?,
                agents: sqlx::query_as(agents).bind(firm).fetch_all(&mut *database).await?,
                integrations: sqlx::query_as(integrations).bind(firm).fetch_all(&mut *database).await?,
                policies: drafts::load(database, firm).await?,
                secrets: self.secrets(database, firm).await?,
            };
            transaction.commit().await?;
            Ok(state)
        })
        .await
    }

    /// Notes whether an integration's credential works. A new failure is reported at most once an hour.
    pub async fn set_credential_failing(&self, firm: Uuid, integration: Uuid, failing: bool) -> Result<()> {
        let sql = "WITH changed AS (
                UPDATE integrations SET credential_failing_since = CASE WHEN $3 THEN now() END,
                    credential_reported_at = CASE
                        WHEN $3 AND coalesce(credential_reported_at < now() - interval '1 hour', true) THEN now()
                        ELSE credential_reported_at END
                WHERE firm_id = $1 AND id = $2 AND (credential_failing_since IS NULL) = $3
                RETURNING credential_reported_at = now() AS reported
            )
            INSERT INTO outbox (firm_id, target_id, event, subject)
            SELECT $1, t.id, $4, $2 FROM changed, notification_targets t
            WHERE reported AND t.firm_id = $1 AND $4 = ANY (t.events)";
        let event: &str = crate::calls::Event::CredentialFailing.into();
        let query = sqlx::query(sql).bind(firm).bind(integration).bind(failing).bind(event);
        self.promptly(async |database| Ok(query.execute(database).await.map(drop)?)).await
    }

    /// Each integration whose credential is failing, and since when.
    pub async fn failing_credentials(&self, firm: Uuid) -> Result<Vec<(Uuid, time::OffsetDateTime)>> {
        let sql = "SELECT id, credential_failing_since FROM integrations
                   WHERE firm_id = $1 AND credential_failing_since IS NOT NULL";
        Ok(sqlx::query_as(sql).bind(firm).fetch_all(&self.pool).await?)
    }
}

pub(crate) async fn create(database: &mut PgConnection, name: &str, admin_email: &str) -> Result<NewFirm> {
    let (actor, user) = (Actor { firm: Uuid::now_v7(), name: admin_email.to_owned() }, Uuid::now_v7());
    sqlx::query("INSERT INTO firms (id, name) VALUES ($1, $2)")
        .bind(actor.firm)
        .bind(name)
        .execute(&mut *database)
        .await?;
    let insert =
        sqlx::query("INSERT INTO users (id, firm_id, email, role) VALUES ($1, $2, $3, 'admin') ON CONFLICT DO NOTHING");
    if insert.bind(user).bind(actor.firm).bind(admin_email).execute(&mut *database).await?.rows_affected() == 0 {
        return Err(StoreError::EmailTaken);
    }
    audit::note(&mut *database, &actor, "created the firm", name).await?;
    advance_clock(database, actor.firm).await?;
    Ok(NewFirm { actor, user })
}
