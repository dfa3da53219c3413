//! Example values as typed parameters.

use std::{ops::Range, sync::LazyLock};

use errand_core::{
    manifest::{Parameter, ParameterType as Type},
    text::plain,
};
use indexmap::IndexMap;
use regex::Regex;
use serde_json::{Number, Value};

use super::Draft;
use crate::{credentials::looks_random, names::snake, prose::pattern, types::type_of};

const MAX_DEPTH: usize = 8;
const MAX_KEYS: usize = 200;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?-u)\$\{(\w*)\}|^\$([A-Z][A-Z0-9_]+)$|\{\{ *([\w.-]+) *\}\}|\{([A-Za-z_][\w.-]*)\}|<([A-Za-z][\w .-]*)>")
});
static STAND_IN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?-u)^(?:(?i:(?:your|insert|replace)[_ -][a-z_ -]*)|(?:[A-Z]+_)*(?:TOKEN|KEY|SECRET|PASSWORD|USERNAME)(?:_HERE)?|\[[\w -]+\]|\$[A-Z_]+|[xX]{4,}|\*{3,}|\.{3,})$",
    )
});
/// Digits that are not a quantity, and may start with a zero next time.
static NUMBERED_TEXT: LazyLock<Regex> =
    LazyLock::new(|| pattern("(^|_)(zip|zipcode|postcode|code|phone|mobile|version|pin|number|reference|q|to|from)$"));
static PAGING: LazyLock<Regex> = LazyLock::new(|| {
    pattern("^(limit|offset|page|per_page|page_size|cursor|max_results|top|skip|(next_)?page_token)$")
});

/// `${ID}`, `{id}`, `{{id}}` and `<id>`: where each is, and its name.
pub fn placeholders(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    PLACEHOLDER.captures_iter(text).filter_map(|found| {
        let mut groups = found.iter().flatten();
        Some((groups.next()?.range(), groups.next()?.as_str()))
    })
}

/// Whether documentation wrote this where a real value goes.
pub fn is_stand_in(text: &str) -> bool {
    text.trim().is_empty() || STAND_IN.is_match(text) || placeholders(text).next().is_some()
}

/// Text from a URL, a form or XML, as the value that is written the same way.
pub fn typed(name: &str, text: &str) -> Value {
    let number =
        text.parse::<Number>().ok().filter(|it| it.as_str() == text && text.len() < 16 && !text.contains(['e', 'E']));
    match (text, number) {
        ("true" | "false", _) => (text == "true").into(),
        (_, Some(number)) if !NUMBERED_TEXT.is_match(&snake(name)) => number.into(),
        _ => text.into(),
    }
}

/// The pairs of a query or a form, by name. A name that is repeated or ends in `[]` is a list.
pub fn pairs(text: &str) -> IndexMap<String, Value> {
    let mut texts = IndexMap::<_, Vec<_>>::new();
    for (name, value) in form_urlencoded::parse(text.as_bytes()) {
        texts.entry(name.into_owned()).or_default().push(value);
    }
    let value = |name: &str, texts: &[std::borrow::Cow<'_, str>]| {
        let mut values: Vec<_> = texts.iter().map(|text| typed(name, text)).collect();
        if common_type(&values.iter().collect::<Vec<_>>()).is_none() {
            values = texts.iter().map(|text| text.as_ref().into()).collect();
        }
        if values.len() == 1 && !name.ends_with("[]") { values.remove(0) } else { values.into() }
    };
    texts.into_iter().map(|(name, texts)| (name.clone(), value(&name, &texts))).collect()
}

impl Draft {
    /// The parameter that takes all these examples, unless they hold a credential or no one type fits them.
    pub(super) fn infer(&self, name: &str, examples: &[&Value], depth: usize) -> Option<Parameter> {
        let kind = common_type(examples).filter(|_| depth < MAX_DEPTH)?;
        let mut parameter = Parameter { kind, ..Parameter::named(name) };
        // The command is known to work with all that it has, and not known to work with less.
        parameter.required = examples.iter().all(|example| *example != "") && !PAGING.is_match(&snake(name));
        match kind {
            Type::Array => {
                let items: Vec<_> = examples.iter().filter_map(|example| example.as_array()).flatten().collect();
                let items = self.infer(name, &items, depth + 1)?;
                parameter.items = Some(Box::new(Parameter { name: String::new(), required: false, ..items }));
            }
            Type::Object => {
                let mut members = IndexMap::<_, Vec<_>>::new();
                for (key, value) in examples.iter().filter_map(|example| example.as_object()).flatten() {
                    members.entry(key).or_default().push(value);
                }
                if members.len() > MAX_KEYS || members.keys().any(|key| key.is_empty()) {
                    return None;
                }
                let is_pair = members.contains_key(&"value".to_owned());
                for (key, values) in members {
                    // Beside a `value`, a `key` that is made of words is that value's name.
                    let is_words =
                        |value: &&Value| !plain(value).contains(char::is_numeric) && !looks_random(&plain(value));
                    let is_name = is_pair && key == "key" && values.iter().all(is_words);
                    let mut property = self.infer(if is_name { "name" } else { key }, &values, depth + 1)?;
                    property.name.clone_from(key);
                    property.required &= values.len() == examples.len();
                    parameter.properties.push(property);
                }
            }
            _ if examples.iter().any(|example| self.is_credential_at(depth, name, &plain(example))) => return None,
            _ => parameter.description = examples.first().and_then(|example| such_as(example)).unwrap_or_default(),
        }
        Some(parameter)
    }

    /// Inside an object, a `key` that is one word in capitals is a name, such as a project's or, with a number, an issue's.
    fn is_credential_at(&self, depth: usize, name: &str, value: &str) -> bool {
        let word = value.split_once('-').filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(value, |cut| cut.0);
        let is_word = word.len() <= 10 && word.bytes().all(|byte| byte.is_ascii_uppercase()) && !is_stand_in(word);
        self.is_credential(if depth > 0 && name == "key" && is_word { "" } else { name }, value)
    }
}

fn common_type(examples: &[&Value]) -> Option<Type> {
    let of = |value: &&Value| match value {
        Value::Number(number) if !number.as_str().contains(['.', 'e', 'E']) => Some(Type::Integer),
        value => type_of(value),
    };
    let widest = |one: Option<Type>, other| match (one?, other?) {
        (Type::Integer, Type::Number) | (Type::Number, Type::Integer) => Some(Type::Number),
        (one, other) => (one == other).then_some(one),
    };
    examples.iter().map(of).reduce(widest).unwrap_or(Some(Type::String))
}

/// A value that might be a key of unknown make is never shown.
fn such_as(example: &Value) -> Option<String> {
    let text = plain(example);
    let shows = text.len() <= 40 && !example.is_boolean() && !text.contains(char::is_control);
    (shows && !is_stand_in(&text) && !looks_random(&text)).then(|| format!("Such as {text}"))
}
