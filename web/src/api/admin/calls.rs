//! The call log, approvals, and settling an unknown write.

use axum::{
    Json,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use errand_core::{
    outcome::{Channel, Outcome, Reason},
    record::{MAX_NOTE_CHARS, Record, Summary},
};
use errand_store::calls::{CallFilter, Settlement};
use serde::{Deserialize, Deserializer, Serialize};
use time::{OffsetDateTime, format_description::well_known::Rfc3339};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::{
    App,
    api::{
        executor::CallAnswer,
        extract::{AdminToken, JsonBody, Path, Query},
    },
    problem::Problem,
};

const MAX_PAGE: u32 = 200;

/// An empty value is the same as none.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ListQuery {
    #[serde(default, deserialize_with = "unless_empty")]
    agent: Option<String>,
    #[serde(default, deserialize_with = "unless_empty")]
    tool: Option<String>,
    #[serde(default, deserialize_with = "unless_empty")]
    integration: Option<String>,
    #[serde(default, deserialize_with = "unless_empty")]
    conversation_id: Option<String>,
    #[serde(default, deserialize_with = "unless_empty")]
    outcome: Option<Outcome>,
    #[serde(default, deserialize_with = "unless_empty")]
    reason: Option<Reason>,
    #[serde(default, deserialize_with = "unless_empty")]
    channel: Option<Channel>,
    #[serde(default, deserialize_with = "unless_empty")]
    #[param(maximum = 65535)]
    status: Option<u16>,
    #[serde(default, deserialize_with = "time_unless_empty")]
    since: Option<OffsetDateTime>,
    #[serde(default, deserialize_with = "time_unless_empty")]
    until: Option<OffsetDateTime>,
    /// Text in the arguments or the result.
    #[serde(default, deserialize_with = "unless_empty")]
    q: Option<String>,
    /// 50 if left out. More than 200 counts as 200.
    #[serde(default, deserialize_with = "unless_empty")]
    #[param(format = Int64, maximum = 4294967295u32)]
    limit: Option<u32>,
    /// The `next` of the page before.
    #[serde(default, deserialize_with = "unless_empty")]
    cursor: Option<Uuid>,
}

#[derive(Serialize, ToSchema)]
pub struct CallPage {
    /// Newest first.
    calls: Vec<Dated<Summary>>,
    next: Option<Uuid>,
}

#[derive(Serialize, ToSchema)]
pub struct Dated<T> {
    #[serde(flatten)]
    call: T,
    #[serde(with = "time::serde::rfc3339")]
    started_at: OffsetDateTime,
}

#[derive(Serialize, ToSchema)]
pub struct WholeRecord {
    #[serde(flatten)]
    record: Dated<Record>,
    /// For an unknown write, what an admin found out.
    #[serde(skip_serializing_if = "Option::is_none")]
    settlement: Option<Settlement>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = DecisionNote)]
pub struct Decision {
    /// When declining, it is passed to the agent.
    #[schema(max_length = 1000, pattern = "^[^\\x00]*$")]
    note: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Finding {
    happened: bool,
    #[schema(max_length = 1000, pattern = "^[^\\x00]*$")]
    note: Option<String>,
}

/// Search the call log
#[utoipa::path(
    get,
    path = "/v1/admin/calls",
    operation_id = "list_calls",
    params(ListQuery),
    responses((status = 200, description = "One page of calls.", body = CallPage)),
)]
pub async fn list(
    State(app): State<App>,
    AdminToken(actor): AdminToken,
    Query(query): Query<ListQuery>,
) -> Result<Json<CallPage>, Problem> {
    let ListQuery { agent, tool, integration, conversation_id, outcome, reason, channel, status, since, until, .. } =
        query;
    let (text, before) = (query.q, query.cursor);
    let filter = CallFilter {
        agent,
        tool,
        integration,
        conversation_id,
        outcome,
        reason,
        channel,
        status,
        since,
        until,
        text,
        before,
        after: None,
    };
    let page = app.store().calls(actor.firm, &filter, query.limit.unwrap_or(50).clamp(1, MAX_PAGE)).await?;
    let calls = page.calls.into_iter().map(|call| Dated { started_at: call.started_at(), call }).collect();
    Ok(Json(CallPage { calls, next: page.next }))
}

/// Get a call's whole record
#[utoipa::path(
    get,
    path = "/v1/admin/calls/{id}",
    operation_id = "get_record",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The record.", body = WholeRecord)),
)]
pub async fn get(
    State(app): State<App>,
    AdminToken(actor): AdminToken,
    Path(id): Path<Uuid>,
) -> Result<Json<WholeRecord>, Problem> {
    let call = app.store().call(actor.firm, id).await?.ok_or(Problem::not_found("call"))?;
    let call = app.executor.for_approver(call).await?;
    let settlement = app.store().settlement(actor.firm, id).await?;
    Ok(Json(WholeRecord { record: Dated { started_at: call.summary.started_at(), call }, settlement }))
}

/// Approve a held call
#[utoipa::path(
    post,
    path = "/v1/admin/calls/{id}/approve",
    params(("id" = Uuid, Path)),
    request_body = Option<Decision>,
    responses(
        (status = 200, description = "It is on its way.", body = CallAnswer),
        (status = 409, description = "It is not held."),
    ),
)]
pub async fn approve(
    State(app): State<App>,
    AdminToken(actor): AdminToken,
    Path(id): Path<Uuid>,
    JsonBody(body): JsonBody<Decision>,
) -> Result<Response, Problem> {
    let call = app.executor.decide(&actor, id, true, checked(&body.note)?).await?;
    Ok(Json(CallAnswer::from(&*call)).into_response())
}

/// Decline a held call
#[utoipa::path(
    post,
    path = "/v1/admin/calls/{id}/decline",
    params(("id" = Uuid, Path)),
    request_body = Option<Decision>,
    responses(
        (status = 200, description = "Nothing is sent.", body = CallAnswer),
        (status = 409, description = "It is not held."),
    ),
)]
pub async fn decline(
    State(app): State<App>,
    AdminToken(actor): AdminToken,
    Path(id): Path<Uuid>,
    JsonBody(body): JsonBody<Decision>,
) -> Result<Response, Problem> {
    let call = app.executor.decide(&actor, id, false, checked(&body.note)?).await?;
    Ok(Json(CallAnswer::from(&*call)).into_response())
}

/// Record whether an unknown write happened
#[utoipa::path(
    post,
    path = "/v1/admin/calls/{id}/settle",
    params(("id" = Uuid, Path)),
    request_body = Finding,
    responses(
        (status = 204, description = "It is recorded."),
        (status = 409, description = "It is not an unknown write, or it is already settled."),
    ),
)]
pub async fn settle(
    State(app): State<App>,
    AdminToken(actor): AdminToken,
    Path(id): Path<Uuid>,
    JsonBody(body): JsonBody<Finding>,
) -> Result<StatusCode, Problem> {
    if app.store().settle(&actor, id, body.happened, checked(&body.note)?).await? {
        return Ok(StatusCode::NO_CONTENT);
    }
    app.store().answer(actor.firm, id).await?.ok_or(Problem::not_found("call"))?;
    Err(Problem::new(StatusCode::CONFLICT, "This call is not an unknown write, or it has already been settled."))
}

fn checked(note: &Option<String>) -> Result<Option<&str>, Problem> {
    match note.as_deref() {
        Some(note) if note.chars().count() > MAX_NOTE_CHARS || note.contains('\0') => {
            Err(Problem::bad_request(format_args!("A note is text of at most {MAX_NOTE_CHARS} characters.")))
        }
        note => Ok(note),
    }
}

fn unless_empty<'de, D: Deserializer<'de>, T: std::str::FromStr>(deserializer: D) -> Result<Option<T>, D::Error> {
    let text = String::deserialize(deserializer)?;
    let invalid =
        |_| serde::de::Error::custom(format_args!("`{}` is not a valid value", errand_core::text::printable(&text)));
    (!text.is_empty()).then(|| text.parse().map_err(invalid)).transpose()
}

fn time_unless_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<OffsetDateTime>, D::Error> {
    let invalid = |_| serde::de::Error::custom("a time is written like 2027-01-31T09:00:00Z");
    unless_empty(deserializer)?.map(|text: String| OffsetDateTime::parse(&text, &Rfc3339).map_err(invalid)).transpose()
}
