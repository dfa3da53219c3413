//! The attempts: add auth, send, judge, and the two cases in which a request is sent again.

use std::borrow::Cow;

use errand_auth::{AuthError, Token};
use errand_core::{
    outcome::Reason,
    record::{Attempt, LoggedRequest},
    redact::Redactor,
};
use serde_json::Map;
use tokio::time::{Instant, timeout_at};

use super::{Call, Target, masking::Masking, record::Ending};
use crate::{
    answer::{Answer, MAX_ANSWER, Verdict},
    catalog::Connection,
    millis,
    outbound::{Fetched, SendError},
    plan::Plan,
    request::{self, Built, Inputs},
    told::{Stop, Told},
};

/// A larger answer is worked on with the thread's other tasks moved away.
const LARGE_ANSWER: usize = 256 << 10;

/// A request that was built, with what is needed to send it.
pub(super) struct Prepared<'a> {
    connection: &'a Connection,
    built: Built,
}

/// Each kind of retry is allowed once.
struct Retries {
    new_token: bool,
    stale_connection: bool,
}

impl Call {
    /// Builds the request, and notes it as `planned`.
    pub(super) fn prepare<'a>(&mut self, Target { plan, bound, .. }: Target<'a>) -> Result<Prepared<'a>, Stop> {
        let connection = bound.connection.as_deref().map_err(Stop::clone)?;
        let masking = self.masking(plan);
        let (mut built, mut planned, made_from_sensitive) = self.build(plan, connection, masking.as_ref())?;
        self.made_from_sensitive = Vec::from_iter(made_from_sensitive.into_iter().map(Into::into));
        // Another argument may repeat what a filter has just made of a sensitive one.
        if let Some((_, fuller)) = masking.zip(self.masking(plan)).filter(|(a, b)| a.arguments != b.arguments) {
            (built, planned, _) = self.build(plan, connection, Some(&fuller))?;
        }
        self.detail.planned = Some(planned);
        match &connection.route {
            Err(error @ SendError::Refused(_)) => Err(Stop::new(Reason::AddressRefused, error)),
            _ => Ok(Prepared { connection, built }),
        }
    }

    /// The request, how a record shows it, and what it holds of sensitive values.
    pub(super) fn build(
        &self,
        plan: &Plan,
        connection: &Connection,
        masking: Option<&Masking>,
    ) -> Result<(Built, LoggedRequest, Vec<String>), Stop> {
        let none = Map::new();
        let inputs = Inputs {
            id: self.id,
            channel: self.channel,
            timestamp: time::OffsetDateTime::now_utc().unix_timestamp(),
            arguments: self.arguments.as_object().unwrap_or(&none),
            secrets: &connection.secrets,
            query_key: connection.credential.query_value(),
        };
        let built = request::build(plan, inputs)?;
        let masked = masking.and_then(Masking::for_request);
        let (logged, made_from_sensitive) = built.logged(plan, inputs, masked, connection.credential.redactor());
        Ok((built, logged, made_from_sensitive))
    }

    pub(super) async fn exchange(
        &mut self,
        target: Target<'_>,
        mut prepared: Prepared<'_>,
        deadline: Instant,
    ) -> Ending {
        let mut retries = Retries { new_token: true, stale_connection: !target.plan.writes };
        let mut derived_secrets = Vec::new();
        loop {
            derived_secrets.append(&mut prepared.built.derived_secrets);
            let again = match self.attempt(target.plan, prepared, &derived_secrets, &mut retries, deadline).await {
                Ok(Some(ending)) => return ending,
                Ok(None) => self.prepare(target),
                Err(stop) => Err(stop),
            };
            prepared = match again {
                Ok(again) => again,
                Err(stop) => return self.ending_of(stop),
            };
        }
    }

    /// None if the request is to be sent again.
    async fn attempt(
        &mut self,
        plan: &Plan,
        Prepared { connection, built: Built { mut request, .. } }: Prepared<'_>,
        derived_secrets: &[String],
        retries: &mut Retries,
        deadline: Instant,
    ) -> Result<Option<Ending>, Stop> {
        let route = connection.route.as_ref().map_err(|error| Stop::new(Reason::Unreachable, error))?;
        let began = Instant::now();
        let token =
            match timeout_at(deadline, connection.credential.authorize(&mut request, &connection.token_route)).await {
                Ok(Ok(token)) => token,
                Ok(Err(error @ AuthError::AddressRefused(_))) => return Err(Stop::new(Reason::AddressRefused, error)),
                Ok(Err(error)) => return Err(Stop::new(Reason::AuthFailed, error)),
                Err(_) => return Err(Stop::new(Reason::AuthFailed, "The token request got no answer in time.")),
            };
        let sent = Instant::now();
        if sent >= deadline {
            return Err(Stop::new(Reason::Unreachable, "The deadline passed before the request could be sent."));
        }
        let fetched = route.send(request, MAX_ANSWER, deadline).await;
        let redactor = token.as_deref().map_or(connection.credential.redactor(), Token::redactor);
        let redactor = if derived_secrets.is_empty() {
            Cow::Borrowed(redactor)
        } else {
            Cow::Owned(redactor.and(derived_secrets.to_vec()))
        };
        self.detail.attempts.push(Attempt {
            request: self.detail.planned.take().unwrap_or_default(),
            response: None,
            error: fetched.as_ref().err().map(|error| redactor.text(&error.to_string()).into_owned()),
            auth_ms: millis(sent - began),
            duration_ms: millis(sent.elapsed()),
        });
        let (reason, error) = match fetched {
            Ok(fetched) if fetched.body.len() > LARGE_ANSWER => {
                return Ok(tokio::task::block_in_place(|| {
                    self.answered(plan, fetched, token.as_deref(), &redactor, retries)
                }));
            }
            Ok(fetched) => return Ok(self.answered(plan, fetched, token.as_deref(), &redactor, retries)),
            Err(SendError::Lost { stale: true, .. }) if std::mem::take(&mut retries.stale_connection) => {
                return Ok(None);
            }
            Err(error @ SendError::Refused(_)) => return Err(Stop::new(Reason::AddressRefused, error)),
            Err(error @ SendError::Unreachable(_)) => return Err(Stop::new(Reason::Unreachable, error)),
            Err(error @ SendError::Lost { .. }) => (Reason::ConnectionLost, error),
            Err(error @ SendError::TimedOut) => (Reason::Timeout, error),
            Err(error @ SendError::TooLarge(_)) => (Reason::ResponseTooLarge, error),
        };
        self.detail.cause = Some(error.to_string());
        Ok(Some(Told::unanswered(&self.tool, reason, plan.writes).into()))
    }

    fn answered(
        &mut self,
        plan: &Plan,
        fetched: Fetched,
        token: Option<&Token>,
        redactor: &Redactor,
        retries: &mut Retries,
    ) -> Option<Ending> {
        let needs_it_all =
            self.detail.tested_by.is_some() || plan.has_sensitive_arguments || plan.answer.has_sensitive_fields();
        let answer = plan.answer.read(fetched, (!needs_it_all).then_some(redactor));
        let mut verdict = plan.answer.judge(&answer);
        let masked = self.log_answer(plan, &answer, &verdict, redactor);
        if let Some(token) = token.filter(|_| verdict.reason == Some(Reason::Unauthorized)) {
            token.discard();
            if std::mem::take(&mut retries.new_token) {
                return None;
            }
        }
        if self.detail.tested_by.is_some() {
            redactor.value(self.whole_answer.insert(answer.body.clone()));
        }
        self.detail.cause = verdict.cause.take();
        Some(Ending { told: answer.tell(plan, &verdict, redactor), masked })
    }

    /// Returns what the record says that the agent was told, if that must differ.
    fn log_answer(&mut self, plan: &Plan, answer: &Answer, verdict: &Verdict, redactor: &Redactor) -> Option<Told> {
        let mut masking = self.masking(plan).or_else(|| plan.answer.has_sensitive_fields().then(Masking::default));
        let masked = masking.as_mut().map(|masking| plan.answer.masked(answer, &mut masking.values));
        let both = masking.map(|masking| masking.redactor(redactor));
        let redactor = both.as_ref().unwrap_or(redactor);
        self.detail.attempts.last_mut()?.response = Some(masked.as_ref().unwrap_or(answer).logged(redactor));
        masked.map(|masked| masked.tell(plan, verdict, redactor))
    }
}
