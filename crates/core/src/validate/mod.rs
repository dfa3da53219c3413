//! The checks on a configuration that need no template engine. `errand_executor::validate` adds the rest.

mod agent;
mod cover;
mod integration;
mod policy;

use std::collections::HashSet;

pub use agent::agent;
pub use cover::{cover_lost_by_edit, refusal_lost_while_held, rollback};
pub use integration::{header_name, integration};
pub use policy::{ToolIndex, live_cover, policy};

use crate::{
    configuration::{Configuration, Named, Stored},
    fault::{Fault, Place},
    suggest::did_you_mean,
    text::printable,
};

pub const RESERVED_NAMES: [&str; 5] = ["secret", "static", "call", "request", "_source"];
/// The tool that MCP adds for an agent whose calls can be held.
pub const BUILT_IN_TOOL: &str = "get_call_result";
pub const MAX_DESCRIPTION: usize = 4_000;
/// Levels of arrays and objects in a parameter.
pub const MAX_NESTING: usize = 10;

/// `[A-Za-z_][A-Za-z0-9_-]{0,63}`
pub fn is_tool_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

/// The same without `-`, for parameters and variables.
pub fn is_variable_name(name: &str) -> bool {
    is_tool_name(name) && !name.contains('-')
}

/// A name for people to read. Dots alone would not survive in a URL's path.
pub fn is_label(name: &str) -> bool {
    name.chars().count() <= 100
        && name.trim() == name
        && !name.contains(char::is_control)
        && name.contains(|c| c != '.')
}

pub fn is_email(text: &str) -> bool {
    let odd = |c: char| c.is_whitespace() || c.is_control() || "<>,;\"".contains(c);
    let has_parts =
        text.split_once('@').is_some_and(|(user, host)| !user.is_empty() && !host.is_empty() && !host.contains('@'));
    has_parts && text.len() <= 254 && !text.contains(odd)
}

/// What must hold between the parts: unique names, and ticked tools that exist.
pub fn references(configuration: &Configuration, faults: &mut Vec<Fault>) {
    unique_names(&configuration.integrations, faults);
    unique_names(&configuration.agents, faults);
    unique_names(&configuration.policies, faults);
    let mut owners = std::collections::HashMap::new();
    for (index, Stored { value: integration, .. }) in configuration.integrations.iter().enumerate() {
        for (number, endpoint) in integration.endpoints.iter().enumerate() {
            let Some(name) = endpoint.tool_name() else { continue };
            let (first_index, first_number, first) = *owners.entry(name).or_insert((index, number, &integration.name));
            if (first_index, first_number) != (index, number) {
                // Either of the two may be the one that was just edited.
                for (index, number, other) in [(first_index, first_number, &integration.name), (index, number, first)] {
                    let at =
                        Place::root().item("integrations", index).item("endpoints", number).key("tool").key("name");
                    faults.push(at.fault(format_args!("Another tool, in `{other}`, is named `{name}` too.")));
                }
            }
        }
    }
    for (index, Stored { value: agent, .. }) in configuration.agents.iter().enumerate() {
        for (number, tool) in agent.tools.iter().enumerate().filter(|(_, tool)| !owners.contains_key(tool.as_str())) {
            faults.push(Place::root().item("agents", index).item("tools", number).fault(format_args!(
                "The agent `{}` has the tool `{}`, but no endpoint would offer it.{}",
                agent.name,
                printable(tool),
                did_you_mean(tool, owners.keys().copied())
            )));
        }
    }
}

fn unique_names<T: Named>(items: &[Stored<T>], faults: &mut Vec<Fault>) {
    let mut counts = std::collections::HashMap::<&str, usize>::new();
    items.iter().for_each(|item| *counts.entry(item.value.name()).or_default() += 1);
    for (index, item) in items.iter().enumerate().filter(|(_, item)| counts[item.value.name()] > 1) {
        let message = format!("Another {} is named `{}` too.", T::NOUN, printable(item.value.name()));
        faults.push(Place::root().item(T::LIST, index).key("name").fault(message));
    }
}

/// Collects faults.
struct Checker<'a>(&'a mut Vec<Fault>);

impl Checker<'_> {
    fn refuse(&mut self, at: Place, message: impl std::fmt::Display) {
        self.0.push(at.fault(message));
    }

    fn require(&mut self, holds: bool, at: &Place, key: &str, message: impl std::fmt::Display) {
        if !holds {
            self.refuse(at.key(key), message);
        }
    }

    /// The name of an integration, an endpoint, an agent or a policy.
    fn label(&mut self, name: &str, at: &Place, key: &str) {
        self.require(
            is_label(name),
            at,
            key,
            "A name has 1 to 100 characters on one line, with no space at either end.",
        );
    }

    fn tool_name(&mut self, name: &str, at: Place) {
        if !is_tool_name(name) {
            let rule = "Use up to 64 letters, digits, `_` and `-`, starting with a letter or `_`.";
            self.refuse(at, format_args!("`{}` cannot name a tool. {rule}", printable(name)));
        } else if name == BUILT_IN_TOOL {
            self.refuse(at, format_args!("`{name}` is the name of a built-in tool."));
        }
    }

    fn variable_name(&mut self, name: &str, at: Place) {
        if !is_variable_name(name) {
            let rule = "Use up to 64 letters, digits and `_`, starting with a letter or `_`.";
            self.refuse(at, format_args!("`{}` cannot be used as a name. {rule}", printable(name)));
        }
    }

    fn parameter_name(&mut self, name: &str, at: &Place) {
        self.variable_name(name, at.key("name"));
        self.require(!RESERVED_NAMES.contains(&name), at, "name", format_args!("`{name}` is reserved."));
    }

    fn description(&mut self, text: &str, at: &Place, needed: bool) {
        let message = "Describe when to use it: this is all that the model has to go on.";
        self.require(!needed || !text.trim().is_empty(), at, "description", message);
        let message = format_args!("A description has at most {MAX_DESCRIPTION} characters.");
        self.require(text.chars().count() <= MAX_DESCRIPTION, at, "description", message);
    }

    fn unique(&mut self, seen: &mut HashSet<String>, name: &str, at: Place) {
        if !seen.insert(name.to_owned()) {
            self.refuse(at, format_args!("`{}` is there twice.", printable(name)));
        }
    }
}
