//! Finds a call's sensitive values, so that its record can do without them wherever they turn up.

use std::collections::HashSet;

use errand_auth::Request;
use errand_core::{arguments::MASK, record::LoggedRequest, redact::Redactor, text::plain};
use serde_json::Value;

use super::Call;
use crate::{catalog::Tools, plan::Plan};

/// A longer value is searched for in pieces, since an API may repeat only its start.
const PIECE_CHARS: usize = 128;
/// Searching for more would take too much memory, so all of the answer is masked instead.
const MAX_SEARCHED_BYTES: usize = 8 << 10;
/// Shorter words are too common to tell anything.
const MIN_WORD_BYTES: usize = 4;

/// A call's arguments without their sensitive values, and those values.
#[derive(Default)]
pub(super) struct Masking {
    pub arguments: Value,
    pub values: Vec<Value>,
}

impl Masking {
    /// `secrets`, and the sensitive values too.
    pub fn redactor(&self, secrets: &Redactor) -> Redactor {
        let (mut pieces, mut bytes, mut waiting) = (Vec::new(), 0, Vec::from_iter(&self.values));
        while let Some(value) = waiting.pop() {
            match value {
                Value::Array(items) => waiting.extend(items),
                Value::Object(members) => waiting.extend(members.values()),
                Value::Null | Value::Bool(_) => {}
                scalar => {
                    let text = plain(scalar);
                    bytes += text.len();
                    if bytes > MAX_SEARCHED_BYTES {
                        return Redactor::of_everything(MASK);
                    }
                    // From both ends, so that no piece is too short to be told from other text.
                    let chars = Vec::from_iter(text.chars());
                    let ending = chars.rchunks(PIECE_CHARS).take(1);
                    pieces.extend(chars.chunks_exact(PIECE_CHARS).chain(ending).map(String::from_iter));
                }
            }
        }
        secrets.and_as(pieces, MASK)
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

/// The words of a request that its masked rendering lacks. They are whatever filters made of a sensitive value.
pub(super) fn words_masked_in(shown: &LoggedRequest, request: &Request) -> Vec<Value> {
    fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
        text.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| word.len() >= MIN_WORD_BYTES)
    }
    let shown = shown.headers.iter().map(|(_, value)| value).chain(shown.body.as_deref()).chain([&*shown.url]);
    let mut known: HashSet<&[u8]> = shown.flat_map(|text| words(text.as_bytes())).collect();
    let headers = request.headers.values().map(|value| value.as_bytes());
    let sent = headers.chain(request.body.as_deref()).chain([request.url.as_str().as_bytes()]);
    sent.flat_map(words).filter(|word| known.insert(word)).map(|word| String::from_utf8_lossy(word).into()).collect()
}
