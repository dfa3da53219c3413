//! Opens a firm's secrets, and the key for its hashes.

use errand_core::secret::{Binding, Secret};
use sqlx::PgConnection;
use uuid::Uuid;

use crate::{Result, Store, StoreError, sealing::SealedIn};

impl Store {
    /// Made on first use.
    pub(crate) async fn hash_key(&self, database: &mut PgConnection, firm: Uuid) -> Result<Vec<u8>> {
        let identity = &SealedIn::HashKeys.row(firm, firm);
        loop {
            let stored = sqlx::query_scalar::<_, Vec<u8>>("SELECT sealed FROM hash_keys WHERE firm_id = $1").bind(firm);
            if let Some(sealed) = stored.fetch_optional(&mut *database).await? {
                return self.keyring.open(identity, &sealed);
            }
            let insert = sqlx::query("INSERT INTO hash_keys VALUES ($1, $2) ON CONFLICT DO NOTHING").bind(firm);
            insert.bind(self.keyring.seal(identity, &crate::token::random::<32>()?)?).execute(&mut *database).await?;
        }
    }

    pub(crate) async fn secrets(
        &self,
        database: &mut PgConnection,
        firm: Uuid,
    ) -> Result<Vec<(Binding, String, Secret)>> {
        let query = sqlx::query_as("SELECT slot, sealed FROM secrets WHERE firm_id = $1 ORDER BY slot").bind(firm);
        let rows: Vec<(String, Vec<u8>)> = query.fetch_all(database).await?;
        let mut secrets = Vec::new();
        for (slot, sealed) in rows {
            // A damaged secret fails the calls that need it, not the whole firm.
            match (self.keyring.open(&SealedIn::Secrets.row(firm, &slot), &sealed), parse_slot(&slot)) {
                (Ok(plain), Some((binding, name))) => {
                    secrets.push((binding, name, Secret::new(String::from_utf8_lossy(&plain))));
                }
                (Err(StoreError::WrongKey), _) => return Err(StoreError::WrongKey),
                _ => tracing::error!(%firm, slot, "a secret does not open"),
            }
        }
        Ok(secrets)
    }
}

pub(crate) fn slot(binding: &Binding, name: &str) -> String {
    format!("{} {name} {}", binding.owner, binding.origins)
}

fn parse_slot(slot: &str) -> Option<(Binding, String)> {
    let (owner, rest) = slot.split_once(' ')?;
    let (name, origins) = rest.split_once(' ')?;
    Some((Binding { owner: owner.parse().ok()?, origins: origins.to_owned() }, name.to_owned()))
}
