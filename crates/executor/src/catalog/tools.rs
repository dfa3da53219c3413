//! An agent's compiled tools, joined to what can change without a promotion.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use errand_core::{
    configuration::Snapshot,
    manifest::Effect,
    outcome::Reason,
    policy::{CompiledPolicy, ToolFacts},
    providers::{Offer, ToolFormat},
    schema::input_schema,
    secret::{Binding, Secret},
};
use parking_lot::Mutex;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::{Connection, Firm, connection::Lane};
use crate::{
    answer::Fields,
    plan::{Plan, Source, Toolset},
    told::Stop,
};

pub struct Tools {
    set: Option<Arc<Toolset>>,
    /// The agent's name now, which a policy sees.
    pub(crate) agent: Option<String>,
    bound: Vec<OnceLock<Bound>>,
    sensitive_context: OnceLock<Fields>,
    schemas: OnceLock<Vec<Arc<Map<String, Value>>>>,
    listings: [OnceLock<Listing>; ToolFormat::COUNT],
}

/// The answer to `GET /v1/tools` in one format.
pub struct Listing {
    pub json: Bytes,
    /// With its quotes. It is a digest, so every node gives the same one.
    pub etag: String,
}

/// One plan's part of a firm's current state.
pub(crate) struct Bound {
    /// The integration's name now.
    pub integration: Option<String>,
    pub paused: bool,
    pub connection: Result<Arc<Connection>, Stop>,
    pub lane: Arc<Lane>,
    /// Whether the tool or a policy can hold a call.
    pub may_hold: bool,
    /// The positions of the policies that concern the tool.
    policies: Vec<usize>,
}

/// What a firm keeps from one revision to the next: compiled versions, tokens, and counts of calls in flight.
#[derive(Default)]
pub(crate) struct Kept {
    versions: Mutex<HashMap<Uuid, Arc<Toolset>>>,
    /// By binding and auth settings.
    connections: Mutex<HashMap<(Binding, String), KeptConnection>>,
    lanes: Mutex<HashMap<Binding, Arc<Lane>>>,
}

/// With the secrets that it was made from, by origins and name.
type KeptConnection = (HashMap<String, HashMap<String, Secret>>, Arc<Connection>);

impl Tools {
    pub(crate) fn new(set: Option<Arc<Toolset>>, agent: Option<String>) -> Self {
        let bound = set.iter().flat_map(|set| &set.plans).map(|_| OnceLock::new()).collect();
        Self {
            sensitive_context: OnceLock::new(),
            set,
            agent,
            bound,
            schemas: OnceLock::new(),
            listings: Default::default(),
        }
    }

    /// None for a draft, and before the first promotion.
    pub fn version(&self) -> Option<i32> {
        self.set.as_ref()?.version
    }

    /// What was compiled.
    pub fn snapshot(&self) -> Option<&Snapshot> {
        self.set.as_ref().map(|set| &set.snapshot)
    }

    pub fn plans(&self) -> impl Iterator<Item = &Plan> {
        self.set.iter().flat_map(|set| set.plans.values())
    }

    pub fn plan(&self, name: &str) -> Option<&Plan> {
        self.set.as_ref()?.plans.get(name)
    }

    /// Each plan's input schema, in the plans' order.
    pub fn schemas(&self) -> &[Arc<Map<String, Value>>] {
        self.schemas.get_or_init(|| self.plans().map(|plan| Arc::new(input_schema(&plan.parameters))).collect())
    }

    pub fn listing(&self, format: ToolFormat) -> &Listing {
        self.listings[format as usize].get_or_init(|| {
            let plans = self.plans().zip(self.schemas());
            let tools = format.list(plans.map(|(plan, schema)| Offer {
                name: &plan.name,
                description: &plan.description,
                schema,
            }));
            let json = format!(r#"{{"version":{},"tools":{}}}"#, Value::from(self.version()), Value::from(tools));
            Listing { etag: format!("\"{}\"", hex::encode(&Sha256::digest(&json)[..16])), json: json.into() }
        })
    }

    /// Whether a tool or a policy can hold a call. The repeat of an unknown write can be held without either.
    pub fn may_hold(&self, firm: &Firm) -> bool {
        self.plans().any(|plan| self.find(&plan.name, firm).is_some_and(|(_, bound)| bound.may_hold))
    }

    /// The parts of a caller's context that any of the tools takes as sensitive. The others get the same context.
    pub(crate) fn sensitive_context(&self) -> &Fields {
        self.sensitive_context.get_or_init(|| {
            let rules = self.plans().flat_map(|plan| plan.parameters.iter()).filter(|(_, rule)| rule.has_sensitive());
            Fields::new(&Vec::from_iter(rules.filter_map(|(_, rule)| rule.declared.from_context.clone())))
        })
    }

    pub(crate) fn find(&self, name: &str, firm: &Firm) -> Option<(&Plan, &Bound)> {
        let (index, _, plan) = self.set.as_ref()?.plans.get_full(name)?;
        Some((plan, self.bound[index].get_or_init(|| Bound::new(plan, self.agent.as_deref(), firm))))
    }
}

impl Bound {
    fn new(plan: &Plan, agent: Option<&str>, firm: &Firm) -> Self {
        let source = &plan.source;
        let now = firm.integration(source.binding.owner);
        let integration = now.map(|now| now.name.clone()).or_else(|| source.integration.clone());
        let facts = ToolFacts::new(&plan.name, integration.as_deref(), agent, plan.method.into(), plan.writes);
        let policies: Vec<usize> =
            (0..firm.policies.len()).filter(|&n| firm.policies[n].concerns(&facts, &plan.parameters)).collect();
        Self {
            // A call may have been held while its integration was deleted.
            paused: now.map_or(!plan.is_action(), |now| now.paused),
            connection: firm.kept.connection(source, firm),
            lane: firm.kept.lane(source),
            may_hold: plan.require_approval || policies.iter().any(|&n| firm.policies[n].effect == Effect::Hold),
            integration,
            policies,
        }
    }

    pub fn policies<'a>(&self, firm: &'a Firm) -> impl Iterator<Item = &'a CompiledPolicy> {
        self.policies.iter().map(|&position| &firm.policies[position])
    }
}

impl Kept {
    pub(super) fn version(&self, agent: Uuid) -> Option<Arc<Toolset>> {
        self.versions.lock().get(&agent).cloned()
    }

    pub(super) fn keep_version(&self, agent: Uuid, compiled: Arc<Toolset>) {
        self.versions.lock().insert(agent, compiled);
    }

    pub(super) fn forget_all_but(&self, exists: impl Fn(Uuid) -> bool) {
        self.versions.lock().retain(|agent, _| exists(*agent));
        self.connections.lock().retain(|(binding, _), _| exists(binding.owner));
        self.lanes.lock().retain(|binding, _| exists(binding.owner));
    }

    fn connection(&self, source: &Source, firm: &Firm) -> Result<Arc<Connection>, Stop> {
        let none = HashMap::new();
        let secrets = firm.secrets.get(&source.binding.owner).unwrap_or(&none);
        let settings = serde_json::json!([source.auth, source.tls, source.integration.is_some()]).to_string();
        let key = (source.binding.clone(), settings);
        let mut connections = self.connections.lock();
        if let Some((_, connection)) = connections.get(&key).filter(|(made_from, _)| made_from == secrets) {
            return Ok(connection.clone());
        }
        // Those entered for other origins are never sent here, but are still redacted.
        let all = secrets.values().flat_map(HashMap::values).map(|secret| secret.expose().to_owned()).collect();
        let own = secrets.get(&source.binding.origins).cloned().unwrap_or_default();
        let connection = Connection::new(source, &own, all, &firm.outbound);
        let connection = Arc::new(connection.map_err(|unusable| Stop::new(Reason::AuthFailed, unusable.message))?);
        connections.insert(key, (secrets.clone(), connection.clone()));
        Ok(connection)
    }

    /// One for an integration, and one for each origin of an agent's actions.
    fn lane(&self, source: &Source) -> Arc<Lane> {
        let origins = if source.integration.is_some() { String::new() } else { source.binding.origins.clone() };
        self.lanes.lock().entry(Binding { owner: source.binding.owner, origins }).or_default().clone()
    }
}
