//! The list of integrations, and one integration's page.

mod endpoint;
mod import;
mod presets;
mod review;
mod secrets;
mod settings;
mod test;
mod tool;

use std::collections::{HashMap, HashSet};

use askama::Template;
use errand_core::{
    configuration::{Configuration, Stored},
    manifest::{Endpoint, Integration},
    text::listed,
};
use serde_json::json;
use time::OffsetDateTime;
use uuid::Uuid;

use super::{
    editor::{self, position, shapes},
    kit::{
        Admin, Form, Layout, PageError, PageResult, Path, Posted, Routes, Viewer, Visit, render,
        words::{self, is_found, segment},
    },
    standing::{Live, Standing},
};
use crate::configure::Refusal;

pub(super) fn routes() -> Routes {
    let own = Routes::default()
        .get("/integrations", list)
        .get("/integrations/{id}", show)
        .post("/integrations/{id}/pause", pause)
        .post("/integrations/{id}/delete", delete);
    [settings::routes(), import::routes(), review::routes(), endpoint::routes(), tool::routes(), test::routes()]
        .into_iter()
        .fold(own, Routes::merge)
}

pub fn url(integration: impl std::fmt::Display) -> String {
    format!("/integrations/{integration}")
}

pub fn endpoint_url(integration: Uuid, endpoint: &Endpoint) -> String {
    format!("/integrations/{integration}/endpoints/{}", segment(&endpoint.name))
}

#[derive(Template)]
#[template(path = "integrations/list.html")]
struct ListPage<'a> {
    layout: Layout,
    search: &'a str,
    total: usize,
    rows: Vec<(&'a Stored<Integration>, Standing, Health)>,
}

#[derive(Template)]
#[template(path = "integrations/show.html")]
struct ShowPage<'a> {
    layout: Layout,
    id: Uuid,
    integration: &'a Integration,
    standing: Standing,
    health: Health,
    auth: String,
    search: &'a str,
    /// With each one's address, and how many agents have its tool.
    endpoints: Vec<(&'a Endpoint, String, Standing, usize)>,
}

#[derive(Default, Clone, Copy)]
struct Health {
    is_paused: bool,
    credential_failing_since: Option<OffsetDateTime>,
    /// In the last day.
    calls: u64,
    failures: u64,
}

impl Health {
    async fn of_all(visit: &Visit) -> PageResult<HashMap<Uuid, Self>> {
        let failing: HashMap<_, _> = visit.store().failing_credentials(visit.actor.firm).await?.into_iter().collect();
        let tallies = visit.store().integration_health(visit.actor.firm).await?;
        let health = visit.firm.integrations().map(|state| {
            let (calls, failures) = tallies.get(&state.name).map_or((0, 0), |tally| (tally.calls, tally.failures));
            (
                state.id,
                Self {
                    is_paused: state.paused,
                    credential_failing_since: failing.get(&state.id).copied(),
                    calls,
                    failures,
                },
            )
        });
        Ok(health.collect())
    }

    /// A tone and a label.
    fn verdict(&self) -> (&'static str, &'static str) {
        match self {
            Self { is_paused: true, .. } => ("warn", "Paused"),
            Self { credential_failing_since: Some(_), .. } => ("bad", "Credential failing"),
            Self { calls: 0, .. } => ("neutral", "No calls today"),
            Self { calls, failures, .. } if failures * 2 > *calls => ("bad", "Mostly failing"),
            Self { calls, failures, .. } if failures * 10 > *calls => ("warn", "Some failures"),
            _ => ("good", "Healthy"),
        }
    }
}

async fn list(Viewer(visit): Viewer, query: Form) -> PageResult {
    let (drafts, live, search) = (visit.firm.drafts().await?, Live::load(&visit.firm).await?, query.get("q"));
    let (standings, health) = (live.standings(drafts), Health::of_all(&visit).await?);
    let is_wanted = |stored: &&Stored<Integration>| {
        let Integration { name, base_url, .. } = &stored.value;
        is_found(search, &[name, base_url]) || stored.value.tools().any(|(tool, ..)| is_found(search, &[name, tool]))
    };
    let wanted = drafts.integrations.iter().filter(is_wanted);
    let rows =
        wanted.map(|stored| (stored, standings.owner(stored.id), health.get(&stored.id).copied().unwrap_or_default()));
    let rows = rows.collect();
    render(&ListPage { layout: visit.layout().await?, search, total: drafts.integrations.len(), rows })
}

async fn show(Viewer(visit): Viewer, Path(id): Path<Uuid>, query: Form) -> PageResult {
    let (drafts, live, search) = (visit.firm.drafts().await?, Live::load(&visit.firm).await?, query.get("q"));
    let (integration, standings) = (&find(drafts, id)?.value, live.standings(drafts));
    let mut users = HashMap::<&str, usize>::new();
    drafts.agents.iter().flat_map(|agent| &agent.value.tools).for_each(|tool| *users.entry(tool).or_default() += 1);
    let mut endpoints = Vec::new();
    for endpoint in &integration.endpoints {
        let tool = endpoint.tool_name().unwrap_or_default();
        if is_found(search, &[&endpoint.name, &endpoint.path, tool]) {
            let users = users.get(tool).copied().unwrap_or_default();
            endpoints.push((endpoint, endpoint_url(id, endpoint), standings.endpoint(endpoint), users));
        }
    }
    let health = Health::of_all(&visit).await?.remove(&id).unwrap_or_default();
    let (layout, standing) = (visit.layout().await?, standings.owner(id));
    render(&ShowPage { layout, id, integration, standing, health, auth: auth_label(integration), search, endpoints })
}

async fn pause(Admin(visit): Admin, Path(id): Path<Uuid>, Posted(form): Posted) -> PageResult {
    let (mut change, is_paused) = (visit.store().change(&visit.actor).await?, form.has("paused", "true"));
    if !change.set_paused(id, is_paused).await? {
        return Err(PageError::NotFound("integration"));
    }
    visit.app.commit(change).await?;
    let message = if is_paused { "Paused. Nothing is sent to it until you resume it." } else { "Resumed." };
    visit.done(message, &format!("/integrations/{id}")).await
}

async fn delete(Admin(visit): Admin, Path(id): Path<Uuid>, _: Posted) -> PageResult {
    editor::change(&visit, ("Integration deleted.", "/integrations"), &format!("/integrations/{id}"), |edit| {
        let gone = edit.drafts.integrations.remove(position(&edit.drafts.integrations, id)?).value;
        refuse_if_ticked(&edit.drafts, gone.tools().map(|(name, ..)| name))
    })
    .await
}

fn find(drafts: &Configuration, id: Uuid) -> Result<&Stored<Integration>, Refusal> {
    Ok(&drafts.integrations[position(&drafts.integrations, id)?])
}

fn auth_label(integration: &Integration) -> String {
    let kind = &json!(integration.auth)["type"];
    shapes::AUTH_TYPES.iter().find(|(value, _)| kind == value).map_or("", |(_, label)| label).to_owned()
}

fn refuse_if_ticked<'a>(drafts: &Configuration, tools: impl IntoIterator<Item = &'a str>) -> Result<(), Refusal> {
    let tools: HashSet<&str> = tools.into_iter().collect();
    let uses = drafts.agents.iter().flat_map(|Stored { value: agent, .. }| {
        agent
            .tools
            .iter()
            .filter(|tool| tools.contains(tool.as_str()))
            .map(|tool| format!("the agent `{}` has `{tool}`", agent.name))
    });
    match listed(uses, 8) {
        uses if uses.is_empty() => Ok(()),
        uses => {
            Err(Refusal::Conflict(format!("Nothing was deleted, because it is in use: {uses}. Untick that first.")))
        }
    }
}

/// The names of the tools of every integration but one.
fn other_tools(drafts: &Configuration, but: Uuid) -> impl Iterator<Item = &str> {
    let others = drafts.integrations.iter().filter(move |other| other.id != but);
    others.flat_map(|other| other.value.tools().map(|(name, ..)| name))
}
