//! Cutting, quoting and decoding text.

use std::borrow::Cow;

use serde_json::Value;

pub fn first_chars(text: &str, count: usize) -> &str {
    if text.len() <= count {
        return text;
    }
    text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end])
}

pub fn first_bytes(text: &str, count: usize) -> &str {
    &text[..text.floor_char_boundary(count)]
}

/// A name from outside, made short and printable enough for a message or a log column.
pub fn printable(name: &str) -> String {
    name.chars().take(128).map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c }).collect()
}

/// A value as it is written in a URL or a form: text without its quotes, anything else as JSON.
pub fn plain(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        Value::Number(number) => number.as_str().into(),
        other => other.to_string().into(),
    }
}

/// `a, b, c`, and how many more there are past `most`.
pub fn listed<T: AsRef<str>>(names: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut names = names.into_iter();
    let shown: Vec<String> = names.by_ref().take(most).map(|name| name.as_ref().to_owned()).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The `encoding` in a document's XML declaration.
pub fn declared_xml_encoding(document: &[u8]) -> Option<&str> {
    let declaration = document.strip_prefix(b"<?xml ")?.split(|byte| *byte == b'>').next()?;
    std::str::from_utf8(declaration).ok()?.split_once("encoding")?.1.split(['"', '\'']).nth(1)
}
