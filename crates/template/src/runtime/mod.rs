//! One rendering: its state, and the nodes that the crate's runtime walks.

mod branches;
mod frame;
mod loops;
mod nodes;

use std::{
    cell::RefMut,
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

pub use branches::{Case, Comparison, Condition, If, Operator};
pub use frame::{KEY, NUMBER, RANGE, VARIABLE_PREFIX};
use liquid_core::{Renderable, Runtime, model::KString};
pub use loops::{Collection, For, Offset};
pub use nodes::{Assign, Capture, Counter, Cycle, Jump, Output, Text};

use crate::{RenderError, Rendered, Scope, Tables, analysis::Facts, body::Body, budget::Budget};

/// Kept in the runtime's registers, the one place that every node and filter can reach.
#[derive(Default)]
pub struct State {
    pub budget: Budget,
    pub tables: Option<Arc<Tables>>,
    pub now: i64,
    /// Where text goes: the body, or the innermost `capture`.
    body: Body,
    cycles: HashMap<String, usize>,
    /// Where `offset: continue` resumes, by the loop's name.
    offsets: HashMap<KString, usize>,
    secret_outputs: Option<Arc<[bool]>>,
    from_secrets: BTreeSet<String>,
    is_left_out: bool,
    error: Option<RenderError>,
}

pub fn render(
    program: &liquid_core::Template,
    facts: &Facts,
    body: Body,
    scope: &Scope<'_>,
) -> Result<Rendered, RenderError> {
    let globals = frame::Globals::new(scope);
    let runtime = frame::Frame::Root(&globals);
    *state(&runtime) = State {
        body,
        tables: (!facts.tables.is_empty()).then(|| Arc::clone(scope.tables)),
        now: scope.call.timestamp,
        secret_outputs: facts.secret_outputs.clone(),
        ..State::default()
    };
    // Nodes write to the state's body, which has to tell the template's text from an output's.
    let result = program.render_to(&mut std::io::sink(), &runtime);
    let State { body, from_secrets, is_left_out, error, .. } = std::mem::take(&mut *state(&runtime));
    // The crate's error is never passed on, because it quotes the input of the filter that failed.
    result.map_err(|_| error.unwrap_or(RenderError::Failed { name: "[]", why: "that cannot be an index" }))?;
    Ok(Rendered { text: body.finish()?, from_secrets: from_secrets.into_iter().collect(), is_left_out })
}

/// Does work on the state, keeping its error, which the crate's own error type cannot carry.
pub fn with_state<T>(
    runtime: &dyn Runtime,
    work: impl FnOnce(&mut State) -> Result<T, RenderError>,
) -> liquid_core::Result<T> {
    let mut state = state(runtime);
    work(&mut state).map_err(|error| {
        state.error = Some(error);
        liquid_core::Error::with_msg("stopped")
    })
}

fn step(runtime: &dyn Runtime, bytes: usize) -> liquid_core::Result<()> {
    with_state(runtime, |state| state.budget.step(bytes))
}

fn fail<T>(runtime: &dyn Runtime, name: &'static str, why: &'static str) -> liquid_core::Result<T> {
    with_state(runtime, |_| Err(RenderError::Failed { name, why }))
}

fn state(runtime: &dyn Runtime) -> RefMut<'_, State> {
    runtime.registers().get_mut()
}
