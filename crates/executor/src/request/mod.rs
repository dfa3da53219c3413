//! Builds the request that a plan and its arguments make. No I/O.

mod logged;
#[cfg(test)]
mod tests;
mod wire;

use std::borrow::Cow;

use errand_auth::Request;
use errand_core::{
    arguments::Arguments,
    manifest::{Auth, ContentFormat, Method, PathSpaces},
    outcome::{Channel, Reason},
    text::{listed, plain, printable},
};
use errand_template::{CallScope, RenderError, RequestScope, Scope, Template};
use http::{HeaderMap, HeaderName, HeaderValue};
use logged::ForLog;
pub(crate) use logged::{MAX_LOGGED_BODY, MaskedArguments, logged_headers};
use serde_json::{Map, Value, json};
use url::{Position, Url};
use uuid::Uuid;
use wire::Pairs;

use crate::{
    plan::{Body, Output, Piece, Plan, is_dot_segment},
    told::Stop,
};

const MAX_BODY: usize = errand_template::MAX_BODY_BYTES;
/// The most that the `http` crate takes, less room for a signature.
const MAX_URL: usize = 64_000;
const MAX_HEADER: usize = 64_000;
/// A longer output holds more than a secret, and is too costly to search for.
const MAX_DERIVED_SECRET: usize = 4_096;
const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");

#[derive(Clone, Copy)]
pub(crate) struct Inputs<'a> {
    pub id: Uuid,
    pub channel: Channel,
    pub timestamp: i64,
    /// Already checked.
    pub arguments: &'a Arguments,
    pub secrets: &'a Map<String, Value>,
    /// The API key, if it goes in the query.
    pub query_key: Option<&'a str>,
}

pub(crate) struct Built {
    pub request: Request,
    /// What templates made of secrets, in case the API repeats it.
    pub derived_secrets: Vec<String>,
}

pub(crate) fn build(plan: &Plan, inputs: Inputs<'_>) -> Result<Built, Stop> {
    Builder::new(plan, inputs, None, inputs.id.hyphenated().encode_lower(&mut Uuid::encode_buffer())).build()
}

struct Builder<'a> {
    plan: &'a Plan,
    inputs: Inputs<'a>,
    call: CallScope<'a>,
    /// Set if the inputs have placeholders.
    for_log: Option<ForLog<'a>>,
    derived_secrets: Vec<String>,
}

impl<'a> Builder<'a> {
    fn new(plan: &'a Plan, inputs: Inputs<'a>, for_log: Option<ForLog<'a>>, id: &'a str) -> Self {
        let call = CallScope { id, channel: inputs.channel.as_str(), timestamp: inputs.timestamp };
        Self { plan, inputs, call, for_log, derived_secrets: Vec::new() }
    }

    fn build(&mut self) -> Result<Built, Stop> {
        let (url, body) = (self.url()?, self.body()?);
        if body.as_ref().is_some_and(|body| body.len() > MAX_BODY) {
            return Err(Stop::new(Reason::TemplateFailed, "The body would be over 1 MiB."));
        }
        let method = self.plan.method;
        let sent = RequestScope {
            method: method.into(),
            path: &url[Position::BeforePath..],
            body: body.as_deref().unwrap_or(""),
        };
        let headers = self.headers(sent)?;
        let method = match method {
            Method::Get => http::Method::GET,
            Method::Post => http::Method::POST,
            Method::Put => http::Method::PUT,
            Method::Patch => http::Method::PATCH,
            Method::Delete => http::Method::DELETE,
        };
        Ok(Built {
            request: Request { method, url, headers, body: body.map(Into::into) },
            derived_secrets: std::mem::take(&mut self.derived_secrets),
        })
    }

    fn url(&mut self) -> Result<Url, Stop> {
        let plan = self.plan;
        let mut url = String::with_capacity(plan.address.start.len() + 128) + &plan.address.start;
        for segment in &plan.address.segments {
            url.push('/');
            let start = url.len();
            self.write_pieces(segment, plan.source.path_spaces, &mut url)?;
            if url.len() == start || is_dot_segment(&url[start..]) {
                check_segment_has_no_output(segment)?;
            }
        }
        let mut fixed_query = String::new();
        self.write_pieces(&plan.address.query, PathSpaces::Plus, &mut fixed_query)?;
        let mut query = Pairs::after(fixed_query);
        for (name, output) in &plan.query {
            match output {
                Output::Parameter(parameter) => {
                    if let Some(value) = self.inputs.arguments.get(parameter).filter(|value| *value != "") {
                        query.add_argument(name, value, plan.parameters.get(parameter))?;
                    }
                }
                Output::Template(template) => {
                    match self.render(template, None, || format!("the query row `{name}`"))? {
                        text if text.is_empty() => {}
                        text => query.add(name, &text),
                    }
                }
            }
        }
        if matches!(plan.body, Body::None) {
            self.add_the_rest(&mut query)?;
        }
        if let (Auth::ApiKey { query: Some(name), .. }, Some(key)) = (&plan.source.auth, self.inputs.query_key) {
            query.add(name, key);
        }
        if let Some(query) = Some(query.finish()).filter(|query| !query.is_empty()) {
            url.extend(["?", &query]);
        }
        let parsed = Url::parse(&url).ok().filter(|url| url.as_str().len() <= MAX_URL);
        parsed.ok_or_else(|| Stop::invalid("The values are too long for a URL. Use shorter ones."))
    }

    fn write_pieces(&mut self, pieces: &[Piece], spaces: PathSpaces, url: &mut String) -> Result<(), Stop> {
        for piece in pieces {
            match piece {
                Piece::Text(text) => url.push_str(text),
                Piece::Output(Output::Template(template)) => {
                    wire::encode(&self.render(template, None, || "the path".into())?, spaces, url);
                }
                Piece::Output(Output::Parameter(name)) => {
                    let items =
                        self.inputs.arguments.get(name).map_or(&[][..], |value| {
                            value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
                        });
                    for (index, item) in items.iter().enumerate() {
                        url.push_str(if index == 0 { "" } else { "," });
                        wire::encode(&plain(item), spaces, url);
                    }
                }
            }
        }
        Ok(())
    }

    fn body(&mut self) -> Result<Option<String>, Stop> {
        Ok(Some(match &self.plan.body {
            Body::None => return Ok(None),
            Body::Template(template) => self.render(template, None, || "the body".into())?.into_owned(),
            Body::FromParameters(ContentFormat::Form) => {
                let mut form = Pairs::after(String::new());
                self.add_the_rest(&mut form)?;
                form.finish()
            }
            Body::FromParameters(_) => Value::from(self.the_rest_as_json()).to_string(),
            Body::Fields(assistant) => {
                let mut fields = self.the_rest_as_json();
                fields.insert("_source".into(), json!({"assistant": assistant, "channel": self.call.channel}));
                Value::from(fields).to_string()
            }
        }))
    }

    fn headers(&mut self, sent: RequestScope<'_>) -> Result<HeaderMap, Stop> {
        let mut headers = self.plan.usual_headers.clone();
        if self.plan.writes {
            headers.extend(HeaderValue::from_str(self.call.id).map(|id| (IDEMPOTENCY_KEY, id)));
        }
        for (name, template) in &self.plan.headers {
            let text = self.render(template, Some(sent), || format!("the header `{name}`"))?;
            match HeaderValue::from_bytes(text.trim_matches([' ', '\t']).as_bytes())
                .ok()
                .filter(|value| value.len() <= MAX_HEADER)
            {
                Some(value) if value.is_empty() => drop(headers.remove(name)),
                Some(value) => drop(headers.insert(name, value)),
                None if template.parameters().is_empty() => {
                    return Err(Stop::new(
                        Reason::TemplateFailed,
                        format!("The header `{name}` is not one short line."),
                    ));
                }
                None => {
                    return Err(Stop::invalid(format!(
                        "{} must be one short line of text.",
                        quoted(template.parameters())
                    )));
                }
            }
        }
        Ok(headers)
    }

    /// The given parameters that no template uses.
    fn the_rest(&self) -> impl Iterator<Item = (&'a errand_core::arguments::Rule, &'a Value)> + use<'a> {
        let (plan, arguments) = (self.plan, self.inputs.arguments);
        let given = plan.rest.iter().filter_map(|name| plan.parameters.get(name).zip(arguments.get(name)));
        given.filter(|(_, value)| !plan.is_action() || *value != "")
    }

    fn add_the_rest(&self, pairs: &mut Pairs) -> Result<(), Stop> {
        self.the_rest().try_for_each(|(rule, value)| pairs.add_argument(rule.declared.wire_name(), value, Some(rule)))
    }

    fn the_rest_as_json(&self) -> Map<String, Value> {
        self.the_rest()
            .map(|(rule, value)| (rule.declared.wire_name().to_owned(), wire::renamed(value, Some(rule))))
            .collect()
    }

    fn render<'t>(
        &mut self,
        template: &'t Template,
        request: Option<RequestScope<'_>>,
        place: impl FnOnce() -> String,
    ) -> Result<Cow<'t, str>, Stop> {
        if let Some(constant) = template.constant() {
            return Ok(constant.into());
        }
        let (Inputs { arguments, secrets, .. }, source) = (self.inputs, &self.plan.source);
        let scope =
            Scope { arguments, secrets, statics: &source.statics, tables: &source.tables, call: self.call, request };
        if let Some(for_log) = &mut self.for_log {
            return Ok(for_log.render(template, &scope).into());
        }
        match template.render(&scope) {
            Ok(rendered) if rendered.is_left_out => Ok("".into()),
            Ok(rendered) if rendered.has_glued_list => Err(Stop::new(
                Reason::TemplateFailed,
                format!(
                    "Could not build {}: a list's items would run together. Write it with `join` or `for`.",
                    place()
                ),
            )),
            Ok(rendered) => {
                self.derived_secrets
                    .extend(rendered.from_secrets.into_iter().filter(|text| text.len() <= MAX_DERIVED_SECRET));
                Ok(rendered.text.into())
            }
            Err(RenderError::LookupMiss { table, keys }) => Err(Stop::invalid(format!(
                "The value for `{}` must be one of: {}.",
                printable(&table),
                listed(keys, 100)
            ))),
            Err(error) => Err(Stop::new(Reason::TemplateFailed, format!("Could not build {}: {error}", place()))),
        }
    }
}

/// An empty or dot segment would change which resource is meant, unless the admin wrote it so.
fn check_segment_has_no_output(segment: &[Piece]) -> Result<(), Stop> {
    let mut outputs = segment.iter().filter_map(Piece::output).peekable();
    if outputs.peek().is_none() {
        return Ok(());
    }
    match outputs.flat_map(Output::parameters).cloned().collect::<Vec<_>>().as_slice() {
        [] => Err(Stop::new(Reason::TemplateFailed, "A segment of the path is empty, `.` or `..`.")),
        names => Err(Stop::invalid(format!("{} cannot be empty, `.` or `..`.", quoted(names)))),
    }
}

fn quoted(names: &[String]) -> String {
    listed(names.iter().map(|name| format!("`{name}`")), 20)
}
