//! One private Postgres for the process, and a database in it for each test.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf};

use errand_store::local::{IfRunning, LocalPostgres};
use nix::{sys::signal::kill, unistd::Pid};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tokio::sync::OnceCell;

const FOLDER_PREFIX: &str = "errand-test-postgres-";

static SERVER: OnceCell<LocalPostgres> = OnceCell::const_new();

pub struct Database {
    pub name: String,
    pub url: String,
    /// The server's socket.
    pub socket: PathBuf,
}

/// A folder that the `postgres` user can pass through, as a data folder's parents must be when tests run as root.
pub fn reachable_temp_dir() -> tempfile::TempDir {
    tempfile::Builder::new()
        .prefix("errand-")
        .permissions(fs::Permissions::from_mode(0o711))
        .tempdir_in("/tmp")
        .unwrap()
}

impl Database {
    pub async fn new() -> Self {
        let server = SERVER.get_or_init(start).await;
        let name = format!("test_{}", uuid::Uuid::now_v7().simple());
        let mut connection = PgConnection::connect_with(&server.options()).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&mut connection).await.unwrap();
        let socket = server.options().get_socket().unwrap().join(".s.PGSQL.5432");
        Self { url: server.url(&name), name, socket }
    }

    pub async fn connect(&self) -> PgConnection {
        PgConnection::connect(&self.url).await.unwrap()
    }

    /// For moving a deadline or a date, so that no test sleeps to make time pass.
    pub async fn execute(&self, sql: &str) {
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut self.connect().await).await.unwrap();
    }

    /// The one number that `sql` selects.
    pub async fn count(&self, sql: &str) -> i64 {
        sqlx::query_scalar(AssertSqlSafe(sql)).fetch_one(&mut self.connect().await).await.unwrap()
    }

    /// Everything in it, as `pg_dump` writes it.
    pub fn dump(&self) -> String {
        let pg_dump = errand_store::local::Programs::find(None).unwrap().path("pg_dump");
        let output = std::process::Command::new(pg_dump).arg(&self.url).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        // These lines have a random key, in which a test might find what it looks for.
        let is_data = |line: &&str| !line.starts_with(r"\restrict ") && !line.starts_with(r"\unrestrict ");
        String::from_utf8_lossy(&output.stdout).split_inclusive('\n').filter(is_data).collect()
    }
}

/// A static is never dropped, so each run clears up after those that have ended.
async fn start() -> LocalPostgres {
    for entry in fs::read_dir("/tmp").unwrap().flatten() {
        let owner = entry.file_name().to_string_lossy().strip_prefix(FOLDER_PREFIX).and_then(|pid| pid.parse().ok());
        if owner.is_some_and(|pid| kill(Pid::from_raw(pid), None) == Err(nix::Error::ESRCH)) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    let folder = PathBuf::from(format!("/tmp/{FOLDER_PREFIX}{}", std::process::id()));
    LocalPostgres::start(&folder, IfRunning::Refuse).await.unwrap_or_else(|error| panic!("{error}"))
}
