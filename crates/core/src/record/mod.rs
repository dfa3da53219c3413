//! What is kept of a call. Everything in it is already redacted.

mod headers;

pub use headers::LoggedHeaders;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use time::OffsetDateTime;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    manifest::Effect,
    outcome::{Channel, Outcome, Reason},
};

/// For what a person writes on deciding or settling a call.
pub const MAX_NOTE_CHARS: usize = 1_000;

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Record {
    #[serde(flatten)]
    pub summary: Summary,
    #[serde(flatten)]
    pub detail: Detail,
}

/// The part of a record that lists show.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Summary {
    /// A UUIDv7, which carries the time at which the call began.
    pub id: Uuid,
    #[serde(skip)]
    pub firm_id: Uuid,
    /// None for an admin's test.
    pub agent_id: Option<Uuid>,
    pub agent: Option<String>,
    pub tool: String,
    /// None for a custom action or an unknown tool.
    pub integration: Option<String>,
    /// None for a draft.
    pub version: Option<i32>,
    pub channel: Channel,
    pub conversation_id: Option<String>,
    pub writes: bool,
    pub outcome: Outcome,
    pub reason: Option<Reason>,
    /// The HTTP status of the last attempt.
    pub status: Option<u16>,
    /// Time spent waiting for a person is not counted.
    pub duration_ms: u32,
    /// As mended or, if they were refused, as given.
    #[schema(value_type = Value)]
    pub arguments: Box<RawValue>,
    /// What the agent was told.
    #[schema(value_type = Object)]
    pub result: Box<RawValue>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Detail {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<Value>,
    /// Set for a custom action, whose URL only admins may see.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub action: bool,
    /// The admin who made this call as a test.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tested_by: Option<String>,
    /// The policies whose conditions held.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub policies: Vec<PolicyMatch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<Approval>,
    /// The request that was about to be sent, where no attempt was recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub planned: Option<LoggedRequest>,
    pub attempts: Vec<Attempt>,
    /// What went wrong, for an admin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// It was open in a backup that has been restored, and may have been sent after that was made.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub restored: bool,
    // This stays the last field, where a query looks for it.
    /// An admin erased the conversation's data.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub erased: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PolicyMatch {
    pub name: String,
    pub effect: Effect,
    /// False if the call stayed within the policy's limit.
    pub applied: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Approval {
    pub held_by: HeldBy,
    #[serde(with = "time::serde::rfc3339")]
    pub expires_at: OffsetDateTime,
    pub decision: Option<Decision>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum HeldBy {
    /// The tool requires approval.
    Tool,
    Policy,
    /// An identical write in the conversation has an unknown outcome.
    UnknownWrite,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Decision {
    pub approved: bool,
    pub by: String,
    #[serde(with = "time::serde::rfc3339")]
    pub at: OffsetDateTime,
    pub note: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Attempt {
    pub request: LoggedRequest,
    pub response: Option<LoggedResponse>,
    /// Why no whole answer came.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Time spent getting a token.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub auth_ms: u32,
    pub duration_ms: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LoggedRequest {
    pub method: String,
    pub url: String,
    #[schema(value_type = std::collections::HashMap<String, String>)]
    pub headers: LoggedHeaders,
    pub body: Option<String>,
    /// The body was cut at 64 KiB.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct LoggedResponse {
    pub status: u16,
    #[schema(value_type = std::collections::HashMap<String, String>)]
    pub headers: LoggedHeaders,
    pub body: String,
    /// The body was cut at 64 KiB.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
}

/// The time in a call's id.
pub fn started_at(id: Uuid) -> OffsetDateTime {
    let nanos = (id.as_u128() >> 80) as i128 * 1_000_000;
    OffsetDateTime::from_unix_timestamp_nanos(nanos).unwrap_or(OffsetDateTime::UNIX_EPOCH)
}

/// An id that sorts before every call from `time` on, and after every earlier one.
pub fn first_id_at(time: OffsetDateTime) -> Uuid {
    Uuid::from_u128(((time.unix_timestamp_nanos() / 1_000_000).max(0) as u128) << 80)
}

impl Summary {
    pub fn started_at(&self) -> OffsetDateTime {
        started_at(self.id)
    }
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}
