//! The private Postgres, what stops a start, and `errand doctor`.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, process::Command};

use errand_store::sealing::Keyring;
use errand_testkit::{Stage, reachable_temp_dir, until};
use nix::sys::signal::Signal;
use serde_json::json;

use crate::{ERRAND, commands::run, stage};

const SERVE: [&str; 3] = ["serve", "--listen", "127.0.0.1:0"];

pub async fn on_private_postgres(folder: &Path) -> Stage {
    let folder = folder.to_str().unwrap();
    Stage::with(ERRAND, &[("DATABASE_URL", ""), ("ERRAND_SECRET_KEY", ""), ("ERRAND_DATA_DIR", folder)]).await
}

/// All that a command printed, which must have failed.
pub async fn refusal(command: Command) -> String {
    let (succeeded, printed, errors) = run(command).await;
    assert!(!succeeded, "{printed}");
    printed + &errors
}

pub fn with(mut command: Command, variables: &[(&str, &str)]) -> Command {
    command.envs(variables.iter().copied());
    command
}

/// The start is refused, and the doctor finds the same fault.
pub async fn assert_stopped(stage: &Stage, variables: &[(&str, &str)], words: &str) {
    for arguments in [SERVE, ["doctor", "--listen", &stage.node.url["http://".len()..]]] {
        let printed = refusal(with(stage.command(&arguments), variables)).await;
        assert!(printed.contains(words) && !printed.contains("hunter2"), "{printed}");
    }
}

async fn until_postgres_stops(folder: &Path) {
    until("Postgres to stop", async || (!folder.join("postgres/postmaster.pid").exists()).then_some(())).await;
}

#[tokio::test]
async fn the_private_postgres_lives_and_ends_with_errand_and_keeps_its_data() {
    let parent = reachable_temp_dir();
    let folder = parent.path().join("a long name, with 'quotes' ".repeat(5));
    let mut stage = on_private_postgres(&folder).await;
    stage.go_live("endpoints: [{}]").await;
    let call = stage.call(json!({})).await.ended("succeeded");
    for private in ["secret.key", "postgres"] {
        assert_eq!(folder.join(private).metadata().unwrap().permissions().mode() & 0o077, 0);
    }
    assert!(refusal(stage.command(&SERVE)).await.contains("another Errand is using"));

    assert!(stage.node.stop().await.success());
    assert!(!folder.join("postgres/postmaster.pid").exists());
    let (token, _) = stage.create_firm("Made while stopped", "second@example.com");
    assert!(!folder.join("postgres/postmaster.pid").exists());

    stage.node = stage.another_node(&[]).await;
    stage.node.get("/v1/admin/export", &token).await.ok();
    let last = stage.call(json!({})).await.ended("succeeded");
    stage.node.signal(Signal::SIGKILL);
    until_postgres_stops(&folder).await;
    stage.node = stage.another_node(&[]).await;
    for call in [call, last] {
        assert_eq!(stage.record_of(&call).await["outcome"], "succeeded");
    }
    stage.node.stop().await;

    fs::remove_file(folder.join("secret.key")).unwrap();
    assert_stopped(&stage, &[], "secret.key is missing").await;
    assert!(!folder.join("secret.key").exists());
    fs::write(folder.join("postgres/PG_VERSION"), "99\n").unwrap();
    assert_stopped(&stage, &[], "found no Postgres 99").await;
}

#[tokio::test]
async fn a_wrong_key_a_missing_server_and_a_newer_database_stop_the_start() {
    let (stage, empty) = (stage().await, tempfile::tempdir().unwrap());
    assert_stopped(&stage, &[("ERRAND_SECRET_KEY", &Keyring::generate().unwrap())], "sealed with another key").await;
    assert_stopped(&stage, &[("ERRAND_SECRET_KEY", "hunter2")], "32 bytes in Base64").await;
    let nowhere = format!("postgres://errand:hunter2@localhost/errand?host={}", empty.path().display());
    assert_stopped(&stage, &[("DATABASE_URL", &nowhere)], "Check DATABASE_URL").await;
    assert_stopped(&stage, &[("DATABASE_URL", "mysql://errand:hunter2@localhost/a")], "must look like").await;
    assert_stopped(&stage, &[("DATABASE_URL", &format!("{}_none", stage.database.url))], "does not exist").await;
    stage.database.execute("INSERT INTO _sqlx_migrations VALUES (9999, 'later', now(), true, '', 0)").await;
    assert_stopped(&stage, &[], "a newer Errand has used this database").await;
}

#[tokio::test]
async fn the_doctor_passes_a_sound_setup_and_names_a_wrong_address() {
    let stage = stage().await;
    let doctor = || stage.command(&["doctor", "--listen", &stage.node.url["http://".len()..]]);
    let (is_sound, report, _) = run(doctor()).await;
    let topics = Vec::from_iter(report.lines().filter_map(|line| line.strip_prefix("ok")?.split_whitespace().next()));
    assert!(is_sound && topics == ["database", "key", "clock", "node", "address"], "{report}");
    assert!(refusal(with(doctor(), &[("ERRAND_PUBLIC_URL", &stage.api.url)])).await.contains("not as a ready Errand"));

    // A database whose clock is five minutes ahead.
    let ahead = format!(
        "CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz RETURN now() + interval '5 minutes';
         ALTER DATABASE {} SET search_path = public, pg_catalog",
        stage.database.name
    );
    stage.database.execute(&ahead).await;
    assert!(refusal(doctor()).await.contains("Run NTP"));
}

#[tokio::test]
async fn the_doctor_makes_nothing() {
    let (stage, parent) = (stage().await, reachable_temp_dir());
    let folder = parent.path().join("data");
    let unset = [("DATABASE_URL", ""), ("ERRAND_SECRET_KEY", ""), ("ERRAND_DATA_DIR", folder.to_str().unwrap())];
    let (is_sound, report, _) = run(with(stage.command(&["doctor", "--listen", "127.0.0.1:0"]), &unset)).await;
    assert!(is_sound && report.contains("none yet") && !folder.exists(), "{report}");
}

#[tokio::test]
async fn another_isolation_level_stops_the_start() {
    let stage = stage().await;
    let name = &stage.database.name;
    stage.database.execute(&format!("ALTER DATABASE {name} SET default_transaction_isolation = 'serializable'")).await;
    assert_stopped(&stage, &[], "needs read committed").await;
}

#[tokio::test]
async fn a_sign_in_link_follows_the_settings_and_makes_no_database() {
    let (stage, empty) = (stage().await, reachable_temp_dir());
    let link =
        |variables: &[(&str, &str)]| with(stage.command(&["firm", "sign-in-link", "admin@example.com"]), variables);
    let url = format!("{}?connect_timeout=5&sslmode=disable", stage.database.url);
    let (_, printed, errors) = run(link(&[("ERRAND_LISTEN", "127.0.0.1:9000"), ("DATABASE_URL", &url)])).await;
    assert!(printed.starts_with("http://127.0.0.1:9000/welcome/"), "{printed}");
    assert_eq!(errors, "warning: `connect_timeout` in DATABASE_URL has no effect\n");
    let elsewhere = link(&[("DATABASE_URL", ""), ("ERRAND_DATA_DIR", empty.path().to_str().unwrap())]);
    assert!(refusal(elsewhere).await.contains("no database here"));
    assert_eq!(fs::read_dir(empty.path()).unwrap().count(), 0);
}
