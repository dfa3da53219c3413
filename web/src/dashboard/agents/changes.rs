//! What promoting a draft, or going back to a version, would change, in plain words.

use std::collections::HashMap;

use errand_core::{
    configuration::{Snapshot, Stored},
    manifest::{Action, Endpoint, Integration},
};
use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::dashboard::{
    editor::{Difference, compare, shapes},
    standing::{same_endpoint, same_settings},
};

#[derive(Debug)]
pub struct Change {
    pub verb: Verb,
    /// Such as `Tool`.
    pub noun: &'static str,
    pub name: String,
    pub differences: Vec<Difference>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Verb {
    Added,
    Changed,
    Removed,
}

pub fn between(live: Option<&Snapshot>, next: &Snapshot, is_admin: bool) -> Vec<Change> {
    let mut changes = Changes(Vec::new());
    let (tool_form, endpoint_form, action_form) = (shapes::tool(), shapes::endpoint(), shapes::action());
    let next_tools = tools(next);
    let live_tools = live.map(|live| under_new_names(tools(live), &next_tools));
    changes.of("Tool", live_tools, next_tools, new_tool, |(old_home, old), (home, new)| {
        if same_endpoint(old, new) && old_home.id == home.id {
            return Vec::new();
        }
        let old_name = old.tool_name().filter(|name| Some(*name) != new.tool_name());
        let (old, new) = (json!(old), json!(new));
        let mut found = compare(&tool_form, &old["tool"], &new["tool"]);
        found.retain(|difference| !difference.sentence.starts_with("Tool name"));
        found.extend(old_name.map(|name| Difference::new(format!("It is renamed from `{name}`."))));
        found.extend(compare(&endpoint_form, &old, &new));
        if old_home.id != home.id {
            let (before, after) = (&old_home.value.name, &home.value.name);
            found.push(Difference::new(format!("It now goes through the integration `{after}`, not `{before}`.")));
        }
        found
    });
    let shown = |url: &str| shown_url(url, is_admin);
    let new_action = |action: &&Action| {
        let effect = if action.writes() { "sends or changes something" } else { "only looks something up" };
        vec![Difference::new(format!("It {effect}, at `{}`.", shown(&action.url)))]
    };
    changes.of("Custom action", live.map(actions), actions(next), new_action, |old, new| {
        let [before, after] = [old, new].map(|action| json!(Action { url: String::new(), ..(*action).clone() }));
        let mut found = compare(&action_form, &before, &after);
        if old.url != new.url {
            found.push(Difference {
                before: Some(shown(&old.url)),
                after: Some(shown(&new.url)),
                ..Difference::new("URL changes.")
            });
        }
        found
    });
    if let Some(live) = live {
        for new in &next.integrations {
            let Some(old) = live.integrations.iter().find(|old| old.id == new.id) else { continue };
            let [before, after] = [old, new].map(|side| settings(&side.value));
            if !same_settings(&old.value, &new.value) {
                changes.push(
                    Verb::Changed,
                    "Integration",
                    &new.value.name,
                    compare(&shapes::integration(), &before, &after),
                );
            }
        }
        let mut own = compare(&shapes::agent(), &json!(live.agent.value), &json!(next.agent.value));
        if own.is_empty() && changes.0.is_empty() && !live.is_same_as(next) {
            own.push(Difference::new("Its tools are arranged in another way. They do the same."));
        }
        if !own.is_empty() {
            changes.push(Verb::Changed, "Agent", &next.agent.value.name, own);
        }
    }
    changes.0
}

/// A catch hook's path is its key, so only admins see past the origin.
pub fn shown_url(url: &str, is_admin: bool) -> String {
    match is_admin {
        true => url.to_owned(),
        false => url::Url::parse(url).map(|url| url.origin().ascii_serialization()).unwrap_or_default() + "/…",
    }
}

struct Changes(Vec<Change>);

impl Changes {
    fn of<T>(
        &mut self,
        noun: &'static str,
        old: Option<IndexMap<String, T>>,
        new: IndexMap<String, T>,
        introduce: impl Fn(&T) -> Vec<Difference>,
        differences: impl Fn(&T, &T) -> Vec<Difference>,
    ) {
        let old = old.unwrap_or_default();
        for (name, item) in &new {
            match old.get(name).map(|was| differences(was, item)) {
                None => self.push(Verb::Added, noun, name, introduce(item)),
                Some(found) if found.is_empty() => {}
                Some(found) => self.push(Verb::Changed, noun, name, found),
            }
        }
        for name in old.keys().filter(|name| !new.contains_key(*name)) {
            self.push(Verb::Removed, noun, name, vec![Difference::new("The agent can no longer call it.")]);
        }
    }

    fn push(&mut self, verb: Verb, noun: &'static str, name: &str, differences: Vec<Difference>) {
        self.0.push(Change { verb, noun, name: name.to_owned(), differences });
    }
}

type Tools<'a> = IndexMap<String, (&'a Stored<Integration>, &'a Endpoint)>;

/// A tool that has gone is taken to be renamed if a new one sends the same request.
fn under_new_names<'a>(mut old: Tools<'a>, new: &Tools<'_>) -> Tools<'a> {
    let sends =
        |(home, endpoint): &(&Stored<Integration>, &Endpoint)| (home.id, endpoint.method, endpoint.path.clone());
    let gone = old.iter().filter(|(name, _)| !new.contains_key(*name));
    let mut gone: HashMap<_, _> = gone.map(|(name, tool)| (sends(tool), name.clone())).collect();
    for (name, tool) in new {
        if !old.contains_key(name)
            && let Some(renamed) = gone.remove(&sends(tool)).and_then(|was| old.swap_remove(&was))
        {
            old.insert(name.clone(), renamed);
        }
    }
    old
}

fn tools(snapshot: &Snapshot) -> Tools<'_> {
    let integrations = snapshot.integrations.iter();
    integrations
        .flat_map(|home| home.value.tools().map(move |(name, endpoint, _)| (name.into(), (home, endpoint))))
        .collect()
}

fn actions(snapshot: &Snapshot) -> IndexMap<String, &Action> {
    snapshot.agent.value.actions.iter().map(|action| (action.tool_name(), action)).collect()
}

fn new_tool((Stored { value: home, .. }, endpoint): &(&Stored<Integration>, &Endpoint)) -> Vec<Difference> {
    let effect = if endpoint.writes() { "changes something in" } else { "looks something up in" };
    let approval = match endpoint.tool.as_ref().is_some_and(|tool| tool.require_approval) {
        true => " A person approves each call.",
        false if endpoint.writes() => " It does not require human approval.",
        false => "",
    };
    vec![Difference::new(format!("It {effect} {}, with `{} {}`.{approval}", home.name, endpoint.method, endpoint.path))]
}

fn settings(integration: &Integration) -> Value {
    json!(integration.with_endpoints(Vec::new()))
}

#[cfg(test)]
mod tests {
    use errand_core::{configuration::Configuration, document, manifest};

    use super::*;

    const MANIFEST: &str = "
integrations:
  - name: shop
    base_url: https://shop.example.com
    headers: {X-A: '1'}
    endpoints:
      - {name: old, method: GET, path: /old, tool: {description: d}}
      - {name: new, method: POST, path: /new, tool: {description: d}}
      - name: refund
        method: POST
        success: [{field: body.ok, op: equals, value: true}]
        tool: {description: d, require_approval: true, parameters: [{name: amount, type: number, maximum: 50}]}
agents:
  - name: support
    tools: [old, refund]
    actions: [{label: Hook, description: d, method: GET, url: 'https://hooks.example.com/key1'}]
";

    #[test]
    fn changes_are_told_in_the_words_of_the_forms() {
        let mut drafts = Configuration::default();
        let mut snapshot = |yaml: &str| {
            drafts.apply(manifest::read(&document::parse(yaml).unwrap()).unwrap(), false);
            drafts.snapshot(&drafts.agents[0])
        };
        let edits = [
            ("[old,", "[new,"),
            ("50", "500"),
            ("require_approval: true,", ""),
            ("'1'", "'2'"),
            ("key1", "key2"),
            ("op: equals", "op: not_equals"),
        ];
        let live = snapshot(MANIFEST);
        let next = snapshot(&edits.iter().fold(MANIFEST.to_owned(), |yaml, (from, to)| yaml.replace(from, to)));
        assert!(between(Some(&live), &live, true).is_empty());
        let renamed =
            snapshot(&MANIFEST.replace("[old,", "[older,").replace("/old, tool: {", "/old, tool: {name: older, "));
        let [Change { verb: Verb::Changed, differences, .. }] = &between(Some(&live), &renamed, true)[..] else {
            panic!("a rename is one change")
        };
        assert_eq!(differences[0].sentence, "It is renamed from `old`.");
        let moved = snapshot(&MANIFEST.replace("name: shop", "name: twin"));
        let moved = Snapshot { integrations: moved.integrations[1..].to_vec(), ..moved };
        let sentence = &between(Some(&live), &moved, true)[0].differences[0].sentence;
        assert_eq!(sentence, "It now goes through the integration `twin`, not `shop`.");
        let mut lines = Vec::new();
        for Change { verb, name, differences, .. } in between(Some(&live), &next, false) {
            for Difference { sentence, before, after } in differences {
                let values = before.zip(after).map(|(before, after)| format!(" {before} > {after}"));
                lines.push(format!("{verb:?} {name}: {sentence}{}", values.unwrap_or_default()));
            }
        }
        assert_eq!(
            lines,
            [
                "Added new: It changes something in shop, with `POST /new`. It does not require human approval.",
                "Changed refund: In the parameter `amount`, Maximum changes. 50 > 500",
                "Changed refund: Require human approval is turned off.",
                "Changed refund: Success conditions: the condition `body.ok does not equal true` is added.",
                "Changed refund: Success conditions: the condition `body.ok equals true` is removed.",
                "Removed old: The agent can no longer call it.",
                "Changed hook: URL changes. https://hooks.example.com/… > https://hooks.example.com/…",
                "Changed shop: Default headers: the header `X-A` changes. 1 > 2",
            ]
        );
    }
}
