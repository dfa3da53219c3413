//! The archive from which Errand is installed without Rust.

mod profiled;
pub mod rehearsal;

use std::{
    env::consts::{ARCH, OS},
    fs::{self, File},
    path::PathBuf,
    process::Command,
};

use anyhow::{Context, Result};

use crate::shell::{root, run};

/// Each file of the repository that is packed, and its name in the archive.
const FILES: [(&str, &str); 4] = [
    ("LICENSE-APACHE", "LICENSE-APACHE"),
    ("LICENSE-MIT", "LICENSE-MIT"),
    ("deploy/errand.service", "errand.service"),
    ("docs/manifest.schema.json", "manifest.schema.json"),
];
/// Under the names that each shell looks for.
const COMPLETIONS: [(&str, &str); 3] = [("bash", "errand.bash"), ("zsh", "_errand"), ("fish", "errand.fish")];

#[derive(clap::Args)]
pub struct Dist {
    /// Pack this program instead of building one.
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

impl Dist {
    pub fn run(self) -> Result<()> {
        let binary = self.binary.map_or_else(profiled::build, Ok)?;
        let (name, work) = (format!("errand-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION")), tempfile::tempdir()?);
        let folder = work.path().join(&name);
        fs::create_dir_all(folder.join("completions"))?;
        fs::copy(&binary, folder.join("errand")).with_context(|| format!("cannot read {}", binary.display()))?;
        for (from, to) in FILES {
            fs::copy(root().join(from), folder.join(to)).with_context(|| format!("cannot read {from}"))?;
        }
        for (shell, file) in COMPLETIONS {
            let file = File::create(folder.join("completions").join(file))?;
            run(Command::new(folder.join("errand")).args(["completions", shell]).stdout(file))?;
        }
        let archives = root().join("target/dist");
        fs::create_dir_all(&archives)?;
        let archive = archives.join(format!("{name}.tar.gz"));
        // Unpacked by root, the files must not belong to whoever has the builder's user id there.
        let mut tar = Command::new("tar");
        run(tar.args(["--owner=0", "--group=0", "-czf"]).arg(&archive).arg("-C").arg(work.path()).arg(name))?;
        println!("{}", archive.display());
        Ok(())
    }
}
