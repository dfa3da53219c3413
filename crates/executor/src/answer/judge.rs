//! Decides whether an answer is a success: outcome rules, then the status, then success conditions.

use std::borrow::Cow;

use errand_core::{
    condition::Matcher,
    fault::{Fault, Place},
    field_path::{self, Step},
    manifest::{Condition, Endpoint, Operator, RuleVerdict},
    outcome::Reason,
    text::plain,
};
use serde_json::Value;

use super::Answer;

#[derive(Default)]
pub(super) struct Judge {
    rules: Vec<Rule>,
    success: Vec<(Matcher, String)>,
    writes: bool,
}

pub(crate) struct Verdict {
    /// None for a success.
    pub reason: Option<Reason>,
    /// The API's own words, by an outcome rule's `message_from`. Not yet redacted.
    pub said: Option<String>,
    /// For an admin.
    pub cause: Option<String>,
}

struct Rule {
    when: Vec<Matcher>,
    then: RuleVerdict,
    message_from: Option<Matcher>,
}

impl Judge {
    pub fn new(endpoint: &Endpoint, at: &Place, faults: &mut Vec<Fault>) -> Self {
        let mut compile =
            |condition: &Condition, at: Place| matcher(condition, &at).map_err(|fault| faults.push(fault)).ok();
        let mut judge = Self { writes: endpoint.writes(), ..Self::default() };
        for (index, condition) in endpoint.success.iter().enumerate() {
            let words = format!(
                "{} {} {}",
                condition.field,
                condition.op,
                condition.value.as_ref().map(plain).unwrap_or_default()
            );
            judge.success.extend(compile(condition, at.item("success", index)).map(|matcher| (matcher, words)));
        }
        for (index, rule) in endpoint.outcome_rules.iter().enumerate() {
            let at = at.item("outcome_rules", index);
            let when = rule
                .when
                .iter()
                .enumerate()
                .filter_map(|(n, condition)| compile(condition, at.item("when", n)))
                .collect();
            judge.rules.push(Rule { when, then: rule.then, message_from: None });
        }
        for (index, (rule, written)) in judge.rules.iter_mut().zip(&endpoint.outcome_rules).enumerate() {
            let Some(field) = written.message_from.clone() else { continue };
            let at = at.item("outcome_rules", index).key("message_from");
            let found = matcher(&Condition { field, op: Operator::Present, value: None }, &at);
            rule.message_from = found.map_err(|fault| faults.push(at.fault(fault.message))).ok();
        }
        judge
    }

    /// The paths into the body that anything here looks at.
    pub fn paths(&self) -> Vec<&[Step]> {
        let in_rules = self.rules.iter().flat_map(|rule| rule.when.iter().chain(&rule.message_from));
        let all = in_rules.chain(self.success.iter().map(|(condition, _)| condition));
        all.filter(|field| field.root == "body").map(|field| field.steps.as_slice()).collect()
    }

    pub fn verdict(&self, answer: &Answer) -> Verdict {
        let applies = |rule: &&Rule| {
            rule.when.iter().all(|when| when.holds_for_any(root(when, answer).as_deref(), false))
                && ((200..300).contains(&answer.status) || rule.when.iter().any(|when| self.is_evidence(when, answer)))
        };
        if let Some(rule) = self.rules.iter().find(applies) {
            let said = rule.message_from.as_ref().and_then(|field| {
                let root = root(field, answer)?;
                field_path::first(&field.steps, &root)
                    .filter(|value| !value.is_null())
                    .map(|value| plain(value).into_owned())
            });
            let reason = match rule.then {
                RuleVerdict::Succeeded => None,
                RuleVerdict::Rejected => Some(Reason::Rejected),
                RuleVerdict::Reauthenticate => Some(Reason::Unauthorized),
            };
            return Verdict { reason, said, cause: reason.map(|_| format!("An outcome rule said `{}`.", rule.then)) };
        }
        let unmet =
            || self.success.iter().find(|(condition, _)| !condition.holds_for_all(root(condition, answer).as_deref()));
        let (reason, cause) = match answer.status {
            200..300 => unmet().map_or((None, None), |(_, words)| {
                (
                    Some(Reason::ConditionFailed),
                    Some(format!("The success condition `{}` did not hold.", words.trim_end())),
                )
            }),
            300..400 => {
                (Some(Reason::ServerError), Some("The API redirected, and Errand follows no redirect.".to_owned()))
            }
            401 => (Some(Reason::Unauthorized), None),
            429 => (Some(Reason::RateLimited), None),
            400..500 => (Some(Reason::Rejected), None),
            _ => (Some(Reason::ServerError), None),
        };
        Verdict { reason, said: None, cause }
    }

    /// A proxy's error page lacks every field of the API's own answers, and nothing else in it can settle a write.
    fn is_evidence(&self, condition: &Matcher, answer: &Answer) -> bool {
        let is_in_body = condition.root == "body" && !condition.steps.is_empty() && !answer.is_unparsed();
        let mut is_there = |value: Option<&Value>| value.is_some_and(|value| is_in_body || !value.is_null());
        (is_in_body || !(self.writes && matches!(answer.status, 502 | 504)))
            && field_path::visit(&condition.steps, root(condition, answer).as_deref(), &mut is_there)
    }
}

fn matcher(condition: &Condition, at: &Place) -> Result<Matcher, Fault> {
    let mut matcher = Matcher::new(condition, at)?;
    match (matcher.root.as_str(), matcher.steps.as_mut_slice()) {
        ("body", _) | ("status", []) => {}
        ("headers", [Step::Key(name)]) => name.make_ascii_lowercase(),
        _ => {
            let hint = format!("For a field of the answer, write `body.{}`.", condition.field.trim());
            return Err(at
                .key("field")
                .fault(format!("A field is `status`, `headers.NAME` or starts with `body`. {hint}")));
        }
    }
    Ok(matcher)
}

fn root<'a>(field: &Matcher, answer: &'a Answer) -> Option<Cow<'a, Value>> {
    match (field.root.as_str(), field.steps.first()) {
        ("status", _) => Some(Cow::Owned(answer.status.into())),
        ("headers", Some(Step::Key(name))) => {
            let value = String::from_utf8_lossy(answer.headers.get(name)?.as_bytes());
            Some(Cow::Owned(Value::from_iter([(name, value)])))
        }
        _ => Some(Cow::Borrowed(&answer.body)),
    }
}
