//! The form of a custom action.

use askama::Template;
use errand_core::{configuration::Configuration, fault::Place, manifest::Action, providers, record::LoggedRequest};
use uuid::Uuid;

use super::{Frame, changes::shown_url};
use crate::{
    configure::Refusal,
    dashboard::{
        editor::{self, Editor, in_quotes, position, rename, shapes},
        kit::{Admin, Form, Layout, PageResult, Path, Posted, Routes, Viewer, Visit},
        standing::Standing,
    },
};

/// An agent's id and an action's tool name.
type Named = Path<(Uuid, String)>;

pub(super) fn routes() -> Routes {
    const NEW: &str = "/agents/{id}/new-action";
    const SAVED: &str = "/agents/{id}/actions/{name}";
    Routes::default()
        .get(NEW, async |Admin(visit): Admin, Path(id): Path<Uuid>| edit(visit, id, None, None).await)
        .post(NEW, async |Admin(visit): Admin, Path(id): Path<Uuid>, Posted(form): Posted| {
            edit(visit, id, None, Some(form)).await
        })
        .get(SAVED, async |Viewer(visit): Viewer, Path((id, name)): Named| edit(visit, id, Some(name), None).await)
        .post(SAVED, async |Admin(visit): Admin, Path((id, name)): Named, Posted(form): Posted| {
            edit(visit, id, Some(name), Some(form)).await
        })
        .post("/agents/{id}/actions/{name}/delete", delete)
}

impl Frame<'_> {
    pub(super) fn standing_of(&self, action: &Action) -> Standing {
        let mut frozen = self.live.of(self.id).into_iter().flat_map(|live| &live.agent.value.actions);
        Standing::of(frozen.find(|frozen| frozen.tool_name() == action.tool_name()).map(|frozen| frozen == action))
    }
}

#[derive(Template)]
#[template(path = "agents/action.html")]
struct Page<'a> {
    layout: Layout,
    frame: &'a Frame<'a>,
    editor: &'a Editor,
    saved: Option<&'a Action>,
    preview: Result<LoggedRequest, Vec<String>>,
}

async fn edit(visit: Visit, id: Uuid, name: Option<String>, form: Option<Form>) -> PageResult {
    let frame = Frame::load(&visit, id).await?;
    let saved = name.as_ref().map(|name| locate(frame.drafts, id, name)).transpose()?;
    let saved = saved.map(|(_, number)| &frame.agent.actions[number]);
    let shown = saved.map(|saved| Action { url: shown_url(&saved.url, visit.is_admin()), ..saved.clone() });
    let mut editor = Editor::new(shapes::action(), &shown.unwrap_or_default());
    editor.kept_secrets.extend(saved.and_then(|saved| saved.auth_header.as_ref()).map(|_| "auth_header.value".into()));
    if let Some(mut typed) = editor.receive::<Action>(form) {
        let (stamp, new_name) = (editor.stamp.clone(), typed.tool_name());
        let warnings = providers::warnings(&new_name, &typed.description, &[]).join(" ");
        let saving = editor.save(&visit, |edit| {
            let Some(name) = &name else {
                let index = position(&edit.drafts.agents, id)?;
                let actions = &mut edit.drafts.agents[index].value.actions;
                actions.push(typed);
                return Ok(Place::root().item("agents", index).item("actions", actions.len() - 1));
            };
            let (index, number) = locate(&edit.drafts, id, name)?;
            stamp.check(&edit.drafts.agents[index].value.actions[number])?;
            let binding = typed.binding(id);
            if let Some(header) = &mut typed.auth_header {
                edit.rename_secret(binding, [name, &new_name], &mut header.value);
            }
            edit.drafts.agents[index].value.actions[number] = typed;
            let is_still_used = frame.live.has_tool(name) || has_tool(&edit.drafts, name);
            rename::in_policies(&mut edit.drafts, "tool", name, &new_name, is_still_used);
            Ok(Place::root().item("agents", index).item("actions", number))
        });
        if saving.await? {
            return visit.done(in_quotes(&format!("Custom action saved. {warnings}")), &frame.url).await;
        }
    }
    let preview = editor.so_far().and_then(|action: Action| {
        let mut request = errand_executor::preview_action(frame.agent, &action).ok()?;
        request.url = shown_url(&request.url, visit.is_admin());
        Some(request)
    });
    let preview = preview.ok_or_else(Vec::new);
    editor.respond(&Page { layout: visit.layout().await?, frame: &frame, editor: &editor, saved, preview })
}

async fn delete(Admin(visit): Admin, Path((id, name)): Named, _: Posted) -> PageResult {
    let page = format!("/agents/{id}");
    editor::change(&visit, ("Custom action deleted from the draft.", &page), &page, |edit| {
        let (index, number) = locate(&edit.drafts, id, &name)?;
        edit.drafts.agents[index].value.actions.remove(number);
        Ok(())
    })
    .await
}

fn locate(drafts: &Configuration, id: Uuid, name: &str) -> Result<(usize, usize), Refusal> {
    let index = position(&drafts.agents, id)?;
    let number = drafts.agents[index].value.actions.iter().position(|action| action.tool_name() == name);
    Ok((index, number.ok_or(Refusal::NotFound("custom action"))?))
}

/// Actions of different agents, and a tool, can share a name.
fn has_tool(drafts: &Configuration, name: &str) -> bool {
    drafts.agents.iter().flat_map(|agent| &agent.value.actions).any(|action| action.tool_name() == name)
        || drafts.integrations.iter().flat_map(|integration| integration.value.tools()).any(|(tool, ..)| tool == name)
}
