//! The list of agents, an agent's own settings, and the frame that its pages share.

mod actions;
mod changes;
mod keys;
mod tools;
mod try_draft;
mod versions;

use askama::Template;
use errand_core::{
    configuration::{Configuration, Stored},
    fault::Place,
    manifest::Agent,
};
use uuid::Uuid;

use super::{
    editor::{self, Editor, position, rename, shapes},
    kit::{Admin, Form, Layout, PageResult, Path, Posted, Routes, Viewer, Visit, render, words::is_found},
    standing::{Live, Standing},
};

pub(super) fn routes() -> Routes {
    let own = Routes::default()
        .get("/agents", list)
        .get("/agents/new", async |Admin(visit): Admin| new(visit, None).await)
        .post("/agents/new", async |Admin(visit): Admin, Posted(form): Posted| new(visit, Some(form)).await)
        .get("/agents/{id}/edit", async |Viewer(visit): Viewer, Path(id): Path<Uuid>| edit(visit, id, None).await)
        .post("/agents/{id}/edit", async |Admin(visit): Admin, Path(id): Path<Uuid>, Posted(form): Posted| {
            edit(visit, id, Some(form)).await
        })
        .post("/agents/{id}/delete", delete);
    [tools::routes(), actions::routes(), versions::routes(), keys::routes(), try_draft::routes()]
        .into_iter()
        .fold(own, Routes::merge)
}

/// What `agents/frame.html` needs, as `frame`.
pub struct Frame<'a> {
    pub id: Uuid,
    pub agent: &'a Agent,
    pub url: String,
    pub standing: Standing,
    pub version: Option<i32>,
    drafts: &'a Configuration,
    stored: &'a Stored<Agent>,
    live: Live,
}

impl<'a> Frame<'a> {
    pub async fn load(visit: &'a Visit, id: Uuid) -> PageResult<Self> {
        let (drafts, live) = (visit.firm.drafts().await?, Live::load(&visit.firm).await?);
        let stored = &drafts.agents[position(&drafts.agents, id)?];
        let (standing, version) =
            (live.standings(drafts).owner(id), visit.firm.agent(id).and_then(|state| state.live_version));
        Ok(Self { id, agent: &stored.value, url: format!("/agents/{id}"), standing, version, drafts, stored, live })
    }

    pub fn is_promotable(&self) -> bool {
        self.standing != Standing::Live
    }

    pub fn lead(&self) -> String {
        match (self.version, self.standing) {
            (None, _) => "Nothing is live until you promote the draft.".into(),
            (Some(number), Standing::Changed) => {
                format!("Version {number} is live. The draft has changes that are not.")
            }
            (Some(number), _) => format!("Version {number} is live, and the draft is the same."),
        }
    }
}

#[derive(Template)]
#[template(path = "agents/list.html")]
struct ListPage<'a> {
    layout: Layout,
    search: &'a str,
    total: usize,
    rows: Vec<(&'a Stored<Agent>, Standing, Option<i32>)>,
}

#[derive(Template)]
#[template(path = "agents/new.html")]
struct NewPage<'a> {
    layout: Layout,
    editor: &'a Editor,
}

#[derive(Template)]
#[template(path = "agents/edit.html")]
struct EditPage<'a> {
    layout: Layout,
    frame: &'a Frame<'a>,
    editor: &'a Editor,
}

async fn list(Viewer(visit): Viewer, query: Form) -> PageResult {
    let (drafts, live, search) = (visit.firm.drafts().await?, Live::load(&visit.firm).await?, query.get("q"));
    let standings = live.standings(drafts);
    let wanted = drafts.agents.iter().filter(|stored| is_found(search, &[&stored.value.name, stored.value.title()]));
    let version = |id| visit.firm.agent(id).and_then(|state| state.live_version);
    let rows = wanted.map(|stored| (stored, standings.owner(stored.id), version(stored.id))).collect();
    render(&ListPage { layout: visit.layout().await?, search, total: drafts.agents.len(), rows })
}

async fn new(visit: Visit, form: Option<Form>) -> PageResult {
    let mut editor = Editor::new(shapes::agent(), &Agent::default());
    if let Some(agent) = editor.receive(form).map(Stored::<Agent>::new) {
        let next = format!("/agents/{}", agent.id);
        let saving = editor.save(&visit, |edit| {
            edit.drafts.agents.insert(0, agent);
            Ok(Place::root().item("agents", 0))
        });
        if saving.await? {
            return visit.done("Agent created. Now tick its tools.", &next).await;
        }
    }
    editor.respond(&NewPage { layout: visit.layout().await?, editor: &editor })
}

async fn edit(visit: Visit, id: Uuid, form: Option<Form>) -> PageResult {
    let frame = Frame::load(&visit, id).await?;
    let own = |agent: &Agent| Agent { name: agent.name.clone(), title: agent.title.clone(), ..Agent::default() };
    let mut editor = Editor::new(shapes::agent(), &own(frame.agent));
    if let Some(Agent { name, title, .. }) = editor.receive(form) {
        let stamp = editor.stamp.clone();
        let saving = editor.save(&visit, |edit| {
            let index = position(&edit.drafts.agents, id)?;
            stamp.check(&own(&edit.drafts.agents[index].value))?;
            rename::in_policies(&mut edit.drafts, "agent", &frame.agent.name, &name, false);
            let agent = &mut edit.drafts.agents[index].value;
            (agent.name, agent.title) = (name, title);
            Ok(Place::root().item("agents", index))
        });
        if saving.await? {
            return visit.done("Agent saved.", &frame.url).await;
        }
    }
    editor.respond(&EditPage { layout: visit.layout().await?, frame: &frame, editor: &editor })
}

async fn delete(Admin(visit): Admin, Path(id): Path<Uuid>, _: Posted) -> PageResult {
    editor::change(&visit, ("Agent deleted.", "/agents"), &format!("/agents/{id}/edit"), |edit| {
        edit.drafts.agents.remove(position(&edit.drafts.agents, id)?);
        Ok(())
    })
    .await
}
