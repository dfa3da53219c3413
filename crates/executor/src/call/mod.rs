//! The steps of a call: check arguments, build the request, admit, send, record.

mod admit;
mod exchange;
mod identity;
mod masking;
mod record;
mod resume;
mod trial;

use std::sync::Arc;

use admit::{Admission, Clearance};
use errand_core::{
    arguments::ArgumentError,
    json,
    outcome::{Channel, KeyKind, Reason},
    record::{Detail, Summary},
    suggest::did_you_mean,
    text::printable,
};
use errand_store::{calls::CallKey, token::Hash};
pub(crate) use resume::Resume;
use serde_json::Value;
use tokio::time::Instant;
pub use trial::Tested;
use uuid::Uuid;

use crate::{
    Executor, Work,
    catalog::{Bound, Caller, Firm, Tools},
    plan::Plan,
    told::{Stop, Told},
};

#[derive(Debug, Default)]
pub struct CallRequest {
    pub tool: String,
    /// An object, or its JSON text.
    pub arguments: Value,
    /// Makes a repeated write get the first one's answer.
    pub call_id: Option<String>,
    pub conversation_id: Option<String>,
    pub channel: Option<Channel>,
    pub context: Option<Value>,
    /// The W3C `traceparent` header that came with it. It is never sent on.
    pub trace_parent: Option<String>,
}

/// A call as its caller sees it. Unless its reason is `unavailable`, its record is committed.
pub type Answered = Arc<Summary>;

#[derive(Debug, thiserror::Error)]
#[error("This call_id was already used in this conversation with another tool, other arguments or another context.")]
pub struct CallIdReused;

pub(crate) struct Call {
    executor: Arc<Executor>,
    firm: Arc<Firm>,
    id: Uuid,
    started: Instant,
    /// None for an admin's test.
    agent: Option<(Uuid, KeyKind)>,
    tool: String,
    channel: Channel,
    conversation_id: Option<String>,
    arguments: Value,
    context: Option<Value>,
    trace_parent: Option<String>,
    /// What the request holds of its sensitive arguments, after filters.
    made_from_sensitive: Vec<Value>,
    detail: Detail,
    clearance: Clearance,
    /// What was committed before sending. A read needs none, unless it was held.
    claim: Option<Answered>,
    key: Option<CallKey>,
    twin: Option<Hash>,
    /// For an admin's test, the whole redacted answer.
    whole_answer: Option<Value>,
}

/// What a call is aimed at.
#[derive(Clone, Copy)]
struct Target<'a> {
    tools: &'a Tools,
    plan: &'a Plan,
    bound: &'a Bound,
}

impl Executor {
    /// Runs to its end and is recorded, even if this future is dropped.
    pub async fn call(self: &Arc<Self>, caller: Caller, request: CallRequest) -> Result<Answered, CallIdReused> {
        let mut call = Box::new(Call::new(self, caller.firm.clone(), Some((caller.agent, caller.kind)), request));
        let (id, firm) = (call.id, caller.firm.id);
        // Boxed, because the runtime copies a future several times as it spawns it.
        let task = self.tasks.spawn(Box::pin(async move {
            let answered = match caller.tools().await {
                Ok(tools) => call.run(&tools).await,
                Err(_) => Ok(unrecorded(id, Told::not_sent(&call.tool, Reason::Unavailable, ""), &call.tool)),
            };
            answered.inspect(|answered| call.observe(answered))
        }));
        match task.await {
            Ok(answered) => answered,
            // The task panicked. If it had claimed a write, the record will say `interrupted`.
            Err(_) => Ok(self
                .answer(firm, id)
                .await
                .ok()
                .flatten()
                .unwrap_or_else(|| unrecorded(id, Told::unanswered("tool", Reason::Interrupted, true), ""))),
        }
    }

    /// The answer to a call that arrives while [`Access::Unavailable`](crate::Access) holds.
    pub fn unavailable(&self, tool: &str) -> Answered {
        let tool = printable(tool);
        let answered = unrecorded(Uuid::now_v7(), Told::not_sent(&tool, Reason::Unavailable, ""), &tool);
        self.observe(&answered, Work::default());
        answered
    }
}

impl Call {
    fn new(executor: &Arc<Executor>, firm: Arc<Firm>, agent: Option<(Uuid, KeyKind)>, request: CallRequest) -> Self {
        let is_live = matches!(agent, Some((_, KeyKind::Live)));
        Self {
            executor: executor.clone(),
            firm,
            id: Uuid::now_v7(),
            started: Instant::now(),
            agent,
            tool: printable(&request.tool),
            channel: if is_live { request.channel.unwrap_or(Channel::Api) } else { Channel::Test },
            conversation_id: request.conversation_id,
            arguments: request.arguments,
            context: request.context,
            trace_parent: request.trace_parent,
            detail: Detail { call_id: request.call_id, ..Detail::default() },
            made_from_sensitive: Vec::new(),
            clearance: Clearance::None,
            claim: None,
            key: None,
            twin: None,
            whole_answer: None,
        }
    }

    async fn run(&mut self, tools: &Tools) -> Result<Answered, CallIdReused> {
        let found = tools.find(&self.tool, &self.firm).map(|(plan, bound)| Target { tools, plan, bound });
        // A tool that has gone may have been a write, whose first answer still stands.
        if found.is_none_or(|target| target.plan.writes || target.bound.may_hold) {
            self.key = self.call_key();
        }
        let Some(target) = found else {
            let advice = did_you_mean(&self.tool, tools.plans().map(|plan| plan.name.as_str()));
            return self.stop(tools, None, Stop::saying(Reason::UnknownTool, advice)).await;
        };
        match self.check_arguments(target.plan) {
            Ok(()) => self.admit_and_send(target).await,
            Err(stop) => self.stop(tools, Some(target), stop).await,
        }
    }

    fn observe(&self, answered: &Summary) {
        // A replay is the first call's answer, which was observed then.
        if answered.id == self.id {
            let work = Work::new(self.started.elapsed(), &self.detail.attempts, self.trace_parent.as_deref());
            self.executor.observe(answered, work);
        }
    }

    fn check_arguments(&mut self, plan: &Plan) -> Result<(), Stop> {
        plan.parameters.check(&mut self.arguments, self.context.as_ref()).map_err(|error| match error {
            ArgumentError::Invalid(problems) => Stop::invalid(problems.join(" ")),
            ArgumentError::Context(problems) => Stop::new(Reason::MissingContext, problems.join(" ")),
        })?;
        self.twin = plan.writes.then(|| self.twin());
        Ok(())
    }

    async fn admit_and_send(&mut self, target: Target<'_>) -> Result<Answered, CallIdReused> {
        let (prepared, in_flight) =
            match self.prepare(target).and_then(|prepared| Ok((prepared, self.take_place(target)?))) {
                Ok(ready) => ready,
                Err(stop) => return self.stop(target.tools, Some(target), stop).await,
            };
        let asked = Instant::now();
        self.claim = match self.admit(target).await {
            Admission::Send(claim) => claim,
            Admission::Answer(answered) => return Ok(answered),
            Admission::Repeat => {
                drop(in_flight);
                return Box::pin(self.replay()).await;
            }
        };
        // Never past the claim's own deadline, however long this process was stalled.
        let deadline = Instant::now().min(asked + errand_store::PATIENCE) + target.plan.timeout;
        let ending = self.exchange(target, prepared, deadline).await;
        drop(in_flight);
        self.report_credential(target, &ending.told);
        Ok(self.finish(target, ending).await)
    }

    fn take_place(&self, Target { bound, .. }: Target<'_>) -> Result<crate::catalog::InFlight, Stop> {
        if bound.paused {
            return Err(Stop::new(Reason::Paused, "The integration is paused."));
        }
        let most = self.executor.max_in_flight;
        bound
            .lane
            .enter(most)
            .ok_or_else(|| Stop::new(Reason::Overloaded, format!("{most} calls to it were already in flight.")))
    }

    fn report_credential(&self, Target { plan, bound, .. }: Target<'_>, told: &Told) {
        let failing = matches!(told.reason, Some(Reason::Unauthorized | Reason::AuthFailed));
        // A draft's credential may be half set up, which says nothing of the live one.
        let is_news = told.reason.is_none() || (failing && matches!(self.agent, Some((_, KeyKind::Live))));
        if is_news && !plan.is_action() && bound.lane.should_report(failing) {
            let (store, firm, integration) = (self.executor.store.clone(), self.firm.id, plan.source.binding.owner);
            let lane = bound.lane.clone();
            self.executor.tasks.spawn(async move {
                lane.report(|failing| store.set_credential_failing(firm, integration, failing)).await;
            });
        }
    }
}

fn unrecorded(id: Uuid, told: Told, tool: &str) -> Answered {
    Arc::new(Summary {
        id,
        firm_id: Uuid::nil(),
        agent_id: None,
        agent: None,
        tool: tool.to_owned(),
        integration: None,
        version: None,
        channel: Channel::Api,
        conversation_id: None,
        writes: false,
        outcome: told.outcome,
        reason: told.reason,
        status: None,
        duration_ms: 0,
        arguments: json::raw(&()),
        result: told.result(),
    })
}
