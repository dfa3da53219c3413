//! A request as a record shows it.

use std::collections::HashSet;

use errand_auth::Request;
use errand_core::{
    arguments::{Arguments, MASK},
    record::{LoggedHeaders, LoggedRequest},
    redact::{REDACTED, Redactor},
};
use errand_template::{Placeholder, Rendered, Scope, Template};
use http::{HeaderMap, HeaderName, header::SET_COOKIE};
use uuid::Uuid;

use super::{Builder, Built, Inputs};
use crate::plan::Plan;

pub(crate) const MAX_LOGGED_BODY: usize = 64 << 10;
/// Shorter words are too common to tell anything.
const MIN_WORD_BYTES: usize = 4;

/// A call's arguments with a placeholder for each sensitive value.
#[derive(Clone, Copy)]
pub(crate) struct MaskedArguments<'a> {
    pub arguments: &'a Arguments,
    pub has_boolean: bool,
}

/// Renders templates from placeholders, on which a filter may fail although it worked on the real values.
#[derive(Default)]
pub(super) struct ForLog<'a> {
    /// With the real arguments.
    masking: Option<(Placeholder, &'a Arguments)>,
    hidden_outputs: Vec<String>,
    /// Renderings that are not shown, since they may not be what was sent.
    guesses: String,
}

impl Built {
    /// If the request holds a secret or a sensitive value, in whatever form, this is a second rendering from
    /// placeholders. Beside it is whatever the request's templates made of sensitive values.
    pub fn logged(
        &self,
        plan: &Plan,
        inputs: Inputs<'_>,
        masked: Option<MaskedArguments<'_>>,
        redactor: &Redactor,
    ) -> (LoggedRequest, Vec<String>) {
        if !plan.reads_secrets && inputs.query_key.is_none() && masked.is_none() {
            return (logged(plan, &self.request, redactor), Vec::new());
        }
        let (secrets, query_key) = (&plan.source.placeholders, inputs.query_key.map(|_| REDACTED));
        let arguments = masked.map_or(inputs.arguments, |masked| masked.arguments);
        let placeholder = masked.map(|masked| Placeholder { text: MASK, may_be_false: masked.has_boolean });
        let for_log = ForLog { masking: placeholder.zip(Some(inputs.arguments)), ..ForLog::default() };
        let mut id = Uuid::encode_buffer();
        let id = inputs.id.hyphenated().encode_lower(&mut id);
        let mut builder = Builder::new(plan, Inputs { arguments, secrets, query_key, ..inputs }, Some(for_log), id);
        let second = builder.build().ok().map(|second| second.request);
        let ForLog { hidden_outputs: mut hidden, guesses, .. } = builder.for_log.unwrap_or_default();
        if masked.is_some() {
            let harmless = guesses + &serde_json::to_string(arguments).unwrap_or_default();
            let mut known: HashSet<_> = second.iter().flat_map(words_of).chain(words(harmless.as_bytes())).collect();
            let unknown = words_of(&self.request).filter(|word| known.insert(word));
            hidden.extend(unknown.map(|word| String::from_utf8_lossy(word).into_owned()));
        }
        let unshown = || LoggedRequest { method: plan.method.to_string(), url: REDACTED.into(), ..Default::default() };
        (second.map_or_else(unshown, |second| logged(plan, &second, redactor)), hidden)
    }
}

impl ForLog<'_> {
    pub fn render(&mut self, template: &Template, scope: &Scope<'_>) -> String {
        let Some((placeholder, unmasked)) = self.masking else {
            return template.render(scope).map_or_else(|_| REDACTED.into(), without_signatures);
        };
        let Ok(masked) = template.render_masked(scope, placeholder, unmasked) else { return MASK.into() };
        self.hidden_outputs.extend(masked.hidden);
        if masked.is_guess {
            self.guesses.extend([&masked.rendered.text, " "]);
            return MASK.into();
        }
        without_signatures(masked.rendered)
    }
}

/// One that was made from a placeholder would only mislead.
fn without_signatures(Rendered { text, from_secrets, is_left_out, .. }: Rendered) -> String {
    let made_up = from_secrets.iter().filter(|output| output.len() >= 8 && !output.contains(REDACTED));
    if is_left_out { String::new() } else { made_up.fold(text, |text, output| text.replace(output, REDACTED)) }
}

fn words_of(request: &Request) -> impl Iterator<Item = &[u8]> {
    let headers = request.headers.values().map(|value| value.as_bytes());
    headers.chain(request.body.as_deref()).chain([request.url.as_str().as_bytes()]).flat_map(words)
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| word.len() >= MIN_WORD_BYTES)
}

/// `auth` is added last, in place of any header of its name.
pub(crate) fn logged_headers(
    headers: &HeaderMap,
    auth: Option<&(HeaderName, String)>,
    redactor: &Redactor,
) -> LoggedHeaders {
    let (mut logged, mut last) = (LoggedHeaders::default(), None);
    for (name, value) in headers.iter().filter(|(name, _)| auth.is_none_or(|(own, _)| own != name)) {
        // A session cookie is a credential that Errand was never told of.
        let value = if name == SET_COOKIE { REDACTED.into() } else { String::from_utf8_lossy(value.as_bytes()) };
        if last.replace(name) == Some(name) { logged.push_to_last(&value) } else { logged.push(name.as_str(), &value) }
    }
    logged.redact(redactor);
    auth.inspect(|(name, value)| logged.push(name.as_str(), value));
    logged
}

fn logged(plan: &Plan, request: &Request, redactor: &Redactor) -> LoggedRequest {
    let url = redactor.text(request.url.as_str());
    let body = request.body.as_deref().and_then(|body| std::str::from_utf8(body).ok());
    LoggedRequest {
        method: request.method.as_str().to_owned(),
        url: if url.contains('%') { url.replace("%5Bredacted%5D", REDACTED) } else { url.into_owned() },
        headers: logged_headers(&request.headers, plan.source.logged_auth.as_ref(), redactor),
        cut: body.is_some_and(|body| body.len() > MAX_LOGGED_BODY),
        body: body.map(|body| redactor.start_of(body, MAX_LOGGED_BODY).into_owned()),
    }
}
