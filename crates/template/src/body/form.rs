//! A form body: `key=value` pairs, with outputs encoded and nil pairs dropped.

use std::{collections::HashSet, ops::Range};

use percent_encoding::{percent_decode_str, percent_encode_byte};

use super::Refusal;
use crate::{
    budget::MAX_BODY_BYTES,
    value::{self, Kind, View, kind},
};

pub struct FormBody {
    pub(super) text: String,
    pair: Pair,
    /// Each sent key's place in the text, and whether an output made part of it.
    keys: Vec<(Range<usize>, bool)>,
}

/// The pair that is being written.
#[derive(Default)]
struct Pair {
    start: usize,
    equals: Option<usize>,
    /// Whether the key or value has begun. Spaces before that are layout.
    begun: bool,
    /// Spaces that count only if more of the key or value follows.
    spaces: String,
    key_has_output: bool,
    in_brackets: bool,
    only_nil: bool,
    /// Its value is the last item of a list, which nothing may follow.
    ends_list: bool,
}

impl FormBody {
    pub(super) fn new(text: String) -> Self {
        Self { text, pair: Pair::default(), keys: Vec::new() }
    }

    /// Keeps what is already encoded, and encodes what a form cannot carry.
    pub(super) fn literal(&mut self, text: &str) -> Result<(), Refusal> {
        let bytes = text.as_bytes();
        for (position, &byte) in bytes.iter().enumerate() {
            match byte {
                b'&' | b'\n' | b'\r' => self.end_pair()?,
                b' ' | b'\t' if !self.pair.begun => {}
                b' ' => self.pair.spaces.push('+'),
                b'\t' => self.pair.spaces.push_str("%09"),
                b'=' if self.pair.equals.is_none() => {
                    self.pair.equals = Some(self.text.len());
                    self.pair.begun = false;
                    self.pair.spaces.clear();
                    self.text.push('=');
                }
                _ => {
                    self.go_on(false)?;
                    // An escape must be whole in this text, or an output could complete it.
                    let digits = bytes.get(position + 1..position + 3);
                    let stray = byte == b'%' && !digits.is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit));
                    if byte.is_ascii_graphic() && !stray {
                        self.text.push(byte.into());
                    } else {
                        self.text.push_str(percent_encode_byte(byte));
                    }
                    self.pair.in_brackets |= byte == b'[';
                }
            }
        }
        Ok(())
    }

    pub(super) fn is_at_value(&self) -> bool {
        self.pair.equals.is_some() && !self.pair.begun
    }

    pub(super) fn output(&mut self, value: View<'_>) -> Result<(), Refusal> {
        if let Kind::List(list) = kind(value)
            && list.size() > 1
            && self.is_at_value()
        {
            return self.repeat_key(list.values());
        }
        let text = value::text(value);
        if self.pair.equals.is_none() {
            // Servers read the brackets in `metadata[a][b]` as nesting even when they are encoded.
            if self.pair.in_brackets && text.contains(['[', ']']) {
                return Err(invalid("an output puts a bracket inside a key's brackets", self.text.len()));
            }
            self.pair.key_has_output = true;
        }
        self.go_on(value.is_nil())?;
        self.text.extend(form_urlencoded::byte_serialize(text.as_bytes()));
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<String, Refusal> {
        self.end_pair()?;
        self.refuse_replaced_keys()?;
        self.text.pop();
        Ok(self.text)
    }

    /// One pair for each item, as in a query.
    fn repeat_key<'a>(&mut self, items: impl Iterator<Item = View<'a>>) -> Result<(), Refusal> {
        let key = self.text[self.pair.start..].to_owned();
        for (index, item) in items.enumerate() {
            if matches!(kind(item), Kind::List(_) | Kind::Object(_)) {
                return Err(invalid(
                    "a list of lists or objects needs a `for` loop that names its keys",
                    self.text.len(),
                ));
            }
            if self.text.len() > MAX_BODY_BYTES {
                return Err(Refusal::TOO_LARGE);
            }
            self.text.extend(["&", &key].into_iter().filter(|_| index > 0));
            self.text.extend(form_urlencoded::byte_serialize(value::text(item).as_bytes()));
        }
        (self.pair.begun, self.pair.ends_list) = (true, true);
        Ok(())
    }

    fn go_on(&mut self, nil: bool) -> Result<(), Refusal> {
        if self.pair.ends_list {
            return Err(invalid("a list is only part of a value; write it with `join` or `for`", self.text.len()));
        }
        self.pair.only_nil = nil && !self.pair.begun && self.pair.equals.is_some();
        self.pair.begun = true;
        self.text.push_str(&self.pair.spaces);
        self.pair.spaces.clear();
        Ok(())
    }

    fn end_pair(&mut self) -> Result<(), Refusal> {
        let pair = std::mem::take(&mut self.pair);
        match pair.equals {
            None if self.text.len() == pair.start => {}
            None => return Err(invalid("a pair has no `=` between its key and its value", pair.start)),
            Some(_) if pair.only_nil => self.text.truncate(pair.start),
            Some(equals) if equals == pair.start => return Err(invalid("a pair has no key", pair.start)),
            Some(equals) => {
                self.keys.push((pair.start..equals, pair.key_has_output));
                self.text.push('&');
            }
        }
        self.pair.start = self.text.len();
        Ok(())
    }

    /// Many APIs take the last of two equal keys, so an argument used as a key could replace a fixed pair.
    fn refuse_replaced_keys(&self) -> Result<(), Refusal> {
        let keys = |with_output: bool| self.keys.iter().filter(move |key| key.1 == with_output).map(|key| &key.0);
        if keys(true).next().is_none() {
            return Ok(());
        }
        let decode = |key: &Range<usize>| Vec::from_iter(percent_decode_str(&self.text[key.clone()].replace('+', " ")));
        let fixed: HashSet<_> = keys(false).map(decode).collect();
        match keys(true).find(|key| fixed.contains(&decode(key))) {
            Some(key) => Err(invalid("an output makes a key that the template already has", key.start)),
            None => Ok(()),
        }
    }
}

fn invalid(why: &'static str, at: usize) -> Refusal {
    Refusal::invalid("form data", why, at)
}
