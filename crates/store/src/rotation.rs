//! Seals everything again under the keyring's first key, while nodes go on taking calls.

use std::time::Duration;

use sqlx::AssertSqlSafe;
use strum::VariantArray;
use uuid::Uuid;

use crate::{
    PATIENCE, Result, Store, StoreError,
    nodes::{CHECK_IN_PAUSE, RUNNING, RunningNode},
    sealing::{KeyId, SealedIn},
};

const POLL: Duration = Duration::from_millis(100);
const BATCH: i64 = 100;

#[derive(Debug, Default)]
pub struct Rotated {
    pub resealed: u64,
    /// Values that opened under no key, and were left as they are.
    pub damaged: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum RotateError {
    #[error("these running nodes do not have the new key: {}", .0.join(", "))]
    NodesLackKey(Vec<String>),
    #[error("another rotation, to another key, has begun")]
    Overtaken,
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Database(#[from] sqlx::Error),
}

impl Store {
    /// False if the keyring's first key is the only one in use.
    pub async fn has_rotation_to_do(&self) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT FROM sealing_keys WHERE id <> $1)");
        Ok(query.bind(self.keyring.first_id()).fetch_one(&self.pool).await?)
    }

    /// It may be stopped at any point, and run again.
    pub async fn rotate(&self) -> Result<Rotated, RotateError> {
        let new = self.keyring.first_id();
        let had_nodes = self.switch_to(new).await?;
        while self.running_nodes().await?.iter().any(|node| node.seals_with != new) {
            self.confirm_sealing(new).await?;
            tokio::time::sleep(POLL).await;
        }
        let (mut resealed, mut grace) = (0, if had_nodes { PATIENCE } else { POLL });
        loop {
            self.confirm_sealing(new).await?;
            let mut pass = Rotated::default();
            for table in SealedIn::VARIANTS {
                self.reseal(*table, new, &mut pass).await?;
            }
            resealed += pass.resealed;
            // A node may have sealed or read a value just before this pass, and be about to write it.
            tokio::time::sleep(std::mem::replace(&mut grace, POLL)).await;
            if self.retire_all_but(new, pass.damaged).await? {
                return Ok(Rotated { resealed, ..pass });
            }
        }
    }

    /// Makes `new` the key that seals, once every running node has it. Says whether any node runs.
    async fn switch_to(&self, new: KeyId) -> Result<bool, RotateError> {
        // Time to read a key file again.
        let due = self.now().await? + CHECK_IN_PAUSE * 2;
        loop {
            let mut transaction = self.pool.begin().await?;
            sqlx::query("LOCK TABLE nodes, sealing_keys IN EXCLUSIVE MODE").execute(&mut *transaction).await?;
            let nodes: Vec<RunningNode> = sqlx::query_as(RUNNING).fetch_all(&mut *transaction).await?;
            let lacking = Vec::from_iter(nodes.iter().filter(|node| !node.keys.contains(&new)));
            if lacking.is_empty() {
                sqlx::query("UPDATE sealing_keys SET seals = false").execute(&mut *transaction).await?;
                let sql = "INSERT INTO sealing_keys VALUES ($1, true) ON CONFLICT (id) DO UPDATE SET seals = true";
                sqlx::query(sql).bind(new).execute(&mut *transaction).await?;
                transaction.commit().await?;
                return Ok(!nodes.is_empty());
            }
            transaction.rollback().await?;
            // The others may have been killed, and will drop out.
            if lacking.iter().any(|node| node.seen_at > due) {
                return Err(RotateError::NodesLackKey(lacking.iter().map(|node| node.name.clone()).collect()));
            }
            tokio::time::sleep(POLL).await;
        }
    }

    async fn confirm_sealing(&self, new: KeyId) -> Result<(), RotateError> {
        self.keyring.follow(&mut *self.pool.acquire().await?).await?;
        if self.keyring.sealing_id() == new { Ok(()) } else { Err(RotateError::Overtaken) }
    }

    async fn running_nodes(&self) -> Result<Vec<RunningNode>> {
        Ok(sqlx::query_as(RUNNING).fetch_all(&self.pool).await?)
    }

    async fn reseal(&self, table: SealedIn, new: KeyId, pass: &mut Rotated) -> Result<()> {
        let (key, key_type) = table.key_column();
        // Skipping locked rows rules out a deadlock with a batch of calls. A later pass finds them.
        let select = format!(
            "SELECT firm_id, {key}::text AS key, sealed FROM {table}
             WHERE (firm_id, {key}) > ($1, $2::text::{key_type}) AND substr(sealed, 1, 8) <> $3
             ORDER BY firm_id, {key} LIMIT {BATCH} FOR UPDATE SKIP LOCKED"
        );
        let update = format!("UPDATE {table} SET sealed = $3 WHERE firm_id = $1 AND {key} = $2::text::{key_type}");
        let mut after = (Uuid::nil(), Uuid::nil().to_string());
        loop {
            let mut transaction = self.pool.begin().await?;
            let query = sqlx::query_as(AssertSqlSafe(select.as_str())).bind(after.0).bind(&after.1).bind(new);
            let rows: Vec<(Uuid, String, Vec<u8>)> = query.fetch_all(&mut *transaction).await?;
            for (firm, key, old) in &rows {
                let identity = &table.row(*firm, key);
                let Ok(plain) = self.keyring.open(identity, old) else {
                    pass.damaged += 1;
                    continue;
                };
                let query = sqlx::query(AssertSqlSafe(update.as_str())).bind(firm).bind(key);
                query.bind(self.keyring.seal(identity, &plain)?).execute(&mut *transaction).await?;
                pass.resealed += 1;
            }
            transaction.commit().await?;
            let Some((firm, key, _)) = rows.into_iter().next_back() else { return Ok(()) };
            after = (firm, key);
        }
    }

    /// False if more than the `damaged` values are still under another key.
    async fn retire_all_but(&self, new: KeyId, damaged: u64) -> Result<bool> {
        let mut transaction = self.pool.begin().await?;
        // This waits for an admin's change that is still open.
        sqlx::query("LOCK TABLE secrets, notification_targets IN SHARE MODE").execute(&mut *transaction).await?;
        let counts = Vec::from_iter(
            SealedIn::VARIANTS
                .iter()
                .map(|table| format!("(SELECT count(*) FROM {table} WHERE substr(sealed, 1, 8) <> $1)")),
        );
        let count = sqlx::query_scalar(AssertSqlSafe(format!("SELECT {}", counts.join(" + ")))).bind(new);
        let left: i64 = count.fetch_one(&mut *transaction).await?;
        if left.unsigned_abs() > damaged {
            return Ok(false);
        }
        sqlx::query("DELETE FROM sealing_keys WHERE id <> $1 AND NOT seals")
            .bind(new)
            .execute(&mut *transaction)
            .await?;
        transaction.commit().await?;
        Ok(true)
    }
}
