//! `errand doctor`: checks the database, the key, the address and the clock, and changes nothing.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use errand_store::{
    StoreError,
    inspection::{Inspection, ServerFacts, Tables},
    local::{IfRunning, Programs},
    nodes::RunningNode,
};
use time::OffsetDateTime;

use crate::{
    client::http_client,
    files::print,
    keys::KeySource,
    server::resolve,
    settings::{Address, Storage},
};

/// Past this, records from different nodes are out of order enough to confuse.
const NOTABLE_SKEW: time::Duration = time::Duration::seconds(2);
/// Past this, APIs begin to refuse signed requests.
const HARMFUL_SKEW: time::Duration = time::Duration::seconds(60);

#[derive(Args)]
#[command(after_help = "Run it with the same settings as `errand serve`, whether or not that is running.")]
pub struct Doctor {
    #[command(flatten)]
    address: Address,
    #[command(flatten)]
    storage: Storage,
}

#[derive(Clone, Copy, PartialEq)]
enum Grade {
    Ok,
    Note,
    Fault,
}

#[derive(Default)]
struct Report(Vec<(Grade, &'static str, String)>);

impl Doctor {
    pub async fn run(self) -> Result<()> {
        let mut report = Report::default();
        let nodes = self.check_storage(&mut report).await.unwrap_or_else(|error| {
            report.add(Grade::Fault, "database", format_args!("{error:#}"));
            Vec::new()
        });
        if let Err(error) = self.check_address(&mut report, !nodes.is_empty()).await {
            report.add(Grade::Fault, "address", format_args!("{error:#}"));
        }
        for (grade, topic, finding) in &report.0 {
            print(&format!("{:<6} {topic:<9} {finding}", ["ok", "note", "FAULT"][*grade as usize]))?;
        }
        let faults = report.0.iter().filter(|(grade, ..)| *grade == Grade::Fault).count();
        ensure!(faults == 0, "{faults} thing{} to mend", if faults == 1 { "" } else { "s" });
        Ok(())
    }

    async fn check_storage(&self, report: &mut Report) -> Result<Vec<RunningNode>> {
        let keys = self.storage.keys()?;
        if !self.storage.has_database()? {
            Programs::find(None)?;
            let folder = self.storage.folder.path()?;
            report.add(
                Grade::Note,
                "database",
                format_args!("none yet; the first start makes it in {}", folder.display()),
            );
            check_key(report, &keys, None).await?;
            return Ok(Vec::new());
        }
        let located = self.storage.locate(IfRunning::Attach).await?;
        let mut database = located.inspect().await?;
        let before = OffsetDateTime::now_utc();
        let server = database.server().await?;
        // The database read its clock at some moment between these two.
        let skew = (before - server.now).max(server.now - OffsetDateTime::now_utc());
        let tables = database.tables().await?;
        check_server(report, &server, tables);
        let is_in_use = matches!(tables, Tables::Older | Tables::Current);
        check_key(report, &keys, is_in_use.then_some(&mut database)).await?;
        check_clock(report, skew);
        let nodes = if is_in_use { database.running_nodes().await? } else { Vec::new() };
        for RunningNode { name, version, .. } in &nodes {
            let grade = if version == env!("CARGO_PKG_VERSION") { Grade::Ok } else { Grade::Note };
            report.add(grade, "node", format_args!("{name} runs Errand {version}"));
        }
        Ok(nodes)
    }

    async fn check_address(&self, report: &mut Report, is_running: bool) -> Result<()> {
        let listening = resolve(&self.address.listen).await?;
        let public = self.address.public_url(listening)?;
        let is_local = match public.url.host() {
            Some(url::Host::Ipv4(ip)) => ip.is_loopback(),
            Some(url::Host::Ipv6(ip)) => ip.is_loopback(),
            host => host == Some(url::Host::Domain("localhost")),
        };
        let url = public.link("");
        if !public.is_configured && !listening.ip().is_loopback() {
            let advice = "Set ERRAND_PUBLIC_URL to the address that people use";
            report.add(
                Grade::Fault,
                "address",
                format_args!("Errand listens on {listening}, but links lead to {url}. {advice}"),
            );
        } else if public.url.scheme() == "http" && !is_local {
            let advice = "Put a TLS proxy in front, and name it in ERRAND_PUBLIC_URL";
            report.add(Grade::Fault, "address", format_args!("{url} carries passwords and keys unencrypted. {advice}"));
        }
        if !is_running {
            let (grade, finding) = match tokio::net::TcpListener::bind(listening).await {
                Ok(_) => (Grade::Ok, format!("no node is running, and {listening} is free")),
                Err(error) => {
                    (Grade::Fault, format!("cannot listen on {listening}: {error}. Choose another with --listen"))
                }
            };
            report.add(grade, "address", finding);
            return Ok(());
        }
        let asked =
            async { http_client(Duration::from_secs(10))?.get(public.link("/readyz")).send().await?.text().await };
        let advice = "Check ERRAND_PUBLIC_URL and the proxy";
        let (grade, finding) = match asked.await.map_err(anyhow::Error::new) {
            Ok(text) if text.trim() == "ready" => (Grade::Ok, format!("{url} is ready")),
            Ok(_) => (Grade::Fault, format!("{url} answers, but not as a ready Errand. {advice}")),
            Err(error) => (Grade::Fault, format!("cannot reach {url}: {}. {advice}", error.root_cause())),
        };
        report.add(grade, "address", finding);
        Ok(())
    }
}

impl Report {
    fn add(&mut self, grade: Grade, topic: &'static str, finding: impl ToString) {
        self.0.push((grade, topic, finding.to_string()));
    }
}

fn check_server(report: &mut Report, server: &ServerFacts, tables: Tables) {
    let version = server.major_version;
    let (grade, finding) = match (server.check_fit(), tables) {
        (Err(error), _) => (Grade::Fault, error.to_string()),
        (_, Tables::Newer) => (Grade::Fault, StoreError::NewerDatabase.to_string()),
        _ if server.read_only => (Grade::Fault, "it is read-only. Point DATABASE_URL at the primary".into()),
        (_, Tables::Foreign) => {
            (Grade::Note, "it has another program's tables. Give Errand a database of its own".into())
        }
        (_, Tables::None) => (Grade::Ok, format!("Postgres {version}, empty; the first start makes the tables")),
        (_, Tables::Older) => {
            (Grade::Note, format!("Postgres {version}; the next start migrates it, so back it up first"))
        }
        (_, Tables::Current) => (Grade::Ok, format!("Postgres {version}, up to date")),
    };
    report.add(grade, "database", finding);
    if !server.fsync {
        report.add(
            Grade::Fault,
            "database",
            "fsync is off, so after a power cut a write could be sent twice. Turn it on",
        );
    }
}

async fn check_key(report: &mut Report, keys: &KeySource, database: Option<&mut Inspection>) -> Result<()> {
    let (grade, finding) = match (keys.read(), database) {
        (Err(error), _) => (Grade::Fault, format!("{error:#}")),
        (Ok(None), None) => (Grade::Note, format!("none yet; the first start makes {keys}")),
        (Ok(None), Some(_)) => (Grade::Fault, format!("{keys} is missing. Put it back, or set ERRAND_SECRET_KEY")),
        (Ok(Some(_)), None) => (Grade::Ok, format!("{keys} is well formed")),
        (Ok(Some(keyring)), Some(database)) => match database.check_keys(&keyring).await {
            Err(error) => (Grade::Fault, error.to_string()),
            Ok(()) if keyring.has_newer_key() || database.is_rotating().await? => {
                (Grade::Note, "a rotation is not finished. Run `errand secrets rotate`".into())
            }
            Ok(()) => (Grade::Ok, format!("{keys} fits the database")),
        },
    };
    report.add(grade, "key", finding);
    if keys.is_readable_by_others() {
        report.add(Grade::Fault, "key", format_args!("other users can read it. Run: chmod 600 {keys}"));
    }
    Ok(())
}

fn check_clock(report: &mut Report, skew: time::Duration) {
    if skew < NOTABLE_SKEW {
        return report.add(Grade::Ok, "clock", "this machine and the database agree");
    }
    let grade = if skew < HARMFUL_SKEW { Grade::Note } else { Grade::Fault };
    let seconds = skew.whole_seconds();
    report.add(grade, "clock", format_args!("this machine and the database are {seconds} s apart. Run NTP on both"));
}
