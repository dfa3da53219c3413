//! Runs other programs from the repository's root.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask)
}

pub fn cargo(arguments: &[&str]) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.args(arguments).current_dir(root());
    // `cargo run` set these for xtask. Build scripts watch some of them, and would rebuild on every switch.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command
}

pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(status.success(), "{:?} {:?} failed ({status})", command.get_program(), Vec::from_iter(command.get_args()));
    Ok(())
}

pub fn is_on_path(program: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(program).is_file())
}

pub fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_owned();
    let output = command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot run {program:?}"))?;
    ensure!(output.status.success(), "{program:?} failed ({})", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

pub fn build_errand(release: bool) -> Result<PathBuf> {
    build_errand_with(|build| build.args(release.then_some("--release")))
}

/// Builds `errand`, and says where cargo put it.
pub fn build_errand_with(options: impl FnOnce(&mut Command) -> &mut Command) -> Result<PathBuf> {
    let output =
        output_of(options(&mut cargo(&["build", "--bin", "errand", "--message-format=json-render-diagnostics"])))?;
    let messages = serde_json::Deserializer::from_str(&output).into_iter::<Value>();
    messages
        .flatten()
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .context("cargo built no program")
}
