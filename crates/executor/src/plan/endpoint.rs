//! An endpoint and its tool as a plan.

use std::{sync::Arc, time::Duration};

use errand_core::{
    arguments::Parameters,
    fault::{Fault, Place},
    manifest::{ContentFormat, Endpoint, Integration, Parameter, ResponseFormat, Tool},
};
use errand_template::{Escaping, Template};
use http::HeaderName;

use super::{Address, Body, Output, Plan, Source, in_first_order, source::Compiler, usual_headers};
use crate::answer::AnswerPlan;

/// Which names an endpoint's templates take as parameters.
#[derive(Debug, Default)]
pub struct Usage {
    /// These are always required.
    pub in_path: Vec<String>,
    /// Those of the path, the query rows, the body and the headers, in order of first use.
    pub named: Vec<String>,
    /// Whether a parameter that no template names is sent all the same, in the query or the body.
    pub sends_the_rest: bool,
}

/// As far as the templates compile.
pub fn usage(integration: &Integration, endpoint: &Endpoint) -> Usage {
    Source::unsaved(integration).usage(endpoint)
}

/// The tool's parameters that no part of the request carries.
pub fn unsent<'a>(integration: &Integration, endpoint: &'a Endpoint) -> Vec<&'a str> {
    Source::unsaved(integration).unsent(endpoint)
}

impl Source {
    pub fn unsent<'a>(&self, endpoint: &'a Endpoint) -> Vec<&'a str> {
        let Some(tool) = endpoint.tool.as_ref().filter(|_| !endpoint.sends_the_rest()) else { return Vec::new() };
        let (names, named) = (tool.parameters.iter().map(|parameter| &parameter.name), self.usage(endpoint).named);
        names.filter(|name| !named.contains(name)).map(String::as_str).collect()
    }

    fn usage(&self, endpoint: &Endpoint) -> Usage {
        let compiler = Compiler { source: self, parameters: None, faults: &mut Vec::new() };
        Templates::new(compiler, endpoint, &Place::root()).usage(endpoint)
    }
}

impl Plan {
    /// An endpoint with no tool gets a string parameter for each name in its templates, so that it can be tested.
    pub(crate) fn of_endpoint(
        source: &Arc<Source>,
        endpoint: &Endpoint,
        at: &Place,
        faults: &mut Vec<Fault>,
    ) -> Option<Self> {
        let declared =
            endpoint.tool.as_ref().map(|tool| Vec::from_iter(tool.parameters.iter().map(|p| p.name.as_str())));
        let before = faults.len();
        let templates = Templates::new(Compiler { source, parameters: declared.as_deref(), faults }, endpoint, at);
        let usage = templates.usage(endpoint);
        let implied = Tool { parameters: usage.named.iter().map(Parameter::named).collect(), ..Tool::default() };
        let tool = endpoint.tool.as_ref().unwrap_or(&implied);
        let mut parameters = Parameters::new(&tool.parameters, &at.key("tool").key("parameters"), faults);
        usage.in_path.iter().for_each(|name| parameters.require(name));
        let answer = AnswerPlan::of_endpoint(endpoint, tool, at, faults);
        if faults.len() > before || source.is_broken {
            return None;
        }
        let reads_secrets = templates.all().any(Template::reads_secrets);
        let body = match templates.body {
            Some(template) => Body::Template(template),
            None if endpoint.body_from_parameters => Body::FromParameters(endpoint.format),
            None => Body::None,
        };
        let wants_xml = endpoint.format == ContentFormat::Xml || endpoint.response_format == ResponseFormat::Xml;
        let accept = if wants_xml { "application/xml" } else { "application/json" };
        let content_type = (!matches!(body, Body::None)).then(|| endpoint.format.content_type());
        let rest =
            tool.parameters.iter().map(|p| &p.name).filter(|name| usage.sends_the_rest && !usage.named.contains(name));
        Some(Self {
            name: endpoint.tool_name().unwrap_or(&endpoint.name).to_owned(),
            description: tool.description.clone(),
            method: endpoint.method,
            writes: endpoint.writes(),
            require_approval: tool.require_approval,
            source: source.clone(),
            timeout: Duration::from_secs(endpoint.timeout_seconds.unwrap_or(Endpoint::DEFAULT_TIMEOUT_SECONDS).into()),
            address: templates.address?,
            query: templates.query,
            rest: rest.cloned().collect(),
            usual_headers: usual_headers(accept, content_type, endpoint.method),
            headers: templates.headers,
            has_sensitive_arguments: parameters.has_sensitive(),
            reads_secrets,
            parameters,
            body,
            answer,
        })
    }
}

struct Templates {
    address: Option<Address>,
    query: Vec<(String, Output)>,
    body: Option<Template>,
    headers: Vec<(HeaderName, Arc<Template>)>,
}

impl Templates {
    fn new(mut compiler: Compiler<'_>, endpoint: &Endpoint, at: &Place) -> Self {
        let mut query = Vec::new();
        for (name, text) in &endpoint.query {
            let at = at.key("query").key(name);
            let Some(output) = compiler.output(text.trim(), &at) else { continue };
            if let Output::Template(template) = &output {
                compiler
                    .faults
                    .extend(template.unescaped_between_quotes().into_iter().map(|problem| at.fault(problem)));
            }
            query.push((name.clone(), output));
        }
        let escaping = match endpoint.format {
            ContentFormat::Json => Escaping::Json,
            ContentFormat::Form => Escaping::Form,
            ContentFormat::Xml => Escaping::Xml,
        };
        let own = compiler.headers(&endpoint.headers, at);
        let defaults = compiler.source.headers.iter().filter(|(name, _)| own.iter().all(|(own, _)| own != name));
        Self {
            headers: defaults.chain(&own).cloned().collect(),
            address: compiler.address(&endpoint.path, &at.key("path")),
            body: endpoint.body_template().and_then(|body| compiler.template(body, escaping, false, &at.key("body"))),
            query,
        }
    }

    fn outputs(&self) -> impl Iterator<Item = &Output> {
        self.address.iter().flat_map(Address::outputs).chain(self.query.iter().map(|(_, output)| output))
    }

    fn others(&self) -> impl Iterator<Item = &Template> {
        self.body.iter().chain(self.headers.iter().map(|(_, template)| &**template))
    }

    fn all(&self) -> impl Iterator<Item = &Template> {
        let in_address = self.outputs().filter_map(|output| match output {
            Output::Template(template) => Some(template),
            Output::Parameter(_) => None,
        });
        in_address.chain(self.others())
    }

    fn usage(&self, endpoint: &Endpoint) -> Usage {
        let in_path = self.address.iter().flat_map(Address::outputs).flat_map(Output::parameters);
        let named = self.outputs().flat_map(Output::parameters).chain(self.others().flat_map(Template::parameters));
        Usage {
            in_path: in_first_order(in_path.map(String::as_str)),
            named: in_first_order(named.map(String::as_str)),
            sends_the_rest: endpoint.sends_the_rest(),
        }
    }
}

impl Output {
    pub fn parameters(&self) -> &[String] {
        match self {
            Self::Parameter(name) => std::slice::from_ref(name),
            Self::Template(template) => template.parameters(),
        }
    }
}
