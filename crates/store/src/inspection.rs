//! Looks at a database without migrating it, for a check-up, a backup or a restore.

use sqlx::{Connection, PgConnection};
use time::OffsetDateTime;

use crate::{
    MIGRATOR, PATIENCE, PgConnectOptions, Result, StoreError,
    nodes::{RUNNING, RunningNode},
    sealing::Keyring,
};

const DUPLICATE_STATEMENT: &str = "42P05";
const UNKNOWN_STATEMENT: &str = "26000";

pub struct Inspection(pub(crate) PgConnection);

#[derive(Debug, sqlx::FromRow)]
pub struct ServerFacts {
    pub major_version: i32,
    pub encoding: String,
    pub fsync: bool,
    pub read_only: bool,
    pub isolation: String,
    /// Where new tables go. None if no schema on the search path exists.
    pub schema: Option<String>,
    pub now: OffsetDateTime,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tables {
    None,
    /// Another program's, and none of Errand's.
    Foreign,
    /// The next start will migrate them.
    Older,
    Current,
    Newer,
}

impl Inspection {
    /// Refuses a pooler that would mix up prepared statements.
    pub async fn connect(options: &PgConnectOptions) -> Result<Self> {
        let options = crate::for_errand(options.clone());
        let connecting = async {
            let (mut first, mut second) =
                tokio::try_join!(PgConnection::connect_with(&options), PgConnection::connect_with(&options))?;
            // Both give their first statement the same name, which clashes if they share a server's session unawares.
            for connection in [&mut first, &mut second] {
                sqlx::query("SELECT $1").bind(1).execute(connection).await?;
            }
            second.close().await?;
            Ok::<_, StoreError>(Self(first))
        };
        match tokio::time::timeout(PATIENCE * 3, connecting).await.unwrap_or(Err(StoreError::TimedOut)) {
            Err(error) if matches!(error.code().as_deref(), Some(DUPLICATE_STATEMENT | UNKNOWN_STATEMENT)) => {
                Err(StoreError::UnfitPooler)
            }
            connected => connected,
        }
    }

    pub async fn server(&mut self) -> Result<ServerFacts> {
        let sql = "SELECT current_setting('server_version_num')::int / 10000 AS major_version,
                       current_setting('server_encoding') AS encoding, current_setting('fsync')::bool AS fsync,
                       current_setting('transaction_read_only')::bool AS read_only,
                       current_setting('transaction_isolation') AS isolation, current_schema()::text AS schema,
                       clock_timestamp() AS now";
        Ok(sqlx::query_as(sql).fetch_one(&mut self.0).await?)
    }

    /// Whether a pooler shares this session with other clients, which shows in its renaming of statements.
    pub async fn is_shared(&mut self) -> Result<bool> {
        let sql = "SELECT NOT EXISTS (SELECT FROM pg_prepared_statements WHERE name LIKE 'sqlx%')";
        Ok(sqlx::query_scalar(sql).fetch_one(&mut self.0).await?)
    }

    pub async fn tables(&mut self) -> Result<Tables> {
        let sql = "SELECT to_regclass('_sqlx_migrations') IS NOT NULL AND to_regclass('sealing_keys') IS NOT NULL,
                       EXISTS (SELECT FROM pg_tables WHERE schemaname = current_schema())";
        match sqlx::query_as(sql).fetch_one(&mut self.0).await? {
            (false, false) => return Ok(Tables::None),
            (false, true) => return Ok(Tables::Foreign),
            (true, _) => {}
        }
        let applied: Vec<i64> =
            sqlx::query_scalar("SELECT version FROM _sqlx_migrations").fetch_all(&mut self.0).await?;
        Ok(if applied.iter().any(|version| !MIGRATOR.version_exists(*version)) {
            Tables::Newer
        } else if applied.len() < MIGRATOR.iter().count() {
            Tables::Older
        } else {
            Tables::Current
        })
    }

    /// Fails unless the keyring opens everything that is sealed here.
    pub async fn check_keys(&mut self, keyring: &Keyring) -> Result<()> {
        keyring.follow(&mut self.0).await
    }

    pub async fn is_rotating(&mut self) -> Result<bool> {
        Ok(sqlx::query_scalar("SELECT count(*) > 1 FROM sealing_keys").fetch_one(&mut self.0).await?)
    }

    pub async fn running_nodes(&mut self) -> Result<Vec<RunningNode>> {
        Ok(sqlx::query_as(RUNNING).fetch_all(&mut self.0).await?)
    }
}

impl ServerFacts {
    pub fn check_fit(&self) -> Result<()> {
        if self.major_version < 14 || self.encoding != "UTF8" {
            return Err(StoreError::UnfitServer { version: self.major_version, encoding: self.encoding.clone() });
        }
        // Limits and the firm's lock rely on each statement seeing what was committed before it.
        if self.isolation != "read committed" {
            return Err(StoreError::UnfitIsolation(self.isolation.clone()));
        }
        Ok(())
    }
}
