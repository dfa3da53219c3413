//! Telling a credential from data, by its name or by its look.

use std::sync::LazyLock;

use regex::Regex;

use crate::{names::snake, prose::pattern};

/// How sure a name makes it that its value is the caller's credential.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likelihood {
    No,
    /// Such as `token` or `key`, which some APIs use for data.
    Maybe,
    Password,
    Yes,
}

static SURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        "(^|_)(h?api_?(key|token|secret)|(access|auth|oauth|bearer|private|security|session)_?token",
        "|(app|application|auth|secret|subscription|developer|consumer|rapidapi|master)_?key",
        "|(client|app|consumer)_?secret|secret_access_key)$|^access_?key$",
    ))
});
static PASSWORD: LazyLock<Regex> =
    LazyLock::new(|| pattern("(^|_)(password|passwd|pwd|passphrase|passcode)$|^(pass|pw)$"));
static POSSIBLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        "(token|secret)$|(^|_)(tkn|auth|authorization|authentication|credentials?|jwt|signature|sig|hmac|csrf|xsrf|cookie|assertion)$",
        "|^(key|appid|session|sessionid)$|^x_.*(key|session|session_id)$|(access|private|license|signing|client)_key$",
    ))
});
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern("(page|next|prev|previous|pagination|continuation|cursor|sync|delta|skip|idempotency)_?(token|key)$")
});
static IDEMPOTENCY: LazyLock<Regex> = LazyLock::new(|| {
    pattern("(idempoten[a-z]*_(key|token|id)|(^x|^x_(ms_)?client|^x_amzn?|pal)_request_id|amzn_client_token)$")
});
/// The forms that well-known issuers give their keys, and credentials inside a URL or embedded JSON.
static ISSUED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?-u)\b(([sr]k_(live|test)_|whsec_|sk-|xox[a-z]-|gh[pousr]_|github_pat_|glpat-|shp[a-z]{2}_|AIza|ya29\.|SG\.)",
        r"[\w.-]{12,}|(AKIA|ASIA)[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.|[0-9]{6,}:[\w-]{30,})|bot[0-9]{6,}:",
        r#"|://[\w.%-]+:[\w.%!-]+@|(?i:(api_?key|token|secret|password)(=|" ?: ?")[\w%])|^Bearer \w|PRIVATE KEY-----"#,
    ))
});

pub fn likelihood(name: &str) -> Likelihood {
    match snake(name) {
        name if SURE.is_match(&name) => Likelihood::Yes,
        name if PASSWORD.is_match(&name) => Likelihood::Password,
        name if POSSIBLE.is_match(&name) && !HARMLESS.is_match(&name) => Likelihood::Maybe,
        _ => Likelihood::No,
    }
}

/// Such a value must be new for each call and the same for each attempt, as the call's id is.
pub fn is_idempotency_key(name: &str) -> bool {
    IDEMPOTENCY.is_match(&snake(name))
}

/// An id that looks like a key, but that a caller makes up for each request.
pub fn is_request_id(name: &str, value: &str) -> bool {
    let is_uuid = value.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    is_uuid && ["request_id", "correlation_id"].iter().any(|ending| snake(name).ends_with(ending))
}

pub fn holds_issued_key(value: &str) -> bool {
    ISSUED.is_match(value)
}

/// Whether it has a run that no person would type: an id, or a key of unknown make.
pub fn looks_random(value: &str) -> bool {
    value.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| {
        let mixed = run.contains(|c: char| c.is_ascii_digit()) && run.contains(|c: char| c.is_ascii_alphabetic());
        run.len() >= 24 || run.len() >= 12 && mixed
    })
}
