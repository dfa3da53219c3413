//! Installs the programs that a chore needs and the machine lacks, saying so first.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};
use errand_store::local::Programs;

use crate::shell::{is_on_path, output_of, root, run};

pub fn postgres() -> Result<()> {
    if Programs::find(None).is_err() {
        package("Postgres", &["postgresql"], &["postgresql@17"])?;
    }
    Ok(Programs::find(None).map(drop)?)
}

/// The runtimes and pinned packages of `interop/` and `examples/`.
pub fn interop() -> Result<()> {
    program("php", &["php-cli"], &["php"])?;
    node_packages("interop")?;
    node_packages("examples/agents/typescript")?;
    let (lock, venv) = (root().join("interop/requirements.txt"), root().join("interop/.venv"));
    once_for(&lock, &venv.join("installed.txt"), || {
        // Debian keeps what makes a virtual environment in a package of its own.
        if !succeeds(Command::new("python3").args(["-c", "import ensurepip"])) {
            package("Python", &["python3-venv"], &["python"])?;
        }
        run(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&venv))?;
        run(Command::new(venv.join("bin/pip"))
            .args(["install", "--quiet", "--disable-pip-version-check", "-r"])
            .arg(&lock))
    })
}

pub fn node_packages(folder: &str) -> Result<()> {
    program("npm", &["nodejs", "npm"], &["node"])?;
    let folder = root().join(folder);
    once_for(&folder.join("package-lock.json"), &folder.join("node_modules/.installed-lock.json"), || {
        run(Command::new("npm").current_dir(&folder).args(["ci", "--ignore-scripts", "--no-audit", "--no-fund"]))
    })
}

/// The program to run for Node 22 or later, which is newer than many distributions have.
pub fn node_22() -> Result<String> {
    if succeeds(Command::new("node").args(["-e", "process.exit(+(parseInt(process.versions.node) < 22))"])) {
        return Ok("node".to_owned());
    }
    let folder = root().join("target/node-22");
    if !folder.join("bin/node").exists() {
        ensure!(is_on_path("micromamba"), "this needs Node 22 or later on the PATH, or micromamba to install it with");
        eprintln!("Node 22 is missing. Installing it from conda-forge into {}", folder.display());
        run(Command::new("micromamba").args(["create", "-yq", "-c", "conda-forge", "nodejs=22", "-p"]).arg(&folder))?;
    }
    Ok(folder.join("bin/node").display().to_string())
}

/// The program that merges the compiler's profiles, which must be of the compiler's own LLVM.
pub fn llvm_profdata(major: &str) -> Result<PathBuf> {
    let libraries = output_of(Command::new("rustc").args(["--print", "target-libdir"]))?;
    let from_rustup = Path::new(libraries.trim()).with_file_name("bin/llvm-profdata");
    if from_rustup.exists() {
        return Ok(from_rustup);
    }
    let name = format!("llvm-profdata-{major}");
    program(&name, &[&format!("llvm-{major}")], &[])
        .context("run `rustup component add llvm-tools`, then this again")?;
    Ok(name.into())
}

/// Installs the packages unless `program` is on the PATH.
pub fn program(program: &str, apt: &[&str], brew: &[&str]) -> Result<()> {
    if !is_on_path(program) {
        package(program, apt, brew)?;
    }
    ensure!(is_on_path(program), "{program} was installed, but is not on the PATH");
    Ok(())
}

pub fn package(what: &str, apt: &[&str], brew: &[&str]) -> Result<()> {
    if is_on_path("apt-get") {
        eprintln!("{what} is missing. Installing it with: apt-get install {}", apt.join(" "));
        run(as_root("apt-get").args(["update", "-qq"]))?;
        run(as_root("apt-get").args(["install", "-y", "-qq"]).args(apt))
    } else if is_on_path("brew") {
        eprintln!("{what} is missing. Installing it with: brew install {}", brew.join(" "));
        run(Command::new("brew").arg("install").args(brew))
    } else {
        bail!("{what} is missing, and this machine has neither apt nor Homebrew. Install it, then run this again")
    }
}

fn as_root(program: &str) -> Command {
    let is_root = nix::unistd::geteuid().is_root();
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", program]);
    command
}

fn succeeds(command: &mut Command) -> bool {
    command.output().is_ok_and(|output| output.status.success())
}

/// Does `install` unless `stamp` shows that it was done for this very `lock` file.
fn once_for(lock: &Path, stamp: &Path, install: impl FnOnce() -> Result<()>) -> Result<()> {
    if fs::read(stamp).ok() != Some(fs::read(lock)?) {
        eprintln!("Installing the packages in {}", lock.display());
        install()?;
        fs::copy(lock, stamp)?;
    }
    Ok(())
}
