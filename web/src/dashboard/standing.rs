//! Whether each integration, tool and agent is live, a draft, or changed since its promotion.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use errand_core::{
    configuration::{Configuration, Snapshot},
    manifest::{Endpoint, Integration},
    outcome::KeyKind,
};
use errand_executor::{Firm, Tools};
use errand_store::StoreError;
use uuid::Uuid;

/// In order of precedence, where several agents have a tool.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    #[default]
    Draft,
    Live,
    Changed,
}

/// The firm's live versions, from the executor's cache.
pub struct Live(Vec<Arc<Tools>>);

#[derive(Default)]
pub struct Standings<'a> {
    tools: HashMap<&'a str, Standing>,
    /// Integrations and agents.
    owners: HashMap<Uuid, Standing>,
}

impl Standing {
    pub fn label(self) -> &'static str {
        match self {
            Self::Draft => "Draft",
            Self::Live => "Live",
            Self::Changed => "Changed since promotion",
        }
    }

    pub fn tone(self) -> &'static str {
        match self {
            Self::Draft => "neutral",
            Self::Live => "good",
            Self::Changed => "warn",
        }
    }

    pub fn of(is_same_as_live: Option<bool>) -> Self {
        is_same_as_live.map_or(Self::Draft, |is_same| if is_same { Self::Live } else { Self::Changed })
    }
}

impl Live {
    pub async fn load(firm: &Arc<Firm>) -> Result<Self, StoreError> {
        let agents = firm.agents().filter(|agent| agent.live_version.is_some());
        let callers = Vec::from_iter(agents.filter_map(|agent| firm.caller(agent.id, KeyKind::Live)));
        futures_util::future::try_join_all(callers.iter().map(|caller| caller.tools())).await.map(Self)
    }

    pub fn versions(&self) -> impl Iterator<Item = &Snapshot> {
        self.0.iter().filter_map(|tools| tools.snapshot())
    }

    pub fn of(&self, agent: Uuid) -> Option<&Snapshot> {
        self.versions().find(|version| version.agent.id == agent)
    }

    pub fn has_tool(&self, name: &str) -> bool {
        self.0.iter().any(|tools| tools.plan(name).is_some())
    }

    pub fn standings<'a>(&'a self, drafts: &Configuration) -> Standings<'a> {
        let integrations: HashMap<_, _> = drafts.integrations.iter().map(|stored| (stored.id, &stored.value)).collect();
        let tools = integrations
            .iter()
            .flat_map(|(id, draft)| draft.tools().map(|(name, endpoint, _)| ((*id, name), endpoint)));
        let endpoints: HashMap<_, _> = tools.collect();
        let mut standings = Standings::default();
        for version in self.versions() {
            let (draft, live) = (drafts.agents.iter().find(|draft| draft.id == version.agent.id), &version.agent.value);
            let mut is_agent_same = draft.is_some_and(|draft| {
                let (draft, ticked) = (&draft.value, HashSet::<&String>::from_iter);
                (&draft.name, &draft.title, &draft.actions) == (&live.name, &live.title, &live.actions)
                    && ticked(&draft.tools) == ticked(&live.tools)
            });
            for used in &version.integrations {
                let has_same_settings =
                    integrations.get(&used.id).is_some_and(|draft| same_settings(draft, &used.value));
                for (name, endpoint, _) in used.value.tools() {
                    let draft = endpoints.get(&(used.id, name));
                    let is_same = has_same_settings && draft.is_some_and(|draft| same_endpoint(draft, endpoint));
                    for standing in
                        [standings.tools.entry(name).or_default(), standings.owners.entry(used.id).or_default()]
                    {
                        *standing = Standing::of(Some(is_same)).max(*standing);
                    }
                    is_agent_same &= is_same;
                }
            }
            standings.owners.insert(version.agent.id, Standing::of(Some(is_agent_same)));
        }
        standings
    }
}

impl Standings<'_> {
    pub fn endpoint(&self, endpoint: &Endpoint) -> Standing {
        endpoint.tool_name().and_then(|name| self.tools.get(name)).copied().unwrap_or_default()
    }

    /// Of an integration or an agent.
    pub fn owner(&self, id: Uuid) -> Standing {
        self.owners.get(&id).copied().unwrap_or_default()
    }
}

pub fn same_endpoint(a: &Endpoint, b: &Endpoint) -> bool {
    a == b && a.headers.iter().eq(&b.headers) && a.query.iter().eq(&b.query)
}

pub fn same_settings(a: &Integration, b: &Integration) -> bool {
    let Integration { name, base_url, auth, headers, tls, secrets, statics, lookups, path_spaces, endpoints: _ } = a;
    (name, base_url, auth, headers.as_slice()) == (&b.name, &b.base_url, &b.auth, b.headers.as_slice())
        && (tls, secrets, statics, lookups, path_spaces) == (&b.tls, &b.secrets, &b.statics, &b.lookups, &b.path_spaces)
}
