//! Times, numbers, links and outcomes as pages write them.

use std::fmt::Display;

use errand_core::outcome::Outcome;
use time::{OffsetDateTime, UtcOffset, format_description::well_known::Rfc3339, macros::format_description};

/// A value behind any number of references, as templates pass it.
pub trait Behind<T> {
    fn value(&self) -> T;
}

/// For a `datetime` attribute, from which `app.js` writes the time in the reader's zone.
pub fn for_machines(time: impl Behind<OffsetDateTime>) -> String {
    time.value().format(&Rfc3339).unwrap_or_default()
}

/// What a reader without JavaScript sees.
pub fn in_utc(time: impl Behind<OffsetDateTime>) -> String {
    let format = format_description!("[day padding:none] [month repr:short] [year], [hour]:[minute]:[second] UTC");
    time.value().to_offset(UtcOffset::UTC).format(format).unwrap_or_default()
}

/// A path with a query, from which empty values are left out.
pub fn link<N: AsRef<str>, V: AsRef<str>>(path: &str, query: impl IntoIterator<Item = (N, V)>) -> String {
    let given = query.into_iter().filter(|(_, value)| !value.as_ref().is_empty());
    match form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish().as_str() {
        "" => path.to_owned(),
        query => format!("{path}?{query}"),
    }
}

pub fn link_with(path: &str, name: impl AsRef<str>, value: impl AsRef<str>) -> String {
    link(path, [(name, value)])
}

/// A name as one segment of a URL's path.
pub fn segment(name: &str) -> String {
    form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>().replace('+', "%20")
}

/// Whether every word of a search is in one of the texts.
pub fn is_found(search: &str, texts: &[&str]) -> bool {
    search.split_whitespace().all(|word| texts.iter().any(|text| text.to_lowercase().contains(&word.to_lowercase())))
}

/// `1,234,567`.
pub fn number(count: impl Display) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `1 call`, `1,200 calls`.
pub fn counted(count: impl Display, noun: impl Display) -> String {
    let count = number(count);
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// `84 ms`, `1.25 s`.
pub fn duration(millis: impl Behind<u32>) -> String {
    match millis.value() {
        0 => "<1 ms".to_owned(),
        millis @ 1..1000 => format!("{millis} ms"),
        millis => format!("{} s", f64::from(millis / 10) / 100.0),
    }
}

/// `not_sent` as `Not sent`.
pub fn label(word: impl Display) -> String {
    let mut label = word.to_string().replace('_', " ");
    if let Some(first) = label.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    label
}

/// `404 Not Found`.
pub fn status(code: impl Behind<u16>) -> String {
    let reason = http::StatusCode::from_u16(code.value()).ok().and_then(|status| status.canonical_reason());
    format!("{} {}", code.value(), reason.unwrap_or_default()).trim_end().to_owned()
}

pub fn status_tone(code: impl Behind<u16>) -> &'static str {
    match code.value() {
        200..300 => "good",
        400..500 => "warn",
        _ => "bad",
    }
}

pub fn tone(outcome: impl Behind<Outcome>) -> &'static str {
    match outcome.value() {
        Outcome::Succeeded => "good",
        Outcome::Failed => "bad",
        Outcome::Unknown => "warn",
        Outcome::Held | Outcome::Running => "info",
        Outcome::NotSent => "neutral",
    }
}

macro_rules! behind {
    ($($kind:ty),*) => {$(
        impl Behind<$kind> for $kind {
            fn value(&self) -> $kind {
                *self
            }
        }
    )*};
}

behind!(OffsetDateTime, Outcome, u16, u32);

impl<T, B: Behind<T>> Behind<T> for &B {
    fn value(&self) -> T {
        B::value(self)
    }
}
