//! A curl command as an integration with one tool.

mod address;
mod body;
mod examples;
mod flags;
mod headers;
mod shell;

use errand_core::{
    manifest::{Auth, Endpoint, Integration, Method, Parameter, PathSpaces, Tls, Tool},
    secret::Secret,
    text::{listed, printable},
};
use flags::Request;
pub(crate) use headers::aws_auth;
use serde_json::{Map, Value};
pub(crate) use shell::is_command;

use crate::{
    Import, ImportError, MAX_COMMAND_BYTES, Operation, Options, Server, Warning,
    credentials::{Likelihood, holds_issued_key, is_idempotency_key, is_request_id, likelihood},
    names::{self, Names},
};

const MAX_VALUES: usize = 500;

pub fn curl(text: &str, options: &Options) -> Result<Import, ImportError> {
    convert(Request::new(shell::split(within_limit(text)?)?)?, options)
}

/// The same as `curl URL`.
pub(crate) fn get(url: &str, options: &Options) -> Result<Import, ImportError> {
    convert(Request::get(within_limit(url)?), options)
}

/// Such a parameter says which operation runs, so a model that could set it freely could run any.
pub(crate) fn is_action(parameter: &Parameter) -> bool {
    parameter.wire_name().eq_ignore_ascii_case("action")
}

/// The integration and its endpoint, while they are being put together.
#[derive(Default)]
struct Draft {
    integration: Integration,
    endpoint: Endpoint,
    parameters: Vec<Parameter>,
    example: Map<String, Value>,
    names: Names,
    secret_names: Names,
    warnings: Vec<String>,
}

fn within_limit(text: &str) -> Result<&str, ImportError> {
    match text.len() {
        length if length > MAX_COMMAND_BYTES => Err(ImportError::TooLarge { limit: MAX_COMMAND_BYTES }),
        _ if text.trim().is_empty() => Err(ImportError::Empty),
        _ => Ok(text),
    }
}

fn convert(request: Request, options: &Options) -> Result<Import, ImportError> {
    let mut draft = Draft { warnings: request.warnings.iter().cloned().collect(), ..Draft::default() };
    let method = request.method.as_deref().unwrap_or(if request.data.is_some() { "POST" } else { "GET" });
    draft.endpoint.method = method.parse().map_err(|_| {
        let method = printable(method.split(' ').next().unwrap_or_default());
        ImportError::Unsupported(format!("its method is {method}, and tools use GET, POST, PUT, PATCH or DELETE"))
    })?;
    let data = request.body();
    if data.is_some() && draft.endpoint.method == Method::Get {
        let cause = "it is a GET with a body. Add -G to put the values in the query, or use POST";
        return Err(ImportError::Unsupported(cause.to_owned()));
    }
    let address = address::Address::new(&request.url, options, &mut draft.warnings)?;
    draft.add_login(request.user.as_deref().or(address.user.as_deref()), &request)?;
    draft.add_headers(&request)?;
    let words = draft.add_path(&address)?;
    let query_needs_rows = data.is_some() || !matches!(draft.endpoint.method, Method::Get | Method::Delete);
    draft.add_query([&address.query].into_iter().chain(&request.query), query_needs_rows)?;
    if let Some(data) = data {
        draft.add_body(data, request.header("content-type"))?;
    }
    if crate::liquid::has_oversized_template(&draft.endpoint) {
        return Err(ImportError::Unsupported(
            "its URL, a header or the fixed part of its body is over 60 KB".to_owned(),
        ));
    }
    if request.has_certificate {
        let [certificate_secret, private_key_secret] =
            ["CLIENT_CERTIFICATE", "CLIENT_KEY"].map(|name| Some(draft.secret(name, "")));
        draft.integration.tls = Some(Tls { certificate_secret, private_key_secret, ca_certificate: None });
    }
    let seconds = |seconds: f64| (seconds.ceil() as u32).clamp(1, Endpoint::MAX_TIMEOUT_SECONDS);
    draft.endpoint.timeout_seconds = request.timeout_seconds.map(seconds);
    draft.integration.name = options.name_or(address.owner());
    Ok(draft.finish(&address, &words).finished(options))
}

impl Draft {
    /// Keeps a credential, and gives its secret's name. A stand-in such as `YOUR_KEY` leaves the secret empty.
    fn secret(&mut self, label: &str, value: &str) -> String {
        let value = (!examples::is_stand_in(value)).then(|| Secret::new(value));
        let name = self.secret_names.claim(&names::secret(label)).to_uppercase();
        self.integration.secrets.insert(name.clone(), value);
        name
    }

    /// The variable that a template reads in place of a value that the model must not give.
    fn secret_variable(&mut self, label: &str, value: &str) -> String {
        // With the example's own key, the API would take every call for a repeat of the first.
        let is_aws_token =
            matches!(self.integration.auth, Auth::AwsSigv4 { .. }) && names::snake(label) == "client_token";
        if is_idempotency_key(label) || is_request_id(label, value) || is_aws_token {
            return "call.id".to_owned();
        }
        let known = self.secret_holding(value).filter(|(_, known)| *known == value).map(|(name, _)| name.to_owned());
        format!("secret.{}", known.unwrap_or_else(|| self.secret(label, value)))
    }

    fn is_credential(&self, name: &str, value: &str) -> bool {
        let named = |name: &str| likelihood(name) > Likelihood::No;
        let is_flag = matches!(value, "" | "true" | "false");
        !is_flag && named(name)
            || is_idempotency_key(name)
            || holds_issued_key(value)
            || self.secret_holding(value).is_some()
            || examples::placeholders(value).any(|(_, name)| likelihood(name) >= Likelihood::Password)
    }

    /// A secret that is part of `text`, if it is too long to be there by chance.
    fn secret_holding(&self, text: &str) -> Option<(&str, &str)> {
        let mut values =
            self.integration.secrets.iter().filter_map(|(name, value)| Some((name.as_str(), value.as_ref()?.expose())));
        values.find(|(_, value)| value.len() >= 8 && text.contains(value))
    }

    /// Adds a parameter that has the API's name for it, and gives the name that it has now.
    fn add(&mut self, mut parameter: Parameter, place: &str, example: Value) -> Result<String, ImportError> {
        self.check_room()?;
        if is_action(&parameter) && place != "path" && example.as_str().is_some_and(|it| !examples::is_stand_in(it)) {
            parameter.choices = vec![example.clone()];
        }
        self.names.rename(&mut parameter, place);
        let name = parameter.name.clone();
        self.example.insert(name.clone(), example);
        self.parameters.push(parameter);
        Ok(name)
    }

    fn check_room(&self) -> Result<(), ImportError> {
        match self.parameters.len() + self.integration.secrets.len() + self.endpoint.headers.len() {
            MAX_VALUES.. => Err(ImportError::Unsupported(format!("it has more than {MAX_VALUES} values"))),
            _ => Ok(()),
        }
    }

    /// A credential may turn up under its own name only after it has been seen as an example.
    fn forget_secret_examples(&self, parameter: &mut Parameter) {
        if self.secret_holding(&parameter.description).is_some() {
            parameter.description.clear();
        }
        let inner = parameter.properties.iter_mut().chain(parameter.items.as_deref_mut());
        inner.for_each(|inner| self.forget_secret_examples(inner));
    }

    fn finish(mut self, address: &address::Address, words: &[String]) -> Import {
        let mut parameters = std::mem::take(&mut self.parameters);
        parameters.iter_mut().for_each(|parameter| self.forget_secret_examples(parameter));
        let Self { mut integration, mut endpoint, .. } = self;
        let (name, action) = address::action(&endpoint, words, address.owner());
        let mut description = format!("{action} {}", address.host);
        let given: Vec<_> =
            parameters.iter().filter(|it| it.required).map(|it| names::snake(&it.name).replace('_', " ")).collect();
        if !given.is_empty() {
            description += &format!(", given {}", listed(given, 6));
        }
        description.push('.');
        let operation = Operation {
            name: name.clone(),
            method: endpoint.method.to_string(),
            path: endpoint.path.clone(),
            summary: description.clone(),
            example: self.example,
            ..Operation::default()
        };
        endpoint.name = name;
        endpoint.tool = Some(Tool { description, parameters, require_approval: endpoint.writes(), ..Tool::default() });
        integration.base_url.clone_from(&address.base_url);
        integration.path_spaces = PathSpaces::Percent;
        integration.endpoints.push(endpoint);
        Import {
            servers: vec![Server { url: address.base_url.clone(), description: String::new() }],
            integration,
            operations: vec![operation],
            skipped: Vec::new(),
            has_guessed_names: true,
            warnings: self.warnings.into_iter().map(Warning::general).collect(),
        }
    }

    fn has_auth(&self) -> bool {
        self.integration.auth != Auth::default()
    }
}
