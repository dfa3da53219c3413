//! A JSON body: outputs escaped by whether they stand between quotes, then nil members dropped and spaces removed.

use std::{borrow::Cow, ops::Range};

use serde::de::IgnoredAny;

use super::{Ending, Refusal};
use crate::value::{self, Kind, View, kind, write_json, write_json_text};

pub struct JsonBody {
    pub(super) text: String,
    place: Place,
    /// Where each value that is one nil output starts, in order. It was written as `null` or `""`.
    left_out: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Outside,
    /// Straight after an opening quote.
    Opened,
    /// After an opening quote and one nil output.
    OpenedThenNil,
    Inside,
    Backslash,
    /// With so many digits of a `\u` escape to come.
    Hex(u8),
}

/// An object or array that is open while compacting.
struct Open {
    is_object: bool,
    first_key: usize,
}

impl JsonBody {
    pub(super) fn new(text: String) -> Self {
        Self { text, place: Place::Outside, left_out: Vec::new() }
    }

    pub(super) fn is_outside_quotes(&self) -> bool {
        self.place == Place::Outside
    }

    pub(super) fn literal(&mut self, text: &str) {
        if self.place == Place::OpenedThenNil && text.starts_with('"') {
            self.left_out.push(self.text.len() - 1);
        }
        for byte in text.bytes() {
            self.place = match (self.place, byte) {
                (Place::Outside, b'"') => Place::Opened,
                (Place::Outside, _) => Place::Outside,
                (Place::Backslash, b'u') => Place::Hex(4),
                (Place::Backslash | Place::Hex(1), _) => Place::Inside,
                (Place::Hex(digits), _) => Place::Hex(digits - 1),
                (_, b'"') => Place::Outside,
                (_, b'\\') => Place::Backslash,
                _ => Place::Inside,
            };
        }
        self.text.push_str(text);
    }

    pub(super) fn output(&mut self, value: View<'_>, ending: Ending) -> Result<(), Refusal> {
        match (self.place, kind(value)) {
            (Place::Backslash | Place::Hex(_), _) => {
                return Err(invalid(
                    "an output follows a backslash; write `\\\\` for a backslash itself",
                    self.text.len(),
                ));
            }
            (Place::Outside, Kind::Nil) => {
                self.left_out.push(self.text.len());
                self.text.push_str("null");
            }
            (Place::Outside, Kind::Text(text)) if ending == Ending::Raw => self.literal(&text),
            (Place::Outside, _) => write_json(&mut self.text, value),
            (Place::Opened, Kind::Nil) => self.place = Place::OpenedThenNil,
            _ => {
                let as_json = ending == Ending::Escaped && !value.is_nil();
                let text = if as_json { value::json_text(value).into() } else { value::text(value) };
                write_json_text(&mut self.text, &text);
                self.place = Place::Inside;
            }
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Result<String, Refusal> {
        match serde_json::from_str::<IgnoredAny>(&self.text) {
            Ok(_) => self.compact(),
            Err(error) => Err(self.explain(&error)),
        }
    }

    /// Copies valid JSON token by token, which keeps digits, escapes and key order as they were written.
    fn compact(&self) -> Result<String, Refusal> {
        let mut out = String::with_capacity(self.text.len());
        let mut left_out = self.left_out.iter().copied().peekable();
        let mut open: Vec<Open> = Vec::new();
        let mut keys: Vec<(Cow<str>, usize)> = Vec::new();
        // A key is held back until its value is known to be sent.
        let mut key: Option<Range<usize>> = None;
        for token in tokens(&self.text) {
            let spelling = &self.text[token.clone()];
            let nil = left_out.next_if_eq(&token.start).is_some();
            match spelling {
                "," | ":" => {}
                "}" | "]" => {
                    let first_key = open.pop().map_or(0, |closed| closed.first_key);
                    refuse_repeats(&mut keys[first_key..])?;
                    keys.truncate(first_key);
                    out.push_str(spelling);
                }
                _ if key.is_none() && open.last().is_some_and(|inner| inner.is_object) => key = Some(token),
                _ if nil && key.is_some() => key = None,
                _ => {
                    if !out.is_empty() && !out.ends_with(['{', '[']) {
                        out.push(',');
                    }
                    if let Some(key) = key.take() {
                        out.extend([&self.text[key.clone()], ":"]);
                        keys.push((unquote(&self.text[key.clone()]), key.start));
                    }
                    out.push_str(if nil { "null" } else { spelling });
                    if matches!(spelling, "{" | "[") {
                        open.push(Open { is_object: spelling == "{", first_key: keys.len() });
                    }
                }
            }
        }
        Ok(out)
    }

    fn explain(&self, error: &serde_json::Error) -> Refusal {
        if error.is_eof() {
            return invalid("it ends before its value, quote or bracket is complete", self.text.trim_end().len());
        }
        let at = super::line_start(&self.text, error.line()) + error.column().saturating_sub(1);
        let (before, after) = self.text.split_at(self.text.floor_char_boundary(at));
        match before.trim_end().strip_suffix(',') {
            Some(before) if after.starts_with(['}', ']']) => invalid("a comma has nothing after it", before.len()),
            _ => invalid("a comma, colon, double quote or bracket is missing or out of place", at),
        }
    }
}

/// Many APIs take the last of two equal keys, so an argument used as a key could replace a fixed member.
fn refuse_repeats(keys: &mut [(Cow<str>, usize)]) -> Result<(), Refusal> {
    keys.sort_unstable();
    match keys.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(pair) => Err(invalid("an object has the same key twice", pair[1].1)),
        None => Ok(()),
    }
}

fn unquote(string: &str) -> Cow<'_, str> {
    let decoded = string.contains('\\').then(|| serde_json::from_str(string).ok()).flatten();
    decoded.map_or(Cow::Borrowed(&string[1..string.len() - 1]), Cow::Owned)
}

/// The tokens of valid JSON.
fn tokens(json: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = json.as_bytes();
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(|byte| !byte.is_ascii_whitespace())?;
        end = start + 1;
        match bytes[start] {
            b'{' | b'}' | b'[' | b']' | b',' | b':' => {}
            b'"' => {
                while *bytes.get(end)? != b'"' {
                    end += if bytes[end] == b'\\' { 2 } else { 1 };
                }
                end += 1;
            }
            _ => end += bytes[end..].iter().take_while(|byte| !b",]} \t\r\n".contains(byte)).count(),
        }
        Some(start..end)
    })
}

fn invalid(why: &'static str, at: usize) -> Refusal {
    Refusal::invalid("JSON", why, at)
}
