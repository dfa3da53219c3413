//! Approvals: the inbox, and deciding.

use askama::Template;
use axum::response::{IntoResponse, Redirect};
use errand_core::{
    outcome::Outcome,
    record::{HeldBy, Record, Summary},
};
use errand_executor::DecideError;
use serde_json::Value;
use uuid::Uuid;

use super::{call::check_note, shown};
use crate::dashboard::kit::{
    Approver, Form, Layout, PageError, PageResult, Path, Posted, Viewer, Visit, markup, render,
};

const PAGE: usize = 20;
const UNSETTLED_SHOWN: u32 = 50;

#[derive(Template)]
#[template(path = "calls/approvals.html")]
struct Inbox {
    layout: Layout,
    /// Oldest first, so that a new call never moves the one under a person's thumb.
    held: Vec<Record>,
    /// The `after` of the next page.
    next: Option<Uuid>,
    unsettled: Vec<Summary>,
}

impl Inbox {
    async fn show(visit: &Visit, records: Vec<Record>, next: Option<Uuid>, unsettled: Vec<Summary>) -> PageResult {
        let (layout, mut held) = (visit.layout().await?, Vec::new());
        for record in records {
            let record = if layout.may_approve { visit.app.executor.for_approver(record).await? } else { record };
            held.push(shown::for_reader(visit, record));
        }
        render(&Self { layout, held, next, unsettled })
    }
}

pub async fn inbox(Viewer(visit): Viewer, query: Form) -> PageResult {
    let (store, firm) = (visit.store(), visit.actor.firm);
    let mut held = store.held_calls(firm, query.get("after").parse().ok(), PAGE as u32 + 1).await?;
    if held.is_empty() && query.given("after").is_some() {
        return Ok(Redirect::to("/approvals").into_response());
    }
    let next = (held.len() > PAGE).then(|| held[PAGE - 1].summary.id);
    held.truncate(PAGE);
    let unsettled = store.unsettled_writes(firm, UNSETTLED_SHOWN).await?;
    Inbox::show(&visit, held, next, unsettled).await
}

/// Where a notification leads.
pub async fn one(Viewer(visit): Viewer, Path(id): Path<Uuid>) -> PageResult {
    let record = visit.store().call(visit.actor.firm, id).await?.ok_or(PageError::NotFound("call"))?;
    if record.summary.outcome != Outcome::Held {
        return Ok(Redirect::to(&format!("/decisions/{id}#call-{id}")).into_response());
    }
    Inbox::show(&visit, vec![record], None, Vec::new()).await
}

pub async fn approve(Approver(visit): Approver, Path(id): Path<Uuid>, Posted(form): Posted) -> PageResult {
    decide(&visit, id, true, form).await
}

pub async fn decline(Approver(visit): Approver, Path(id): Path<Uuid>, Posted(form): Posted) -> PageResult {
    decide(&visit, id, false, form).await
}

async fn decide(visit: &Visit, id: Uuid, approved: bool, mut form: Form) -> PageResult {
    check_note(&mut form);
    if let Some(message) = form.fault("note") {
        return Err(PageError::BadRequest(message));
    }
    match visit.app.executor.decide(&visit.actor, id, approved, form.given("note")).await {
        Ok(call) if approved => {
            visit.done(format!("Approved {}. Decisions shows how it went.", call.tool), "/approvals").await
        }
        Ok(call) => visit.done(format!("Declined {}. Nothing was sent.", call.tool), "/approvals").await,
        Err(DecideError::NotHeld) => {
            let message = "Your decision was not recorded, because this call was already decided or had expired.";
            visit.not_done(message, &format!("/decisions/{id}")).await
        }
        Err(DecideError::NoSuchCall) => Err(PageError::NotFound("call")),
        Err(DecideError::Store(error)) => Err(error.into()),
        Err(DecideError::Write(_)) => Err(PageError::Unavailable),
    }
}

/// What a model wrote may have been shaped to read as something else.
fn has_unseen(call: &Summary) -> bool {
    fn is_in(value: &Value) -> bool {
        match value {
            Value::String(text) => markup::has_unseen(text),
            Value::Array(items) => items.iter().any(is_in),
            Value::Object(members) => members.iter().any(|(name, value)| markup::has_unseen(name) || is_in(value)),
            _ => false,
        }
    }
    is_in(&errand_core::json::from_record(&call.arguments))
}
