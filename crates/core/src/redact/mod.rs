//! Takes secrets out of text, in whatever spelling they come back.

mod escapes;
#[cfg(test)]
mod tests;

use std::{borrow::Cow, ops::Range, sync::Arc};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::{Engine, engine::general_purpose as b64};
use escapes::Escapes;
use memchr::memmem::Finder;
use serde_json::{Value, value::RawValue};

use crate::{json, text::first_bytes};

pub const REDACTED: &str = "[redacted]";

/// A shorter secret counts only as a whole word, in its own letter case.
const LONG: usize = 8;
/// Such as a URL, inside JSON text, inside JSON.
const MAX_LAYERS: usize = 3;

/// Up to this many spellings are searched for one by one, which is quicker to set up and to run than an automaton.
const FEW_SPELLINGS: usize = 40;

#[derive(Debug, Clone, Default)]
pub struct Redactor {
    sets: Vec<Arc<SecretSet>>,
}

/// Where a secret is, and what to put there.
type Found = (Range<usize>, &'static str);

#[derive(Debug)]
struct SecretSet {
    secrets: Vec<String>,
    spellings: Vec<Spelling>,
    searcher: Searcher,
    placeholder: &'static str,
}

#[derive(Debug)]
enum Searcher {
    /// For each spelling, in lower case.
    Few(Vec<Finder<'static>>),
    Many(AhoCorasick),
    /// There is too much to search for, so everything is redacted.
    Overwhelmed,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Spelling {
    text: String,
    whole_word: bool,
}

impl Redactor {
    pub fn new(secrets: Vec<String>) -> Self {
        Self::default().and(secrets)
    }

    /// Replaces every text whole.
    pub fn of_everything(placeholder: &'static str) -> Self {
        let set =
            SecretSet { secrets: Vec::new(), spellings: Vec::new(), searcher: Searcher::Overwhelmed, placeholder };
        Self { sets: vec![Arc::new(set)] }
    }

    /// This redactor, with more secrets.
    pub fn and(&self, more: Vec<String>) -> Self {
        self.and_as(more, REDACTED)
    }

    pub fn and_as(&self, mut more: Vec<String>, placeholder: &'static str) -> Self {
        more.retain(|secret| !self.sets.iter().any(|set| set.secrets.contains(secret)));
        Self { sets: self.sets.iter().cloned().chain(SecretSet::new(more, placeholder)).collect() }
    }

    pub fn finds(&self, text: &str) -> bool {
        matches!(self.text(text), Cow::Owned(_))
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.start_of(text, text.len())
    }

    /// The first `bytes` of `text`, redacted. A secret that straddles the cut goes whole.
    pub fn start_of<'a>(&self, text: &'a str, bytes: usize) -> Cow<'a, str> {
        let kept = first_bytes(text, bytes);
        if self.sets.is_empty() {
            return kept.into();
        }
        // Each layer of escapes makes a spelling at most several times longer.
        let overhang = || self.sets.iter().flat_map(|set| &set.spellings).map(|s| s.text.len()).max().unwrap_or(0) * 32;
        let searched = if kept.len() < text.len() { first_bytes(text, bytes + overhang()) } else { text };
        let mut found = self.find(searched, MAX_LAYERS);
        found.retain(|(range, _)| range.start < kept.len());
        if found.is_empty() {
            return kept.into();
        }
        found.sort_by_key(|(range, _)| range.start);
        let (mut clean, mut done) = (String::with_capacity(kept.len()), 0);
        for (range, placeholder) in found {
            if range.start >= done {
                clean.extend([&text[done..range.start], placeholder]);
            }
            done = done.max(range.end);
        }
        clean.push_str(kept.get(done..).unwrap_or_default());
        clean.into()
    }

    pub fn string(&self, text: &mut String) {
        if let Cow::Owned(clean) = self.text(text) {
            *text = clean;
        }
    }

    /// The value, redacted, as compact JSON.
    pub fn json(&self, value: &Value) -> Box<RawValue> {
        let text = json::raw(value);
        // One search of the whole spares one for each key and value. Writing it has added a layer of escapes.
        if self.sets.is_empty() || self.find(text.get(), MAX_LAYERS + 1).is_empty() {
            return text;
        }
        let mut clean = value.clone();
        self.value(&mut clean);
        json::raw(&clean)
    }

    /// Redacts values, keys and numbers.
    pub fn value(&self, value: &mut Value) {
        if self.sets.is_empty() {
            return;
        }
        match value {
            Value::String(text) => self.string(text),
            Value::Number(number) => {
                if let Cow::Owned(clean) = self.text(number.as_str()) {
                    *value = clean.into();
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(members) => {
                members.values_mut().for_each(|member| self.value(member));
                if members.keys().any(|key| self.finds(key)) {
                    let clean_key = |(key, member): (String, Value)| (self.text(&key).into_owned(), member);
                    *members = std::mem::take(members).into_iter().map(clean_key).collect();
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn find(&self, text: &str, layers: usize) -> Vec<Found> {
        let mut found = Vec::new();
        self.sets.iter().for_each(|set| set.find(text, &mut found));
        if layers > 0 && memchr::memchr3(b'\\', b'%', b'&', text.as_bytes()).is_some() {
            for escapes in Escapes::ALL {
                if let Some(decoded) = escapes.decode(text) {
                    found.extend(
                        self.find(&decoded.text, layers - 1)
                            .into_iter()
                            .map(|(range, with)| (decoded.source(range), with)),
                    );
                }
            }
        }
        found
    }
}

impl SecretSet {
    fn new(mut secrets: Vec<String>, placeholder: &'static str) -> Option<Arc<Self>> {
        secrets.retain(|secret| !secret.trim().is_empty());
        let mut spellings: Vec<Spelling> = secrets.iter().flat_map(|secret| spellings(secret)).collect();
        spellings.sort();
        spellings.dedup();
        let texts = || spellings.iter().map(|spelling| &spelling.text);
        let searcher = match spellings.len() {
            0 => return None,
            1..=FEW_SPELLINGS => {
                Searcher::Few(texts().map(|text| Finder::new(&text.to_ascii_lowercase()).into_owned()).collect())
            }
            _ => {
                let kind = Some(AhoCorasickKind::ContiguousNFA);
                AhoCorasick::builder()
                    .ascii_case_insensitive(true)
                    .kind(kind)
                    .build(texts())
                    .map_or(Searcher::Overwhelmed, Searcher::Many)
            }
        };
        Some(Arc::new(Self { secrets, spellings, searcher, placeholder }))
    }

    fn find(&self, text: &str, found: &mut Vec<Found>) {
        let mut note = |spelling: &Spelling, hit: Range<usize>| {
            if spelling.whole_word && (text[hit.clone()] != spelling.text || !is_whole_word(text, hit.clone())) {
                return;
            }
            match found.last_mut() {
                Some((last, _)) if hit.start < last.end && last.start < hit.end => {
                    *last = last.start.min(hit.start)..last.end.max(hit.end);
                }
                _ => found.push((hit, self.placeholder)),
            }
        };
        match &self.searcher {
            Searcher::Few(finders) => {
                let lower = std::cell::LazyCell::new(|| text.to_ascii_lowercase().into_bytes());
                for (spelling, finder) in self.spellings.iter().zip(finders) {
                    let (length, mut from) = (spelling.text.len(), 0);
                    while let Some(start) = (from + length <= text.len()).then(|| finder.find(&lower[from..])).flatten()
                    {
                        note(spelling, from + start..from + start + length);
                        // A hit that is no whole word may overlap one that is.
                        from += start + if spelling.whole_word { 1 } else { length };
                    }
                }
            }
            Searcher::Many(automaton) => {
                automaton.find_overlapping_iter(text).for_each(|hit| note(&self.spellings[hit.pattern()], hit.range()));
            }
            Searcher::Overwhelmed => found.push((0..text.len(), self.placeholder)),
        }
    }
}

fn is_whole_word(text: &str, range: Range<usize>) -> bool {
    let (before, after) = (text[..range.start].chars().next_back(), text[range.end..].chars().next());
    ![before, after].into_iter().flatten().any(char::is_alphanumeric)
}

/// The spellings that undoing escapes does not reveal.
fn spellings(secret: &str) -> Vec<Spelling> {
    let whole_word = secret.chars().count() < LONG;
    let form: String = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    let json = Value::from(secret).to_string();
    let mut texts =
        vec![secret.into(), secret.trim().into(), secret.replace(' ', "+"), json[1..json.len() - 1].into(), form];
    for (padded, bare) in [(b64::STANDARD, b64::STANDARD_NO_PAD), (b64::URL_SAFE, b64::URL_SAFE_NO_PAD)] {
        texts.extend([padded.encode(secret), bare.encode(secret)]);
        if !whole_word {
            // Inside longer Base64 the secret can start at three offsets. Keep the digits that only it decides.
            for lead in 0..3_usize {
                let digits = bare.encode([&[0; 2][..lead], secret.as_bytes()].concat());
                texts.push(digits[(lead * 8).div_ceil(6)..(lead + secret.len()) * 8 / 6].into());
            }
        }
    }
    texts.into_iter().map(|text| Spelling { text, whole_word }).collect()
}
