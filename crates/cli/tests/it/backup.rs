//! `errand backup` and `errand restore`.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use errand_testkit::{Database, SECRET, Stage, reachable_temp_dir};
use serde_json::json;

use crate::{
    commands::run,
    live,
    starting::{on_private_postgres, refusal, with},
};

const TOOLS: &str = "auth: {type: bearer, secret: KEY}\nsecrets: {KEY: THE_SECRET}
endpoints: [{method: POST}, {name: ask, method: POST, tool: {require_approval: true}}]";

async fn done(command: Command) -> String {
    let (succeeded, printed, errors) = run(command).await;
    assert!(succeeded, "{errors}");
    printed
}

async fn assert_calls_work(stage: &Stage) {
    stage.call(json!({})).await.ended("succeeded");
    assert_eq!(stage.api.last().header("authorization").unwrap(), format!("Bearer {SECRET}"));
}

#[tokio::test]
async fn a_backup_of_a_running_server_restores_into_an_empty_folder() {
    let (old, new) = (reachable_temp_dir(), reachable_temp_dir());
    let mut stage = on_private_postgres(old.path()).await;
    stage.go_live(TOOLS).await;
    let first = stage.call(json!({"call_id": "once"})).await.ended("succeeded");
    let (file, key) = (old.path().join("errand.backup"), old.path().join("secret.key"));
    let (backup, restore) = (["backup", file.to_str().unwrap()], ["restore", file.to_str().unwrap()]);
    assert!(done(stage.command(&backup)).await.contains(key.to_str().unwrap()));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
    assert!(refusal(stage.command(&backup)).await.contains("already exists"));
    stage.node.stop().await;
    assert!(refusal(stage.command(&restore)).await.contains("not empty"));

    let elsewhere = [("ERRAND_DATA_DIR", new.path().to_str().unwrap())];
    assert!(refusal(with(stage.command(&["backup", "none"]), &elsewhere)).await.contains("nothing to back up"));
    assert!(done(with(stage.command(&restore), &elsewhere)).await.contains("Copy its secret.key"));
    fs::copy(key, new.path().join("secret.key")).unwrap();
    stage.node = stage.another_node(&elsewhere).await;
    assert_eq!(stage.call(json!({"call_id": "once"})).await.ok(), first);
    assert_eq!(stage.api.count(), 1);
    assert_calls_work(&stage).await;
}

#[tokio::test]
async fn a_restore_is_whole_or_nothing_and_sends_no_write_again() {
    let (mut stage, folder, empty) = (live(TOOLS).await, tempfile::tempdir().unwrap(), Database::new().await);
    let [approved, held] =
        [stage.call(json!({"tool": "ask"})).await.ok(), stage.call(json!({"tool": "ask"})).await.ok()];
    stage.node.stop().await;
    let id = approved["id"].as_str().unwrap();
    stage.database.execute(&format!("UPDATE open_calls SET state = 'approved' WHERE id = '{id}'")).await;
    let [file, damaged] = ["whole", "damaged"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    let with_password = stage.database.url.replace('@', ":p%40ss@");
    done(with(stage.command(&["backup", &file]), &[("DATABASE_URL", &with_password)])).await;

    let (bytes, elsewhere) = (fs::read(&file).unwrap(), [("DATABASE_URL", empty.url.as_str())]);
    for (content, words) in [(&bytes[..bytes.len() - 200], "nothing was restored"), (b"SELECT 1", "not a file from")] {
        fs::write(&damaged, content).unwrap();
        assert!(refusal(with(stage.command(&["restore", &damaged]), &elsewhere)).await.contains(words));
    }
    assert!(done(with(stage.command(&["restore", &file]), &elsewhere)).await.contains("ERRAND_SECRET_KEY fits"));
    stage.node = stage.another_node(&elsewhere).await;
    stage.outcome_of(&approved).await.ended("unknown/interrupted");
    assert_eq!(stage.record_of(&held).await["approval"]["held_by"], "unknown_write");
    empty.execute("UPDATE open_calls SET deadline = now()").await;
    stage.outcome_of(&held).await.ended("unknown/interrupted");
    assert!(stage.record_of(&held).await["cause"].as_str().unwrap().contains("restored from a backup"));
    assert_eq!(stage.api.count(), 0);
    assert_calls_work(&stage).await;
}
