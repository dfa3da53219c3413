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
            answer: AnswerPlan::of_action(hook_keys(&action.url)),
            name,
        })
    }
}

/// The segments and query values that are no ordinary words, as written and decoded.
fn hook_keys(url: &str) -> Vec<String> {
    let Ok(url) = url::Url::parse(url) else { return Vec::new() };
    let values = url.query().into_iter().flat_map(|query| query.split('&')).filter_map(|pair| pair.rsplit('=').next());
    let written = url.path().split('/').chain(values).map(str::to_owned);
    written.chain(url.query_pairs().map(|(_, value)| value.into_owned())).filter(|part| is_key(part)).collect()
}

/// Words such as `orderStatus` must not count, since an answer may well have them too.
fn is_key(part: &str) -> bool {
    let starts_anew = |pair: &[u8]| {
        pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
            || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
    };
    let runs = 1 + part.as_bytes().windows(2).filter(|pair| starts_anew(pair)).count();
    let has_digit = part.contains(|c: char| c.is_ascii_digit());
    let is_jumbled = part.len() >= 6
        && part.contains(char::is_alphabetic)
        && runs >= 4 - usize::from(has_digit)
        && part.len() < 3 * runs;
    is_jumbled || has_digit && part.len() >= 12 || part.split(['-', '_']).any(|word| word.len() >= 24)
}

#[test]
fn keys_are_told_from_words() {
    for key in ["abc1def", "xKfPqZ", "7f3a9c1e-ad88-49ec", "abcDEF123456789", "qwhzkplmvbxtrdsnfgjcywua"] {
        assert!(is_key(key), "{key}");
    }
    for word in ["orderStatus", "getById", "customer_reference_number", "v2", "oauth2", "LDN001", "2027-01-01"] {
        assert!(!is_key(word), "{word}");
    }
}
