//! One operation as an endpoint and its tool.

use std::rc::Rc;

use errand_core::{
    manifest::{ContentFormat, Endpoint, Method, ResponseFormat, Tool},
    text::{listed, printable},
};
use serde_json::Value;

use super::{
    Skip,
    body::{Media, media_kind},
    document::{Document, Found, Node},
    inputs,
    schema::{self, Cuts, Root},
    security::Security,
    servers::Servers,
    shape::{Shape, Shapes},
};
use crate::{
    Operation,
    credentials::{Likelihood, is_idempotency_key, likelihood},
    liquid,
    names::{self, Names},
    prose,
};

const MAX_PARAMETERS: usize = 250;

pub struct Converted {
    pub endpoint: Endpoint,
    pub secrets: Vec<String>,
    pub warnings: Vec<String>,
}

/// An endpoint that is being put together.
pub struct Draft<'d, 'a> {
    pub shapes: Shapes<'d, 'a>,
    pub endpoint: Endpoint,
    pub roots: Vec<Root<'a>>,
    pub names: Names,
    pub warnings: Vec<String>,
    security: &'d Security<'a>,
    secrets: Vec<String>,
    surplus: Vec<String>,
}

/// Who gives a value.
pub enum Giver {
    Model,
    /// The variable that holds a secret, or the call's id.
    Errand(String),
    Nobody,
}

pub fn convert<'a>(
    document: &Document<'a>,
    found: &Found<'a>,
    listing: &Operation,
    servers: &Servers,
    security: &Security<'a>,
) -> Result<Converted, Skip> {
    document.start_operation();
    let method: Method = listing.method.parse().map_err(|_| Skip::Method)?;

    let mut draft = Draft {
        shapes: Shapes::new(document),
        endpoint: Endpoint { name: listing.name.clone(), method, query: security.query.clone(), ..Endpoint::default() },
        roots: Vec::new(),
        names: Names::default(),
        warnings: security.mismatch(found).into_iter().collect(),
        security,
        secrets: Vec::new(),
        surplus: Vec::new(),
    };
    let declared = inputs::declared(document, found)?;
    let body = draft.choose_body(found, &declared)?;
    let path = format!("{}/{}", servers.prefix(document, found)?, found.path.trim_start_matches('/'));
    draft.add_path(&path, &declared)?;
    let query_needs_rows = body.is_some() || !matches!(method, Method::Get | Method::Delete);
    draft.add_inputs(&declared, query_needs_rows)?;
    if let Some(body) = body {
        draft.add_body(body)?;
    }
    draft.set_answer_type(found);
    draft.finish(description(found, listing))
}

impl<'a> Draft<'_, 'a> {
    /// Keeps credentials from the model.
    pub fn giver(&mut self, place: &str, name: &str, description: &str, required: bool) -> Giver {
        if is_idempotency_key(name) && place != "path" && (required || place == "header") {
            return Giver::Errand("call.id".to_owned());
        }
        let is_credential = match likelihood(name) {
            _ if self.security.sends(place, name) => return Giver::Nobody,
            _ if self.security.declares(place, name) => true,
            Likelihood::Yes => true,
            Likelihood::Password | Likelihood::Maybe if matches!(place, "header" | "cookie") => true,
            Likelihood::Maybe => {
                let said = prose::line(description, 60).to_lowercase();
                ["api key", "api token", "api secret", "authentication token", "auth token"]
                    .iter()
                    .any(|it| said.contains(it))
            }
            Likelihood::Password | Likelihood::No => false,
        };
        if !is_credential {
            return Giver::Model;
        }
        if !required && (self.security.has_auth() || place == "body") {
            self.warnings.push(format!("The optional credential `{}` is left out.", printable(name)));
            return Giver::Nobody;
        }
        let secret = names::secret(name);
        let variable = format!("secret.{secret}");
        self.secrets.push(secret);
        Giver::Errand(variable)
    }

    /// Adds a top-level parameter, unless it is optional and the tool has all that it can hold.
    pub fn add(
        &mut self,
        place: &str,
        name: &str,
        shape: Rc<Shape<'a>>,
        required: bool,
        description: &str,
    ) -> Result<Option<&mut Root<'a>>, Skip> {
        if self.roots.len() >= MAX_PARAMETERS * if required { 2 } else { 1 } {
            self.surplus.push(printable(name));
            return if required { Err(Skip::TooWide) } else { Ok(None) };
        }
        let description = if description.is_empty() { shape.text("description") } else { description };
        let mut parameter = schema::outline(&self.shapes, name, &shape, prose::summary(description, 400))?;
        schema::set_need(&mut parameter, &shape, required);
        self.names.rename(&mut parameter, place);
        self.roots.push(Root { parameter, shape, inner_style: None });
        Ok(self.roots.last_mut())
    }

    /// Errand asks for JSON unless it is told otherwise, which a strict server refuses if it has none.
    fn set_answer_type(&mut self, found: &Found<'a>) {
        let document = self.shapes.document;
        let offered: Vec<&str> = if document.is_swagger {
            let produces = found.operation.get("produces").unwrap_or(&document.root["produces"]);
            produces.as_array().into_iter().flatten().take(20).filter_map(Value::as_str).collect()
        } else {
            let successes =
                found.operation["responses"].members().take(20).filter(|(status, _)| status.starts_with('2'));
            let successes = successes.filter_map(|(_, response)| document.resolve(response).ok());
            successes.flat_map(|response| response["content"].members().take(20)).map(|(name, _)| name).collect()
        };
        let best = offered.into_iter().filter(|name| name.contains('/')).min_by_key(|name| media_kind(name));
        let Some(best) = best else { return };
        let kind = media_kind(best);
        if kind == Media::Xml {
            self.endpoint.response_format = ResponseFormat::Xml;
        }
        let is_default = matches!(kind, Media::Json | Media::Any) && self.endpoint.format != ContentFormat::Xml;
        if !is_default {
            self.endpoint.headers.insert("Accept".to_owned(), liquid::literal(&prose::line(best, 200)));
        }
    }

    fn finish(mut self, description: String) -> Result<Converted, Skip> {
        if liquid::has_oversized_template(&self.endpoint) {
            return Err(Skip::TooComplex);
        }
        let mut cuts = Cuts::default();
        let parameters = schema::fill(&mut self.shapes, self.roots, &mut cuts)?;
        let missing = self.shapes.missing.into_iter().collect();
        let losses = [
            (cuts.recursive, "These hold themselves, so they are cut off and take any object"),
            (cuts.large, "To keep the tool small, these are cut off and take any object"),
            (self.surplus, "To keep the tool small, these optional parameters are left out"),
            (missing, "These schemas are not in the document and are not fetched, so they take any object"),
        ];
        for (names, what) in losses.into_iter().filter(|(names, _)| !names.is_empty()) {
            self.warnings.push(format!("{what}: {}.", listed(names, 3)));
        }
        let require_approval = self.endpoint.writes();
        self.endpoint.tool = Some(Tool { description, parameters, require_approval, ..Tool::default() });
        Ok(Converted { endpoint: self.endpoint, secrets: self.secrets, warnings: self.warnings })
    }
}

fn description(found: &Found<'_>, listing: &Operation) -> String {
    let detail = prose::summary(found.operation.text("description"), 800);
    let mut text = if listing.deprecated { "Deprecated.".to_owned() } else { String::new() };
    let summary = listing.summary.trim_end_matches(['.', '…']);
    if summary.is_empty() && detail.is_empty() {
        prose::append(&mut text, &format!("Calls {} {}.", listing.method, listing.path));
    } else if !detail.starts_with(summary) {
        prose::append(&mut text, &listing.summary);
    }
    prose::append(&mut text, &detail);
    text
}
