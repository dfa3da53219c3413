//! The one plan that tools and custom actions both compile to.

mod action;
mod endpoint;
mod path;
mod source;

use std::{collections::HashSet, sync::Arc, time::Duration};

pub use endpoint::{Usage, unsent, usage};
use errand_core::{
    arguments::Parameters,
    configuration::Snapshot,
    fault::Place,
    manifest::{ContentFormat, Method},
};
use errand_template::Template;
use http::{HeaderMap, HeaderName};
use indexmap::IndexMap;
pub(crate) use path::{Address, Piece, is_dot_segment};
pub(crate) use source::Source;

use crate::answer::AnswerPlan;

pub struct Plan {
    pub name: String,
    pub description: String,
    pub parameters: Parameters,
    pub method: Method,
    pub writes: bool,
    pub require_approval: bool,
    pub(crate) source: Arc<Source>,
    pub(crate) timeout: Duration,
    pub(crate) address: Address,
    pub(crate) query: Vec<(String, Output)>,
    /// The parameters that nothing else uses, in declared order.
    pub(crate) rest: Vec<String>,
    pub(crate) body: Body,
    /// What is sent unless a row below replaces it.
    pub(crate) usual_headers: HeaderMap,
    pub(crate) headers: Vec<(HeaderName, Arc<Template>)>,
    pub(crate) reads_secrets: bool,
    pub(crate) has_sensitive_arguments: bool,
    pub(crate) answer: AnswerPlan,
}

/// A value in a path or a query.
pub(crate) enum Output {
    /// A bare `{{ name }}`, which keeps the shape of a list or an object.
    Parameter(String),
    Template(Template),
}

pub(crate) enum Body {
    /// The rest of the parameters go in the query, for GET and DELETE.
    None,
    Template(Template),
    FromParameters(ContentFormat),
    /// A custom action's fields, and this agent's title in `_source`.
    Fields(String),
}

/// A snapshot, compiled.
pub(crate) struct Toolset {
    pub snapshot: Snapshot,
    /// None for a draft.
    pub version: Option<i32>,
    pub plans: IndexMap<String, Plan>,
}

impl Toolset {
    pub fn new(snapshot: Snapshot, version: Option<i32>) -> Self {
        let (mut plans, mut faults, at) = (IndexMap::new(), Vec::new(), Place::root());
        for integration in &snapshot.integrations {
            let source = Arc::new(Source::of_integration(integration, &at, &mut faults));
            for endpoint in &integration.value.endpoints {
                let plan = Plan::of_endpoint(&source, endpoint, &at, &mut faults);
                plans.extend(plan.map(|plan| (plan.name.clone(), plan)));
            }
        }
        let agent = &snapshot.agent;
        let mut ordered: IndexMap<_, _> =
            agent.value.tools.iter().filter_map(|name| plans.swap_remove_entry(name)).collect();
        let actions = agent.value.actions.iter().filter_map(|action| Plan::of_action(agent, action));
        ordered.extend(actions.map(|plan| (plan.name.clone(), plan)));
        for fault in faults {
            tracing::error!(agent = %agent.id, %fault, "a stored tool no longer compiles");
        }
        Self { snapshot, version, plans: ordered }
    }
}

impl Plan {
    pub fn is_action(&self) -> bool {
        self.source.integration.is_none()
    }
}

fn usual_headers(accept: &'static str, content_type: Option<&'static str>, method: Method) -> HeaderMap {
    use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, USER_AGENT};
    let bodiless = content_type.is_none() && !matches!(method, Method::Get | Method::Delete);
    let headers = [
        (ACCEPT, Some(accept)),
        (USER_AGENT, Some(crate::outbound::USER_AGENT)),
        (CONTENT_TYPE, content_type),
        (CONTENT_LENGTH, bodiless.then_some("0")),
    ];
    headers.into_iter().filter_map(|(name, value)| Some((name, http::HeaderValue::from_static(value?)))).collect()
}

fn in_first_order<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut seen = HashSet::new();
    names.into_iter().filter(|name| seen.insert(*name)).map(str::to_owned).collect()
}
