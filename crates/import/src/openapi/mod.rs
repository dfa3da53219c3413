//! An OpenAPI 2.0, 3.0 or 3.1 document as an integration.

mod body;
mod document;
mod inputs;
mod operation;
mod schema;
mod security;
mod servers;
mod shape;
mod xml;

use std::collections::{HashMap, HashSet};

use document::{Document, Found, Node};
use errand_core::{
    manifest::{Integration, PathSpaces},
    suggest::did_you_mean,
    text::printable,
};
use security::Security;
use servers::Servers;

use crate::{
    Import, ImportError, MAX_DOCUMENT_BYTES, Operation, Options, Skipped, Warning,
    names::{self, Names},
    prose,
};

pub fn openapi(text: &str, options: &Options) -> Result<Import, ImportError> {
    if text.len() > MAX_DOCUMENT_BYTES {
        return Err(ImportError::TooLarge { limit: MAX_DOCUMENT_BYTES });
    }
    let root = document::read(text)?;
    let document = Document::new(&root, text.len());
    let mut warnings = Vec::new();
    let found = document.operations(&mut warnings)?;
    let names = tool_names(&found);
    let picked = picked(&names, options)?;
    let servers = Servers::new(&document, &found, options, &mut warnings)?;
    let found: Vec<_> = found.into_iter().zip(&names).filter(|(_, name)| picked.contains(name)).collect();
    let mut integration = Integration {
        name: options.name_or(root["info"].text("title")),
        base_url: servers.base_url.clone(),
        path_spaces: PathSpaces::Percent,
        ..Integration::default()
    };
    let security = Security::new(&document, found.iter().map(|(found, _)| found), &mut integration, &mut warnings);
    let (mut operations, mut skipped) = (Vec::new(), Vec::new());
    for (found, name) in found {
        let operation = listing(&found, name);
        match operation::convert(&document, &found, &operation, &servers, &security) {
            Ok(converted) => {
                integration.endpoints.push(converted.endpoint);
                integration.secrets.extend(converted.secrets.into_iter().map(|name| (name, None)));
                let about = |message| Warning { operation: Some(name.clone()), message };
                warnings.extend(converted.warnings.into_iter().map(about));
                operations.push(operation);
            }
            Err(reason) => skipped.push(Skipped { operation, reason: reason.to_string() }),
        }
    }
    Ok(Import { integration, operations, skipped, servers: servers.listed, warnings, has_guessed_names: false }
        .finished(options))
}

/// Why an operation cannot be expressed.
#[derive(Debug, thiserror::Error)]
enum Skip {
    #[error("Errand sends only GET, POST, PUT, PATCH and DELETE.")]
    Method,
    #[error("It is on another server, {0}. Import again with that base URL to get it.")]
    OtherServer(String),
    #[error("It uploads a file. Errand sends JSON, form and XML bodies.")]
    Upload,
    #[error("Its body is {0}. Errand sends JSON, form and XML bodies.")]
    MediaType(String),
    #[error("It needs a body on a GET request, which Errand does not send.")]
    GetWithBody,
    #[error("Its {0} body has no declared fields to build it from.")]
    NoFields(&'static str),
    #[error(
        "It refers to `{0}`, which is not in this document. Nothing is fetched: bundle the document into one file."
    )]
    Reference(String),
    #[error("Its parameter `{0}` {1}.")]
    Parameter(String, &'static str),
    #[error("Its path has a `.` or `..` segment.")]
    DotSegment,
    #[error("It has too many required parameters for a tool.")]
    TooWide,
    #[error("Its schemas expand too far. If the document is a very large one, pick fewer operations at a time.")]
    TooComplex,
}

/// Where two operations would share a name, neither gets it, so that their order does not matter.
fn tool_names(found: &[Found<'_>]) -> Vec<String> {
    let route = |found: &Found<'_>| format!("{} {}", found.method, found.path);
    let by_route = |found: &Found<'_>| names::tool(&route(found).replace('{', "by "));
    let first_choice = |found: &Found<'_>| match found.operation.text("operationId") {
        id if id.contains(char::is_alphanumeric) => names::tool(id),
        _ => by_route(found),
    };
    let mut names: Vec<_> = found.iter().map(first_choice).collect();
    for with_digest in [false, true] {
        let mut uses = HashMap::<String, usize>::new();
        names.iter().for_each(|name| *uses.entry(name.clone()).or_default() += 1);
        for (name, found) in names.iter_mut().zip(found).filter(|(name, _)| uses[name.as_str()] > 1) {
            *name = if with_digest { names::with_digest(name, &route(found)) } else { by_route(found) };
        }
    }
    let mut taken = Names::default();
    names.iter().map(|name| taken.claim(name)).collect()
}

fn picked<'a>(names: &'a [String], options: &'a Options) -> Result<HashSet<&'a String>, ImportError> {
    let all: HashSet<_> = names.iter().collect();
    let Some(only) = &options.only else { return Ok(all) };
    match only.iter().find(|name| !all.contains(name)) {
        None => Ok(only.iter().collect()),
        Some(name) => Err(ImportError::UnknownOperation {
            name: printable(name),
            hint: did_you_mean(name, names.iter().map(String::as_str)),
        }),
    }
}

fn listing(found: &Found<'_>, name: &str) -> Operation {
    let texts = [found.operation.text("summary"), found.operation.text("description"), found.item.text("summary")];
    let tags = found.operation.list("tags").iter().filter_map(|tag| tag.as_str());
    Operation {
        name: name.to_owned(),
        method: found.method.to_uppercase(),
        path: prose::line(found.path, 500),
        summary: prose::summary(texts.into_iter().find(|text| !text.is_empty()).unwrap_or_default(), 160),
        tags: tags.take(20).map(|tag| prose::line(tag, 100)).collect(),
        deprecated: found.operation.flag("deprecated") == Some(true),
        ..Operation::default()
    }
}
