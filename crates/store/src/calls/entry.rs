//! One step in a call's life.

use std::sync::Arc;

use bigdecimal::BigDecimal;
use errand_core::{
    outcome::Outcome,
    record::{Detail, Summary},
};
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use crate::token::Hash;

#[derive(Debug, Clone)]
pub struct Entry {
    pub summary: Arc<Summary>,
    /// The entry is written only if the call is still in this state. None for a new call.
    pub leaves: Option<OpenState>,
    /// The state to enter, and the seconds after which the call is overdue in it. None ends the call.
    pub enters: Option<(OpenState, u32)>,
    /// A new call takes its key, and an open one gives it up.
    pub key: Option<CallKey>,
    /// The same for identical writes in one conversation.
    pub twin: Option<Hash>,
    /// The entry is not written while a twin is unknown.
    pub unless_twin_unknown: bool,
    /// For an open call what is needed to send it, and for an ended one its unmasked result.
    pub sealed: Option<Vec<u8>>,
    /// The entry is not written if the call would pass one of these.
    pub limits: Vec<Bucket>,
    /// The call counts towards its limits, but has no row yet: a read is recorded only when it ends.
    pub is_only_for_limits: bool,
    pub(super) detail: String,
    was_held: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum OpenState {
    /// On its way to `Held`. Nobody can decide it yet, since its caller may still be told that nothing was done.
    Tentative,
    Held,
    Approved,
    Sending,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct CallKey {
    /// Of the `call_id` and its scope.
    pub id: Hash,
    /// Of what was asked.
    pub fingerprint: Hash,
}

/// One policy's total for one conversation, agent or firm.
#[derive(Debug, Clone)]
pub struct Bucket {
    pub id: Hash,
    pub seconds: u32,
    /// What this call would add.
    pub amount: BigDecimal,
    /// None once the call is known to pass it.
    pub max: Option<BigDecimal>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Written {
    Stored,
    /// With the buckets that the call would take past their maximum.
    PastLimits(Vec<Hash>),
    TwinUnknown,
    /// Another call has the key.
    Repeated,
    /// The call is no longer in the state that the entry leaves.
    Superseded,
}

errand_core::choice! {
    /// What a firm can be notified of.
    Event in "snake_case" {
        #[strum(serialize = "call.held")]
        #[serde(rename = "call.held")]
        CallHeld,
        /// A call that was held has ended.
        #[strum(serialize = "call.ended")]
        #[serde(rename = "call.ended")]
        CallEnded,
        #[strum(serialize = "call.unknown")]
        #[serde(rename = "call.unknown")]
        CallUnknown,
        #[strum(serialize = "credential.failing")]
        #[serde(rename = "credential.failing")]
        CredentialFailing,
    }
}

impl Entry {
    /// A new call that has already ended.
    pub fn new(summary: Summary, detail: &Detail) -> Self {
        let mut text = Vec::with_capacity(1024);
        // A Detail has only text keys, and a Vec takes every write.
        let _ = serde_json::to_writer(&mut text, detail);
        Self {
            summary: Arc::new(summary),
            leaves: None,
            enters: None,
            key: None,
            twin: None,
            unless_twin_unknown: false,
            sealed: None,
            limits: Vec::new(),
            is_only_for_limits: false,
            detail: String::from_utf8(text).unwrap_or_default(),
            was_held: detail.approval.is_some(),
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.detail.len() + self.summary.arguments.get().len() + self.summary.result.get().len()
    }

    /// Separated by spaces.
    pub(super) fn events(&self) -> Option<String> {
        let events = [
            (Event::CallHeld, matches!(self.enters, Some((OpenState::Held, _)))),
            (Event::CallEnded, self.was_held && self.enters.is_none()),
            (Event::CallUnknown, self.summary.outcome == Outcome::Unknown),
        ];
        let names: Vec<&str> = events.into_iter().filter(|(_, due)| *due).map(|(event, _)| event.into()).collect();
        (!names.is_empty()).then(|| names.join(" "))
    }
}
