//! The request that an endpoint would send, from the real builder, with placeholders for its secrets.

use std::sync::Arc;

use errand_core::{
    arguments::{ArgumentError, Parameters, Rule},
    configuration::Stored,
    fault::{Fault, Place},
    manifest::{Action, Agent, Endpoint, Integration, ParameterType},
    outcome::Channel,
    record::LoggedRequest,
    redact::{REDACTED, Redactor},
};
use serde_json::{Map, Value, json};
use uuid::Uuid;

use crate::{
    plan::{Plan, Source},
    request::{self, Inputs},
    told::Stop,
};

#[derive(Debug)]
pub enum PreviewError {
    /// Their paths start inside the endpoint, such as `body`.
    Faults(Vec<Fault>),
    /// These values cannot be sent.
    Stopped(String),
}

/// Parameters that `arguments` leaves out get example values. One that it gives as null is not sent.
pub fn preview(
    integration: &Integration,
    endpoint: &Endpoint,
    arguments: &Map<String, Value>,
) -> Result<LoggedRequest, PreviewError> {
    let (at, mut faults) = (Place::root(), Vec::new());
    let source = Source::of_integration(&Stored::new(integration.with_endpoints(Vec::new())), &at, &mut faults);
    let plan = Plan::of_endpoint(&Arc::new(source), endpoint, &at, &mut faults).ok_or(PreviewError::Faults(faults))?;
    // A lookup accepts only its table's keys, so those are tried as examples too.
    let mut first_keys = integration.lookups.values().filter_map(|table| table.keys().next());
    let mut shown = show(&plan, arguments, None);
    while let (Err(_), Some(key)) = (&shown, first_keys.next()) {
        shown = show(&plan, arguments, Some(key)).or(shown);
    }
    shown
}

pub fn preview_action(agent: &Agent, action: &Action) -> Result<LoggedRequest, PreviewError> {
    let plan = Plan::of_action(&Stored::new(agent.clone()), action);
    show(&plan.ok_or_else(|| PreviewError::Stopped("The URL is not valid.".into()))?, &Map::new(), None)
}

/// A plausible value for each parameter.
pub fn example_arguments(parameters: &Parameters) -> Map<String, Value> {
    examples(parameters, None)
}

fn show(plan: &Plan, given: &Map<String, Value>, text: Option<&str>) -> Result<LoggedRequest, PreviewError> {
    let mut arguments = examples(&plan.parameters, text);
    arguments.retain(|name, _| given.get(name) != Some(&Value::Null));
    let mut given =
        Value::from(Map::from_iter(given.clone().into_iter().filter(|(name, _)| arguments.contains_key(name))));
    // Only for its mending: an example need not match a pattern, and there is no caller to give a context.
    let _: Result<(), ArgumentError> = plan.parameters.check(&mut given, None);
    arguments.extend(given.as_object().cloned().unwrap_or_default());
    let inputs = Inputs {
        id: Uuid::now_v7(),
        channel: Channel::Test,
        timestamp: time::OffsetDateTime::now_utc().unix_timestamp(),
        arguments: &arguments,
        secrets: &plan.source.placeholders,
        query_key: Some(REDACTED),
    };
    // A filter may need a real secret, such as a key in hex. The log's rendering allows for that.
    let stand_ins = plan.source.placeholders.keys().map(|name| (name.clone(), "0000".into())).collect();
    let built = request::build(plan, Inputs { secrets: &stand_ins, ..inputs });
    let built = built.map_err(|Stop { advice, cause, .. }| PreviewError::Stopped(cause.unwrap_or(advice)))?;
    Ok(built.logged(plan, inputs, None, &Redactor::default()).0)
}

fn examples(parameters: &Parameters, text: Option<&str>) -> Map<String, Value> {
    parameters.iter().map(|(name, rule)| (name.to_owned(), example(name, rule, text))).collect()
}

fn example(name: &str, rule: &Rule, text: Option<&str>) -> Value {
    if let Some(known) = rule.default.as_ref().or(rule.choices.first()) {
        return known.clone();
    }
    let declared = &rule.declared;
    let bound = declared.minimum.as_ref().or(declared.maximum.as_ref()).filter(|bound| bound.is_number()).cloned();
    match declared.kind {
        ParameterType::Integer | ParameterType::Number => bound.unwrap_or(json!(1)),
        ParameterType::Boolean => json!(true),
        ParameterType::Array => rule.items.iter().map(|items| example(name, items, text)).collect(),
        ParameterType::Object => examples(&rule.properties, text).into(),
        ParameterType::String => match (text, declared.format.as_deref().unwrap_or(name)) {
            (Some(text), _) => json!(text),
            _ if let Some(given) = example_in(&declared.description) => json!(given),
            (_, "date-time") => json!("2027-01-31T09:30:00Z"),
            (_, hint) if hint.split('_').any(|word| word == "date") => json!("2027-01-31"),
            (_, hint) if hint.contains("email") => json!("name@example.com"),
            _ => json!(format!("example_{name}")),
        },
    }
}

/// The one word with which a description such as `On the letter, such as POL-1001.` ends.
fn example_in(description: &str) -> Option<&str> {
    let (_, rest) = description.split_once("Such as ").or_else(|| description.split_once("such as "))?;
    Some(rest.trim_end_matches('.')).filter(|word| !word.is_empty() && !word.contains(char::is_whitespace))
}

#[test]
fn a_description_may_give_the_example() {
    let descriptions = ["Such as POL-1001", "On the letter, such as a@b.example.", "Such as a date", "The id"];
    assert_eq!(descriptions.map(example_in), [Some("POL-1001"), Some("a@b.example"), None, None]);
}
