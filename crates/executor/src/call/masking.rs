//! Finds a call's sensitive values, so that its record can do without them wherever they turn up.

use std::collections::HashSet;

use errand_core::{arguments::MASK, redact::Redactor, text::plain};
use serde_json::Value;

use super::Call;
use crate::{catalog::Tools, plan::Plan, request::MaskedArguments};

/// A longer value is searched for in pieces, since an API may repeat only its start.
const PIECE_CHARS: usize = 128;
/// Searching for more would take too much memory, so all of the answer is masked instead.
const MAX_SEARCHED_BYTES: usize = 8 << 10;

/// A call's arguments without their sensitive values, and those values.
#[derive(Default)]
pub(super) struct Masking {
    pub arguments: Value,
    pub values: Vec<Value>,
}

impl Masking {
    pub fn for_request(&self) -> Option<MaskedArguments<'_>> {
        let has_boolean = self.leaves().any(Value::is_boolean);
        Some(MaskedArguments { arguments: self.arguments.as_object()?, has_boolean })
    }

    /// `secrets`, and the sensitive values too.
    pub fn redactor(&self, secrets: &Redactor) -> Redactor {
        let searched = self.leaves().filter(|value| value.is_string() || value.is_number());
        let (mut pieces, mut bytes, mut seen) = (Vec::new(), 0, HashSet::new());
        for text in searched.map(plain).filter(|text| seen.insert(text.clone())) {
            bytes += text.len();
            if bytes > MAX_SEARCHED_BYTES {
                return Redactor::of_everything(MASK);
            }
            // From both ends, so that no piece is too short to be told from other text.
            let chars = Vec::from_iter(text.chars());
            let ending = chars.rchunks(PIECE_CHARS).take(1);
            pieces.extend(chars.chunks_exact(PIECE_CHARS).chain(ending).map(String::from_iter));
        }
        secrets.and_as(pieces, MASK)
    }

    fn leaves(&self) -> impl Iterator<Item = &Value> {
        let mut waiting = Vec::from_iter(&self.values);
        std::iter::from_fn(move || {
            loop {
                match waiting.pop()? {
                    Value::Array(items) => waiting.extend(items),
                    Value::Object(members) => waiting.extend(members.values()),
                    leaf => return Some(leaf),
                }
            }
        })
    }
}

impl Call {
    pub(super) fn masking(&self, plan: &Plan) -> Option<Masking> {
        plan.has_sensitive_arguments.then(|| {
            let mut masking = Masking { arguments: self.arguments.clone(), values: self.made_from_sensitive.clone() };
            match &mut masking.arguments {
                Value::Object(arguments) => plan.parameters.mask(arguments, &mut masking.values),
                unreadable => *unreadable = MASK.into(),
            }
            // A model may repeat one in another argument, such as a note.
            let copies = masking.redactor(&Redactor::default());
            masking.arguments.as_object_mut().into_iter().flatten().for_each(|(_, value)| copies.value(value));
            masking
        })
    }

    /// The arguments may have been meant for any of the agent's tools.
    pub(super) fn masking_for_unknown_tool(&self, tools: &Tools) -> Option<Masking> {
        tools.plans().any(|plan| plan.has_sensitive_arguments).then(|| {
            let arguments = match &self.arguments {
                Value::Object(members) => members.keys().map(|name| (name, MASK)).collect(),
                _ => MASK.into(),
            };
            Masking { arguments, values: vec![self.arguments.clone()] }
        })
    }
}
