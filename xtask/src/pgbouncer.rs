//! Gets the tests a PgBouncer that keeps track of prepared statements.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use anyhow::{Context, Result};
use errand_testkit::Pooler;

use crate::{
    install,
    shell::{output_of, run},
};

const NEWER_DEBIAN: &str = "trixie";
/// The newer build needs its own C library, and finds its other libraries on the system.
const WRAPPER: &str = r#"#!/bin/sh
here=$(dirname "$0")
for loader in "$here"/usr/lib/*-linux-gnu/ld-linux*; do
    exec "$loader" --library-path "$(dirname "$loader")" "$here/usr/sbin/pgbouncer" "$@"
done
"#;

pub fn install() -> Result<()> {
    if Pooler::program().is_none() {
        install::package("PgBouncer 1.21 or later", &["pgbouncer"], &["pgbouncer"])?;
    }
    if Pooler::program().is_none() {
        unpack_newer()?;
    }
    Pooler::program().map(drop).context("install PgBouncer 1.21 or later, then run this again")
}

/// From the mirror that apt already uses, checked by apt, and without changing the system.
fn unpack_newer() -> Result<()> {
    let folder = Pooler::spare_folder();
    eprintln!("The system's PgBouncer is too old. Unpacking Debian {NEWER_DEBIAN}'s into {}", folder.display());
    let mirrors =
        output_of(Command::new("apt-get").args(["indextargets", "--format", "$(REPO_URI)", "Label: Debian"]))?;
    let mirror = mirrors.lines().next().context("this is not Debian; install PgBouncer 1.21 or later")?;
    let work = tempfile::tempdir()?;
    let source = format!("deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] {mirror} {NEWER_DEBIAN} main");
    fs::write(work.path().join("sources.list"), source)?;
    fs::create_dir_all(work.path().join("lists/partial"))?;
    let here = work.path().display();
    let options = [
        format!("-oDir::Etc::SourceList={here}/sources.list"),
        format!("-oDir::State::Lists={here}/lists"),
        format!("-oDir::Cache={here}"),
        "-oDir::Etc::SourceParts=/dev/null".to_owned(),
    ];
    for arguments in [&["update"][..], &["download", "-t", NEWER_DEBIAN, "pgbouncer", "libc6"]] {
        run(Command::new("apt-get").arg("-qq").args(&options).args(arguments).current_dir(&work))?;
    }
    fs::create_dir_all(&folder)?;
    for file in fs::read_dir(&work)?.flatten().map(|entry| entry.path()) {
        if file.extension().is_some_and(|extension| extension == "deb") {
            run(Command::new("dpkg-deb").arg("--extract").args([&file, &folder]))?;
        }
    }
    fs::write(folder.join("pgbouncer"), WRAPPER)?;
    Ok(fs::set_permissions(folder.join("pgbouncer"), fs::Permissions::from_mode(0o755))?)
}
