//! Imported parameters, with what an admin decided about the stored ones.

use std::collections::HashMap;

use errand_core::{
    arguments::Parameters,
    fault::Place,
    manifest::Parameter,
    number::decimal_in,
    text::{listed, plain},
};
use indexmap::IndexMap;
use serde_json::Value;

pub struct Merge<'a> {
    /// Whether one of the imported templates uses a name, which the parameter must then have.
    pub is_in_template: &'a dyn Fn(&str) -> bool,
    /// Whether a stored parameter is still sent once the path and the body are the imported ones.
    pub is_still_sent: &'a dyn Fn(&str) -> bool,
    pub changes: &'a mut Vec<String>,
}

impl Merge<'_> {
    pub fn parameters(&mut self, old: &[Parameter], new: Vec<Parameter>, parent: &str) -> Vec<Parameter> {
        let mut unmatched: IndexMap<_, _> = old.iter().map(|parameter| (parameter.name.as_str(), parameter)).collect();
        let same_names = Vec::from_iter(new.iter().map(|parameter| unmatched.shift_remove(parameter.name.as_str())));
        let by_wire_name: HashMap<_, _> = unmatched.iter().map(|(name, old)| (old.wire_name(), *name)).collect();
        let mut merged = Vec::new();
        for (same_name, mut parameter) in same_names.into_iter().zip(new) {
            let Some(old) = same_name.or_else(|| unmatched.shift_remove(by_wire_name.get(parameter.wire_name())?))
            else {
                let need = if parameter.required { "required" } else { "optional" };
                self.changes.push(format!("The {need} parameter `{parent}{}` is new.", parameter.name));
                merged.push(parameter);
                continue;
            };
            if old.name != parameter.name && (self.is_in_template)(&parameter.name) {
                self.changes.push(format!("The parameter `{parent}{}` is renamed `{}`.", old.name, parameter.name));
            } else if old.name != parameter.name {
                (parameter.name, parameter.wire_name) = (old.name.clone(), old.wire_name.clone());
            }
            let name = format!("{parent}{}", parameter.name);
            merged.push(self.parameter(old, parameter, &name));
        }
        let has_newcomers = merged.len() + unmatched.len() > old.len();
        for (name, parameter) in unmatched {
            // It may be all that limits a call to one customer.
            if parameter.from_context.is_some() && (self.is_still_sent)(name) {
                self.changes.extend(has_newcomers.then(|| {
                    format!("The import lacks `{name}`, which stays as it comes from the caller's context. Mark any that takes its place.")
                }));
                merged.push(parameter.clone());
                continue;
            }
            let loss = match parameter {
                Parameter { from_context: Some(_), .. } => ", and no longer comes from the caller's context",
                Parameter { sensitive: true, .. } => ". It was sensitive, so mark any that takes its place",
                _ => "",
            };
            self.changes.push(format!("The parameter `{parent}{name}` is removed{loss}."));
        }
        merged
    }

    fn parameter(&mut self, old: &Parameter, mut new: Parameter, name: &str) -> Parameter {
        new.properties = self.parameters(&old.properties, new.properties, &format!("{name}."));
        if let (Some(old), Some(items)) = (&old.items, &mut new.items) {
            **items = self.parameter(old, std::mem::take(items), &format!("{name}[]"));
        }
        if !old.description.is_empty() {
            new.description.clone_from(&old.description);
        }
        new.sensitive = old.sensitive;
        new.from_context.clone_from(&old.from_context);
        if old.kind == new.kind {
            new = with_limits_of(old, new);
        }
        if new.from_context.is_some() {
            new.default = None;
        }
        let mut note =
            |differs: bool, what: &str| self.changes.extend(differs.then(|| format!("The parameter `{name}` {what}.")));
        note(old.kind != new.kind, &format!("changes from {} to {}", old.kind, new.kind));
        note(old.required != new.required, if new.required { "becomes required" } else { "becomes optional" });
        let choices =
            if new.choices.is_empty() { "any value".to_owned() } else { listed(new.choices.iter().map(plain), 10) };
        note(old.choices != new.choices, &format!("now takes {choices}"));
        note(limits(old) != limits(&new), "has other limits or another format");
        note(old.default != new.default, "has another default");
        note((old.wire_name(), old.style) != (new.wire_name(), new.style), "is sent in another way");
        note(old.description != new.description, "gains a description");
        new
    }
}

fn limits(parameter: &Parameter) -> impl PartialEq {
    (&parameter.minimum, &parameter.maximum, parameter.max_length, &parameter.pattern, &parameter.format)
}

/// An admin's ceiling on an amount must outlive an import, so the tighter limit stays wherever it still fits.
fn with_limits_of(old: &Parameter, new: Parameter) -> Parameter {
    let bounds = |old: &Option<Value>, new: &Option<Value>| [old.clone(), new.clone()].into_iter().flatten();
    let kept = Parameter {
        minimum: bounds(&old.minimum, &new.minimum).max_by_key(decimal_in),
        maximum: bounds(&old.maximum, &new.maximum).min_by_key(decimal_in),
        max_length: old.max_length.into_iter().chain(new.max_length).min(),
        pattern: new.pattern.clone().or_else(|| old.pattern.clone()),
        default: old.default.clone().or_else(|| new.default.clone()),
        choices: if new.choices.is_empty() { &old.choices } else { &new.choices }.clone(),
        ..new.clone()
    };
    if kept == new {
        return new;
    }
    let mut faults = Vec::new();
    Parameters::new(std::slice::from_ref(&kept), &Place::root(), &mut faults);
    let bound = |value: &Option<Value>| decimal_in(value.as_ref()?);
    let ordered = bound(&kept.minimum).zip(bound(&kept.maximum)).is_none_or(|(least, most)| least <= most);
    if faults.is_empty() && ordered { kept } else { new }
}
