//! Checks that a policy names things that exist, since one that matches nothing protects nothing.

use std::{borrow::Cow, cell::LazyCell};

use serde_json::Value;
use strum::VariantArray;

use super::Checker;
use crate::{
    arguments::Parameters,
    condition::Matcher,
    configuration::{Configuration, Snapshot, Stored},
    fault::{Fault, Place},
    field_path::{FieldPath, Step},
    manifest::{Agent, Condition, Integration, Method, Operator, Parameter, ParameterType, Policy},
    outcome::Channel,
    policy::{CompiledPolicy, ToolFacts, declares},
    suggest::did_you_mean,
    text::{listed, plain, printable},
};

/// The names that a policy can use.
#[derive(Default)]
pub struct ToolIndex<'a> {
    tools: Vec<Indexed<'a>>,
    integrations: Vec<&'a str>,
    agents: Vec<&'a Agent>,
}

struct Indexed<'a> {
    name: String,
    integration: Option<&'a str>,
    method: Method,
    writes: bool,
    parameters: Cow<'a, [Parameter]>,
}

impl<'a> ToolIndex<'a> {
    pub fn new(configuration: &'a Configuration) -> Self {
        let mut index = Self::default();
        for Stored { value: integration, .. } in &configuration.integrations {
            index.integrations.push(&integration.name);
            index.add_tools(integration);
        }
        for Stored { value: agent, .. } in &configuration.agents {
            index.agents.push(agent);
            index.add_actions(agent);
        }
        index
    }

    /// The tools of live versions. Agents and integrations go by their current names even there.
    pub fn of_versions(versions: &[&'a Snapshot]) -> Self {
        let mut index = Self::default();
        for version in versions {
            version.integrations.iter().for_each(|integration| index.add_tools(&integration.value));
            index.add_actions(&version.agent.value);
        }
        index
    }

    fn add_tools(&mut self, integration: &'a Integration) {
        self.tools.extend(integration.tools().map(|(name, endpoint, tool)| Indexed {
            name: name.into(),
            integration: Some(&integration.name),
            method: endpoint.method,
            writes: endpoint.writes(),
            parameters: tool.parameters[..].into(),
        }));
    }

    fn add_actions(&mut self, agent: &Agent) {
        self.tools.extend(agent.actions.iter().map(|action| Indexed {
            name: action.tool_name(),
            integration: None,
            method: action.method,
            writes: action.writes(),
            parameters: action.parameters().into(),
        }));
    }

    /// Whether the policy can match a call of the tool, by an agent that has it or by an admin's test.
    fn is_reached(&self, tool: &Indexed<'_>, policy: &CompiledPolicy) -> bool {
        let has_it = |agent: &&&Agent| {
            agent.tools.contains(&tool.name) || agent.actions.iter().any(|action| action.tool_name() == tool.name)
        };
        let parameters = Parameters::new(&tool.parameters, &Place::root(), &mut Vec::new());
        self.agents.iter().filter(has_it).map(|agent| Some(agent.name.as_str())).chain([None]).any(|agent| {
            let facts = ToolFacts::new(&tool.name, tool.integration, agent, tool.method.into(), tool.writes);
            policy.concerns(&facts, &parameters)
        })
    }

    /// What `field` can be, where that is a closed list.
    fn values_of(&self, field: &str) -> Option<Vec<&str>> {
        Some(match field {
            "tool" => self.tools.iter().map(|tool| tool.name.as_str()).collect(),
            "integration" => self.integrations.clone(),
            "agent" => self.agents.iter().map(|agent| agent.name.as_str()).collect(),
            "channel" => Channel::VARIANTS.iter().map(Into::into).collect(),
            "method" => Method::VARIANTS.iter().map(Into::into).collect(),
            "writes" => vec!["true", "false"],
            _ => return None,
        })
    }
}

/// `index` has the drafts. A list of names, or of exceptions, may also keep some that only `live` has, so that one
/// policy can cover a tool under both its names until the rename is promoted.
pub fn policy(
    stored: &Stored<Policy>,
    index: &ToolIndex<'_>,
    live: &ToolIndex<'_>,
    at: &Place,
    faults: &mut Vec<Fault>,
) {
    let policy = &stored.value;
    faults.extend(CompiledPolicy::new(stored, at).err().into_iter().flatten());
    let mut check = Checker(faults);
    check.label(&policy.name, at, "name");
    check.require(policy.message.chars().count() <= 1_000, at, "message", "A message has at most 1000 characters.");
    for (number, condition) in policy.when.iter().enumerate() {
        let field = condition.field.trim();
        if let Some(message) = never_holds(stored, condition, index) {
            check.refuse(
                at.item("when", number).key("value"),
                format_args!("In the policy `{}`, {message}", policy.name),
            );
        }
        let Some(known) = index.values_of(field) else { continue };
        let (named, was_known) = (names_in(condition), live.values_of(field).unwrap_or_default());
        let is_exception = |other: &&Condition| other.op == Operator::NotEquals && other.field.trim() == field;
        let beside = policy.when.iter().filter(is_exception).filter(|_| is_exception(&condition)).flat_map(names_in);
        let has_current_name = beside.chain(named.clone()).any(|name| known.contains(&name.as_str()));
        let is_known = |name: &str| known.contains(&name) || (has_current_name && was_known.contains(&name));
        for name in named.iter().filter(|name| !is_known(name)) {
            let hint = match did_you_mean(name, known.iter().copied()) {
                hint if hint.is_empty() && !known.is_empty() => format!(" There are: {}.", listed(&known, 8)),
                hint => hint,
            };
            let message =
                format!("The policy `{}` names the {field} `{}`, which would not exist.", policy.name, printable(name));
            check.refuse(at.item("when", number).key("value"), message + &hint);
        }
    }
    let conditions = policy.when.iter().enumerate().map(|(n, c)| (at.item("when", n).key("field"), &c.field));
    let summed = policy.limit.iter().filter_map(|limit| Some((at.key("limit").key("sum"), limit.sum.as_ref()?)));
    for (at, field) in conditions.chain(summed) {
        if let Some(tool) = lacks_argument(policy, field, index) {
            check.refuse(at, format_args!("The policy `{}` uses `{field}`, but {tool} such an argument.", policy.name));
        }
    }
}

/// Refuses to let a policy follow a rename in the draft while a live version still has the old name.
pub fn live_cover(
    old: &Policy,
    new: &Policy,
    index: &ToolIndex<'_>,
    live: &ToolIndex<'_>,
    at: &Place,
) -> Option<Fault> {
    let has = |index: &ToolIndex<'_>, name: &str| index.tools.iter().any(|tool| tool.name == name);
    let still_named = tools_named(new);
    let dropped = |name: &String| has(live, name) && !has(index, name) && !still_named.contains(name);
    if let Some(name) = tools_named(old).into_iter().filter(|_| !still_named.is_empty()).find(dropped) {
        return Some(at.key("when").fault(format_args!(
            "A live version still has the tool `{name}`, which the policy `{}` would stop covering. Promote in the same \
             step, or name both tools with `one_of` until you have.",
            new.name
        )));
    }
    let is_only_live =
        |field: &&str| lacks_argument(old, field, live).is_none() && lacks_argument(old, field, index).is_some();
    let follows_rename = fields(new).any(|field| lacks_argument(new, field, live).is_some());
    let field = fields(old).filter(|_| follows_rename).find(is_only_live)?;
    Some(at.fault(format_args!(
        "A live version still has `{field}`, which the policy `{}` would stop covering. Promote in the same step.",
        new.name
    )))
}

/// Why no call could meet the condition, although its field exists.
fn never_holds(policy: &Stored<Policy>, condition: &Condition, index: &ToolIndex<'_>) -> Option<String> {
    let (matcher, field, op) = (Matcher::new(condition, &Place::root()).ok()?, condition.field.trim(), condition.op);
    if let Some(known) = index.values_of(field).filter(|_| matches!(op, Operator::Contains | Operator::Matches)) {
        if condition.value.as_ref()?.is_array() {
            return Some(format!("`{op}` takes one value. For a list of names, use `one_of`."));
        }
        // A pattern for names may be meant for one that is yet to come.
        let is_dead = ["channel", "method", "writes"].contains(&field)
            && !known.iter().any(|name| matcher.holds_for_any(Some(&(*name).into()), false));
        return is_dead.then(|| format!("`{op}` would hold for no {field}. There are: {}.", listed(&known, 8)));
    }
    let is_scalar = |value: &Value| !value.is_array() && !value.is_object();
    let wants_scalar = match (op, condition.value.as_ref()?) {
        (Operator::OneOf, Value::Array(values)) => values.iter().all(is_scalar),
        (Operator::Equals | Operator::Matches, value) => is_scalar(value),
        _ => false,
    };
    if !wants_scalar || matcher.root != "arguments" {
        return None;
    }
    let compiled = LazyCell::new(|| CompiledPolicy::new(policy, &Place::root()));
    let is_reached = |tool: &&Indexed<'_>| compiled.as_ref().is_ok_and(|policy| index.is_reached(tool, policy));
    let is_list = |tool: &&Indexed<'_>| {
        declared_at(&tool.parameters, &matcher.steps).is_some_and(|declared| declared.kind == ParameterType::Array)
    };
    let tool = &index.tools.iter().filter(is_list).find(is_reached)?.name;
    Some(format!("`{field}` is a list in `{tool}`, so `{op}` would never hold. To try each item, write `{field}[]`."))
}

fn declared_at<'a>(parameters: &'a [Parameter], steps: &[Step]) -> Option<&'a Parameter> {
    let (Step::Key(first), rest) = steps.split_first()? else { return None };
    rest.iter().try_fold(parameters.iter().find(|parameter| parameter.name == *first)?, |outer, step| match step {
        Step::Key(key) => outer.properties.iter().find(|property| property.name == *key),
        Step::Index(_) | Step::Each => outer.items.as_deref(),
    })
}

pub(super) fn fields(policy: &Policy) -> impl Iterator<Item = &str> {
    let summed = policy.limit.as_ref().and_then(|limit| limit.sum.as_deref());
    policy.when.iter().map(|condition| condition.field.as_str()).chain(summed)
}

pub(super) fn tools_named(policy: &Policy) -> Vec<String> {
    let on_tool = |condition: &&Condition| condition.field.trim() == "tool" && condition.op != Operator::NotEquals;
    policy.when.iter().filter(on_tool).flat_map(names_in).collect()
}

/// The names that a condition compares its field with.
fn names_in(condition: &Condition) -> Vec<String> {
    match (condition.op, &condition.value) {
        (Operator::OneOf, Some(Value::Array(values))) => values.iter().map(|v| plain(v).into()).collect(),
        (Operator::Equals | Operator::NotEquals, Some(value)) => vec![plain(value).into()],
        _ => Vec::new(),
    }
}

/// Says who lacks the argument, if none of the tools that the policy concerns declares it.
fn lacks_argument(policy: &Policy, field: &str, index: &ToolIndex<'_>) -> Option<String> {
    let path: FieldPath = field.parse().ok()?;
    let ("arguments", steps @ [Step::Key(first), ..]) = path.split_root()? else { return None };
    let named = tools_named(policy);
    let concerned = index.tools.iter().filter(|tool| named.is_empty() || named.contains(&tool.name));
    let mut candidates = concerned.flat_map(|tool| tool.parameters.iter()).filter(|p| p.name == *first);
    let compiled = |p: &Parameter| Parameters::new(std::slice::from_ref(p), &Place::root(), &mut Vec::new());
    match named.as_slice() {
        _ if candidates.any(|parameter| declares(&compiled(parameter), steps)) => None,
        [only] => Some(format!("`{}` would not have", printable(only))),
        _ => Some("no tool that it concerns would have".to_owned()),
    }
}
