//! The likely cause of a call that did not succeed, and the field that mends it.

use errand_core::{
    configuration::Configuration,
    manifest::{Effect, Endpoint},
    outcome::Reason,
    record::Record,
};

use super::shown;

pub struct Cause {
    pub title: &'static str,
    pub advice: &'static str,
    /// What the executor noted.
    pub detail: Option<String>,
    /// A link and its words.
    pub mend: Option<(String, String)>,
}

/// Where to look. A field is its id and its label.
enum Place {
    Integration(&'static str, &'static str),
    Endpoint(&'static str, &'static str),
    Tool(&'static str, &'static str),
    IntegrationPage,
    Agent,
    Policy,
    Nowhere,
}

const BASE_URL: Place = Place::Integration("base_url", "Base URL");
const AUTH: Place = Place::Integration("auth", "Auth type and its secrets");
const PARAMETERS: Place = Place::Tool("parameters", "Parameters");
const BODY: Place = Place::Endpoint("body", "Body template");

pub fn of(record: &Record, drafts: &Configuration) -> Option<Cause> {
    let (call, reason) = (&record.summary, record.summary.reason.filter(|_| !record.detail.erased)?);
    let has_body = record.detail.attempts.last().is_some_and(|attempt| attempt.request.body.is_some());
    let (title, advice, place) = explain(reason, call.status, has_body);
    let is_said_to_agent = matches!(reason, Reason::InvalidArguments | Reason::Refused | Reason::Declined);
    let detail = record.detail.cause.clone().or_else(|| is_said_to_agent.then(|| shown::message(call)));
    Some(Cause { title, advice, detail, mend: link(place, record, drafts) })
}

type Explained = (&'static str, &'static str, Place);

fn rejected(status: Option<u16>, has_body: bool) -> Explained {
    match status {
        Some(403) => ("The API forbade this", "The credential may lack a scope or a permission.", AUTH),
        Some(404 | 410) => (
            "The API found nothing there",
            "Either the record does not exist, or the path is wrong. If every call ends so, it is the path.",
            Place::Endpoint("path", "Path"),
        ),
        Some(405) => (
            "The API does not take this method",
            "Compare the method and the path with the API's documentation.",
            Place::Endpoint("method", "HTTP method"),
        ),
        Some(406 | 415) => (
            "The API wants another format",
            "Compare the Content-Type and Accept headers with the API's documentation.",
            Place::Endpoint("format", "Content format"),
        ),
        _ if has_body => (
            "The API declined the request",
            "Its answer should say why. Either the agent gave a value that the API does not take, or the body is not as it expects.",
            BODY,
        ),
        _ => (
            "The API declined the request",
            "Its answer should say why. If the agent gave a bad value, describe the parameter better or limit it.",
            PARAMETERS,
        ),
    }
}

fn explain(reason: Reason, status: Option<u16>, has_body: bool) -> Explained {
    match reason {
        Reason::Rejected => rejected(status, has_body),
        Reason::Unauthorized => (
            "The API did not accept the credential",
            "It may be mistyped, expired or revoked. A new secret applies at once, with no promotion.",
            AUTH,
        ),
        Reason::AuthFailed => (
            "Errand could not get a credential",
            "Check the secrets and, for OAuth2, the Token URL and the scope.",
            AUTH,
        ),
        Reason::RateLimited => (
            "The API is limiting calls",
            "Ask its provider for a higher limit, or add a policy with a limit of your own.",
            Place::Policy,
        ),
        Reason::ConditionFailed => (
            "The answer failed a success condition",
            "If this answer does mean success, the condition is too strict.",
            Place::Endpoint("success", "Success conditions"),
        ),
        Reason::ServerError if matches!(status, Some(300..400)) => {
            ("The API redirected the request", "Use the address in the answer's Location header.", BASE_URL)
        }
        Reason::ServerError => (
            "The API had an error of its own",
            "Nothing in Errand is likely to mend this. Its answer may help whoever runs it.",
            Place::Nowhere,
        ),
        Reason::Timeout => (
            "The API did not answer in time",
            "If it is always this slow, allow it longer.",
            Place::Endpoint("timeout_seconds", "timeout"),
        ),
        Reason::ConnectionLost => (
            "The connection broke before the answer came",
            "The API, or a proxy before it, may have restarted.",
            Place::Nowhere,
        ),
        Reason::ResponseTooLarge => (
            "The answer was too large to read",
            "Ask the API for less, with a filter or a page size.",
            Place::Endpoint("path", "Path"),
        ),
        Reason::Interrupted => (
            "Errand stopped while it was sending this",
            "Its operator can find out why from its own log.",
            Place::Nowhere,
        ),
        Reason::UnknownTool => (
            "The agent has no tool of this name",
            "The model made the name up, or the tool is not ticked in the version that was called.",
            Place::Agent,
        ),
        Reason::InvalidArguments => (
            "The agent's arguments did not fit the tool",
            "It was told what to mend. If this happens often, give the parameters examples.",
            PARAMETERS,
        ),
        Reason::TemplateFailed => (
            "The request could not be built",
            "A template failed with these values, or gave a body that is not valid.",
            BODY,
        ),
        Reason::Unreachable => (
            "Errand could not reach the API",
            "Check the host's name, its certificate, and any firewall before it.",
            BASE_URL,
        ),
        Reason::AddressRefused => (
            "The address is not allowed",
            "Errand calls only public https addresses, unless its operator lists others in ERRAND_ALLOW_HOSTS.",
            BASE_URL,
        ),
        Reason::MissingContext => (
            "The caller left out a context value",
            "A parameter is filled from the call's context, which the agent's code must send.",
            PARAMETERS,
        ),
        Reason::Paused => {
            ("The integration was paused", "Nothing is sent to it until an admin resumes it.", Place::IntegrationPage)
        }
        Reason::Overloaded => (
            "Too many calls to this API were in flight",
            "It is answering more slowly than calls arrive.",
            Place::Nowhere,
        ),
        Reason::Unavailable => {
            ("Errand could not record the call", "Its database was out of reach, so nothing was sent.", Place::Nowhere)
        }
        Reason::Refused => ("A policy refused the call", "", Place::Policy),
        Reason::Declined => ("A person declined the call", "", Place::Nowhere),
        Reason::Expired => (
            "Nobody approved the call in time",
            "Notifications, under Settings, can tell approvers when a call is waiting.",
            Place::Nowhere,
        ),
    }
}

/// None if what the call used has since been renamed or deleted.
fn link(place: Place, record: &Record, drafts: &Configuration) -> Option<(String, String)> {
    let call = &record.summary;
    let agent = || drafts.agents.iter().find(|agent| Some(agent.id) == call.agent_id);
    let integration = || drafts.integration(call.integration.as_deref()?);
    let endpoint = |rest: &str| {
        let owner = integration()?;
        let is_called = |endpoint: &&Endpoint| endpoint.tool_name().unwrap_or(&endpoint.name) == call.tool;
        Some(
            crate::dashboard::integrations::endpoint_url(owner.id, owner.value.endpoints.iter().find(is_called)?)
                + rest,
        )
    };
    let field = |page: String, id: &str, label: &str| (format!("{page}#{id}"), format!("Check the {label}"));
    Some(match place {
        Place::Nowhere => return None,
        Place::Policy => {
            let mut refusing =
                record.detail.policies.iter().filter(|matched| matched.applied && matched.effect == Effect::Refuse);
            match refusing.find_map(|matched| drafts.policies.iter().find(|policy| policy.value.name == matched.name)) {
                Some(policy) => (format!("/policies/{}", policy.id), "Open the policy".to_owned()),
                None => ("/policies".to_owned(), "Open Policies".to_owned()),
            }
        }
        Place::Agent => (format!("/agents/{}", agent()?.id), "Open the agent".to_owned()),
        _ if record.detail.action => (format!("/agents/{}", agent()?.id), "Open the agent's custom actions".to_owned()),
        Place::IntegrationPage => (format!("/integrations/{}", integration()?.id), "Open the integration".to_owned()),
        Place::Integration(id, label) => field(format!("/integrations/{}/edit", integration()?.id), id, label),
        Place::Endpoint(id, label) => field(endpoint("")?, id, label),
        Place::Tool(id, label) => field(endpoint("/tool")?, id, label),
    })
}
