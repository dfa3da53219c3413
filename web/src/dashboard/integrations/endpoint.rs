//! An endpoint's form, and what its three pages share.

use askama::Template;
use errand_core::{
    configuration::{Configuration, Stored},
    fault::Place,
    manifest::{Endpoint, Integration, Parameter},
    record::LoggedRequest,
    text::listed,
};
use errand_executor::{PreviewError, unsent, usage};
use errand_template::{FILTERS, FilterHelp};
use serde_json::{Map, Value};
use uuid::Uuid;

use super::{endpoint_url, find, refuse_if_ticked};
use crate::{
    configure::Refusal,
    dashboard::{
        editor::{self, Editor, body, in_quotes, position, rename, shapes},
        kit::{Admin, Form, Layout, PageResult, Path, Posted, Routes, Viewer, Visit, words},
        standing::{Live, Standing},
    },
};

pub(super) fn routes() -> Routes {
    const NEW: &str = "/integrations/{id}/new-endpoint";
    const SAVED: &str = "/integrations/{id}/endpoints/{name}";
    Routes::default()
        .get(NEW, async |Admin(visit): Admin, Path(id): Path<Uuid>| edit(visit, id, None, None).await)
        .post(NEW, async |Admin(visit): Admin, Path(id): Path<Uuid>, Posted(form): Posted| {
            edit(visit, id, None, Some(form)).await
        })
        .get(SAVED, async |Viewer(visit): Viewer, Path((id, name)): Named| edit(visit, id, Some(name), None).await)
        .post(SAVED, async |Admin(visit): Admin, Path((id, name)): Named, Posted(form): Posted| {
            edit(visit, id, Some(name), Some(form)).await
        })
        .post("/integrations/{id}/endpoints/{name}/delete", delete)
}

/// An integration's id and an endpoint's name.
pub type Named = Path<(Uuid, String)>;

/// The request, or why there is none.
pub type Preview = Result<LoggedRequest, Vec<String>>;

/// The heading and tabs of a saved endpoint.
pub struct Frame<'a> {
    pub home: &'a Stored<Integration>,
    pub endpoint: &'a Endpoint,
    pub url: String,
    pub standing: Standing,
    /// The id and name of each agent whose draft has the tool.
    pub agents: Vec<(Uuid, &'a str)>,
    pub other_agents: Vec<(Uuid, &'a str)>,
    pub is_tool_live: bool,
}

impl<'a> Frame<'a> {
    pub async fn load(visit: &'a Visit, id: Uuid, name: &str) -> PageResult<Self> {
        let (drafts, live) = (visit.firm.drafts().await?, Live::load(&visit.firm).await?);
        let (index, number) = locate(drafts, id, name)?;
        let (home, endpoint) = (&drafts.integrations[index], &drafts.integrations[index].value.endpoints[number]);
        let (tool, mut agents, mut other_agents) = (endpoint.tool_name().unwrap_or_default(), Vec::new(), Vec::new());
        for Stored { id, value: agent } in &drafts.agents {
            let list = if agent.tools.iter().any(|ticked| ticked == tool) { &mut agents } else { &mut other_agents };
            list.push((*id, agent.name.as_str()));
        }
        let (url, standing) = (endpoint_url(id, endpoint), live.standings(drafts).endpoint(endpoint));
        Ok(Self { home, endpoint, url, standing, agents, other_agents, is_tool_live: live.has_tool(tool) })
    }

    pub fn page(&self, name: &str) -> String {
        format!("{}/{name}", self.url)
    }

    pub fn logs(&self) -> String {
        let tool = self.endpoint.tool_name().unwrap_or(&self.endpoint.name);
        words::link("/logs", [("integration", self.home.value.name.as_str()), ("tool", tool)])
    }
}

/// The positions of an integration and of its endpoint.
pub fn locate(drafts: &Configuration, id: Uuid, name: &str) -> Result<(usize, usize), Refusal> {
    let index = position(&drafts.integrations, id)?;
    let number = drafts.integrations[index].value.endpoints.iter().position(|endpoint| endpoint.name == name);
    Ok((index, number.ok_or(Refusal::NotFound("endpoint"))?))
}

/// Puts an edited endpoint in its place. Agents and policies follow its tool's new name.
pub fn replace(drafts: &mut Configuration, (index, number): (usize, usize), new: Endpoint, is_live: bool) -> Place {
    let name = new.tool_name().map(str::to_owned);
    let old = std::mem::replace(&mut drafts.integrations[index].value.endpoints[number], new);
    if let Some((old, new)) = old.tool_name().zip(name) {
        rename::tool(drafts, old, &new, is_live);
    }
    Place::root().item("integrations", index).item("endpoints", number)
}

/// Makes a parameter of each name that the templates use and the tool lacks, and returns those names.
pub fn adopt_names(integration: &Integration, endpoint: &mut Endpoint) -> Vec<String> {
    let used = usage(integration, endpoint);
    let Some(tool) = &mut endpoint.tool else { return used.named };
    let new =
        Vec::from_iter(used.named.into_iter().filter(|name| tool.parameters.iter().all(|known| known.name != *name)));
    tool.parameters
        .extend(new.iter().map(|name| Parameter { required: used.in_path.contains(name), ..Parameter::named(name) }));
    new
}

/// A Body template for the parameters that nothing else sends, if there are any.
pub fn written_body(integration: &Integration, endpoint: &Endpoint) -> Option<String> {
    let elsewhere = usage(integration, &Endpoint { body: None, ..endpoint.clone() }).named;
    let unsent = Vec::from_iter(endpoint.tool.as_ref()?.parameters.iter().filter(|p| !elsewhere.contains(&p.name)));
    (!unsent.is_empty()).then(|| body::template(endpoint.format, &unsent))
}

/// Gives an edited endpoint its tool, and keeps the parameters sent. True if that turns the tool's approval on.
fn carry_over(integration: &Integration, saved: &Endpoint, edited: &mut Endpoint) -> bool {
    edited.tool.clone_from(&saved.tool);
    let was_written =
        saved.body.is_some() && edited.body == saved.body && saved.body == written_body(integration, saved);
    let has_lost_its_query = edited.body_template().is_none()
        && unsent(integration, saved).is_empty()
        && saved.method != edited.method
        && !unsent(integration, edited).is_empty();
    if was_written || has_lost_its_query {
        edited.body = written_body(integration, edited);
    }
    let now_writes = edited.writes() && !saved.writes();
    edited.tool.as_mut().is_some_and(|tool| now_writes && !std::mem::replace(&mut tool.require_approval, true))
}

pub fn preview(integration: &Integration, endpoint: &Endpoint, arguments: &Map<String, Value>) -> Preview {
    errand_executor::preview(integration, endpoint, arguments).map_err(|error| match error {
        PreviewError::Faults(faults) => faults.into_iter().map(|fault| fault.message).collect(),
        PreviewError::Stopped(cause) => vec![cause],
    })
}

#[derive(Template)]
#[template(path = "integrations/endpoint.html")]
struct Page<'a> {
    layout: Layout,
    editor: &'a Editor,
    home: &'a Stored<Integration>,
    frame: Option<&'a Frame<'a>>,
    preview: Preview,
    filters: &'static [FilterHelp],
}

async fn edit(visit: Visit, id: Uuid, name: Option<String>, form: Option<Form>) -> PageResult {
    let home = find(visit.firm.drafts().await?, id)?;
    let frame = match &name {
        Some(name) => Some(Frame::load(&visit, id, name).await?),
        None => None,
    };
    let mut saved = frame.as_ref().map(|frame| frame.endpoint.clone()).unwrap_or_default();
    let tool = saved.tool.take();
    let mut editor = Editor::new(shapes::endpoint(), &saved);
    let so_far = |editor: &Editor| editor.so_far().map(|typed| Endpoint { tool: tool.clone(), ..typed });
    if let Some(form) = &form {
        editor.take(form);
        if editor.button() == "write_body" {
            match so_far(&editor).and_then(|endpoint| written_body(&home.value, &endpoint)) {
                Some(body) => editor.typed.set("body", body),
                None => drop(editor.flags.insert("body".into(), NO_PARAMETERS.into())),
            }
            editor.read();
        }
    }
    if let Some(mut typed) = form.and_then(|_| editor.submitted::<Endpoint>()) {
        let (stamp, url, mut adopted) = (editor.stamp.clone(), endpoint_url(id, &typed), Vec::new());
        let mut needs_approval = false;
        let is_live = frame.as_ref().is_some_and(|frame| frame.is_tool_live);
        let saving = editor.save(&visit, |edit| {
            let Some(name) = &name else {
                let index = position(&edit.drafts.integrations, id)?;
                let endpoints = &mut edit.drafts.integrations[index].value.endpoints;
                endpoints.push(typed);
                return Ok(Place::root().item("integrations", index).item("endpoints", endpoints.len() - 1));
            };
            let (index, number) = locate(&edit.drafts, id, name)?;
            let integration = &edit.drafts.integrations[index].value;
            let current = &integration.endpoints[number];
            stamp.check(&Endpoint { tool: None, ..current.clone() })?;
            needs_approval = carry_over(integration, current, &mut typed);
            adopted = adopt_names(integration, &mut typed);
            Ok(replace(&mut edit.drafts, (index, number), typed, is_live))
        });
        if saving.await? {
            let (message, next) = match (&tool, listed(adopted.iter().map(|name| format!("`{name}`")), 8)) {
                (None, _) => ("Endpoint saved. Now describe it for the agent.".to_owned(), "/tool"),
                (_, names) if names.is_empty() => ("Endpoint saved.".to_owned(), ""),
                (_, names) => (format!("Endpoint saved. Describe the tool’s new parameters: {names}."), "/tool"),
            };
            let also = if needs_approval { " It is now a write, so its tool requires human approval." } else { "" };
            return visit.done(in_quotes(&format!("{message}{also}")), &format!("{url}{next}")).await;
        }
    }
    let preview = so_far(&editor).ok_or_else(Vec::new).and_then(|mut endpoint: Endpoint| {
        if let Some(frame) = &frame {
            carry_over(&home.value, frame.endpoint, &mut endpoint);
        }
        adopt_names(&home.value, &mut endpoint);
        preview(&home.value, &endpoint, &Map::new())
    });
    let layout = visit.layout().await?;
    editor.respond(&Page { layout, editor: &editor, home, frame: frame.as_ref(), preview, filters: FILTERS })
}

const NO_PARAMETERS: &str = "There are no parameters to write it from yet. Leave it empty and save: it is written when \
                             you add them to the tool.";

async fn delete(Admin(visit): Admin, Path((id, name)): Named, _: Posted) -> PageResult {
    let page = format!("/integrations/{id}");
    editor::change(
        &visit,
        ("Endpoint deleted.", &page),
        &format!("{page}/endpoints/{}", words::segment(&name)),
        |edit| {
            let (index, number) = locate(&edit.drafts, id, &name)?;
            let gone = edit.drafts.integrations[index].value.endpoints.remove(number);
            refuse_if_ticked(&edit.drafts, gone.tool_name())
        },
    )
    .await
}
