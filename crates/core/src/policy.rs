//! Which policies concern a call, and what they decide.

use bigdecimal::{BigDecimal, Signed};
use serde_json::Value;
use uuid::Uuid;

use crate::{
    arguments::{MASK, Parameters},
    condition::Matcher,
    configuration::Stored,
    fault::{Fault, Place},
    field_path::{self, FieldPath, Step},
    manifest::{Effect, Limit, LimitScope, Policy},
    number::decimal_in,
    outcome::Channel,
    record::PolicyMatch,
    suggest::did_you_mean,
};

pub const FIELDS: [&str; 8] = ["tool", "integration", "agent", "channel", "method", "writes", "arguments", "context"];

/// The longest window of a limit: a year.
pub const MAX_LIMIT_SECONDS: u32 = 366 * 24 * 3600;

/// A policy, ready to be tried.
#[derive(Debug)]
pub struct CompiledPolicy {
    pub id: Uuid,
    pub name: String,
    pub effect: Effect,
    pub message: String,
    pub limit: Option<CompiledLimit>,
    when: Vec<(Field, Matcher)>,
}

#[derive(Debug)]
pub struct CompiledLimit {
    pub max: BigDecimal,
    pub per: LimitScope,
    pub seconds: u32,
    /// The summed field, and the way to it from `arguments`.
    pub sum: Option<(String, Vec<Step>)>,
}

/// What is the same for every call of one agent's tool.
#[derive(Debug)]
pub struct ToolFacts {
    tool: Value,
    integration: Value,
    agent: Value,
    method: Value,
    writes: Value,
}

/// What differs from call to call.
pub struct Facts<'a> {
    pub channel: Channel,
    pub arguments: &'a Value,
    pub context: Option<&'a Value>,
}

/// The policies whose conditions hold for one call.
#[derive(Debug, Default)]
pub struct Ruling<'a>(pub Vec<Matched<'a>>);

#[derive(Debug)]
pub struct Matched<'a> {
    pub policy: &'a CompiledPolicy,
    /// What the call would add to the policy's limit, if it has one and the amount is valid.
    pub amount: Option<BigDecimal>,
    /// With an `amount`, false until the total is known to pass the limit.
    pub applies: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
enum Field {
    Tool,
    Integration,
    Agent,
    Channel,
    Method,
    Writes,
    Arguments,
    Context,
}

impl ToolFacts {
    pub fn new(tool: &str, integration: Option<&str>, agent: Option<&str>, method: &str, writes: bool) -> Self {
        let (tool, integration, agent) = (tool.into(), integration.into(), agent.into());
        Self { tool, integration, agent, method: method.into(), writes: writes.into() }
    }
}

impl CompiledPolicy {
    pub fn new(Stored { id, value: policy }: &Stored<Policy>, at: &Place) -> Result<Self, Vec<Fault>> {
        let (mut when, mut faults) = (Vec::new(), Vec::new());
        for (index, condition) in policy.when.iter().enumerate() {
            let at = at.item("when", index);
            match Matcher::new(condition, &at).and_then(|matcher| Ok((field_of(&matcher, &at)?, matcher))) {
                Ok(compiled) => when.push(compiled),
                Err(fault) => faults.push(fault),
            }
        }
        let limit = policy.limit.as_ref().map(|limit| CompiledLimit::new(limit, &at.key("limit")));
        let limit = limit.and_then(|limit| limit.map_err(|fault| faults.push(fault)).ok());
        let (name, message) = (policy.name.clone(), policy.message.clone());
        if faults.is_empty() {
            Ok(Self { id: *id, name, effect: policy.effect, message, limit, when })
        } else {
            Err(faults)
        }
    }

    /// Whether the policy can match any call of this tool.
    pub fn concerns(&self, tool: &ToolFacts, parameters: &Parameters) -> bool {
        let fixed = |(field, matcher): &(Field, Matcher)| match field {
            Field::Tool => matcher.holds_for_any(Some(&tool.tool), false),
            Field::Integration => matcher.holds_for_any(Some(&tool.integration), false),
            Field::Agent => matcher.holds_for_any(Some(&tool.agent), false),
            Field::Method => matcher.holds_for_any(Some(&tool.method), false),
            Field::Writes => matcher.holds_for_any(Some(&tool.writes), false),
            Field::Arguments => declares(parameters, &matcher.steps),
            Field::Channel | Field::Context => true,
        };
        let summed = self.limit.as_ref().and_then(|limit| limit.sum.as_ref());
        self.when.iter().all(fixed) && summed.is_none_or(|(_, steps)| declares(parameters, steps))
    }

    /// For a call of a tool that the policy [concerns](Self::concerns).
    pub fn matches(&self, facts: &Facts<'_>) -> bool {
        let varying = |(field, matcher): &(Field, Matcher)| match field {
            Field::Arguments => matcher.holds_for_any(Some(facts.arguments), true),
            Field::Context => matcher.holds_for_any(facts.context, true),
            Field::Channel => matcher.holds_for_any(Some(&facts.channel.as_str().into()), false),
            _ => true,
        };
        self.when.iter().all(varying)
    }

    /// Whether it looks at a value that a record has masked.
    pub fn reads_masked(&self, recorded: &Facts<'_>) -> bool {
        let is_masked = |steps: &[Step], root| {
            (0..=steps.len()).any(|depth| {
                field_path::visit(&steps[..depth], root, &mut |value| value.is_some_and(|value| value == MASK))
            })
        };
        let in_condition = |(field, matcher): &(Field, Matcher)| match field {
            Field::Arguments => is_masked(&matcher.steps, Some(recorded.arguments)),
            Field::Context => is_masked(&matcher.steps, recorded.context),
            _ => false,
        };
        let summed = self.limit.as_ref().and_then(|limit| limit.sum.as_ref());
        self.when.iter().any(in_condition)
            || summed.is_some_and(|(_, steps)| is_masked(steps, Some(recorded.arguments)))
    }
}

impl CompiledLimit {
    fn new(limit: &Limit, at: &Place) -> Result<Self, Fault> {
        let max = decimal_in(&limit.max).filter(|max| !max.is_negative());
        let max = max.ok_or_else(|| at.key("max").fault("This must be a number, 0 or more."))?;
        if !(1..=MAX_LIMIT_SECONDS).contains(&limit.seconds) {
            return Err(at.key("seconds").fault(format_args!("This must be from 1 to {MAX_LIMIT_SECONDS} (a year).")));
        }
        let sum = limit.sum.as_ref().map(|sum| match sum.parse::<FieldPath>().as_ref().map(FieldPath::split_root) {
            Ok(Some(("arguments", steps @ [Step::Key(_), ..]))) => Ok((sum.trim().to_owned(), steps.to_vec())),
            _ => Err(at.key("sum").fault("This must name an argument, such as `arguments.amount`.")),
        });
        Ok(Self { max, per: limit.per, seconds: limit.seconds, sum: sum.transpose()? })
    }

    /// None if a summed value is negative, missing or no number.
    fn amount(&self, arguments: &Value) -> Option<BigDecimal> {
        let Some((_, steps)) = &self.sum else { return Some(1.into()) };
        let mut total = BigDecimal::default();
        let invalid = field_path::visit(steps, Some(arguments), &mut |value| {
            value.and_then(decimal_in).filter(|amount| !amount.is_negative()).map(|amount| total += amount).is_none()
        });
        (!invalid).then_some(total)
    }
}

impl<'a> Ruling<'a> {
    /// `concerned` are the policies that concern the call's tool.
    pub fn new(concerned: impl Iterator<Item = &'a CompiledPolicy>, facts: &Facts<'_>) -> Self {
        let matched = |policy: &'a CompiledPolicy| {
            let amount = policy.limit.as_ref().and_then(|limit| limit.amount(facts.arguments));
            Matched { policy, applies: amount.is_none(), amount }
        };
        Self(concerned.filter(|policy| policy.matches(facts)).map(matched).collect())
    }

    /// The policy that decides the call. Refuse beats hold.
    pub fn decisive(&self) -> Option<&'a CompiledPolicy> {
        let applying = self.0.iter().filter(|matched| matched.applies).map(|matched| matched.policy);
        applying.min_by_key(|policy| policy.effect != Effect::Refuse)
    }

    pub fn for_record(&self) -> Vec<PolicyMatch> {
        let entry =
            |m: &Matched<'_>| PolicyMatch { name: m.policy.name.clone(), effect: m.policy.effect, applied: m.applies };
        self.0.iter().map(entry).collect()
    }
}

/// Whether `steps` name a declared parameter, or something inside one that takes any keys.
pub fn declares(parameters: &Parameters, steps: &[Step]) -> bool {
    let Some((Step::Key(name), mut rest)) = steps.split_first() else { return false };
    let Some(mut rule) = parameters.get(name) else { return false };
    while let (Some((Step::Index(_) | Step::Each, after)), Some(items)) = (rest.split_first(), &rule.items) {
        (rule, rest) = (items, after);
    }
    // As in a condition, a single value counts as a list of one, so that one policy can cover both.
    let rest = rest.strip_prefix(&[Step::Each]).unwrap_or(rest);
    let takes_any_keys = rule.declared.kind == crate::manifest::ParameterType::Object && rule.properties.is_empty();
    rest.is_empty() || takes_any_keys || declares(&rule.properties, rest)
}

fn field_of(matcher: &Matcher, at: &Place) -> Result<Field, Fault> {
    let (root, at) = (&matcher.root, at.key("field"));
    match (root.parse(), matcher.steps.first()) {
        (Ok(field @ (Field::Arguments | Field::Context)), Some(Step::Key(_))) => Ok(field),
        (Ok(Field::Arguments | Field::Context), _) => {
            Err(at.fault(format_args!("Name a field, like `{root}.amount`.")))
        }
        (Ok(field), None) => Ok(field),
        (Ok(_), Some(_)) => Err(at.fault(format_args!("`{root}` has no fields of its own."))),
        (Err(_), _) => Err(at.fault(format_args!(
            "`{root}` is not a field. A policy sees tool, integration, agent, channel, method, writes, arguments.* and \
             context.*.{}",
            did_you_mean(root, FIELDS)
        ))),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{document, manifest};

    fn read<T: serde::de::DeserializeOwned>(yaml: &str) -> T {
        manifest::read(&document::parse(yaml).unwrap()).unwrap()
    }

    /// The deciding policy's name, and the amounts that limits would count.
    fn rule(policies: &str, arguments: Value) -> (Option<String>, Vec<String>) {
        let compile = |policy| CompiledPolicy::new(&Stored::new(policy), &Place::root()).unwrap();
        let policies: Vec<_> = read::<Vec<Policy>>(policies).into_iter().map(compile).collect();
        let declared = "[{name: amount}, {name: lines, type: array, items: {type: object, properties: [{name: sum}]}}]";
        let parameters = Parameters::new(&read::<Vec<_>>(declared), &Place::root(), &mut Vec::new());
        let tool = ToolFacts::new("refund", Some("shop"), Some("support"), "POST", true);
        let context = json!({"tier": "gold"});
        let facts = Facts { channel: Channel::Web, arguments: &arguments, context: Some(&context) };
        let ruling = Ruling::new(policies.iter().filter(|policy| policy.concerns(&tool, &parameters)), &facts);
        let amounts = ruling.0.iter().filter_map(|matched| Some(matched.amount.as_ref()?.to_string())).collect();
        (ruling.decisive().map(|policy| policy.name.clone()), amounts)
    }

    #[test]
    fn conditions() {
        for (condition, arguments, matches) in [
            ("field: tool, op: equals, value: refund", json!({}), true),
            ("field: writes, op: equals, value: 'false'", json!({}), false),
            ("field: channel, op: one_of, value: [web, slack]", json!({}), true),
            ("field: context.tier, op: not_equals, value: gold", json!({}), false),
            ("field: arguments.amount, op: greater_than, value: 100", json!({"amount": "100.00"}), false),
            ("field: arguments.amount, op: greater_than, value: 100", json!({"amount": "lots"}), true),
            ("field: arguments.amount, op: less_than, value: 100", json!({}), true),
            ("field: arguments.undeclared, op: greater_than, value: 100", json!({}), false),
            (
                "field: 'arguments.lines[].sum', op: greater_than, value: 9",
                json!({"lines": [{"sum": 1}, {"sum": 10}]}),
                true,
            ),
        ] {
            let policy = format!("[{{name: p, effect: hold, when: [{{{condition}}}]}}]");
            assert_eq!(rule(&policy, arguments).0.is_some(), matches, "{condition}");
        }
    }

    #[test]
    fn refuse_beats_hold() {
        assert_eq!(rule("[{name: a, effect: hold}, {name: b, effect: refuse}]", json!({})).0.as_deref(), Some("b"));
    }

    #[test]
    fn an_invalid_amount_is_past_the_limit() {
        let policy = "[{name: p, effect: refuse, limit: {max: 9, per: firm, seconds: 60, sum: arguments.amount}}]";
        assert_eq!(rule(policy, json!({"amount": "2.50"})), (None, vec!["2.50".to_owned()]));
        for arguments in [json!({}), json!({"amount": -1}), json!({"amount": "x"})] {
            assert_eq!(rule(policy, arguments), (Some("p".to_owned()), vec![]));
        }
    }
}
