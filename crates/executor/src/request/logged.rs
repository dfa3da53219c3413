//! A request as a record shows it.

use errand_auth::Request;
use errand_core::{
    arguments::Arguments,
    record::{LoggedHeaders, LoggedRequest},
    redact::{REDACTED, Redactor},
};
use http::{HeaderMap, HeaderName, header::SET_COOKIE};
use uuid::Uuid;

use super::{Builder, Built, Inputs};
use crate::plan::Plan;

pub(crate) const MAX_LOGGED_BODY: usize = 64 << 10;

impl Built {
    /// If the request holds a secret or a sensitive value, in whatever form, this is a second rendering from
    /// placeholders and the `masked` arguments.
    pub fn logged(
        &self,
        plan: &Plan,
        inputs: Inputs<'_>,
        masked: Option<&Arguments>,
        redactor: &Redactor,
    ) -> LoggedRequest {
        if !plan.reads_secrets && inputs.query_key.is_none() && masked.is_none() {
            return logged(plan, &self.request, redactor);
        }
        let (secrets, query_key) = (&plan.source.placeholders, inputs.query_key.map(|_| REDACTED));
        let stand_ins = Inputs { arguments: masked.unwrap_or(inputs.arguments), secrets, query_key, ..inputs };
        match Builder::new(plan, stand_ins, true, inputs.id.hyphenated().encode_lower(&mut Uuid::encode_buffer()))
            .build()
        {
            Ok(second) => logged(plan, &second.request, redactor),
            Err(_) => {
                LoggedRequest { method: plan.method.to_string(), url: REDACTED.into(), ..LoggedRequest::default() }
            }
        }
    }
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
