//! A record as its reader may see it, and its parts in words.

use errand_core::{
    json,
    outcome::{Outcome, Reason},
    record::{Approval, HeldBy, Record, Summary},
    redact::Redactor,
    text,
};
use serde_json::{Value, value::RawValue};
use url::Url;
use uuid::Uuid;

use crate::dashboard::kit::{PageError, PageResult, Visit};

const HIDDEN: &str = "[shown only to admins]";
const PREVIEW_CHARS: usize = 120;

pub async fn load(visit: &Visit, id: Uuid) -> PageResult<Record> {
    let record = visit.store().call(visit.actor.firm, id).await?.ok_or(PageError::NotFound("call"))?;
    Ok(for_reader(visit, record))
}

/// A catch hook's URL is its key, so only admins see a custom action's path and query, even where an answer echoes them.
pub fn for_reader(visit: &Visit, mut record: Record) -> Record {
    if visit.is_admin() || !record.detail.action {
        return record;
    }
    let (arguments, detail) = (json::from_record(&record.summary.arguments), &mut record.detail);
    let mut parts = Vec::new();
    for request in detail.attempts.iter_mut().map(|attempt| &mut attempt.request).chain(&mut detail.planned) {
        parts.extend(private_parts(&request.url, &arguments));
        let origin = Url::parse(&request.url).map(|url| url.origin().ascii_serialization());
        request.url = origin.map_or(HIDDEN.into(), |origin| format!("{origin}/{HIDDEN}"));
    }
    let hider = Redactor::new(Vec::new()).and_as(parts, HIDDEN);
    for response in detail.attempts.iter_mut().filter_map(|attempt| attempt.response.as_mut()) {
        response.headers.redact(&hider);
        hider.string(&mut response.body);
    }
    record.summary.result = hider.json(&json::from_record(&record.summary.result));
    record
}

/// Of the URL as the admin typed it, without the call's `arguments`.
fn private_parts(url: &str, arguments: &Value) -> Vec<String> {
    let Ok(sent) = Url::parse(url) else { return Vec::new() };
    let is_typed = |pair: &&str| arguments.get(pair.split('=').next().unwrap_or(pair)).is_none();
    let mut typed = sent.clone();
    typed.set_query(Some(&Vec::from_iter(sent.query().unwrap_or_default().split('&').filter(is_typed)).join("&")));
    // A reader loses less by an ordinary word than an agent does, so each piece also counts alone.
    let values = typed.query_pairs().map(|(_, value)| value.into_owned());
    values.chain([typed.path().trim_matches('/').to_owned()]).chain(errand_core::hook::private_parts(&typed)).collect()
}

/// Each name, with its value as JSON. Empty if what the model sent was no object.
pub fn members(object: &RawValue) -> Vec<(String, Value)> {
    match json::from_record(object) {
        Value::Object(members) => members.into_iter().collect(),
        _ => Vec::new(),
    }
}

/// The start of the arguments' values, by which a person knows a call in a list.
pub fn preview(call: &Summary) -> String {
    let members = members(&call.arguments);
    let values =
        members.iter().take(8).map(|(_, value)| text::first_chars(&text::plain(value), PREVIEW_CHARS).to_owned());
    text::first_chars(&values.collect::<Vec<_>>().join(" · "), PREVIEW_CHARS).to_owned()
}

/// The sentence that the agent was told.
pub fn message(call: &Summary) -> String {
    json::from_record(&call.result)["message"].as_str().unwrap_or_default().to_owned()
}

/// `rate limited`, or the outcome where there is no reason.
pub fn ending(call: &Summary) -> String {
    let reason = call.reason.filter(|_| call.outcome != Outcome::Unknown);
    reason.map_or(call.outcome.as_str(), Reason::as_str).replace('_', " ")
}

/// `support, version 3`.
pub fn caller(call: &Summary) -> String {
    match (&call.agent, call.version) {
        (Some(agent), Some(version)) => format!("{agent}, version {version}"),
        (Some(agent), None) => format!("{agent}, draft"),
        (None, _) => "An admin's test".to_owned(),
    }
}

pub fn why_held(record: &Record, approval: &Approval) -> String {
    let policies =
        record.detail.policies.iter().filter(|policy| policy.applied).map(|policy| format!("“{}”", policy.name));
    match approval.held_by {
        HeldBy::Tool => "This tool always needs approval.".to_owned(),
        HeldBy::Policy => format!("Held by the policy {}.", text::listed(policies, 5)),
        HeldBy::UnknownWrite => {
            "An identical write in this conversation may already have happened. Approving could do it twice.".to_owned()
        }
    }
}
