//! One step in a call's life, and the statement that writes a batch of them.

use std::sync::Arc;

use bigdecimal::BigDecimal;
use errand_core::{
    outcome::Outcome,
    record::{Detail, Summary},
};
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::{Result, token::Hash};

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
    detail: String,
    was_held: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum OpenState {
    /// On its way to `Held`, and not yet shown to any approver: its caller may still be told that nothing was done.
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

/// What a firm can be notified of.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    utoipa::ToSchema,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
pub enum Event {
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
    fn events(&self) -> Option<String> {
        let events = [
            (Event::CallHeld, matches!(self.enters, Some((OpenState::Held, _)))),
            (Event::CallEnded, self.was_held && self.enters.is_none()),
            (Event::CallUnknown, self.summary.outcome == Outcome::Unknown),
        ];
        let names: Vec<&str> = events.into_iter().filter(|(_, due)| *due).map(|(event, _)| event.into()).collect();
        (!names.is_empty()).then(|| names.join(" "))
    }
}

/// All of the entries or, on an error, none.
pub(super) async fn write(database: &mut PgConnection, entries: &[&Entry]) -> Result<Vec<Written>> {
    let query = sqlx::query(
        "SELECT * FROM write_calls($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19,
                                   $20, $21, $22, $23, $24, $25, $26, $27, $28, $29, $30, $31, $32)",
    );
    let limits =
        Vec::from_iter((1_i32..).zip(entries).flat_map(|(n, entry)| entry.limits.iter().map(move |limit| (n, limit))));
    let rows = query
        .bind(column(entries, |e| Some(e.summary.id)))
        .bind(column(entries, |e| Some(e.summary.firm_id)))
        .bind(column(entries, |e| e.summary.agent_id))
        .bind(column(entries, |e| e.summary.version))
        .bind(column(entries, |e| e.summary.status.map(i32::from)))
        .bind(column(entries, |e| Some(e.summary.duration_ms as i32)))
        .bind(column(entries, |e| Some(e.summary.writes)))
        .bind(column(entries, |e| e.summary.agent.as_deref()))
        .bind(column(entries, |e| Some(e.summary.tool.as_str())))
        .bind(column(entries, |e| e.summary.integration.as_deref()))
        .bind(column(entries, |e| Some(e.summary.channel.as_str())))
        .bind(column(entries, |e| e.summary.conversation_id.as_deref()))
        .bind(column(entries, |e| Some(e.summary.outcome.as_str())))
        .bind(column(entries, |e| e.summary.reason.map(|reason| reason.as_str())))
        .bind(column(entries, |e| Some(e.summary.arguments.get())))
        .bind(column(entries, |e| Some(e.summary.result.get())))
        .bind(column(entries, |e| Some(e.detail.as_str())))
        .bind(column(entries, |e| e.leaves.map(<&str>::from)))
        .bind(column(entries, |e| e.is_only_for_limits.then_some("nothing").or(e.enters.map(|(to, _)| to.into()))))
        .bind(column(entries, |e| e.enters.map(|(_, seconds)| seconds as i32)))
        .bind(column(entries, |e| e.key.map(|key| key.id)))
        .bind(column(entries, |e| e.key.map(|key| key.fingerprint)))
        .bind(column(entries, |e| e.twin))
        .bind(column(entries, |e| e.twin.filter(|_| e.unless_twin_unknown)))
        .bind(column(entries, |e| e.sealed.as_deref()))
        .bind(column(entries, |e| e.events()))
        .bind(column(entries, |e| (!e.limits.is_empty()).then_some(e.summary.outcome == Outcome::Running)))
        .bind(column(&limits, |(n, _)| Some(*n)))
        .bind(column(&limits, |(_, limit)| Some(limit.id)))
        .bind(column(&limits, |(_, limit)| Some(limit.seconds as i32)))
        .bind(column(&limits, |(_, limit)| Some(limit.amount.to_plain_string())))
        .bind(column(&limits, |(_, limit)| limit.max.as_ref().map(BigDecimal::to_plain_string)))
        .fetch_all(database)
        .await?;
    let row = rows.first().ok_or(sqlx::Error::RowNotFound)?;
    let mut written = vec![Written::Stored; entries.len()];
    for (column, why) in [Written::TwinUnknown, Written::Repeated, Written::Superseded].into_iter().enumerate() {
        for position in sqlx::Row::try_get::<Vec<i64>, _>(row, column)? {
            written[position as usize - 1] = why.clone();
        }
    }
    for position in sqlx::Row::try_get::<Vec<i64>, _>(row, "passed_limits")? {
        let (n, limit) = limits[position as usize - 1];
        match &mut written[n as usize - 1] {
            Written::PastLimits(buckets) => buckets.push(limit.id),
            other => *other = Written::PastLimits(vec![limit.id]),
        }
    }
    Ok(written)
}

/// Null unless some row has a value, since Postgres takes several microseconds to unpack even an empty array.
fn column<'a, R, T>(rows: &'a [R], value: impl Fn(&'a R) -> Option<T>) -> Option<Vec<Option<T>>> {
    rows.iter().any(|row| value(row).is_some()).then(|| rows.iter().map(value).collect())
}
