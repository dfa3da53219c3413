//! One rendering: its state, and the nodes that the crate's runtime walks.

mod branches;
mod frame;
mod loops;
mod masking;
mod nodes;

use std::{
    borrow::Cow,
    cell::{Cell, RefMut},
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

pub use branches::{Case, Comparison, Condition, If, Operator};
pub use frame::{KEY, NUMBER, RANGE, VARIABLE_PREFIX};
use liquid_core::{Renderable, Runtime, model::KString};
pub use loops::{Collection, For, Offset};
use masking::Masking;
pub use nodes::{Assign, Capture, Counter, Cycle, Jump, Output, Text};
use serde_json::{Map, Value};

use crate::{
    Masked, Placeholder, RenderError, Rendered, Scope, Tables, Template,
    body::Body,
    budget::Budget,
    value::{self, Kind, View, kind},
};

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
    /// By output, whether its text is collected.
    watched: Option<Arc<[bool]>>,
    collected: BTreeSet<String>,
    is_left_out: bool,
    has_glued_list: Cell<bool>,
    masking: Option<Masking>,
    error: Option<RenderError>,
}

pub fn render(template: &Template, scope: &Scope<'_>) -> Result<Rendered, RenderError> {
    run(template, scope, template.facts.secret_outputs.clone(), None)?.finish()
}

pub fn render_masked(
    template: &Template,
    scope: &Scope<'_>,
    placeholder: Placeholder,
    unmasked: &Map<String, Value>,
) -> Result<Masked, RenderError> {
    let mut state = run(template, scope, template.facts.secret_outputs.clone(), Some(Masking::new(placeholder)))?;
    let (outputs, is_guess) =
        state.masking.take().map(|masking| (masking.outputs, masking.is_guess)).unwrap_or_default();
    // An output that a guessed branch passed over may have been a sensitive one.
    let is_hidden = |(id, of_argument): (usize, &bool)| outputs.get(&id).copied().unwrap_or(is_guess && *of_argument);
    let watched = Vec::from_iter(template.facts.argument_outputs.iter().enumerate().map(is_hidden));
    let mut hidden = Vec::new();
    if watched.contains(&true) {
        let real = run(template, &Scope { arguments: unmasked, ..*scope }, Some(watched.into()), None);
        hidden.extend(real.into_iter().flat_map(|state| state.collected));
    }
    Ok(Masked { rendered: state.finish()?, hidden, is_guess })
}

fn run(
    Template { program, facts, escaping, source, .. }: &Template,
    scope: &Scope<'_>,
    watched: Option<Arc<[bool]>>,
    masking: Option<Masking>,
) -> Result<State, RenderError> {
    let globals = frame::Globals::new(scope);
    let runtime = frame::Frame::Root(&globals);
    *state(&runtime) = State {
        body: Body::new(*escaping, source.len()),
        tables: (!facts.tables.is_empty()).then(|| Arc::clone(scope.tables)),
        now: scope.call.timestamp,
        watched,
        masking,
        ..State::default()
    };
    // Nodes write to the state's body, which has to tell the template's text from an output's.
    let result = program.render_to(&mut std::io::sink(), &runtime);
    let state = std::mem::take(&mut *state(&runtime));
    // The crate's error is never passed on, because it quotes the input of the filter that failed.
    match result {
        Ok(()) => Ok(state),
        Err(_) => Err(state.error.unwrap_or(RenderError::Failed { name: "[]", why: "that cannot be an index" })),
    }
}

impl State {
    /// The value as text, noting a list whose items that runs together.
    pub fn text_of<'a>(&self, value: View<'a>) -> Cow<'a, str> {
        if matches!(kind(value), Kind::List(list) if list.size() > 1) {
            self.has_glued_list.set(true);
        }
        value::text(value)
    }

    fn finish(self) -> Result<Rendered, RenderError> {
        let Self { body, collected, is_left_out, has_glued_list, .. } = self;
        let has_glued_list = has_glued_list.get();
        Ok(Rendered { text: body.finish()?, from_secrets: Vec::from_iter(collected), is_left_out, has_glued_list })
    }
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
