//! A release build that is optimised with a profile of real calls. A call runs through far more code than a processor
//! caches, so laying the hot parts side by side saves much of its time.

use std::{fs, path::PathBuf, process::Command};

use anyhow::{Context, Result};

use super::rehearsal;
use crate::{
    install,
    shell::{build_errand_with, output_of, root, run},
};

const REHEARSED_CALLS: u64 = 60_000;

pub fn build() -> Result<PathBuf> {
    let compiler = output_of(Command::new("rustc").arg("-vV"))?;
    let fact = |name| compiler.lines().find_map(|line| line.strip_prefix(name)).context("rustc named no host or LLVM");
    let (host, llvm) = (fact("host: ")?, fact("LLVM version: ")?);
    let merger = install::llvm_profdata(llvm.split('.').next().unwrap_or(llvm))?;
    install::postgres()?;

    let counting = release(host, &["-Cprofile-generate"])?;
    let counts = tempfile::tempdir()?;
    let file = counts.path().join("%p.profraw").display().to_string();
    rehearsal::run(&counting, &[("LLVM_PROFILE_FILE", &file)], REHEARSED_CALLS)?;
    let profile = root().join("target/errand.profdata");
    fs::create_dir_all(root().join("target"))?;
    let raw = fs::read_dir(&counts)?.map(|file| Ok(file?.path())).collect::<Result<Vec<_>>>()?;
    run(Command::new(merger).args(["merge", "-o"]).arg(&profile).args(raw))?;
    // Without the second flag, LLVM would optimise for size whatever was not rehearsed.
    release(host, &[&format!("-Cprofile-use={}", profile.display()), "-Cllvm-args=-pgso=false"])
}

/// Naming the target keeps the flags away from build scripts and macros.
fn release(host: &str, flags: &[&str]) -> Result<PathBuf> {
    build_errand_with(|build| {
        build.args(["--release", "--locked", "--target", host]).env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
    })
}
