//! Everything that Errand keeps in Postgres: all the SQL, sealed secrets, the call writer and the private server.

pub mod access;
pub mod audit;
pub mod calls;
pub mod change;
pub mod drafts;
mod erasure;
mod error;
pub mod firms;
pub mod inspection;
pub mod local;
pub mod nodes;
pub mod notifications;
pub mod people;
pub mod retention;
pub mod rotation;
pub mod sealing;
mod secrets;
pub mod sign_in;
pub mod token;
mod unfinished;
mod upkeep;

use std::{sync::Arc, time::Duration};

pub use error::{Result, StoreError};
use inspection::Inspection;
use sealing::Keyring;
pub use sqlx::postgres::PgConnectOptions;
use sqlx::{
    Connection, PgConnection, PgPool,
    migrate::{MigrateError, Migrator},
    postgres::PgPoolOptions,
};
use tower_sessions::SessionStore;
use tower_sessions_sqlx_store::PostgresStore;

/// How long a call waits for Postgres at each step, so that an outage is an answer within 5 s.
pub const PATIENCE: Duration = Duration::from_secs(4);

const POOL_SIZE: u32 = 10;
const MIGRATION_LOCK: i64 = 0x6572_7261_6e64;

static MIGRATOR: Migrator = sqlx::migrate!("../../migrations");

#[derive(Clone)]
pub struct Store {
    pool: PgPool,
    sessions: PostgresStore,
    keyring: Arc<Keyring>,
}

impl Store {
    /// Connects, migrates, and checks that the keyring opens what is sealed there.
    pub async fn open(options: PgConnectOptions, keyring: Keyring) -> Result<Self> {
        let mut inspection = Inspection::connect(&options).await?;
        let server = inspection.server().await?;
        server.check_fit()?;
        let Inspection(mut connection) = inspection;
        migrate(&mut connection).await?;
        keyring.register(&mut connection).await?;
        connection.close().await?;
        let pool = PgPoolOptions::new().max_connections(POOL_SIZE).acquire_timeout(PATIENCE);
        let (pool, schema) = (pool.connect_lazy_with(for_errand(options)), server.schema.unwrap_or_default());
        let sessions = PostgresStore::new(pool.clone()).with_schema_name(&schema);
        let sessions = sessions.and_then(|store| store.with_table_name("sessions"));
        Ok(Self { pool, sessions: sessions.map_err(|_| StoreError::UnfitSchema(schema))?, keyring: Arc::new(keyring) })
    }

    /// For the dashboard's cookies.
    pub fn sessions(&self) -> impl SessionStore + Clone + use<> {
        self.sessions.clone()
    }

    pub fn keyring(&self) -> &Keyring {
        &self.keyring
    }

    /// On the database's clock, which all nodes share.
    pub async fn now(&self) -> Result<time::OffsetDateTime> {
        Ok(sqlx::query_scalar("SELECT now()").fetch_one(&self.pool).await?)
    }

    /// Runs `work` within [`PATIENCE`]. After an outage the connection is dropped: the pool would wait on a silent one, and
    /// keep one to a server that a failover has left read-only.
    async fn promptly<T>(&self, work: impl AsyncFnOnce(&mut PgConnection) -> Result<T>) -> Result<T> {
        let deadline = tokio::time::Instant::now() + PATIENCE;
        let acquired = tokio::time::timeout_at(deadline, self.pool.acquire()).await;
        let mut connection = acquired.map_err(|_| StoreError::TimedOut)??;
        let finished = tokio::time::timeout_at(deadline, work(&mut connection)).await;
        let finished = finished.unwrap_or(Err(StoreError::TimedOut));
        if finished.as_ref().is_err_and(StoreError::is_outage) {
            drop(connection.detach());
        }
        finished
    }
}

fn for_errand(options: PgConnectOptions) -> PgConnectOptions {
    // PgBouncer refuses a connection that sets extra_float_digits.
    options.application_name("errand").extra_float_digits(None)
}

async fn migrate(connection: &mut PgConnection) -> Result<()> {
    let mut transaction = connection.begin().await?;
    // sqlx's own lock belongs to the session, which PgBouncer shares between clients.
    sqlx::query("SELECT pg_advisory_xact_lock($1)").bind(MIGRATION_LOCK).execute(&mut *transaction).await?;
    match Migrator::with_migrations(MIGRATOR.iter().cloned().collect()).set_locking(false).run(&mut *transaction).await
    {
        Err(MigrateError::VersionMissing(_)) => return Err(StoreError::NewerDatabase),
        migrated => migrated?,
    }
    sqlx::query("SELECT ensure_call_partition(now())").execute(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}
