//! Agent keys, admin tokens and sign-in links.

use errand_core::outcome::KeyKind;
use serde::Serialize;
use time::OffsetDateTime;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    Result, Store,
    audit::Actor,
    change::Change,
    firms::AgentState,
    token::{self, Token},
};

/// The only time that the key itself is seen.
#[derive(Serialize, ToSchema)]
pub struct Issued {
    pub id: Uuid,
    pub key: String,
}

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct AgentKey {
    pub id: Uuid,
    #[schema(value_type = KeyKind)]
    pub kind: String,
    pub name: String,
    pub last_characters: String,
    pub created_by: String,
    #[serde(with = "time::serde::rfc3339")]
    pub created_at: OffsetDateTime,
}

#[derive(Debug, sqlx::FromRow)]
pub struct AdminToken {
    pub id: Uuid,
    pub name: String,
    pub last_characters: String,
    pub created_by: String,
    pub created_at: OffsetDateTime,
    pub last_used_at: Option<OffsetDateTime>,
}

impl Store {
    pub async fn agent_keys(&self, firm: Uuid, agent: Uuid) -> Result<Vec<AgentKey>> {
        let query = sqlx::query_as("SELECT * FROM agent_keys WHERE firm_id = $1 AND agent_id = $2 ORDER BY id DESC");
        Ok(query.bind(firm).bind(agent).fetch_all(&self.pool).await?)
    }

    pub async fn admin_tokens(&self, firm: Uuid) -> Result<Vec<AdminToken>> {
        let query = sqlx::query_as("SELECT * FROM admin_tokens WHERE firm_id = $1 ORDER BY id DESC");
        Ok(query.bind(firm).fetch_all(&self.pool).await?)
    }

    pub async fn actor_of_admin_token(&self, token: &str) -> Result<Option<Actor>> {
        let sql = "WITH used AS (
                UPDATE admin_tokens SET last_used_at = now()
                WHERE hash = $1 AND coalesce(last_used_at < now() - interval '1 minute', true)
            )
            SELECT firm_id, name FROM admin_tokens WHERE hash = $1";
        let query = sqlx::query_as::<_, (Uuid, String)>(sql).bind(token::hash(token));
        let found = self.promptly(async |database| Ok(query.fetch_optional(database).await?)).await?;
        Ok(found.map(|(firm, name)| Actor { firm, name: format!("{name} (admin token)") }))
    }
}

impl Change<'_> {
    pub async fn create_agent_key(&mut self, agent: &AgentState, kind: KeyKind, name: &str) -> Result<Issued> {
        let (id, key) = (Uuid::now_v7(), Token::agent_key(self.actor.firm, kind)?);
        let insert = sqlx::query("INSERT INTO agent_keys VALUES ($1, $2, $3, $4, $5, $6, $7, $8)");
        let insert = insert.bind(id).bind(self.actor.firm).bind(agent.id).bind(kind.as_str()).bind(name);
        insert
            .bind(key.hash())
            .bind(key.last_characters())
            .bind(&self.actor.name)
            .execute(&mut *self.transaction)
            .await?;
        self.note(format!("created a {kind} key"), format!("…{} for {}", key.last_characters(), agent.name));
        Ok(Issued { id, key: key.reveal() })
    }

    /// False if there is no such key.
    pub async fn revoke_agent_key(&mut self, id: Uuid) -> Result<bool> {
        let sql = "DELETE FROM agent_keys k USING agents a WHERE k.firm_id = $1 AND k.id = $2 AND a.id = k.agent_id
                   RETURNING '…' || last_characters || ' for ' || a.name";
        self.revoke(sql, id, "revoked the key").await
    }

    pub async fn create_admin_token(&mut self, name: &str) -> Result<Issued> {
        let (id, token) = (Uuid::now_v7(), Token::new("errand_admin_")?);
        let insert = sqlx::query("INSERT INTO admin_tokens VALUES ($1, $2, $3, $4, $5, $6)");
        let insert = insert.bind(id).bind(self.actor.firm).bind(name).bind(token.hash()).bind(token.last_characters());
        insert.bind(&self.actor.name).execute(&mut *self.transaction).await?;
        self.note("created the admin token", name);
        Ok(Issued { id, key: token.reveal() })
    }

    /// False if there is no such token.
    pub async fn revoke_admin_token(&mut self, id: Uuid) -> Result<bool> {
        let sql = "DELETE FROM admin_tokens WHERE firm_id = $1 AND id = $2 RETURNING name";
        self.revoke(sql, id, "revoked the admin token").await
    }

    pub(crate) async fn revoke_admin_tokens_of(&mut self, email: &str) -> Result<usize> {
        let query =
            sqlx::query_scalar("DELETE FROM admin_tokens WHERE firm_id = $1 AND created_by = $2 RETURNING name");
        let names: Vec<String> = query.bind(self.actor.firm).bind(email).fetch_all(&mut *self.transaction).await?;
        names.iter().for_each(|name| self.note("revoked the admin token", name));
        Ok(names.len())
    }

    async fn revoke(&mut self, sql: &'static str, id: Uuid, action: &str) -> Result<bool> {
        let query = sqlx::query_scalar(sql).bind(self.actor.firm).bind(id);
        let subject: Option<String> = query.fetch_optional(&mut *self.transaction).await?;
        Ok(subject.map(|subject| self.note(action, subject)).is_some())
    }
}
