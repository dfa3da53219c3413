//! Errand's configuration model, its validation and the rules of a call. No I/O.

#[macro_use]
mod choice;

pub mod address;
pub mod arguments;
pub mod condition;
pub mod configuration;
pub mod document;
pub mod fault;
pub mod field_path;
pub mod hook;
pub mod json;
pub mod manifest;
pub mod number;
pub mod outcome;
pub mod policy;
pub mod providers;
pub mod record;
pub mod redact;
pub mod schema;
pub mod secret;
pub mod suggest;
pub mod text;
pub mod validate;
pub mod words;

#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
