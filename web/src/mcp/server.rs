//! The MCP methods, each on the one executor.

use std::{sync::Arc, time::Duration};

use axum::http::request::Parts;
use errand_core::{
    json,
    outcome::{Outcome, Reason},
    text::printable,
    validate::BUILT_IN_TOOL,
};
use errand_executor::{Access, Answered, CallRequest, Caller, DecideError, Executor};
use errand_store::audit::Actor;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    handler::server::common::reject_cursor,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, CancelTaskParams, ContentBlock, CreateTaskResult,
        DetailedTask, GetTaskParams, GetTaskResult, Implementation, ListToolsResult, PaginatedRequestParams,
        ServerCapabilities, ServerConfig, TaskPayload, Tool, ToolAnnotations, UpdateTaskParams,
    },
};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::results::{open_result, task, tool_result};
use crate::{api::Envelope, problem::Problem};

/// Clients commonly give up on a request after 30 or 60 seconds.
const PATIENCE: Duration = Duration::from_secs(25);
/// Who the record says declined a call whose task was cancelled.
const WITHDRAWN_BY: &str = "its MCP client";

type Context = rmcp::service::RequestContext<RoleServer>;
type Result<T> = std::result::Result<T, ErrorData>;

#[derive(Clone)]
pub(super) struct Server {
    pub executor: Arc<Executor>,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let mut info = ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tasks().build());
        info.server_info = Implementation::new("errand", env!("CARGO_PKG_VERSION"));
        info
    }

    async fn list_tools(&self, page: Option<PaginatedRequestParams>, mut context: Context) -> Result<ListToolsResult> {
        reject_cursor(page.as_ref())?;
        let caller = take_caller(&mut context)?;
        let tools = caller.tools().await.map_err(internal)?;
        let own = tools.plans().zip(tools.schemas()).map(|(plan, schema)| {
            Tool::new(plan.name.clone(), plan.description.clone(), schema.clone())
                .with_annotations(ToolAnnotations::new().read_only(!plan.writes))
        });
        Ok(ListToolsResult::with_all_items(own.chain(tools.may_hold(&caller.firm).then(built_in_tool)).collect()))
    }

    async fn call_tool(&self, params: CallToolRequestParams, mut context: Context) -> Result<CallToolResponse> {
        if params.name == BUILT_IN_TOOL {
            let request = call_request(params, &mut context.meta).map_err(invalid)?;
            let found = self.get_call_result(&request.arguments, &mut context).await;
            // Unlike `unavailable`, a failure here must not say that nothing was done.
            return Ok(found
                .unwrap_or_else(|error| CallToolResult::error(vec![ContentBlock::text(error.message)]))
                .into());
        }
        let caller = take_caller(&mut context).ok();
        let supports_tasks = context.client_capabilities().is_some_and(|client| client.supports_tasks());
        self.call(params, &mut context.meta, caller, supports_tasks).await
    }

    async fn get_task(&self, params: GetTaskParams, mut context: Context) -> Result<GetTaskResult> {
        let call = self.own_call(&params.task_id, &mut context).await?;
        let record = match call.outcome {
            Outcome::Held => None,
            _ => self.executor.store().call(call.firm_id, call.id).await.map_err(internal)?,
        };
        let approval = record.and_then(|record| record.detail.approval);
        let payload = match approval.as_ref().and_then(|approval| approval.decision.as_ref()) {
            _ if call.outcome.is_open() => TaskPayload::Working,
            Some(decision) if !decision.approved && decision.by == WITHDRAWN_BY => TaskPayload::Cancelled,
            _ => TaskPayload::Completed { result: rmcp::model::object(json!(tool_result(&call))) },
        };
        Ok(GetTaskResult::new(DetailedTask::new(task(&call, approval.as_ref()), payload)))
    }

    /// A call never asks its client for input, so there is nothing to update.
    async fn update_task(&self, params: UpdateTaskParams, mut context: Context) -> Result<()> {
        self.own_call(&params.task_id, &mut context).await.map(drop)
    }

    /// Withdraws a held call, so that nobody approves what its caller has given up. An approved one goes on.
    async fn cancel_task(&self, params: CancelTaskParams, mut context: Context) -> Result<()> {
        let call = self.own_call(&params.task_id, &mut context).await?;
        let client = Actor { firm: call.firm_id, name: WITHDRAWN_BY.to_owned() };
        match self.executor.decide(&client, call.id, false, Some("The caller cancelled it.")).await {
            Ok(_) | Err(DecideError::NotHeld) => Ok(()),
            Err(error) => Err(internal(error)),
        }
    }
}

impl Server {
    /// With no caller, the call is answered `unavailable`, as a result that the model can talk about.
    pub async fn call(
        &self,
        params: CallToolRequestParams,
        meta: &mut Map<String, Value>,
        caller: Option<Caller>,
        supports_tasks: bool,
    ) -> Result<CallToolResponse> {
        let request = call_request(params, meta).map_err(invalid)?;
        let Some(caller) = caller else { return Ok(tool_result(&self.executor.unavailable(&request.tool)).into()) };
        let call = self.executor.call(caller.clone(), request).await.map_err(invalid)?;
        if call.reason == Some(Reason::UnknownTool) {
            return Err(invalid(json::from_record(&call.result)["message"].as_str().unwrap_or_default()));
        }
        Ok(if !call.outcome.is_open() {
            tool_result(&call).into()
        } else if supports_tasks {
            CallToolResponse::Task(CreateTaskResult::new(task(&call, None)))
        } else {
            open_result(&call, caller.tools().await.is_ok_and(|tools| tools.may_hold(&caller.firm))).into()
        })
    }

    async fn get_call_result(&self, arguments: &Value, context: &mut Context) -> Result<CallToolResult> {
        let call = self.own_call(arguments["id"].as_str().unwrap_or_default(), context).await?;
        let waited = context.ct.run_until_cancelled(self.executor.wait(call.clone(), PATIENCE)).await;
        let call = waited.unwrap_or(call);
        Ok(if call.outcome.is_open() { open_result(&call, true) } else { tool_result(&call) })
    }

    /// A task's id is its call's.
    async fn own_call(&self, id: &str, context: &mut Context) -> Result<Answered> {
        let caller = take_caller(context)?;
        let unknown = || invalid("There is no such call. Give the id exactly as it came with the held call.");
        let id = id.trim().parse().map_err(|_| unknown())?;
        self.executor.own_call(&caller, id).await.map_err(internal)?.ok_or_else(unknown)
    }
}

fn take_caller(context: &mut Context) -> Result<Caller> {
    let caller = context.extensions.get_mut::<Parts>().and_then(|parts| parts.extensions.remove());
    caller.ok_or_else(|| internal(Access::Unavailable))
}

fn call_request(
    params: CallToolRequestParams,
    meta: &mut Map<String, Value>,
) -> std::result::Result<CallRequest, String> {
    fn take<T: DeserializeOwned>(meta: &mut Map<String, Value>, key: &str) -> std::result::Result<Option<T>, String> {
        let read = meta.swap_remove(key).map_or(Ok(None), serde_json::from_value);
        read.map_err(|error| format!("`{key}` in `_meta` cannot be read: {error}."))
    }
    let envelope = Envelope {
        tool: params.name.into_owned(),
        arguments: params.arguments.map_or(Value::Null, Value::Object),
        call_id: take(meta, "errand/call_id")?,
        conversation_id: take(meta, "errand/conversation_id")?,
        channel: take(meta, "errand/channel")?,
        context: take(meta, "errand/context")?,
    };
    // A mistyped `call_id` would silently lose the guard against repeats.
    match meta.keys().find(|key| key.starts_with("errand/")) {
        Some(key) => Err(format!(
            "`{}` is not known. `_meta` takes errand/call_id, errand/conversation_id, errand/channel and errand/context.",
            printable(key)
        )),
        None => {
            Ok(CallRequest { trace_parent: take(meta, "traceparent").unwrap_or_default(), ..envelope.into_request()? })
        }
    }
}

fn built_in_tool() -> Tool {
    let description = "Wait for a call that is held for a person's approval, and get its result. \
                       If it is still waiting, say so, and ask again later.";
    let id = json!({"type": "string", "description": "The id in the result of the held call."});
    let schema = json!({"type": "object", "properties": {"id": id}, "required": ["id"], "additionalProperties": false});
    Tool::new(BUILT_IN_TOOL, description, rmcp::model::object(schema))
        .with_annotations(ToolAnnotations::new().read_only(true))
}

fn invalid(message: impl ToString) -> ErrorData {
    ErrorData::invalid_params(message.to_string(), None)
}

fn internal(error: impl Into<Problem>) -> ErrorData {
    ErrorData::internal_error(error.into().into_detail(), None)
}
