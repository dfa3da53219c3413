//! The forms that edit a firm's configuration: fill one, read it back, and save it unless someone else got there first.

pub mod body;
mod compare;
mod literal;
pub mod part;
mod read;
pub mod rename;
pub mod shapes;
mod table;
#[cfg(test)]
mod tests;
mod typed;
mod view;

use std::collections::{HashMap, HashSet};

pub use compare::{Difference, compare, summary};
use errand_core::{
    configuration::Stored,
    fault::{Fault, Place},
};
use part::Part;
pub use read::Reading;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
pub use typed::Typed;
use uuid::Uuid;
pub use view::{in_quotes, pieces};

use super::kit::{Form, PageResult, Visit, render, render_refused};
use crate::configure::{Edit, Refusal};

pub struct Editor {
    parts: Vec<Part>,
    saved: Value,
    pub typed: Typed,
    pub reading: Reading,
    /// Of what the form was first filled with.
    pub stamp: Stamp,
    /// The paths are names of fields, or empty.
    pub faults: Vec<Fault>,
    /// Warnings by field, which stop nothing.
    pub flags: HashMap<String, String>,
    /// The secret fields that may be left empty, since they have a value.
    pub kept_secrets: HashSet<String>,
    /// What to take the reader to.
    focus: String,
}

/// A hash of what somebody was shown.
#[derive(Debug, Clone, PartialEq)]
pub struct Stamp(pub String);

impl Editor {
    pub fn new(parts: Vec<Part>, saved: &impl Serialize) -> Self {
        let saved = json!(saved);
        let (typed, stamp) = (Typed::of(&parts, &saved), Stamp::of(&saved));
        let (reading, faults, flags, kept_secrets, focus) = Default::default();
        Self { parts, saved, typed, reading, stamp, faults, flags, kept_secrets, focus }
    }

    /// Takes in a posted form, and adds or removes a row if that is what its button asks.
    pub fn take(&mut self, form: &Form) {
        self.typed = form.pairs().map(|(name, _)| (name, form.untrimmed(name))).collect();
        self.stamp = Stamp::posted(form);
        match self.button().split_once(' ').map(|(verb, name)| (verb.to_owned(), name.to_owned())) {
            Some((verb, list)) if verb == "add" => self.focus = self.typed.add_row(&list),
            Some((verb, row)) if verb == "remove" => {
                self.typed.remove_row(&row);
                self.focus = row.rsplit_once('[').map_or("", |(list, _)| list).to_owned();
            }
            _ => {}
        }
        self.read();
    }

    /// The button that was pressed. Empty for the form's main one.
    pub fn button(&self) -> &str {
        self.typed.get("do")
    }

    /// The firm's when the form was first opened, if it has been posted since.
    pub fn revision(&self) -> Option<i64> {
        self.typed.get("revision").parse().ok()
    }

    /// Again, after a change to `typed`.
    pub fn read(&mut self) {
        self.reading = Reading::new(&self.parts, &self.typed, &self.saved);
    }

    /// What was typed, if the main button was pressed and it makes a `T`.
    pub fn submitted<T: DeserializeOwned>(&mut self) -> Option<T> {
        if !self.button().is_empty() {
            return None;
        }
        self.reading.model().map_err(|faults| self.faults.extend(faults)).ok().filter(|_| self.faults.is_empty())
    }

    /// Takes in the form, if one was posted, and returns what it submits.
    pub fn receive<T: DeserializeOwned>(&mut self, form: Option<Form>) -> Option<T> {
        self.take(&form?);
        self.submitted()
    }

    /// What the form says so far, for a preview.
    pub fn so_far<T: DeserializeOwned>(&self) -> Option<T> {
        errand_core::manifest::read(if self.reading.value.is_null() { &self.saved } else { &self.reading.value }).ok()
    }

    pub fn refuse(&mut self, field: &str, message: impl ToString) {
        self.faults.push(Fault { path: field.to_owned(), message: message.to_string() });
    }

    /// `change` returns the place of what this form edits. False if the edit was refused, and `faults` say why.
    pub async fn save(
        &mut self,
        visit: &Visit,
        change: impl FnOnce(&mut Edit) -> Result<Place, Refusal>,
    ) -> PageResult<bool> {
        let (mut place, mut endpoints, seen) = (Place::root(), HashMap::new(), self.revision());
        let edit = |edit: &mut Edit| {
            edit.seen = seen;
            place = change(edit)?;
            for (index, integration) in edit.drafts.integrations.iter().enumerate() {
                let at = Place::root().item("integrations", index);
                let named = integration.value.endpoints.iter().enumerate();
                endpoints.extend(
                    named.map(|(n, endpoint)| (at.item("endpoints", n).as_str().to_owned(), endpoint.name.clone())),
                );
            }
            Ok(())
        };
        match visit.app.edit(&visit.actor, edit).await {
            Ok(_) => return Ok(true),
            Err(Refusal::Conflict(message)) => self.refuse("", message),
            Err(Refusal::Invalid(faults)) => {
                for Fault { path, message } in faults {
                    let inside = path.strip_prefix(place.as_str()).and_then(|rest| rest.strip_prefix('.'));
                    let mut fault = self.reading.locate(Fault { path: inside.unwrap_or_default().into(), message });
                    let endpoint = path.match_indices(']').nth(1).and_then(|(end, _)| endpoints.get(&path[..=end]));
                    if let Some(name) = endpoint.filter(|_| fault.path.is_empty()) {
                        fault.message = format!("In the endpoint `{name}`: {}", fault.message);
                    }
                    self.faults.push(fault);
                }
            }
            Err(other) => return Err(other.into()),
        }
        Ok(false)
    }

    /// The page that holds this form, with a status that says whether it was refused.
    pub fn respond(&self, page: &impl askama::Template) -> PageResult {
        if self.faults.is_empty() { render(page) } else { render_refused(page) }
    }
}

impl Stamp {
    pub fn of(value: &impl Serialize) -> Self {
        Self(hex::encode(&Sha256::digest(serde_json::to_vec(value).unwrap_or_default())[..16]))
    }

    pub fn posted(form: &Form) -> Self {
        Self(form.get("stamp").to_owned())
    }

    pub fn check(&self, current: &impl Serialize) -> Result<(), Refusal> {
        let message = "Someone else changed this after you opened it, so nothing was saved. Open this page in a new \
                       tab to see their version, and make your change there.";
        if *self == Self::of(current) { Ok(()) } else { Err(Refusal::Conflict(message.into())) }
    }
}

/// Its position, which the drafts under the lock may not share with the cached ones.
pub fn position<T: errand_core::configuration::Named>(items: &[Stored<T>], id: Uuid) -> Result<usize, Refusal> {
    items.iter().position(|item| item.id == id).ok_or(Refusal::NotFound(T::NOUN))
}

/// For an edit with no form to come back to. `after` is the page to go to once it is done.
pub async fn change(
    visit: &Visit,
    (done, after): (&str, &str),
    otherwise: &str,
    edit: impl FnOnce(&mut Edit) -> Result<(), Refusal>,
) -> PageResult {
    let reasons = match visit.app.edit(&visit.actor, edit).await {
        Ok(_) => return visit.done(done, after).await,
        Err(Refusal::Invalid(faults)) => {
            Vec::from_iter(faults.into_iter().take(5).map(|fault| fault.message)).join(" ")
        }
        Err(Refusal::Conflict(message)) => message,
        Err(other) => return Err(other.into()),
    };
    visit.not_done(in_quotes(&reasons), otherwise).await
}
