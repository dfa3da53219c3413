//! What can go wrong in the store.

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(transparent)]
    Database(#[from] sqlx::Error),
    #[error("Postgres did not answer in time")]
    TimedOut,
    #[error("Postgres is read-only. DATABASE_URL must lead to the primary")]
    ReadOnly,
    #[error("the migration failed: {0}")]
    Migration(#[from] sqlx::migrate::MigrateError),
    #[error("a newer Errand has used this database. Run that version, or restore a backup from before the upgrade")]
    NewerDatabase,
    #[error("Errand needs Postgres 14 or later and a UTF8 database, but this is Postgres {version} with {encoding}")]
    UnfitServer { version: i32, encoding: String },
    #[error(
        "transactions here are {0} by default, but Errand needs read committed. Run: ALTER ROLE CURRENT_USER SET \
         default_transaction_isolation = 'read committed'"
    )]
    UnfitIsolation(String),
    #[error("the schema `{0}` must have a name of letters, digits and underscores")]
    UnfitSchema(String),
    #[error(
        "this database's secrets were sealed with another key. Set ERRAND_SECRET_KEY to that key, or put its \
         secret.key file back in the data folder"
    )]
    WrongKey,
    #[error(
        "DATABASE_URL leads to a pooler that does not keep track of prepared statements. In transaction mode, use \
         PgBouncer 1.21 or later with max_prepared_statements = 200; with an older one, use pool_mode = session"
    )]
    UnfitPooler,
    #[error("a sealed value does not open: it was changed, or moved from another row")]
    BrokenSeal,
    #[error("something stored cannot be read: {0}")]
    Unreadable(#[from] serde_json::Error),
    #[error("the system has no source of randomness: {0}")]
    Randomness(#[from] getrandom::Error),
    #[error("somebody already has an account with that email address")]
    EmailTaken,
}

impl StoreError {
    /// The SQLSTATE, if Postgres itself refused.
    pub(crate) fn code(&self) -> Option<std::borrow::Cow<'_, str>> {
        match self {
            Self::Database(error) => error.as_database_error()?.code(),
            _ => None,
        }
    }

    /// Whether Postgres could not be reached or is not taking work, so that trying later may help.
    pub fn is_outage(&self) -> bool {
        match (self, self.code()) {
            // Connections, read-only standbys, deadlocks, resources, lock waits, shutdown, I/O.
            (_, Some(code)) => {
                ["08", "25", "28", "40", "53", "55P03", "57", "58"].iter().any(|class| code.starts_with(class))
            }
            (Self::Database(error), None) => {
                use sqlx::Error::{Io, PoolClosed, PoolTimedOut, Protocol, Tls};
                matches!(error, Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed)
            }
            (other, None) => matches!(other, Self::TimedOut | Self::ReadOnly),
        }
    }
}
