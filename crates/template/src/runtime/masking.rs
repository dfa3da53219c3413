//! Rendering for a record, from arguments in which a placeholder stands for each sensitive value.

use std::collections::HashMap;

use liquid_core::{Result, Runtime, ValueCow, parser::FilterChain};

use super::state;
use crate::{
    Placeholder,
    value::{self, Kind, View, kind},
};

pub struct Masking {
    placeholder: Placeholder,
    /// Whether the expression that is being evaluated has read the placeholder, and text that has it inside.
    was_read: bool,
    was_in_text: bool,
    /// For each output that has run, whether it gave the placeholder.
    pub outputs: HashMap<usize, bool>,
    /// A branch was chosen by the placeholder, where the real value may have chosen another.
    pub is_guess: bool,
}

impl Masking {
    pub fn new(placeholder: Placeholder) -> Self {
        Self { placeholder, was_read: false, was_in_text: false, outputs: HashMap::new(), is_guess: false }
    }

    pub fn is_placeholder(&self, value: View<'_>) -> bool {
        matches!(kind(value), Kind::Text(text) if text == self.placeholder.text)
    }

    fn is_in(&self, value: View<'_>) -> bool {
        matches!(kind(value), Kind::Text(text) if text.contains(self.placeholder.text))
    }
}

/// Notes that a value is read. True for the placeholder, which also stands for whatever is inside it.
pub fn note_read(runtime: &dyn Runtime, value: View<'_>) -> bool {
    let mut state = state(runtime);
    let Some(masking) = &mut state.masking else { return false };
    let is_placeholder = masking.is_placeholder(value);
    masking.was_read |= is_placeholder;
    masking.was_in_text |= masking.is_in(value);
    is_placeholder
}

/// What filters make of the placeholder would only mislead, so that is the placeholder too. So is their failure.
pub fn evaluate<'a>(chain: &'a FilterChain, runtime: &'a dyn Runtime) -> Result<ValueCow<'a>> {
    state(runtime).masking.iter_mut().for_each(|masking| (masking.was_read, masking.was_in_text) = (false, false));
    let result = chain.evaluate(runtime);
    match (&state(runtime).masking, result) {
        (Some(masking), Ok(value)) if !masking.was_read && (!masking.was_in_text || masking.is_in(value.as_view())) => {
            Ok(value)
        }
        (Some(masking), _) => Ok(ValueCow::Owned(value::string(masking.placeholder.text))),
        (None, result) => result,
    }
}

/// Notes a condition on these operands. True if the placeholder leaves it open.
pub fn note_condition(runtime: &dyn Runtime, left: View<'_>, right: Option<View<'_>>) -> bool {
    let mut state = state(runtime);
    let Some(masking) = &mut state.masking else { return false };
    // A record shows which values were given, so asking only that tells nothing more.
    let asks_if_given = match right.map(kind) {
        None => !masking.placeholder.may_be_false,
        Some(right) => matches!(right, Kind::Nil),
    };
    let is_open = !asks_if_given && [left].into_iter().chain(right).any(|operand| masking.is_in(operand));
    masking.is_guess |= is_open;
    is_open
}
