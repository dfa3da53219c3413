//! Makes what refers to a name follow it, since neither side could be saved first.

use std::collections::HashMap;

use errand_core::{
    configuration::Configuration,
    manifest::{Condition, Integration, Operator},
};
use serde_json::Value;

/// Agents' drafts keep the tool ticked. Policies cover both names while a live version has the old one.
pub fn tool(drafts: &mut Configuration, old: &str, new: &str, is_live: bool) {
    for name in drafts.agents.iter_mut().flat_map(|agent| &mut agent.value.tools).filter(|name| *name == old) {
        new.clone_into(name);
    }
    in_policies(drafts, "tool", old, new, is_live);
}

/// `field` is `tool`, `integration` or `agent`.
pub fn in_policies(drafts: &mut Configuration, field: &str, old: &str, new: &str, keeps_old: bool) {
    for policy in drafts.policies.iter_mut().filter(|_| old != new) {
        in_conditions(&mut policy.value.when, field, old, new, keeps_old);
    }
}

fn in_conditions(conditions: &mut Vec<Condition>, field: &str, old: &str, new: &str, keeps_old: bool) {
    let mut exceptions = Vec::new();
    for condition in conditions.iter_mut().filter(|condition| condition.field.trim() == field) {
        let is_old = |value: &Value| errand_core::text::plain(value) == old;
        match (condition.op, &mut condition.value) {
            (Operator::Equals, Some(value)) if is_old(value) && keeps_old => {
                (condition.op, *value) = (Operator::OneOf, vec![old, new].into());
            }
            (Operator::NotEquals, Some(value)) if is_old(value) && keeps_old => {
                exceptions.push(Condition { value: Some(new.into()), ..condition.clone() });
            }
            (Operator::Equals | Operator::NotEquals, Some(value)) if is_old(value) => *value = new.into(),
            (Operator::OneOf, Some(Value::Array(names))) if names.iter().any(is_old) => {
                names.retain(|name| name != new && (keeps_old || !is_old(name)));
                names.push(new.into());
            }
            _ => {}
        }
    }
    exceptions.retain(|exception| !conditions.contains(exception));
    conditions.append(&mut exceptions);
}

/// In every template of the integration. `scope` is `secret` or `static`.
pub fn variables(integration: &mut Integration, scope: &str, renamed: &HashMap<String, String>) {
    let of_endpoints = integration.endpoints.iter_mut().flat_map(|endpoint| {
        endpoint
            .headers
            .values_mut()
            .chain(endpoint.query.values_mut())
            .chain(&mut endpoint.body)
            .chain([&mut endpoint.path])
    });
    for template in of_endpoints.chain(integration.headers.values_mut()).filter(|_| !renamed.is_empty()) {
        *template = with_names(template, &format!("{scope}."), renamed);
    }
}

fn with_names(template: &str, lead: &str, renamed: &HashMap<String, String>) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut result, mut copied, mut scanned, mut is_code) = (String::new(), 0, 0, false);
    for (at, _) in template.match_indices(lead) {
        let last = |marks: [&str; 2]| marks.into_iter().filter_map(|mark| template[scanned..at].rfind(mark)).max();
        let (opened, closed) = (last(["{{", "{%"]), last(["}}", "%}"]));
        (is_code, scanned) = (if opened == closed { is_code } else { opened > closed }, at);
        let start = at + lead.len();
        let name = template[start..].split(|c| !is_word(c)).next().unwrap_or_default();
        if let Some(new) =
            renamed.get(name).filter(|_| is_code && !template[..at].ends_with(|c| is_word(c) || c == '.'))
        {
            result.extend([&template[copied..start], new]);
            copied = start + name.len();
        }
    }
    result + &template[copied..]
}

#[test]
fn only_the_variable_itself_is_renamed() {
    let renamed = HashMap::from([("A".into(), "B".into()), ("B".into(), "A".into())]);
    assert_eq!(
        with_names(
            "secret.A {{ secret.A | append: secret.B }}{{ secret.AB }}{% if x.secret.A %} secret.B",
            "secret.",
            &renamed
        ),
        "secret.A {{ secret.B | append: secret.A }}{{ secret.AB }}{% if x.secret.A %} secret.B"
    );
}

#[test]
fn an_exception_covers_both_names_while_the_old_one_is_live() {
    let except = |name: &str| Condition { field: "tool".into(), op: Operator::NotEquals, value: Some(name.into()) };
    for (is_live, expected) in [(true, vec![except("old"), except("new")]), (false, vec![except("new")])] {
        let mut conditions = vec![except("old")];
        in_conditions(&mut conditions, "tool", "old", "new", is_live);
        assert_eq!(conditions, expected);
    }
}
