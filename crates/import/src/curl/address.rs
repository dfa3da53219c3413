//! A command's URL as a base URL, a path and a query.

use std::sync::LazyLock;

use errand_core::{
    address::AddressRules,
    manifest::{Auth, Endpoint, Method, Parameter},
    text::{first_chars, plain, printable},
};
use percent_encoding::percent_decode_str;
use regex::Regex;
use url::Url;

use super::{Draft, examples};
use crate::{
    ImportError, Options, as_base_url,
    credentials::{Likelihood, likelihood, looks_random},
    liquid, names,
    prose::pattern,
};

static VERSION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?-u)^(?:[vV][0-9][\w.]{0,9}|[0-9]{1,2}\.[0-9.]+|20[0-9]{2}-[0-9]{2}(?:-[0-9]{2})?)$"));
/// A number, an email address, or a reference such as `POL-1001` or `cus_9aB`.
static IDENTIFIER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[0-9]+$|.@.|[0-9]{3}|^[A-Z]+-[0-9]+$|^[a-z]{2,5}_[A-Za-z]*[0-9A-Z][A-Za-z0-9]*$"));
/// What is fixed around an identifier, as in `Orders('7')`, `7:cancel` and `7.pdf`.
static AROUND_ID: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:(?<set>[A-Za-z_.]+)\((?:'(?<quoted>[^']+)'|(?<key>.+))\)",
        r"|(?<bare>.+)(?::(?<verb>[a-z][A-Za-z]+)|\.(?:pdf|csv|txt|html|png|jpe?g|zip|xlsx|docx|ics)))$",
    ))
});
/// Whoever knows the URL of a catch hook can call it.
static HOOK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[^/]*hook|^[^/]*/(?:api/)?(?:web)?hooks?[a-z0-9-]*/"));
const VERBS: &str = "add cancel check create delete find get list lookup post query remove search send set update";

pub struct Address {
    pub base_url: String,
    pub host: String,
    pub user: Option<String>,
    pub path: String,
    pub query: String,
}

impl Address {
    pub fn new(url: &str, options: &Options, warnings: &mut Vec<String>) -> Result<Self, ImportError> {
        let url = url.split('#').next().unwrap_or_default();
        let (url, query) = url.split_once('?').unwrap_or((url, ""));
        let (scheme, rest) = url.split_once("://").map_or((None, url), |(scheme, rest)| (Some(scheme), rest));
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (user, host) = authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
        let origin = |scheme: &str| Url::parse(&format!("{scheme}://{host}")).ok().and_then(as_base_url);
        let base_url = match (options.base_url()?, examples::placeholders(host).next(), scheme) {
            (Some(given), ..) => Some(given),
            (None, Some((_, name)), _) => {
                let cause =
                    format!("The URL's host has the variable `{}` in it, which Errand never reads.", printable(name));
                return Err(ImportError::NeedsBaseUrl(cause));
            }
            (None, None, Some(scheme)) => origin(scheme),
            (None, None, None) => {
                let secure = origin("https").filter(|url| AddressRules::default().check(url).is_ok());
                warnings.extend(secure.as_ref().map(|_| "The URL has no scheme, so https:// is used.".to_owned()));
                secure.or_else(|| origin("http"))
            }
        };
        let base = base_url.as_deref().and_then(|url| Url::parse(url).ok());
        let (Some(base_url), Some(base)) = (base_url, base) else {
            return Err(ImportError::Malformed("its URL is not an http:// or https:// address".to_owned()));
        };
        let beneath = path
            .strip_prefix(base.path().trim_end_matches('/'))
            .filter(|rest| rest.is_empty() || rest.starts_with('/'));
        Ok(Self {
            host: first_chars(base.host_str().unwrap_or_default(), 253).to_owned(),
            user: user.map(decoded),
            path: beneath.unwrap_or(path).to_owned(),
            query: query.to_owned(),
            base_url,
        })
    }

    /// `stripe` for `api.stripe.com`.
    pub fn owner(&self) -> &str {
        let mut labels = self.host.rsplit('.').skip(usize::from(self.host.contains('.')));
        let owner = labels.find(|label| !["co", "com", "org", "gov", "ac", "net"].contains(label));
        owner.filter(|owner| owner.contains(char::is_alphabetic)).unwrap_or("api")
    }
}

impl Draft {
    /// Gives the fixed words of the path, which say what the request is about.
    pub(super) fn add_path(&mut self, address: &Address) -> Result<Vec<String>, ImportError> {
        let is_hook = HOOK.is_match(&format!("{}{}", address.host, address.path));
        let (mut words, mut segments) = (Vec::<String>::new(), Vec::new());
        for segment in address.path.split('/').skip(1) {
            self.check_room()?;
            let extension = [".json", ".xml"].into_iter().find(|it| segment.ends_with(it)).unwrap_or_default();
            let written = &segment[..segment.len() - extension.len()];
            let (text, previous) = (decoded(written), words.last().map_or("", String::as_str));
            let id_name = format!("{} id", singular(previous));
            let is_version = VERSION.is_match(&text) || text.len() == 1 && ["", "api", "rest"].contains(&previous);
            let is_id =
                !is_version && (IDENTIFIER.is_match(&text) || looks_random(&text) && text.contains(char::is_numeric));
            let framed = AROUND_ID.captures(&text).and_then(|around| {
                let id = ["quoted", "key", "bare"].into_iter().find_map(|group| around.name(group))?;
                (is_id || IDENTIFIER.is_match(id.as_str())).then_some((id, around))
            });
            let follows_label = likelihood(previous) > Likelihood::No && (is_id || looks_random(&text));
            let is_hook_key =
                is_hook && !is_version && (text.contains(char::is_numeric) || text.len() > 15 || words.len() > 1);
            let template = match text.strip_prefix(':').filter(|name| !name.is_empty()) {
                _ if text == "." => continue,
                _ if text == ".." => {
                    return Err(ImportError::Malformed(
                        "its path has `..` in it. Write the path that it leads to".into(),
                    ));
                }
                Some(name) => self.path_value(name, "")?,
                None if examples::placeholders(&text).next().is_some() => self.with_placeholders(&text)?,
                None if !text.is_empty() && (follows_label || is_hook_key || self.is_credential("", &text)) => {
                    liquid::output(&self.secret_variable("PATH_KEY", &text))
                }
                None if let Some((id, around)) = framed => {
                    let [set, verb] =
                        ["set", "verb"].map(|group| around.name(group).map(|it| names::snake(it.as_str())));
                    let label = set.as_ref().map_or(id_name, |set| format!("{} id", singular(set)));
                    words.extend(set.into_iter().chain(verb));
                    [&text[..id.start()], &self.path_value(&label, id.as_str())?, &text[id.end()..]].concat()
                }
                None if is_id => self.path_value(&id_name, &text)?,
                None if text.contains('_') && text == text.to_uppercase() => self.path_value(&text, "")?,
                None => {
                    words.extend(
                        Some(names::snake(&text))
                            .filter(|word| !is_version && !word.is_empty() && !looks_random(&text)),
                    );
                    liquid::path_literal(written)
                }
            };
            segments.push(template + extension);
        }
        self.endpoint.path = liquid::with_quotes_kept(&format!("/{}", segments.join("/")));
        Ok(words)
    }

    pub(super) fn add_query<'a>(
        &mut self,
        parts: impl Iterator<Item = &'a String>,
        needs_rows: bool,
    ) -> Result<(), ImportError> {
        let pieces = parts.flat_map(|part| part.split('&')).filter(|piece| !piece.is_empty());
        let (pairs, flags): (Vec<_>, Vec<_>) = pieces.partition(|piece| piece.find('=').is_some_and(|at| at > 0));
        if flags.iter().any(|flag| looks_random(flag) || self.is_credential("", flag)) {
            return Err(ImportError::Unsupported("its query has what may be a key with no name before it".to_owned()));
        }
        if !flags.is_empty() {
            self.endpoint.path += &format!("?{}", liquid::path_literal(&flags.join("&")));
        }
        for (name, value) in examples::pairs(&pairs.join("&")) {
            self.check_room()?;
            let variable = match self.infer(&name, &[&value], 0) {
                Some(mut parameter) => {
                    if names::snake(&name).ends_with("api_version") && !parameter.description.is_empty() {
                        parameter.default = Some(value.clone());
                    }
                    self.add(parameter, "query", value)?
                }
                None if value.is_array() => return Err(repeated_credential(&name)),
                None if !self.has_auth() && likelihood(&name) > Likelihood::No => {
                    let secret = self.secret(&name, &plain(&value));
                    self.integration.auth = Auth::ApiKey { secret, header: None, query: Some(name), prefix: None };
                    continue;
                }
                None => self.secret_variable(&name, &plain(&value)),
            };
            if needs_rows || !self.example.contains_key(&variable) {
                self.endpoint.query.insert(name, liquid::output(&variable));
            }
        }
        Ok(())
    }

    fn with_placeholders(&mut self, text: &str) -> Result<String, ImportError> {
        let (mut template, mut end) = (String::new(), 0);
        let fixed =
            |text: &str| liquid::path_literal(&text.replace('%', "%25").replace('/', "%2F").replace('?', "%3F"));
        for (range, name) in examples::placeholders(text) {
            template += &(fixed(&text[end..range.start]) + &self.path_value(name, "")?);
            end = range.end;
        }
        Ok(template + &fixed(&text[end..]))
    }

    fn path_value(&mut self, label: &str, example: &str) -> Result<String, ImportError> {
        self.check_room()?;
        if example.is_empty() && likelihood(label) > Likelihood::No {
            return Ok(liquid::output(&self.secret_variable(label, "")));
        }
        let name = names::snake(label);
        let example = examples::typed(&name, example);
        let parameter = self.infer(&name, &[&example], 0).unwrap_or_else(|| Parameter::named(&name));
        let name = self.add(Parameter { required: true, ..parameter }, "path", example)?;
        self.parameters.iter_mut().for_each(|parameter| parameter.wire_name = None);
        Ok(liquid::path_output(&name))
    }
}

pub fn repeated_credential(name: &str) -> ImportError {
    ImportError::Unsupported(format!("`{}` is a list with a credential in it", printable(name)))
}

/// The tool's name, and the start of its description: `create_refund` and `Create refund through`.
pub fn action(endpoint: &Endpoint, words: &[String], owner: &str) -> (String, String) {
    let words: Vec<_> = words.iter().map(String::as_str).filter(|word| !["api", "rest"].contains(word)).collect();
    let is_verb = |word: &str| VERBS.split(' ').any(|verb| word.split('_').any(|part| part == verb));
    let ends_with_id = endpoint
        .path
        .split('?')
        .next()
        .is_some_and(|path| path.trim_end_matches(".json").trim_end_matches('/').ends_with("}}"));
    let names_nothing = |word: &&str| words.len() == 1 && VERBS.split(' ').any(|verb| verb == *word);
    let Some(last) = words.last().copied().filter(|word| !names_nothing(word)) else {
        let verb = words.first().copied().unwrap_or(endpoint.method.into());
        return (names::tool(&format!("{verb} {owner}")), format!("Send a {} request to", endpoint.method));
    };
    let parent = words.iter().rev().nth(1).filter(|_| endpoint.path.contains("{{") && !ends_with_id || is_verb(last));
    let parent = parent.map(|word| singular(word)).unwrap_or_default();
    let is_plural = singular(last) != last;
    let phrase = match endpoint.method {
        _ if is_verb(last) && last.contains('_') => last.to_owned(),
        _ if is_verb(last) => format!("{last} {parent}"),
        Method::Get if is_plural && !ends_with_id => format!("list {parent} {last}"),
        Method::Get => format!("get {parent} {}", singular(last)),
        Method::Post if endpoint.read_only => format!("query {owner}"),
        Method::Post if !is_plural => format!("send {parent} {last}"),
        Method::Post if !ends_with_id => format!("create {parent} {}", singular(last)),
        Method::Post | Method::Put | Method::Patch => format!("update {parent} {}", singular(last)),
        Method::Delete => format!("delete {parent} {}", singular(last)),
    };
    let sentence = names::snake(&phrase).replace('_', " ");
    let (first, rest) = sentence.split_at(sentence.len().min(1));
    (names::tool(&phrase), format!("{}{rest} through", first.to_uppercase()))
}

fn singular(word: &str) -> String {
    match word {
        _ if word.ends_with("ies") => format!("{}y", &word[..word.len() - 3]),
        _ if ["sses", "xes", "ches", "shes", "statuses"].iter().any(|it| word.ends_with(it)) => {
            word[..word.len() - 2].to_owned()
        }
        _ if ["ss", "us", "is", "sms"].iter().any(|it| word.ends_with(it)) => word.to_owned(),
        _ => word.strip_suffix('s').unwrap_or(word).to_owned(),
    }
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
