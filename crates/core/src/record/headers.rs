//! The headers of a logged request or answer.

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::redact::Redactor;

/// Stored as a JSON object. In memory they are `name: value` lines, since a map would cost every call two allocations
/// and two searches for secrets for each header.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LoggedHeaders(String);

impl LoggedHeaders {
    /// As in HTTP, the name has no colon, and neither has a line break.
    pub fn push(&mut self, name: &str, value: &str) {
        if self.0.is_empty() {
            self.0.reserve(256);
        }
        self.0.extend([name, ": ", value, "\n"]);
    }

    /// Adds to the value of the last header.
    pub fn push_to_last(&mut self, value: &str) {
        self.0.pop();
        self.0.extend([", ", value, "\n"]);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut rest = self.0.as_str();
        std::iter::from_fn(move || {
            let colon = rest.bytes().position(|byte| byte == b':')?;
            let end = colon + memchr::memchr(b'\n', &rest.as_bytes()[colon..])?;
            let header = (&rest[..colon], rest.get(colon + 2..end)?);
            rest = &rest[end + 1..];
            Some(header)
        })
    }

    pub fn len(&self) -> usize {
        self.iter().count()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn redact(&mut self, redactor: &Redactor) {
        if redactor.finds(&self.0) {
            *self = self.iter().map(|(name, value)| (redactor.text(name), redactor.text(value))).collect();
        }
    }
}

impl<T: AsRef<str>> FromIterator<(T, T)> for LoggedHeaders {
    fn from_iter<I: IntoIterator<Item = (T, T)>>(pairs: I) -> Self {
        let mut headers = Self::default();
        pairs.into_iter().for_each(|(name, value)| headers.push(name.as_ref(), value.as_ref()));
        headers
    }
}

impl Serialize for LoggedHeaders {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for LoggedHeaders {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        IndexMap::<String, String>::deserialize(deserializer).map(Self::from_iter)
    }
}

#[test]
fn headers_are_redacted_one_by_one_and_read_back() {
    let mut headers = LoggedHeaders::from_iter([("empty", ""), ("link", "<https://a.example/?k=s3cret%2Dkey>; a: b")]);
    headers.push_to_last("next");
    headers.push("x-s3cret-key", " padded ");
    headers.redact(&Redactor::new(vec!["s3cret-key".into()]));
    let stored = serde_json::to_string(&headers).unwrap();
    assert_eq!(
        stored,
        r#"{"empty":"","link":"<https://a.example/?k=[redacted]>; a: b, next","x-[redacted]":" padded "}"#
    );
    assert_eq!(serde_json::from_str::<LoggedHeaders>(&stored).unwrap(), headers);
}
