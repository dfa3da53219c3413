//! Tries a policy on the last week's calls.

use std::collections::{HashMap, VecDeque};

use bigdecimal::BigDecimal;
use errand_core::{
    arguments::Parameters,
    configuration::{Configuration, Stored},
    fault::Place,
    manifest::{LimitScope, Method, Parameter, Policy},
    policy::{CompiledPolicy, Facts, Ruling, ToolFacts},
    record::started_at,
};
use errand_store::calls::PastCall;
use time::{Duration, OffsetDateTime};

use crate::dashboard::kit::{PageResult, Visit};

const MOST_CALLS: u32 = 5_000;
/// A context is kept with the bodies, which are large.
const MOST_CALLS_WITH_CONTEXT: u32 = 500;
const EXAMPLES: usize = 5;

#[derive(Default)]
pub struct Replay {
    pub calls: usize,
    /// The week had more calls than these.
    pub is_partial: bool,
    pub matched: usize,
    /// Calls that it cannot be tried on, since it looks at a sensitive value.
    pub masked: usize,
    /// With a limit, how many of those went past it.
    pub past_limit: Option<usize>,
    /// The newest that it would have stopped.
    pub examples: VecDeque<PastCall>,
}

impl Replay {
    /// None if the policy does not compile.
    pub async fn run(visit: &Visit, drafts: &Configuration, policy: Policy) -> PageResult<Option<Self>> {
        let with_context = policy.when.iter().any(|condition| condition.field.trim().starts_with("context"));
        let Ok(policy) = CompiledPolicy::new(&Stored::new(policy), &Place::root()) else { return Ok(None) };
        let most = if with_context { MOST_CALLS_WITH_CONTEXT } else { MOST_CALLS };
        let since = OffsetDateTime::now_utc() - Duration::WEEK;
        let mut calls = visit.store().past_calls(visit.actor.firm, since, most + 1, with_context).await?;
        let is_partial = calls.len() > most as usize;
        calls.truncate(most as usize);
        Ok(Some(Self { is_partial, ..Self::over(&policy, drafts, calls) }))
    }

    /// `calls` are newest first.
    fn over(policy: &CompiledPolicy, drafts: &Configuration, calls: Vec<PastCall>) -> Self {
        let (tools, mut concerned, mut windows) = (tools(drafts), HashMap::new(), HashMap::<_, Window>::new());
        let (mut replay, mut stopped) = (Self { calls: calls.len(), ..Self::default() }, 0);
        for call in calls.into_iter().rev() {
            let is_concerned = concerned
                .entry((call.agent.clone(), call.tool.clone(), call.integration.clone()))
                .or_insert_with(|| {
                    let owner = if call.integration.is_some() { "" } else { &call.agent };
                    let (method, parameters) = tools.get(&(owner, call.tool.clone())).cloned().unwrap_or_default();
                    let facts = ToolFacts::new(
                        &call.tool,
                        call.integration.as_deref(),
                        Some(&call.agent),
                        method.into(),
                        call.writes,
                    );
                    policy.concerns(&facts, &Parameters::new(&parameters, &Place::root(), &mut Vec::new()))
                });
            if !*is_concerned {
                continue;
            }
            let arguments = errand_core::json::parse(&call.arguments).unwrap_or_default();
            let facts = Facts { channel: call.channel, arguments: &arguments, context: call.context.as_ref() };
            if policy.reads_masked(&facts) {
                replay.masked += 1;
                continue;
            }
            let Some(matched) = Ruling::new([policy].into_iter(), &facts).0.pop() else { continue };
            replay.matched += 1;
            if let Some((limit, amount)) = policy.limit.as_ref().zip(matched.amount) {
                let agent = (limit.per != LimitScope::Firm).then(|| call.agent.clone());
                let conversation = call.conversation_id.clone().filter(|_| limit.per == LimitScope::Conversation);
                let (window, at) = (windows.entry((agent, conversation)).or_default(), started_at(call.id));
                if window.total_since(at - Duration::seconds(limit.seconds.into())) + &amount <= limit.max {
                    window.total += &amount;
                    window.amounts.push_back((at, amount));
                    continue;
                }
            }
            stopped += 1;
            replay.examples.push_front(call);
            replay.examples.truncate(EXAMPLES);
        }
        Self { past_limit: policy.limit.as_ref().map(|_| stopped), ..replay }
    }
}

/// What was let through in one conversation, agent or firm.
#[derive(Default)]
struct Window {
    amounts: VecDeque<(OffsetDateTime, BigDecimal)>,
    total: BigDecimal,
}

impl Window {
    fn total_since(&mut self, start: OffsetDateTime) -> &BigDecimal {
        while let Some((_, amount)) = self.amounts.pop_front_if(|(at, _)| *at <= start) {
            self.total -= amount;
        }
        &self.total
    }
}

type Declared<'a> = (Method, std::borrow::Cow<'a, [Parameter]>);

/// By name and, for a custom action, its agent.
fn tools(drafts: &Configuration) -> HashMap<(&str, String), Declared<'_>> {
    let mut tools = HashMap::new();
    for (name, endpoint, tool) in drafts.integrations.iter().flat_map(|integration| integration.value.tools()) {
        tools.insert(("", name.to_owned()), (endpoint.method, tool.parameters[..].into()));
    }
    for Stored { value: agent, .. } in &drafts.agents {
        for action in &agent.actions {
            tools.insert((agent.name.as_str(), action.tool_name()), (action.method, action.parameters().into()));
        }
    }
    tools
}

#[test]
fn a_limit_counts_what_it_would_have_let_through() {
    use errand_core::{document, manifest, outcome::Channel, record::first_id_at};
    let yaml = "
        agents: [{name: a, actions: [{label: pay, description: d, method: POST, url: u, fields: [{name: sum}]}]}]
        policies: [{name: p, effect: refuse, limit: {max: 10, per: conversation, seconds: 60, sum: arguments.sum}}]";
    let mut drafts = Configuration::default();
    drafts.apply(manifest::read(&document::parse(yaml).unwrap()).unwrap(), false);
    let call = |(second, tool, conversation, sum): (i64, &str, &str, u8)| PastCall {
        id: first_id_at(OffsetDateTime::UNIX_EPOCH + Duration::seconds(second)),
        agent: "a".into(),
        tool: tool.into(),
        integration: None,
        channel: Channel::Api,
        conversation_id: Some(conversation.into()),
        writes: true,
        arguments: format!(r#"{{"sum": {sum}}}"#),
        context: None,
    };
    let calls = [
        (1, "pay", "x", 6),
        (2, "pay", "x", 5),
        (3, "pay", "x", 4),
        (4, "pay", "y", 9),
        (5, "other", "x", 9),
        (62, "pay", "x", 6),
    ];
    let policy = CompiledPolicy::new(&drafts.policies[0], &Place::root()).unwrap();
    let masked = PastCall { arguments: r#"{"sum": "[sensitive]"}"#.into(), ..call((0, "pay", "x", 0)) };
    let replay = Replay::over(&policy, &drafts, calls.into_iter().rev().map(call).chain([masked]).collect());
    assert_eq!((replay.calls, replay.matched, replay.masked, replay.past_limit), (7, 5, 1, Some(1)));
    assert_eq!(replay.examples[0].arguments, r#"{"sum": 5}"#);
}
