//! An agent's draft: the tools ticked on it, and its custom actions.

use heck::ToSnakeCase;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Method, Parameter, is_default};
use crate::secret::{Binding, Secret};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    pub name: String,
    /// The name if left out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub title: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tools: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub actions: Vec<Action>,
}

/// The short way to a tool: one URL, a few text fields, one optional header.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Action {
    pub label: String,
    pub description: String,
    /// GET if it only looks something up, POST if it sends or changes something.
    pub method: Method,
    pub url: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fields: Vec<ActionField>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub auth_header: Option<AuthHeader>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ActionField {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub required: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AuthHeader {
    pub name: String,
    /// Null keeps the stored value.
    #[serde(default)]
    #[schema(value_type = Option<String>)]
    pub value: Option<Secret>,
}

impl Agent {
    pub const MAX_ACTIONS: usize = 12;

    pub fn title(&self) -> &str {
        self.title.as_deref().unwrap_or(&self.name)
    }
}

impl Action {
    pub const MAX_FIELDS: usize = 12;

    /// The label in snake case. It also names the secret that holds the header's value.
    pub fn tool_name(&self) -> String {
        let words = deunicode::deunicode(&self.label).replace('\'', "").to_snake_case();
        let lead = if words.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
        format!("{lead}{words}")
    }

    pub fn writes(&self) -> bool {
        self.method != Method::Get
    }

    pub fn parameters(&self) -> Vec<Parameter> {
        let parameter = |ActionField { name, description, required }: &ActionField| Parameter {
            description: description.clone(),
            required: *required,
            ..Parameter::named(name)
        };
        self.fields.iter().map(parameter).collect()
    }

    pub fn binding(&self, agent: Uuid) -> Binding {
        Binding::new(agent, [self.url.as_str()])
    }
}
