//! The form of an agent tool.

use askama::Template;
use errand_core::{
    fault::Place,
    manifest::{Action, Endpoint, Integration, Method, Tool},
    providers,
    validate::is_tool_name,
};
use errand_executor::unsent;
use serde_json::Map;

use super::{
    endpoint::{Frame, Named, Preview, adopt_names, locate, preview, replace, written_body},
    refuse_if_ticked,
};
use crate::dashboard::{
    editor::{self, Editor, shapes},
    kit::{Admin, Form, Layout, PageResult, Path, Posted, Routes, Viewer, Visit, words::segment},
};

pub(super) fn routes() -> Routes {
    const PATH: &str = "/integrations/{id}/endpoints/{name}/tool";
    Routes::default()
        .get(PATH, async |Viewer(visit): Viewer, named: Named| edit(visit, named, None).await)
        .post(PATH, async |Admin(visit): Admin, named: Named, Posted(form): Posted| {
            edit(visit, named, Some(form)).await
        })
        .post("/integrations/{id}/endpoints/{name}/tool/delete", delete)
}

#[derive(Template)]
#[template(path = "integrations/tool.html")]
struct Page<'a> {
    layout: Layout,
    editor: &'a Editor,
    frame: &'a Frame<'a>,
    preview: Preview,
    /// Why a model provider would refuse it.
    warnings: Vec<String>,
}

async fn edit(visit: Visit, Path((id, name)): Named, form: Option<Form>) -> PageResult {
    let frame = Frame::load(&visit, id, &name).await?;
    let (integration, endpoint) = (&frame.home.value, frame.endpoint);
    let mut editor = Editor::new(shapes::tool(), &first_shown(integration, endpoint));
    if let Some(typed) = editor.receive::<Tool>(form) {
        let (stamp, mut has_remarks, mut policies_followed) = (editor.stamp.clone(), false, false);
        let saving = editor.save(&visit, |edit| {
            let (index, number) = locate(&edit.drafts, id, &name)?;
            let integration = &edit.drafts.integrations[index].value;
            stamp.check(&first_shown(integration, &integration.endpoints[number]))?;
            let edited = with_tool(integration, &integration.endpoints[number], typed);
            has_remarks = !unsent(integration, &edited).is_empty() || !warnings(&edited).is_empty();
            let policies = edit.drafts.policies.clone();
            let place = replace(&mut edit.drafts, (index, number), edited, frame.is_tool_live);
            policies_followed = policies != edit.drafts.policies;
            Ok(place.key("tool"))
        });
        if saving.await? {
            let (message, next) = match (has_remarks, &endpoint.tool) {
                (true, _) => ("Tool saved, with the warnings below.", "tool"),
                (false, Some(_)) => ("Tool saved.", "tool"),
                (false, None) => ("Tool saved. Try it, then give it to an agent.", "test"),
            };
            let also = if policies_followed { " The policies that named it now use its new name too." } else { "" };
            return visit.done(format!("{message}{also}"), &format!("{}/{next}", frame.url)).await;
        }
    }
    let so_far = editor.so_far().map(|typed| with_tool(integration, endpoint, typed));
    let unsent = so_far.as_ref().map(|endpoint| unsent(integration, endpoint)).unwrap_or_default();
    for row in editor.typed.rows(&Place::root().key("parameters")) {
        let name = editor.typed.get(row.key("name").as_str()).trim();
        if unsent.contains(&name) {
            let flag = format!(
                "Nothing sends this parameter. Use `{{{{ {name} }}}}` in the endpoint’s path, body or headers."
            );
            editor.flags.insert(row.as_str().into(), flag);
        }
    }
    let preview = so_far.as_ref().ok_or_else(Vec::new).and_then(|endpoint| preview(integration, endpoint, &Map::new()));
    editor.respond(&Page {
        layout: visit.layout().await?,
        editor: &editor,
        frame: &frame,
        preview,
        warnings: warnings(endpoint),
    })
}

async fn delete(Admin(visit): Admin, Path((id, name)): Named, _: Posted) -> PageResult {
    let page = format!("/integrations/{id}/endpoints/{}", segment(&name));
    editor::change(&visit, ("Tool removed. Its endpoint stays.", &page), &format!("{page}/tool"), |edit| {
        let (index, number) = locate(&edit.drafts, id, &name)?;
        refuse_if_ticked(&edit.drafts, edit.drafts.integrations[index].value.endpoints[number].tool_name())?;
        edit.drafts.integrations[index].value.endpoints[number].tool = None;
        Ok(())
    })
    .await
}

/// The endpoint's tool with its name spelled out, or the one to start from.
pub fn first_shown(integration: &Integration, endpoint: &Endpoint) -> Tool {
    if let Some(tool) = &endpoint.tool {
        return Tool { name: endpoint.tool_name().map(str::to_owned), ..tool.clone() };
    }
    let name = match is_tool_name(&endpoint.name) {
        true => endpoint.name.clone(),
        false => Action { label: endpoint.name.clone(), ..Action::default() }.tool_name(),
    };
    let tool = Some(Tool { name: Some(name), require_approval: endpoint.writes(), ..Tool::default() });
    let mut started = Endpoint { tool, ..endpoint.clone() };
    adopt_names(integration, &mut started);
    started.tool.unwrap_or_default()
}

/// A Body template that was written from the parameters, or that has yet to be, follows them.
fn with_tool(integration: &Integration, endpoint: &Endpoint, mut tool: Tool) -> Endpoint {
    if endpoint.tool.as_ref().is_none_or(|saved| saved.name.is_none()) {
        tool.name.take_if(|name| *name == endpoint.name);
    }
    let is_changed = endpoint.tool.as_ref().is_none_or(|saved| saved.parameters != tool.parameters);
    let takes_body = match endpoint.body_template() {
        Some(_) => endpoint.body == written_body(integration, endpoint),
        None => {
            !matches!(endpoint.method, Method::Get | Method::Delete)
                && !endpoint.body_from_parameters
                && unsent(integration, endpoint).is_empty()
        }
    };
    let mut edited = Endpoint { tool: Some(tool), ..endpoint.clone() };
    if is_changed && takes_body {
        edited.body = written_body(integration, &edited);
    }
    edited
}

fn warnings(endpoint: &Endpoint) -> Vec<String> {
    let tool = endpoint.tool_name().zip(endpoint.tool.as_ref());
    tool.map(|(name, tool)| providers::warnings(name, &tool.description, &tool.parameters)).unwrap_or_default()
}
