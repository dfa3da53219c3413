//! Typed values as they are written in a path, a query, a form or a JSON body.

use errand_core::{
    arguments::Rule,
    manifest::{ListStyle, PathSpaces},
    text::{plain, printable},
};
use serde_json::Value;

use crate::told::Stop;

/// Of a name with its nested keys, which is copied for each value under it.
const MAX_NAME: usize = 1 << 10;

/// A query or a form.
pub(super) struct Pairs(String);

/// As web forms encode.
pub(super) fn encode(text: &str, spaces: PathSpaces, out: &mut String) {
    let chunks = form_urlencoded::byte_serialize(text.as_bytes());
    out.extend(chunks.map(|chunk| if chunk == "+" && spaces == PathSpaces::Percent { "%20" } else { chunk }));
}

/// The value with its properties under their wire names.
pub(super) fn renamed(value: &Value, rule: Option<&Rule>) -> Value {
    match (value, rule) {
        (Value::Array(items), Some(rule)) => items.iter().map(|item| renamed(item, rule.items.as_deref())).collect(),
        (Value::Object(members), Some(_)) => {
            let member = |(key, value): (&String, &Value)| {
                let (name, rule) = property(rule, key);
                (name.to_owned(), renamed(value, rule))
            };
            members.iter().map(member).collect()
        }
        _ => value.clone(),
    }
}

impl Pairs {
    /// `start` is already encoded.
    pub fn after(start: String) -> Self {
        Self(start)
    }

    pub fn finish(self) -> String {
        self.0
    }

    pub fn add(&mut self, name: &str, value: &str) {
        if !self.0.is_empty() && !self.0.ends_with('&') {
            self.0.push('&');
        }
        encode(name, PathSpaces::Plus, &mut self.0);
        self.0.push('=');
        encode(value, PathSpaces::Plus, &mut self.0);
    }

    pub fn add_argument(&mut self, name: &str, value: &Value, rule: Option<&Rule>) -> Result<(), Stop> {
        let before = self.0.len();
        self.add_value(name, value, rule)?;
        // An empty list or object leaves no pair, and many APIs take a missing filter to mean everything.
        match rule.filter(|rule| rule.required && self.0.len() == before && before <= super::MAX_BODY) {
            Some(rule) => Err(Stop::invalid(format!("`{}` cannot be empty.", rule.declared.name))),
            None => Ok(()),
        }
    }

    fn add_value(&mut self, name: &str, value: &Value, rule: Option<&Rule>) -> Result<(), Stop> {
        if name.len() > MAX_NAME {
            return Err(Stop::invalid(format!("The keys in `{}` are too long.", printable(name))));
        }
        // Each nested value repeats its keys, so the text could grow far past the arguments' own size.
        if self.0.len() > super::MAX_BODY {
            return Ok(());
        }
        match value {
            Value::Null => {}
            Value::Object(members) => {
                for (key, member) in members {
                    let (key, rule) = property(rule, key);
                    if rule.is_none() && (key.is_empty() || key.contains(['[', ']'])) {
                        return Err(Stop::invalid(format!(
                            "A key in `{}` is empty or has a square bracket.",
                            printable(name)
                        )));
                    }
                    self.add_value(&format!("{name}[{key}]"), member, rule)?;
                }
            }
            Value::Array(items) if items.iter().any(|item| item.is_object() || item.is_array()) => {
                let rule = rule.and_then(|rule| rule.items.as_deref());
                for (index, item) in items.iter().enumerate() {
                    self.add_value(&format!("{name}[{index}]"), item, rule)?;
                }
            }
            Value::Array(items) => {
                self.add_list(name, items, rule.and_then(|rule| rule.declared.style).unwrap_or_default())?
            }
            scalar => self.add(name, &plain(scalar)),
        }
        Ok(())
    }

    fn add_list(&mut self, name: &str, items: &[Value], style: ListStyle) -> Result<(), Stop> {
        let (separator, written) = match style {
            ListStyle::Comma => (',', ","),
            ListStyle::Pipe => ('|', "%7C"),
            ListStyle::Space => (' ', "%20"),
            ListStyle::Repeat | ListStyle::Brackets => {
                let name = if style == ListStyle::Brackets { &format!("{name}[]") } else { name };
                return items.iter().try_for_each(|item| self.add_value(name, item, None));
            }
        };
        for (index, item) in items.iter().map(plain).enumerate() {
            // Servers decode before they split, so even an encoded separator would add an item.
            if item.contains(separator) {
                return Err(Stop::invalid(format!("An item of `{name}` cannot contain `{separator}`.")));
            }
            if index == 0 {
                self.add(name, &item);
            } else {
                self.0.push_str(written);
                encode(&item, PathSpaces::Plus, &mut self.0);
            }
        }
        Ok(())
    }
}

fn property<'a>(object: Option<&'a Rule>, key: &'a str) -> (&'a str, Option<&'a Rule>) {
    let rule = object.and_then(|object| object.properties.get(key));
    (rule.map_or(key, |rule| rule.declared.wire_name()), rule)
}
