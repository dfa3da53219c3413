//! An outbound integration, its endpoints and their tools.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Auth, Condition, Parameter, Tls, is_default};
use crate::secret::{Binding, Secret};

/// What the requests to one API share.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Integration {
    pub name: String,
    pub base_url: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub auth: Auth,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tls: Option<Tls>,
    /// Null keeps the stored value.
    #[schema(value_type = HashMap<String, Option<String>>)]
    #[serde(default, skip_serializing_if = "is_default")]
    pub secrets: IndexMap<String, Option<Secret>>,
    #[serde(rename = "static", default, skip_serializing_if = "is_default")]
    pub statics: IndexMap<String, String>,
    /// Tables for the `lookup` filter.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lookups: IndexMap<String, IndexMap<String, String>>,
    /// Sent with every request. The values are templates.
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers: IndexMap<String, String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub path_spaces: PathSpaces,
    #[serde(default, skip_serializing_if = "is_default")]
    pub endpoints: Vec<Endpoint>,
}

/// One operation of an API.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Endpoint {
    pub name: String,
    pub method: Method,
    /// Follows the base URL. `{{name}}` takes a parameter.
    #[serde(default)]
    pub path: String,
    /// Wire names and their templates.
    #[serde(default, skip_serializing_if = "is_default")]
    pub query: IndexMap<String, String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub format: ContentFormat,
    /// The body template.
    #[serde(default, skip_serializing_if = "is_default")]
    pub body: Option<String>,
    /// Builds the body from the parameters that the path, query and headers do not use.
    #[serde(default, skip_serializing_if = "is_default")]
    pub body_from_parameters: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers: IndexMap<String, String>,
    /// A 2xx answer succeeds only if all of these hold.
    #[serde(default, skip_serializing_if = "is_default")]
    pub success: Vec<Condition>,
    /// Tried in order before the usual judgement.
    #[serde(default, skip_serializing_if = "is_default")]
    pub outcome_rules: Vec<OutcomeRule>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub response_format: ResponseFormat,
    /// The request changes nothing, although its method is not GET.
    #[serde(default, skip_serializing_if = "is_default")]
    pub read_only: bool,
    /// From 1 to 60; 15 if left out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub timeout_seconds: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tool: Option<Tool>,
}

/// An endpoint as an agent sees it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    /// The endpoint's name if left out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
    pub description: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub parameters: Vec<Parameter>,
    /// The only parts of a successful answer that the agent gets.
    #[serde(default, skip_serializing_if = "is_default")]
    pub response_fields: Vec<String>,
    /// Parts of the answer that the agent gets but the record does not keep.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sensitive_fields: Vec<String>,
    /// Shortens every list in the answer.
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_items: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub response_headers: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub require_approval: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OutcomeRule {
    pub when: Vec<Condition>,
    pub then: RuleVerdict,
    /// A field whose text is added to the agent's message.
    #[serde(default, skip_serializing_if = "is_default")]
    pub message_from: Option<String>,
}

choice! {
    #[derive(Default)]
    RuleVerdict in "snake_case" {
        Succeeded,
        #[default]
        Rejected,
        /// Handled like a 401.
        Reauthenticate,
    }
}

choice! {
    #[derive(Default)]
    Method in "UPPERCASE" {
        #[default]
        Get,
        Post,
        Put,
        Patch,
        Delete,
    }
}

choice! {
    #[derive(Default)]
    ContentFormat in "snake_case" {
        #[default]
        Json,
        Form,
        Xml,
    }
}

choice! {
    #[derive(Default)]
    ResponseFormat in "snake_case" {
        #[default]
        Json,
        Xml,
    }
}

choice! {
    /// How a space in a path value is written: `+` or `%20`.
    #[derive(Default)]
    PathSpaces in "snake_case" {
        #[default]
        Plus,
        Percent,
    }
}

impl Integration {
    pub fn binding(&self, id: Uuid) -> Binding {
        Binding::new(id, [Some(self.base_url.as_str()), self.auth.token_url()].into_iter().flatten())
    }

    /// Each tool with its name and endpoint.
    pub fn tools(&self) -> impl Iterator<Item = (&str, &Endpoint, &Tool)> {
        self.endpoints.iter().filter_map(|endpoint| Some((endpoint.tool_name()?, endpoint, endpoint.tool.as_ref()?)))
    }

    /// These settings with other endpoints.
    pub fn with_endpoints(&self, endpoints: Vec<Endpoint>) -> Self {
        Self {
            name: self.name.clone(),
            base_url: self.base_url.clone(),
            auth: self.auth.clone(),
            tls: self.tls.clone(),
            secrets: self.secrets.clone(),
            statics: self.statics.clone(),
            lookups: self.lookups.clone(),
            headers: self.headers.clone(),
            path_spaces: self.path_spaces,
            endpoints,
        }
    }
}

impl Endpoint {
    pub const DEFAULT_TIMEOUT_SECONDS: u32 = 15;
    pub const MAX_TIMEOUT_SECONDS: u32 = 60;

    pub fn tool_name(&self) -> Option<&str> {
        self.tool.as_ref().map(|tool| tool.name.as_deref().unwrap_or(&self.name))
    }

    pub fn writes(&self) -> bool {
        self.method != Method::Get && !self.read_only
    }

    /// Whether a parameter that no template uses is sent all the same, in the query or the body.
    pub fn sends_the_rest(&self) -> bool {
        let is_bodiless = matches!(self.method, Method::Get | Method::Delete) && self.body_template().is_none();
        is_bodiless || self.body_from_parameters
    }

    /// The path around its outputs, which stays the same when a parameter is renamed.
    pub fn fixed_path(&self) -> Vec<&str> {
        self.path.trim_matches('/').split("{{").map(|part| part.split_once("}}").map_or(part, |cut| cut.1)).collect()
    }

    /// The body template, unless it is blank.
    pub fn body_template(&self) -> Option<&str> {
        self.body.as_deref().filter(|body| !body.trim().is_empty())
    }
}

impl ContentFormat {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Form => "application/x-www-form-urlencoded",
            Self::Xml => "application/xml",
        }
    }
}
