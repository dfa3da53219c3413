//! The settings that several commands share, and opening the database that they name.

use std::{net::SocketAddr, path::PathBuf};

use anyhow::{Context, Result, anyhow};
use clap::Args;
use errand_executor::Mailer;
use errand_store::{
    PgConnectOptions, Store, StoreError,
    inspection::{Inspection, Tables},
    local::{IfRunning, LocalPostgres},
};
use errand_web::PublicUrl;
use url::Url;

use crate::keys::KeySource;

/// The parameters of a libpq URL that sqlx also knows.
const KNOWN_PARAMETERS: &str =
    "sslmode sslrootcert sslcert sslkey host hostaddr port dbname user password application_name options";

#[derive(Args)]
#[command(next_help_heading = "Storage")]
pub struct Storage {
    /// Your own Postgres, 14 or later. Without it, Errand runs a private one in the data folder
    #[arg(long, env = "DATABASE_URL", hide_env_values = true, value_name = "URL")]
    pub database_url: Option<String>,
    #[command(flatten)]
    pub folder: DataFolder,
    /// 32 bytes in Base64, which seal the secrets. Without it, a key is made once and kept in the data folder
    #[arg(long, env = "ERRAND_SECRET_KEY", hide_env_values = true, value_name = "KEY")]
    pub secret_key: Option<String>,
}

#[derive(Args)]
pub struct DataFolder {
    /// The data folder [default: /var/lib/errand for root, else `errand` in the user's data folder]
    #[arg(long, env = "ERRAND_DATA_DIR", value_name = "FOLDER")]
    pub data_dir: Option<PathBuf>,
}

#[derive(Args)]
pub struct Address {
    /// Where the server listens
    #[arg(long, env = "ERRAND_LISTEN", default_value = "127.0.0.1:8080", value_name = "HOST:PORT")]
    pub listen: String,
    /// The address that people use, for links, cookies and origin checks, such as https://errand.example.com
    #[arg(long, env = "ERRAND_PUBLIC_URL", value_name = "URL", value_parser = origin)]
    public_url: Option<Url>,
}

#[derive(Args)]
#[command(next_help_heading = "Email")]
pub struct Email {
    /// The server that sends notifications by email, such as smtps://user:password@mail.example.com
    #[arg(long, env = "ERRAND_SMTP_URL", hide_env_values = true, value_name = "URL")]
    smtp_url: Option<String>,
    /// Their sender, such as "Errand <errand@example.com>"
    #[arg(long, env = "ERRAND_SMTP_FROM", value_name = "ADDRESS")]
    smtp_from: Option<String>,
}

/// Dropping it stops the private Postgres, if this process started that.
pub struct Database {
    pub store: Store,
    _local: Option<LocalPostgres>,
}

/// A database that may be empty. Dropping it stops the private Postgres, if this process started that.
pub struct Located {
    pub url: String,
    options: PgConnectOptions,
    local: Option<LocalPostgres>,
}

impl Storage {
    pub async fn open(&self, if_running: IfRunning) -> Result<Database> {
        let keys = self.keys()?;
        let keyring = keys.read()?;
        let located = self.locate(if_running).await?;
        // A new key would only hide the fact that the right one is missing.
        if keyring.is_none() && !matches!(located.inspect().await?.tables().await?, Tables::None | Tables::Foreign) {
            // Unless another process, starting at the same moment, has just made it.
            let advice = "Put the file back, or set ERRAND_SECRET_KEY to the key";
            keys.read()?.with_context(|| format!("this database has a key, but {keys} is missing. {advice}"))?;
        }
        let keyring = keyring.map_or_else(|| keys.read_or_create(), Ok)?;
        let store = Store::open(located.options, keyring).await.map_err(explain)?;
        Ok(Database { store, _local: located.local })
    }

    pub async fn locate(&self, if_running: IfRunning) -> Result<Located> {
        if let Some(url) = given(&self.database_url) {
            let options = url.parse().ok().filter(|_| url.starts_with("postgres"));
            let options = options.context("DATABASE_URL must look like postgres://user:password@host/database")?;
            for (name, _) in Url::parse(url).iter().flat_map(Url::query_pairs) {
                if !KNOWN_PARAMETERS.split(' ').any(|known| known == name) {
                    eprintln!("warning: `{name}` in DATABASE_URL has no effect");
                }
            }
            return Ok(Located { url: url.to_owned(), options, local: None });
        }
        let local = LocalPostgres::start(&self.folder.path()?, if_running).await.map_err(|error| anyhow!("{error}"))?;
        Ok(Located { url: local.url("postgres"), options: local.options(), local: Some(local) })
    }

    /// False if [`Self::locate`] would make a new one.
    pub fn has_database(&self) -> Result<bool> {
        Ok(given(&self.database_url).is_some() || LocalPostgres::exists_in(&self.folder.path()?))
    }

    pub fn keys(&self) -> Result<KeySource> {
        Ok(match given(&self.secret_key) {
            Some(keys) => KeySource::Variable(keys.to_owned()),
            None => KeySource::File(self.folder.path()?.join("secret.key")),
        })
    }
}

impl Located {
    pub async fn inspect(&self) -> Result<Inspection> {
        Inspection::connect(&self.options).await.map_err(explain)
    }
}

impl DataFolder {
    pub fn path(&self) -> Result<PathBuf> {
        match &self.data_dir {
            Some(folder) => Ok(folder.clone()),
            // Postgres runs as another user then, who cannot reach into root's home.
            None if nix::unistd::geteuid().is_root() => Ok("/var/lib/errand".into()),
            None => Ok(dirs::data_local_dir().context("there is no home folder; set ERRAND_DATA_DIR")?.join("errand")),
        }
    }
}

impl Address {
    pub fn public_url(&self, mut listening: SocketAddr) -> Result<PublicUrl> {
        if listening.ip().is_unspecified() {
            listening.set_ip(std::net::Ipv4Addr::LOCALHOST.into());
        }
        let url = self.public_url.clone().map_or_else(|| format!("http://{listening}").parse(), Ok)?;
        Ok(PublicUrl { url, is_configured: self.public_url.is_some() })
    }
}

impl Email {
    pub fn mailer(&self) -> Result<Option<Mailer>> {
        match (given(&self.smtp_url), given(&self.smtp_from)) {
            (None, None) => Ok(None),
            (url, from) => Ok(Some(Mailer::new(url.unwrap_or_default(), from.unwrap_or_default())?)),
        }
    }
}

/// An empty variable counts as unset, as a compose file leaves it.
pub fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().map(str::trim).filter(|value| !value.is_empty())
}

fn explain(error: StoreError) -> anyhow::Error {
    if error.is_outage() {
        anyhow!("cannot reach Postgres: {error}. Check DATABASE_URL, and that the server is running")
    } else {
        anyhow!("cannot open the database: {error}")
    }
}

fn origin(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.path() == "/");
    url.ok_or("write a scheme and a host with no path, like https://errand.example.com")
}
