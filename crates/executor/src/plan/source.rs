//! What the plans of one integration share, and the compiling of a template against it.

use std::{collections::BTreeSet, sync::Arc};

use errand_core::{
    configuration::Stored,
    fault::{Fault, Place},
    manifest::{Auth, Integration, PathSpaces, Tls},
    redact::REDACTED,
    secret::Binding,
};
use errand_template::{Escaping, Known, Tables, Template};
use http::HeaderName;
use indexmap::IndexMap;
use serde_json::{Map, Value};

pub(crate) struct Source {
    pub binding: Binding,
    /// None for a custom action.
    pub integration: Option<String>,
    pub base_url: String,
    pub auth: Auth,
    /// The header that `auth` adds, as a record shows it.
    pub logged_auth: Option<(HeaderName, String)>,
    pub tls: Option<Tls>,
    /// Each secret's name, with the text that a record shows in its place.
    pub placeholders: Map<String, Value>,
    pub statics: Map<String, Value>,
    pub tables: Arc<Tables>,
    pub path_spaces: PathSpaces,
    pub headers: Vec<(HeaderName, Arc<Template>)>,
    table_names: Vec<String>,
    /// Some default header did not compile.
    pub is_broken: bool,
}

/// Compiles templates, and collects what is wrong with them.
pub(super) struct Compiler<'a> {
    pub source: &'a Source,
    /// None where any name may be a parameter.
    pub parameters: Option<&'a [&'a str]>,
    pub faults: &'a mut Vec<Fault>,
}

impl Source {
    /// For looking at an integration, whose faults are reported elsewhere.
    pub fn unsaved(integration: &Integration) -> Self {
        Self::of_integration(&Stored::new(integration.with_endpoints(Vec::new())), &Place::root(), &mut Vec::new())
    }

    pub fn of_integration(
        Stored { id, value: integration }: &Stored<Integration>,
        at: &Place,
        faults: &mut Vec<Fault>,
    ) -> Self {
        let mut source = Self {
            integration: Some(integration.name.clone()),
            tls: integration.tls.clone(),
            statics: integration.statics.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect(),
            tables: Arc::new(Tables::new(&integration.lookups)),
            table_names: integration.lookups.keys().cloned().collect(),
            path_spaces: integration.path_spaces,
            ..Self::new(
                integration.binding(*id),
                &integration.base_url,
                integration.auth.clone(),
                integration.secrets.keys(),
            )
        };
        let declared = integration.tools().flat_map(|(_, _, tool)| &tool.parameters);
        let parameters = Vec::from_iter(declared.map(|parameter| parameter.name.as_str()).collect::<BTreeSet<_>>());
        // A tool's first parameter can be declared only after the header that uses it has been saved.
        let parameters = integration.tools().next().map(|_| parameters.as_slice());
        let headers = Compiler { source: &source, parameters, faults }.headers(&integration.headers, at);
        source.is_broken = headers.len() < integration.headers.len();
        Self { headers, ..source }
    }

    pub fn new<'a>(
        binding: Binding,
        base_url: &str,
        auth: Auth,
        secrets: impl IntoIterator<Item = &'a String>,
    ) -> Self {
        Self {
            binding,
            integration: None,
            base_url: base_url.to_owned(),
            logged_auth: errand_auth::logged_header(&auth),
            auth,
            tls: None,
            placeholders: secrets.into_iter().map(|name| (name.clone(), REDACTED.into())).collect(),
            statics: Map::new(),
            tables: Arc::default(),
            path_spaces: PathSpaces::default(),
            headers: Vec::new(),
            table_names: Vec::new(),
            is_broken: false,
        }
    }
}

impl Compiler<'_> {
    /// A template that compiles is returned even if it names something unknown.
    pub fn template(&mut self, text: &str, escaping: Escaping, request: bool, at: &Place) -> Option<Template> {
        let template = Template::compile(text, escaping).map_err(|problem| self.faults.push(at.fault(problem))).ok()?;
        if template.constant().is_some() && escaping == Escaping::Text {
            return Some(template);
        }
        let own: Vec<&str> = template.parameters().iter().map(String::as_str).collect();
        let known = Known {
            parameters: self.parameters.unwrap_or(&own),
            secrets: &Vec::from_iter(self.source.placeholders.keys().map(String::as_str)),
            statics: &Vec::from_iter(self.source.statics.keys().map(String::as_str)),
            tables: &Vec::from_iter(self.source.table_names.iter().map(String::as_str)),
            request,
        };
        self.faults.extend(template.check(&known).into_iter().map(|problem| at.fault(problem)));
        Some(template)
    }

    pub fn headers(&mut self, headers: &IndexMap<String, String>, at: &Place) -> Vec<(HeaderName, Arc<Template>)> {
        let mut compiled = Vec::new();
        for (name, text) in headers {
            let at = at.key("headers").key(name);
            let Some(template) = self.template(text.trim(), Escaping::Text, true, &at) else { continue };
            if template.constant().is_some_and(|value| http::HeaderValue::from_bytes(value.as_bytes()).is_err()) {
                self.faults.push(at.fault("A header's value is one line of text."));
            }
            compiled.extend(name.parse().ok().map(|name| (name, Arc::new(template))));
        }
        compiled
    }
}
