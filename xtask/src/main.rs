//! The project's chores.

mod bench;
mod browser;
mod conformance;
mod dist;
mod fuzz;
mod install;
mod lint;
mod pgbouncer;
mod shell;
mod soak;

use std::{os::unix::process::CommandExt, process::Command};

use clap::Parser;
use shell::{build_errand, cargo, run};

/// Errand's chores, run as `cargo xtask`.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    /// Build Errand, and run it with a sample firm and a sample API.
    Demo {
        /// Passed to `errand demo`, such as `--listen 127.0.0.1:9000`.
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Run every test.
    Test,
    /// Run the journeys through the dashboard in Chromium.
    E2e {
        /// Passed to the test binary, such as part of a test's name.
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Retake the screenshots in docs/images from the demo.
    Screenshots,
    /// Run the linters and type checkers for Python, TypeScript, JavaScript and PHP.
    Lint,
    /// Measure the release build's speed (Linux only).
    Bench(bench::Bench),
    /// Make many writes through three nodes under faults, and check that none went wrong.
    Soak(soak::Soak),
    /// Make the fastest build, and pack it with its licences and completions into target/dist.
    Dist(dist::Dist),
    /// Feed the parsers mutated input.
    Fuzz(fuzz::Fuzz),
    /// Measure Errand against public test suites.
    #[command(subcommand)]
    Conformance(conformance::Suite),
}

fn main() -> anyhow::Result<()> {
    match Chore::parse() {
        Chore::Demo { arguments } => {
            install::postgres()?;
            Err(Command::new(build_errand(false)?).arg("demo").args(arguments).exec().into())
        }
        Chore::Test => test(),
        Chore::E2e { arguments } => browser::journeys(&arguments),
        Chore::Screenshots => browser::screenshots(),
        Chore::Lint => lint::all(),
        Chore::Bench(bench) => bench.run(),
        Chore::Soak(soak) => soak.run(),
        Chore::Dist(dist) => dist.run(),
        Chore::Fuzz(fuzz) => fuzz.run(),
        Chore::Conformance(suite) => suite.run(),
    }
}

fn test() -> anyhow::Result<()> {
    install::postgres()?;
    pgbouncer::install()?;
    install::program("curl", &["curl"], &["curl"])?;
    install::program("openssl", &["openssl"], &["openssl"])?;
    install::interop()?;
    run(&mut cargo(&["test"]))?;
    browser::journeys(&[])?;
    let program = build_errand(false)?;
    dist::rehearsal::run(&program, &[], 500)?;
    soak::Soak::short(program).run()
}
