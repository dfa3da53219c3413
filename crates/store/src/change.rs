//! One transaction that changes a firm, and tells every node when it commits.

use std::collections::HashMap;

use errand_core::{
    configuration::{Configuration, Named, Snapshot, Stored},
    secret::{Binding, Secret},
};
use serde::Serialize;
use sqlx::{AssertSqlSafe, PgConnection, PgTransaction};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    Result, Store,
    audit::{self, Actor},
    drafts,
    sealing::SealedIn,
    secrets::slot,
};

/// Holds the firm's lock. Dropping it changes nothing.
pub struct Change<'a> {
    store: &'a Store,
    pub(crate) actor: &'a Actor,
    pub(crate) transaction: PgTransaction<'static>,
    done: Vec<Changed>,
}

/// One line of the audit trail.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct Changed {
    /// Such as `added the integration`.
    pub action: String,
    pub subject: String,
}

impl Store {
    pub async fn change<'a>(&'a self, actor: &'a Actor) -> Result<Change<'a>> {
        let mut transaction = self.pool.begin().await?;
        // The timeout frees the locks of a node that freezes.
        let lock = "SELECT set_config('idle_in_transaction_session_timeout', '60s', true) FROM firms WHERE id = $1
                    FOR NO KEY UPDATE";
        sqlx::query(lock).bind(actor.firm).fetch_one(&mut *transaction).await?;
        Ok(Change { store: self, actor, transaction, done: Vec::new() })
    }
}

impl Change<'_> {
    pub async fn configuration(&mut self) -> Result<Configuration> {
        drafts::configuration(&mut self.transaction, self.actor.firm).await
    }

    pub async fn secrets(&mut self) -> Result<HashMap<(Binding, String), Secret>> {
        let secrets = self.store.secrets(&mut self.transaction, self.actor.firm).await?;
        Ok(secrets.into_iter().map(|(binding, name, value)| ((binding, name), value)).collect())
    }

    /// Each agent's live version, with its number.
    pub async fn live_versions(&mut self) -> Result<Vec<(i32, Snapshot)>> {
        let sql = "SELECT number, snapshot FROM agents a
                   JOIN versions v ON (v.firm_id, v.agent_id, v.number) = (a.firm_id, a.id, a.live_version)
                   WHERE a.firm_id = $1";
        let rows: Vec<(i32, String)> =
            sqlx::query_as(sql).bind(self.actor.firm).fetch_all(&mut *self.transaction).await?;
        rows.into_iter().map(|(number, text)| Ok((number, drafts::parse_snapshot(&text)?))).collect()
    }

    pub async fn version(&mut self, agent: Uuid, number: i32) -> Result<Option<Snapshot>> {
        drafts::version(&mut self.transaction, self.actor.firm, agent, number).await
    }

    /// Writes the difference.
    pub async fn save(&mut self, before: &Configuration, after: &Configuration) -> Result<()> {
        self.save_list(&before.integrations, &after.integrations).await?;
        self.save_list(&before.agents, &after.agents).await?;
        self.save_list(&before.policies, &after.policies).await
    }

    /// False if the secret has been set since the firm's revision `seen`.
    pub async fn put_secret(
        &mut self,
        binding: &Binding,
        name: &str,
        value: &Secret,
        seen: Option<i64>,
    ) -> Result<bool> {
        let (firm, slot) = (self.actor.firm, slot(binding, name));
        let sealed = self.store.keyring.seal(&SealedIn::Secrets.row(firm, &slot), value.expose().as_bytes())?;
        let sql = "INSERT INTO secrets (firm_id, slot, sealed, set_after) SELECT id, $2, $3, revision FROM firms WHERE id = $1
                   ON CONFLICT (firm_id, slot) DO UPDATE SET sealed = $3, set_after = excluded.set_after
                   WHERE $4::bigint IS NULL OR secrets.set_after < $4";
        let put =
            sqlx::query(sql).bind(firm).bind(slot).bind(sealed).bind(seen).execute(&mut *self.transaction).await?;
        self.note("set the secret", format!("{name} for {}", binding.origins.replace(' ', " and ")));
        Ok(put.rows_affected() > 0)
    }

    /// If one has, they are two secrets, and not one that was renamed.
    pub async fn has_version_with_both(&mut self, binding: &Binding, names: &[String; 2]) -> Result<bool> {
        let query =
            sqlx::query_scalar("SELECT EXISTS (SELECT FROM versions WHERE firm_id = $1 AND secret_slots @> $2)");
        let query = query.bind(self.actor.firm).bind(names.each_ref().map(|name| slot(binding, name)));
        Ok(query.fetch_one(&mut *self.transaction).await?)
    }

    /// Deletes the secrets that neither `drafted` nor any version uses, and those of a deleted integration.
    pub async fn drop_unused_secrets(&mut self, drafted: &[(Binding, String)]) -> Result<()> {
        let sql = "DELETE FROM secrets WHERE firm_id = $1 AND slot NOT IN (
                       SELECT unnest($2::text[]) UNION ALL SELECT used FROM versions, unnest(secret_slots) used
                       WHERE firm_id = $1 AND split_part(used, ' ', 1)::uuid IN (
                           SELECT id FROM integrations WHERE firm_id = $1 UNION ALL SELECT id FROM agents WHERE firm_id = $1))";
        sqlx::query(sql).bind(self.actor.firm).bind(slots(drafted)).execute(&mut *self.transaction).await?;
        Ok(())
    }

    /// Stores the snapshot as its agent's next version, and makes that live.
    pub async fn promote(&mut self, snapshot: &Snapshot) -> Result<i32> {
        let sql = "WITH added AS (
                INSERT INTO versions (firm_id, agent_id, number, snapshot, secret_slots, created_by)
                SELECT $1, $2, coalesce(max(number), 0) + 1, $3, $4, $5 FROM versions WHERE firm_id = $1 AND agent_id = $2
                RETURNING number
            )
            UPDATE agents SET live_version = number FROM added WHERE firm_id = $1 AND id = $2 RETURNING number";
        let query = sqlx::query_scalar(sql).bind(self.actor.firm).bind(snapshot.agent.id);
        let query = query.bind(serde_json::to_string(snapshot)?).bind(slots(&snapshot.secret_names()));
        let number = query.bind(&self.actor.name).fetch_one(&mut *self.transaction).await?;
        self.note("promoted the agent", format!("{} to version {number}", snapshot.agent.value.name));
        Ok(number)
    }

    /// Makes an earlier version live.
    pub async fn restore(&mut self, agent: Uuid, number: i32) -> Result<()> {
        let sql = "UPDATE agents SET live_version = $3 WHERE firm_id = $1 AND id = $2 RETURNING name";
        let query = sqlx::query_scalar(sql).bind(self.actor.firm).bind(agent).bind(number);
        let name: String = query.fetch_one(&mut *self.transaction).await?;
        self.note("rolled back the agent", format!("{name} to version {number}"));
        Ok(())
    }

    /// False if there is no such integration.
    pub async fn set_paused(&mut self, integration: Uuid, paused: bool) -> Result<bool> {
        let query =
            sqlx::query_scalar("UPDATE integrations SET paused = $3 WHERE firm_id = $1 AND id = $2 RETURNING name");
        let query = query.bind(self.actor.firm).bind(integration).bind(paused);
        let name: Option<String> = query.fetch_optional(&mut *self.transaction).await?;
        let action = if paused { "paused the integration" } else { "resumed the integration" };
        Ok(name.map(|name| self.note(action, name)).is_some())
    }

    /// Adds a line to the audit trail.
    pub fn note(&mut self, action: impl Into<String>, subject: impl Into<String>) {
        self.done.push(Changed { action: action.into(), subject: subject.into() });
    }

    pub fn done(&self) -> &[Changed] {
        &self.done
    }

    pub async fn commit(mut self) -> Result<()> {
        for changed in &self.done {
            audit::note(&mut *self.transaction, self.actor, &changed.action, &changed.subject).await?;
        }
        if !self.done.is_empty() {
            advance_clock(&mut self.transaction, self.actor.firm).await?;
        }
        Ok(self.transaction.commit().await?)
    }

    async fn save_list<T: Named + Serialize>(&mut self, before: &[Stored<T>], after: &[Stored<T>]) -> Result<()> {
        let (table, noun) = (T::LIST, T::NOUN);
        let mut old: HashMap<Uuid, &T> = before.iter().map(|item| (item.id, &item.value)).collect();
        for Stored { id, value } in after {
            // Compared as text, because the order of headers and query rows matters.
            let document = serde_json::to_string(value)?;
            let verb = match old.remove(id) {
                Some(old) if serde_json::to_string(old)? == document => continue,
                Some(_) => "changed",
                None => "added",
            };
            let sql = format!(
                "INSERT INTO {table} AS t (id, firm_id, name, document) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (id) DO UPDATE SET name = $3, document = $4 WHERE t.firm_id = $2"
            );
            let query = sqlx::query(AssertSqlSafe(sql)).bind(id).bind(self.actor.firm).bind(value.name());
            query.bind(document).execute(&mut *self.transaction).await?;
            self.note(format!("{verb} the {noun}"), value.name());
        }
        for Stored { id, value } in before.iter().filter(|item| old.contains_key(&item.id)) {
            let delete = sqlx::query(AssertSqlSafe(format!("DELETE FROM {table} WHERE firm_id = $1 AND id = $2")));
            delete.bind(self.actor.firm).bind(id).execute(&mut *self.transaction).await?;
            self.note(format!("deleted the {noun}"), value.name());
        }
        Ok(())
    }
}

/// The last step of a transaction, since every firm's changes queue for the clock's lock.
pub(crate) async fn advance_clock(database: &mut PgConnection, firm: Uuid) -> Result<()> {
    let sql = "WITH tick AS (UPDATE clock SET revision = revision + 1 RETURNING revision)
               UPDATE firms SET revision = tick.revision FROM tick WHERE id = $1
               RETURNING set_config('idle_in_transaction_session_timeout', '3s', true)";
    sqlx::query(sql).bind(firm).execute(database).await?;
    Ok(())
}

fn slots(secrets: &[(Binding, String)]) -> Vec<String> {
    secrets.iter().map(|(binding, name)| slot(binding, name)).collect()
}
