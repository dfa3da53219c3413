//! Judges an API's answer, and shapes what the agent gets of it. No I/O.

mod fields;
mod judge;
mod skim;
#[cfg(test)]
mod tests;
mod xml;

use std::borrow::Cow;

use errand_core::{
    arguments::MASK,
    condition::is_empty,
    fault::{Fault, Place},
    hook, json,
    manifest::{Endpoint, ResponseFormat, Tool},
    outcome::{Outcome, Reason},
    record::LoggedResponse,
    redact::Redactor,
    text::first_chars,
};
pub(crate) use fields::Fields;
use http::{HeaderMap, HeaderName, header};
use judge::Judge;
pub(crate) use judge::Verdict;
use serde_json::Value;
use skim::{Skim, WORTH_SKIMMING};
pub use xml::to_json as xml_to_json;

use crate::{
    outbound::Fetched,
    plan::Plan,
    request::{MAX_LOGGED_BODY, logged_headers},
    told::{NOT_CONFIRMED, Told},
};

pub(crate) const MAX_ANSWER: usize = 10 << 20;
const MAX_BODY_CHARS: usize = 8_000;
const ACTION_BODY_CHARS: usize = 4_000;
const ACTION_ERROR_CHARS: usize = 300;
const TRUNCATED: &str = "The response was truncated.";

#[derive(Default)]
pub(crate) struct AnswerPlan {
    judge: Judge,
    format: ResponseFormat,
    fields: Fields,
    sensitive: Fields,
    max_items: Option<usize>,
    headers: Vec<(String, HeaderName)>,
    /// Only for a custom action.
    hook: Option<Hook>,
}

/// What to take out of an answer that repeats a custom action's URL.
struct Hook {
    in_success: Redactor,
    in_failure: Redactor,
}

/// An answer, decoded and parsed.
#[derive(Clone)]
pub(crate) struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    pub body: Value,
}

impl AnswerPlan {
    pub fn of_endpoint(endpoint: &Endpoint, tool: &Tool, at: &Place, faults: &mut Vec<Fault>) -> Self {
        Self {
            judge: Judge::new(endpoint, at, faults),
            format: endpoint.response_format,
            fields: Fields::new(&tool.response_fields),
            sensitive: Fields::sensitive(&tool.sensitive_fields),
            max_items: tool.max_items.map(|most| most as usize),
            headers: tool.response_headers.iter().filter_map(|name| Some((name.clone(), name.parse().ok()?))).collect(),
            ..Self::default()
        }
    }

    pub fn of_action(url: &url::Url) -> Self {
        let [in_success, in_failure] = [hook::keys(url), hook::private_parts(url)].map(Redactor::new);
        Self { hook: Some(Hook { in_success, in_failure }), ..Self::default() }
    }

    pub fn has_sensitive_fields(&self) -> bool {
        !self.sensitive.is_empty()
    }

    /// Given the redactor with which it will be told, the body may leave out what nobody will see.
    pub fn read(&self, Fetched { status, headers, body }: Fetched, told_with: Option<&Redactor>) -> Answer {
        let content_type =
            headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()?.parse::<mime::Mime>().ok());
        let charset = content_type
            .and_then(|mime| encoding_rs::Encoding::for_label(mime.get_param(mime::CHARSET)?.as_str().as_bytes()));
        let charset = charset.or_else(|| xml::declared_encoding(&body));
        let text = charset.unwrap_or(encoding_rs::UTF_8).decode(&body).0.into_owned();
        let skim = told_with.filter(|_| status.is_success() && text.len() >= WORTH_SKIMMING).map(|redactor| {
            let skim = Skim { max_items: self.max_items, redactor };
            move |json: &str| skim.parse(json, &self.fields.paths(), &self.judge.paths(), 0)
        });
        let skimmed = || skim.as_ref()?(&text);
        let skimmed_xml = || skim.as_ref()?(&xml::to_json_text(&text)?);
        let as_xml = || (self.format == ResponseFormat::Xml).then(|| skimmed_xml().or_else(|| xml::to_json(&text)))?;
        let body = match text.trim() {
            "" => Value::Null,
            _ if self.hook.is_some() => Value::Null,
            _ => as_xml()
                .or_else(skimmed)
                .or_else(|| json::parse(&text))
                .unwrap_or_else(|| serde_json::json!({"raw": text})),
        };
        Answer { status: status.as_u16(), headers, text, body }
    }

    pub fn judge(&self, answer: &Answer) -> Verdict {
        self.judge.verdict(answer)
    }

    /// The answer with its sensitive fields masked, whose values go to `taken`.
    pub fn masked(&self, answer: &Answer, taken: &mut Vec<Value>) -> Answer {
        let (mut masked, before) = (answer.clone(), taken.len());
        self.sensitive.mask(&mut masked.body, taken);
        if taken.len() > before {
            masked.text = masked.body.to_string();
        } else if answer.is_unparsed() && self.sensitive.is_named_in(&answer.text) {
            // It could not be parsed, so the field's value may be anywhere in it.
            (masked.text, masked.body["raw"]) = (MASK.to_owned(), MASK.into());
        }
        masked
    }
}

impl Answer {
    /// Whether the body is only Errand's wrapping of the text.
    fn is_unparsed(&self) -> bool {
        self.body["raw"] == self.text
    }

    pub fn logged(&self, redactor: &Redactor) -> LoggedResponse {
        LoggedResponse {
            status: self.status,
            headers: logged_headers(&self.headers, None, redactor),
            body: redactor.start_of(&self.text, MAX_LOGGED_BODY).into_owned(),
            cut: self.text.len() > MAX_LOGGED_BODY,
        }
    }

    /// Select fields, redact, cut.
    pub fn tell(self, plan: &Plan, verdict: &Verdict, redactor: &Redactor) -> Told {
        let (outcome, message) = self.message(plan, verdict.reason, redactor);
        let said = redactor.text(verdict.said.as_deref().unwrap_or_default());
        let mut told = Told { status: Some(self.status), ..Told::new(outcome, verdict.reason, message) };
        if !said.is_empty() {
            told = told.and(&format!("The system said: {}", first_chars(&said, 500)));
        }
        for (shown, name) in &plan.answer.headers {
            let values: Vec<Cow<'_, str>> =
                self.headers.get_all(name).iter().map(|v| String::from_utf8_lossy(v.as_bytes())).collect();
            if !values.is_empty() {
                told.headers.insert(shown.clone(), first_chars(&redactor.text(&values.join(", ")), 2_000).to_owned());
            }
        }
        match &plan.answer.hook {
            Some(hook) => self.add_action_body(told, hook, redactor),
            None if verdict.reason == Some(Reason::ServerError) => told,
            None => self.add_body(told, &plan.answer, redactor),
        }
    }

    fn message(
        &self,
        Plan { name, writes, .. }: &Plan,
        reason: Option<Reason>,
        redactor: &Redactor,
    ) -> (Outcome, String) {
        let trouble = format_args!("The {name} call failed because the system is in trouble.");
        let failed = match reason {
            None => {
                let advice = "Answer using only fields present in the body: never invent values.";
                return (Outcome::Succeeded, ["The ", name, " call succeeded. ", advice].concat());
            }
            Some(Reason::ServerError) if *writes && matches!(self.status, 502 | 504) => {
                return (Outcome::Unknown, format!("The {name} call got no answer from the system. {NOT_CONFIRMED}"));
            }
            Some(Reason::ServerError) if *writes => format!("{trouble} The change is not confirmed."),
            Some(Reason::ServerError) => format!("{trouble} Try again later."),
            Some(Reason::Unauthorized) => {
                format!("The {name} call was not authorised. That is a fault in the set-up, not the customer's.")
            }
            Some(Reason::RateLimited) => {
                let wait = self
                    .headers
                    .get(header::RETRY_AFTER)
                    .and_then(|value| value.to_str().ok())
                    .map(|v| redactor.text(v));
                let when = match wait.as_deref() {
                    Some(seconds) if seconds.parse::<u32>().is_ok() => format!("in {seconds} seconds"),
                    Some(date) if date.len() == 29 && date.ends_with(" GMT") => format!("after {date}"),
                    _ => "later".to_owned(),
                };
                format!("The {name} call was turned away because the system is busy. Try again {when}.")
            }
            Some(Reason::ConditionFailed) => format!("The {name} call did not succeed. Do not say that it did."),
            Some(_) => format!("The system declined the {name} call. Act on what the body says."),
        };
        (Outcome::Failed, failed)
    }

    fn add_body(self, mut told: Told, plan: &AnswerPlan, redactor: &Redactor) -> Told {
        let mut body = self.body;
        let limited = told.reason.is_none() || (200..300).contains(&self.status);
        if limited && !plan.fields.is_empty() && !is_empty(&body) && !plan.fields.select(&mut body) {
            told = told.and("The answer had none of the expected fields.");
        }
        if let Some(most) = plan.max_items.filter(|most| fields::shorten_lists(&mut body, *most)) {
            told = told.and(&format!("Lists were shortened to their first {most} items."));
        }
        let body = redactor.json(&body);
        match first_chars(body.get(), MAX_BODY_CHARS) {
            start if start.len() < body.get().len() => {
                Told { body_excerpt: Some(start.to_owned()), ..told.and(TRUNCATED) }
            }
            _ => Told { body: Some(body), ..told },
        }
    }

    fn add_action_body(self, told: Told, hook: &Hook, redactor: &Redactor) -> Told {
        // Far more than is kept, since redacting can shorten it.
        const SEARCHED: usize = 1 << 20;
        let text = redactor.start_of(&self.text, SEARCHED);
        let text = if told.reason.is_some() { &hook.in_failure } else { &hook.in_success }.text(&text);
        if told.reason.is_some() {
            return Told { body: Some(json::raw(&first_chars(&text, ACTION_ERROR_CHARS))), ..told };
        }
        let start = first_chars(&text, ACTION_BODY_CHARS);
        let body = if start.is_empty() { Value::Null } else { json::parse(start).unwrap_or_else(|| start.into()) };
        let was_cut = start.len() < text.len() || self.text.len() > SEARCHED;
        Told { body: Some(json::raw(&body)), ..told.and(if was_cut { TRUNCATED } else { "" }) }
    }
}
