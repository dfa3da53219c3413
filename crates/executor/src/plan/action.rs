//! A custom action as a plan.

use std::{sync::Arc, time::Duration};

use errand_core::{
    arguments::Parameters,
    configuration::Stored,
    fault::Place,
    manifest::{Action, Agent, Auth, Endpoint},
};

use super::{Address, Body, Plan, Source, usual_headers};
use crate::answer::AnswerPlan;

impl Plan {
    pub(crate) fn of_action(agent: &Stored<Agent>, action: &Action) -> Option<Self> {
        let (name, writes) = (action.tool_name(), action.writes());
        let auth = action.auth_header.as_ref().map_or_else(Auth::default, |header| Auth::ApiKey {
            secret: name.clone(),
            header: Some(header.name.clone()),
            query: None,
            prefix: None,
        });
        let parameters = action.parameters();
        Some(Self {
            description: action.description.clone(),
            parameters: Parameters::new(&parameters, &Place::root(), &mut Vec::new()),
            method: action.method,
            writes,
            require_approval: false,
            source: Arc::new(Source::new(action.binding(agent.id), &action.url, auth, None)),
            timeout: Duration::from_secs(Endpoint::DEFAULT_TIMEOUT_SECONDS.into()),
            address: Address::fixed(&action.url)?,
            query: Vec::new(),
            rest: parameters.into_iter().map(|parameter| parameter.name).collect(),
            body: if writes { Body::Fields(agent.value.title().to_owned()) } else { Body::None },
            usual_headers: usual_headers(
                "application/json, text/plain",
                writes.then_some("application/json"),
                action.method,
            ),
            headers: Vec::new(),
            reads_secrets: false,
            has_sensitive_arguments: false,
            answer: AnswerPlan::of_action(&action.url.parse().ok()?),
            name,
        })
    }
}
