//! Try the draft: one call as the agent would make it, approvals and policies included.

use askama::Template;
use errand_core::{manifest::Parameter, outcome::KeyKind};
use errand_executor::{CallRequest, usage};
use serde_json::Map;
use uuid::Uuid;

use super::Frame;
use crate::dashboard::{
    kit::{Admin, Form, Layout, PageError, PageResult, Path, Posted, Routes, Viewer, Visit, render, words},
    trial::Trial,
};

pub(super) fn routes() -> Routes {
    const PATH: &str = "/agents/{id}/try";
    Routes::default()
        .get(PATH, async |Viewer(visit): Viewer, Path(id): Path<Uuid>, query: Form| {
            try_draft(visit, id, query, None).await
        })
        .post(PATH, async |Admin(visit): Admin, Path(id): Path<Uuid>, query: Form, Posted(form): Posted| {
            try_draft(visit, id, query, Some(form)).await
        })
}

#[derive(Template)]
#[template(path = "agents/try.html")]
struct Page<'a> {
    layout: Layout,
    frame: &'a Frame<'a>,
    names: &'a [String],
    /// The tool's name and description.
    chosen: Option<(&'a str, &'a str, Trial)>,
}

async fn try_draft(visit: Visit, id: Uuid, query: Form, form: Option<Form>) -> PageResult {
    let frame = Frame::load(&visit, id).await?;
    let names = Vec::from_iter(
        frame.agent.tools.iter().cloned().chain(frame.agent.actions.iter().map(|action| action.tool_name())),
    );
    let mut chosen = None;
    if let Some(name) = query.given("tool").or(names.first().map(String::as_str)) {
        let (description, parameters, mut trial) =
            prepare(&frame, name).ok_or(PageError::NotFound("tool in this draft"))?;
        if let Some(request) = form.and_then(|form| trial.take(&form, &parameters)) {
            let caller = visit.firm.caller(id, KeyKind::Preview).ok_or(PageError::NotFound("agent"))?;
            let call = visit.app.executor.call(caller, CallRequest { tool: name.to_owned(), ..request }).await;
            trial.ended(&visit, call.map_err(|error| PageError::Conflict(error.to_string()))?).await?;
        }
        chosen = Some((name, description, trial));
    }
    render(&Page { layout: visit.layout().await?, frame: &frame, names: &names, chosen })
}

fn prepare<'a>(frame: &Frame<'a>, name: &str) -> Option<(&'a str, Vec<Parameter>, Trial)> {
    if let Some(action) = frame.agent.actions.iter().find(|action| action.tool_name() == name) {
        let parameters = action.parameters();
        let trial = Trial::new(&parameters, &[], action.writes(), Map::new());
        return Some((&action.description, parameters, trial));
    }
    frame.drafts.integrations.iter().find_map(|home| {
        let (_, endpoint, tool) = home.value.tools().find(|(known, ..)| *known == name)?;
        let trial = Trial::new(&tool.parameters, &usage(&home.value, endpoint).in_path, endpoint.writes(), Map::new());
        Some((tool.description.as_str(), tool.parameters.clone(), trial))
    })
}
