//! OpenAPI documents and curl commands as integrations. No I/O.

mod credentials;
mod curl;
mod error;
pub mod liquid;
mod names;
mod openapi;
mod prose;
mod reimport;
#[cfg(test)]
mod tests;
mod types;

use std::fmt;

pub use curl::curl;
use errand_core::{
    address::AddressRules,
    manifest::Integration,
    text::{first_bytes, listed},
};
pub use error::ImportError;
pub use names::{Renamed, avoid_tool_names};
pub use openapi::openapi;
pub use reimport::{Change, Reimport, reimport};
use serde_json::{Map, Value};
use url::Url;

pub const MAX_DOCUMENT_BYTES: usize = 32 << 20;
pub const MAX_COMMAND_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The integration's name. By default it comes from the document's title or the command's host.
    pub name: Option<String>,
    /// One of [`Import::servers`], or any other URL.
    pub base_url: Option<String>,
    /// Where the document was fetched from, which its relative servers start at.
    pub document_url: Option<String>,
    /// The [`Operation::name`]s to import from a document, if not all. Picking changes no name.
    pub only: Option<Vec<String>>,
    /// The import warns of an address that these refuse.
    pub address_rules: AddressRules,
}

#[derive(Debug, Clone)]
pub struct Import {
    /// Its secrets hold the credentials that a curl command spelled out, and are otherwise empty.
    pub integration: Integration,
    /// One for each of the integration's endpoints, in the same order.
    pub operations: Vec<Operation>,
    pub skipped: Vec<Skipped>,
    /// What [`Options::base_url`] may choose among.
    pub servers: Vec<Server>,
    pub warnings: Vec<Warning>,
    /// A command names nothing, so two unrelated ones may be given the same name.
    pub has_guessed_names: bool,
}

/// What a person needs to find an operation in a list.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Operation {
    /// Its endpoint's name.
    pub name: String,
    /// In capitals. That of a skipped operation may be one that Errand does not send.
    pub method: String,
    pub path: String,
    pub summary: String,
    pub tags: Vec<String>,
    pub deprecated: bool,
    /// The arguments with which the tool repeats a curl command. Empty for a document.
    pub example: Map<String, Value>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Skipped {
    pub operation: Operation,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Server {
    pub url: String,
    pub description: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warning {
    /// The name of the operation, unless it concerns the whole integration.
    pub operation: Option<String>,
    pub message: String,
}

/// What a piece of pasted text is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    /// The caller may fetch it, and hand the answer to [`fetched`].
    Url(Url),
    Curl,
    Document,
}

pub fn detect(text: &str) -> Source {
    let text = text.trim_start_matches('\u{feff}').trim();
    let one_word = !text.contains(char::is_whitespace);
    match one_word.then(|| Url::parse(text)) {
        Some(Ok(url)) if matches!(url.scheme(), "http" | "https") => Source::Url(url),
        _ if curl::is_command(text) => Source::Curl,
        _ => Source::Document,
    }
}

/// Imports whatever `text` is. A URL becomes a GET request to it.
pub fn import(text: &str, options: &Options) -> Result<Import, ImportError> {
    match detect(text) {
        Source::Url(_) => curl::get(text.trim_start_matches('\u{feff}').trim(), options),
        Source::Curl => curl(text, options),
        Source::Document => openapi(text, options),
    }
}

/// Imports the answer from `url` if it is an OpenAPI document, and otherwise a GET request to `url`.
pub fn fetched(url: &str, answer: &str, options: &Options) -> Result<Import, ImportError> {
    let claims_to_be = ["openapi", "swagger"].iter().any(|key| first_bytes(answer, 200).contains(key));
    match openapi(answer, &Options { document_url: Some(url.to_owned()), ..options.clone() }) {
        Err(ImportError::Empty | ImportError::NotOpenApi(_)) => curl::get(url, options),
        Err(ImportError::Unreadable(_)) if !claims_to_be => curl::get(url, options),
        imported => imported,
    }
}

impl Import {
    /// Adds the warnings that every kind of import ends with.
    fn finished(mut self, options: &Options) -> Self {
        let Integration { base_url, auth, secrets, .. } = &self.integration;
        for (label, url) in [("base URL", Some(base_url.as_str())), ("token URL", auth.token_url())] {
            if let Some(Err(fault)) = url.map(|url| options.address_rules.check(url)) {
                self.warnings.push(Warning::general(format!("Check the {label}. {fault}")));
            }
        }
        let empty: Vec<_> = secrets.iter().filter(|(_, value)| value.is_none()).map(|(name, _)| name).collect();
        if !empty.is_empty() {
            self.warnings.push(Warning::general(format!("Fill in these secrets: {}.", listed(empty, 20))));
        }
        self
    }
}

impl Warning {
    fn general(message: impl Into<String>) -> Self {
        Self { operation: None, message: message.into() }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.operation {
            Some(operation) => write!(f, "{operation}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}: {}", self.operation.method, self.operation.path, self.reason)
    }
}

impl Options {
    fn base_url(&self) -> Result<Option<String>, ImportError> {
        let given = self.base_url.as_deref().map(str::trim).filter(|url| !url.is_empty());
        given.map(|url| Url::parse(url).ok().and_then(as_base_url).ok_or(ImportError::BadBaseUrl)).transpose()
    }

    fn name_or(&self, found: &str) -> String {
        let given = self.name.as_deref().map(|name| prose::line(name, 100)).filter(|name| name.contains(|c| c != '.'));
        given.unwrap_or_else(|| names::integration(found))
    }
}

/// The URL without its final `/`, if requests can start with it.
fn as_base_url(url: Url) -> Option<String> {
    let plain = url.username().is_empty() && url.password().is_none() && url.fragment().is_none();
    let usable = matches!(url.scheme(), "http" | "https") && plain && !url.as_str().contains(['{', '}']);
    usable.then(|| url.as_str().trim_end_matches('/').to_owned())
}
