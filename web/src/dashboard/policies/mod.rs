//! The list of policies, and a policy's form.

mod replay;

use std::collections::BTreeSet;

use askama::Template;
use errand_core::{
    configuration::{Configuration, Stored},
    fault::Place,
    manifest::{Effect, Policy},
    text::plain,
};
use replay::Replay;
use serde_json::json;
use uuid::Uuid;

use super::{
    editor::{self, Editor, position, shapes, summary},
    kit::{
        Admin, Form, Layout, PageResult, Path, Posted, Routes, Viewer, Visit, render,
        words::{self, is_found},
    },
};

pub(super) fn routes() -> Routes {
    Routes::default()
        .get("/policies", list)
        .get("/policies/new", async |Admin(visit): Admin| edit(visit, None, None).await)
        .post("/policies/new", async |Admin(visit): Admin, Posted(form): Posted| edit(visit, None, Some(form)).await)
        .get("/policies/{id}", async |Viewer(visit): Viewer, Path(id): Path<Uuid>| edit(visit, Some(id), None).await)
        .post("/policies/{id}", async |Admin(visit): Admin, Path(id): Path<Uuid>, Posted(form): Posted| {
            edit(visit, Some(id), Some(form)).await
        })
        .post("/policies/{id}/delete", delete)
}

#[derive(Template)]
#[template(path = "policies/list.html")]
struct ListPage<'a> {
    layout: Layout,
    search: &'a str,
    total: usize,
    /// With its conditions and its limit in words.
    rows: Vec<(&'a Stored<Policy>, Vec<String>, Option<String>)>,
}

#[derive(Template)]
#[template(path = "policies/edit.html")]
struct EditPage<'a> {
    layout: Layout,
    editor: &'a Editor,
    saved: Option<&'a Stored<Policy>>,
    /// None while the conditions are unfinished.
    replay: Option<Replay>,
    fields: BTreeSet<String>,
    names: BTreeSet<String>,
}

async fn list(Viewer(visit): Viewer, query: Form) -> PageResult {
    let (policies, search, row) = (&visit.firm.drafts().await?.policies, query.get("q"), shapes::condition(""));
    let mut rows = Vec::new();
    for stored in policies {
        let conditions = Vec::from_iter(stored.value.when.iter().map(|condition| summary(&row, &json!(condition))));
        if is_found(search, &[&stored.value.name, &conditions.join(" ")]) {
            rows.push((stored, conditions, limit_in_words(&stored.value)));
        }
    }
    render(&ListPage { layout: visit.layout().await?, search, total: policies.len(), rows })
}

async fn edit(visit: Visit, id: Option<Uuid>, form: Option<Form>) -> PageResult {
    let drafts = visit.firm.drafts().await?;
    let saved = id.map(|id| position(&drafts.policies, id)).transpose()?.map(|index| &drafts.policies[index]);
    let mut editor = Editor::new(shapes::policy(), &saved.map(|saved| saved.value.clone()).unwrap_or_default());
    if saved.is_none() {
        editor.typed.add_row("when");
    }
    if let Some(value) = editor.receive::<Policy>(form) {
        let stamp = editor.stamp.clone();
        let saving = editor.save(&visit, |edit| {
            if let Some(id) = id {
                stamp.check(&edit.drafts.policies.remove(position(&edit.drafts.policies, id)?).value)?;
            }
            edit.drafts.policies.insert(0, Stored { id: id.unwrap_or_else(Uuid::now_v7), value });
            Ok(Place::root().item("policies", 0))
        });
        if saving.await? {
            return visit.done("Policy saved. It applies from the next call.", "/policies").await;
        }
    }
    let replay = match editor.so_far() {
        Some(policy) => Replay::run(&visit, drafts, policy).await?,
        None => None,
    };
    let (fields, names) = suggestions(drafts);
    editor.respond(&EditPage { layout: visit.layout().await?, editor: &editor, saved, replay, fields, names })
}

async fn delete(Admin(visit): Admin, Path(id): Path<Uuid>, _: Posted) -> PageResult {
    editor::change(&visit, ("Policy deleted.", "/policies"), "/policies", |edit| {
        edit.drafts.policies.remove(position(&edit.drafts.policies, id)?);
        Ok(())
    })
    .await
}

fn limit_in_words(policy: &Policy) -> Option<String> {
    let limit = policy.limit.as_ref()?;
    let units = [(86_400, "day"), (3_600, "hour"), (60, "minute"), (1, "second")];
    let (length, unit) = units.into_iter().find(|(length, _)| limit.seconds % length == 0)?;
    let amount = match &limit.sum {
        Some(sum) => format!("a total {sum} of {}", plain(&limit.max)),
        None => format!("{} {}", plain(&limit.max), if plain(&limit.max) == "1" { "call" } else { "calls" }),
    };
    Some(format!("Past {amount} per {} in {}", limit.per, words::counted(limit.seconds / length, unit)))
}

/// The fields that a condition can have, and the names that it can compare them with.
fn suggestions(drafts: &Configuration) -> (BTreeSet<String>, BTreeSet<String>) {
    let (mut arguments, mut names) = (BTreeSet::new(), BTreeSet::new());
    for Stored { value: integration, .. } in &drafts.integrations {
        names.insert(integration.name.clone());
        for (name, _, tool) in integration.tools() {
            names.insert(name.to_owned());
            arguments.extend(tool.parameters.iter().map(|parameter| &parameter.name));
        }
    }
    for Stored { value: agent, .. } in &drafts.agents {
        names.extend(agent.actions.iter().map(|action| action.tool_name()).chain([agent.name.clone()]));
        arguments.extend(agent.actions.iter().flat_map(|action| &action.fields).map(|field| &field.name));
    }
    (arguments.into_iter().map(|name| format!("arguments.{name}")).collect(), names)
}
