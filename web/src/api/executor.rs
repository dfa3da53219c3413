//! The executor API: an agent lists its tools, calls one, and waits for a call.

use std::time::Duration;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use errand_core::{
    outcome::{Channel, Outcome, Reason},
    providers::ToolFormat,
    record::Summary,
};
use errand_executor::{CallRequest, Listing};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, value::RawValue};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};
use uuid::Uuid;

use super::extract::{AgentKey, Path, Query, parse_json, receive_call};
use crate::{App, problem::Problem};

const MAX_WAIT_SECONDS: u32 = 60;
const MAX_ID_CHARS: usize = 256;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Envelope {
    pub tool: String,
    /// An object, or its JSON text.
    #[serde(default)]
    pub arguments: Value,
    /// A write that repeats it gets the first call's answer.
    #[schema(max_length = 256, pattern = "^[^\\x00-\\x1f\\x7f-\\x9f]*$")]
    pub call_id: Option<String>,
    /// Groups calls in the log, and scopes `call_id` and limits.
    #[schema(max_length = 256, pattern = "^[^\\x00-\\x1f\\x7f-\\x9f]*$")]
    pub conversation_id: Option<String>,
    pub channel: Option<Channel>,
    /// What the caller knows and the model cannot change, for `from_context` parameters and policies.
    #[schema(value_type = Option<Object>)]
    pub context: Option<Map<String, Value>>,
}

/// A call as its caller sees it.
#[derive(Serialize, ToSchema)]
pub(crate) struct CallAnswer<'a> {
    id: Uuid,
    tool: &'a str,
    version: Option<i32>,
    outcome: Outcome,
    reason: Option<Reason>,
    /// For the model.
    #[schema(value_type = Object)]
    result: &'a RawValue,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Wait {
    /// Seconds to wait for a held or running call to end. More than 60 counts as 60.
    #[serde(default)]
    #[param(format = Int64, maximum = 4294967295u32)]
    wait: u32,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Shape {
    /// The provider to which `tools` is to be passed as it is.
    #[serde(default)]
    format: ToolFormat,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes a `Listing`, which is kept as text")]
struct ToolList {
    /// Null for a draft, and before the first promotion.
    version: Option<i32>,
    /// With no `format`, each has `name`, `description` and `input_schema`.
    #[schema(value_type = Vec<Object>)]
    tools: Vec<Value>,
}

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_tools)).routes(routes!(make_call)).routes(routes!(wait_for_call))
}

impl Envelope {
    /// The error is a sentence for the caller's developer.
    pub fn into_request(self) -> Result<CallRequest, String> {
        let id = |name: &str, id: Option<String>| match id {
            Some(id) if id.chars().count() > MAX_ID_CHARS || id.contains(char::is_control) => {
                Err(format!("`{name}` is one line of at most {MAX_ID_CHARS} characters."))
            }
            id => Ok(id.filter(|id| !id.is_empty())),
        };
        Ok(CallRequest {
            call_id: id("call_id", self.call_id)?,
            conversation_id: id("conversation_id", self.conversation_id)?,
            tool: self.tool,
            arguments: self.arguments,
            channel: self.channel,
            context: self.context.map(Value::Object),
            trace_parent: None,
        })
    }
}

impl<'a> From<&'a Summary> for CallAnswer<'a> {
    fn from(Summary { id, tool, version, outcome, reason, result, .. }: &'a Summary) -> Self {
        Self { id: *id, tool, version: *version, outcome: *outcome, reason: *reason, result }
    }
}

/// List the agent's tools
///
/// A live key sees the live version, and a preview key the draft. Send the `ETag` back as `If-None-Match`.
#[utoipa::path(
    get,
    path = "/v1/tools",
    params(Shape),
    responses(
        (status = 200, description = "The tools.", body = ToolList),
        (status = 304, description = "They have not changed."),
    ),
)]
async fn list_tools(
    AgentKey(caller): AgentKey,
    Query(shape): Query<Shape>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let tools = caller.tools().await?;
    let Listing { json, etag } = tools.listing(shape.format);
    let caching = [(header::ETAG, etag.as_str()), (header::CACHE_CONTROL, "private, no-cache")];
    // A proxy that compresses the answer makes its tag weak.
    let known = headers.get_all(header::IF_NONE_MATCH).iter().filter_map(|tags| tags.to_str().ok());
    if known
        .flat_map(|tags| tags.split(','))
        .map(str::trim)
        .any(|tag| tag == "*" || tag.trim_start_matches("W/") == etag)
    {
        return Ok((StatusCode::NOT_MODIFIED, caching).into_response());
    }
    Ok((caching, [(header::CONTENT_TYPE, "application/json")], json.clone()).into_response())
}

/// Call a tool
///
/// Hand `result` to the model, however the call went. An error status means a fault in the caller's own code.
#[utoipa::path(
    post,
    path = "/v1/calls",
    request_body = Envelope,
    responses(
        (status = 200, description = "The call has ended, well or not.", body = CallAnswer),
        (status = 202, description = "The call is held or running.", body = CallAnswer),
        (status = 422, description = "The `call_id` was used for another call."),
    ),
)]
async fn make_call(State(app): State<App>, request: Request) -> Result<Response, Problem> {
    call(&app, request).await
}

pub(crate) async fn call(app: &App, request: Request) -> Result<Response, Problem> {
    let (parts, body) = request.into_parts();
    let (caller, body) = receive_call(app, &parts.headers, body).await?;
    let mut request = parse_json::<Envelope>(&body, None)?.into_request().map_err(Problem::bad_request)?;
    request.trace_parent = parts.headers.get("traceparent").and_then(|value| Some(value.to_str().ok()?.to_owned()));
    let answered = match caller {
        Some(caller) => app.executor.call(caller, request).await?,
        None => app.executor.unavailable(&request.tool),
    };
    Ok(answer(&answered))
}

/// Wait for a call
#[utoipa::path(
    get,
    path = "/v1/calls/{id}",
    params(("id" = Uuid, Path), Wait),
    responses(
        (status = 200, description = "The call has ended.", body = CallAnswer),
        (status = 202, description = "It is still held or running.", body = CallAnswer),
    ),
)]
async fn wait_for_call(
    State(app): State<App>,
    AgentKey(caller): AgentKey,
    Path(id): Path<Uuid>,
    Query(query): Query<Wait>,
) -> Result<Response, Problem> {
    let call = app.executor.own_call(&caller, id).await?.ok_or(Problem::not_found("call"))?;
    Ok(answer(&*app.executor.wait(call, Duration::from_secs(query.wait.min(MAX_WAIT_SECONDS).into())).await))
}

fn answer(call: &Summary) -> Response {
    let mut response = super::json_response(&CallAnswer::from(call));
    *response.status_mut() = if call.outcome.is_open() { StatusCode::ACCEPTED } else { StatusCode::OK };
    response
}
