//! The parts of a custom action's URL to keep back when an answer repeats them, since a catch hook's URL is its key.

use url::Url;

/// A shorter value could be any word or number, so it counts only after its name.
const TELLING_VALUE: usize = 8;
const KEY_NAMES: [&str; 6] = ["key", "token", "secret", "password", "sig", "signature"];

/// All that may be the key. For text that is worth less than the risk, such as an error page.
pub fn private_parts(url: &Url) -> Vec<String> {
    let path = Some(url.path().trim_end_matches('/').to_owned()).filter(|path| !path.is_empty());
    let segments = url.path().split('/').filter(|segment| segment.len() >= 16).map(str::to_owned);
    let pairs = pairs(url).filter(|(_, value)| !value.is_empty());
    let values = pairs.map(|(name, value)| if value.len() < TELLING_VALUE { format!("{name}={value}") } else { value });
    keys(url).into_iter().chain(path).chain(segments).chain(values).collect()
}

/// Only what looks like a key or is named as one, so that a shop's name or an account's number stays in an answer.
pub fn keys(url: &Url) -> Vec<String> {
    let is_named = |name: &str| name == "code" || KEY_NAMES.iter().any(|ending| name.ends_with(ending));
    let is_key = |(name, value): &(String, String)| {
        looks_like_key(value) || value.len() >= TELLING_VALUE && is_named(&name.to_lowercase())
    };
    let segments = url.path().split('/').filter(|segment| looks_like_key(segment)).map(str::to_owned);
    segments.chain(pairs(url).filter(is_key).map(|(_, value)| value)).collect()
}

/// The query's names and values, as written and decoded.
fn pairs(url: &Url) -> impl Iterator<Item = (String, String)> {
    let written = url.query().into_iter().flat_map(|query| query.split('&'));
    let written = written.map(|pair| pair.split_once('=').unwrap_or(("", pair)));
    written.map(|(name, value)| (name.to_owned(), value.to_owned())).chain(url.query_pairs().into_owned())
}

/// Words such as `orderStatus` must not count, since an answer may well have them too.
fn looks_like_key(part: &str) -> bool {
    let starts_anew = |pair: &[u8]| {
        pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
            || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
    };
    let runs = 1 + part.as_bytes().windows(2).filter(|pair| starts_anew(pair)).count();
    let has_digit = |text: &str| text.contains(|c: char| c.is_ascii_digit());
    let has_letter = part.contains(char::is_alphabetic);
    let is_jumbled = part.len() >= 6 && runs >= 4 - usize::from(has_digit(part)) && part.len() < 3 * runs;
    let is_long = |word: &str| word.len() >= 24 || word.len() >= 12 && has_digit(word) && has_letter;
    is_jumbled && has_letter || part.split(['-', '_']).any(is_long)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::redact::Redactor;

    /// Whether `text` is changed in an answer, and in an error page, of the hook at `target`.
    fn hides(target: &str, text: &str) -> [bool; 2] {
        let url = format!("https://hooks.example.com{target}").parse().unwrap();
        [keys(&url), private_parts(&url)].map(|parts| Redactor::new(parts).finds(text))
    }

    #[test]
    fn keys_are_told_from_words() {
        let uuid = "12345678-1234-4abc-8def-123456789012";
        for key in ["abc1def", "xKfPqZ", "7f3a9c1e-ad88-49ec", uuid, "abcDEF123456789", "qwhzkplmvbxtrdsnfgjcywua"] {
            assert_eq!(hides(&format!("/hooks/{key}"), key), [true; 2], "{key}");
        }
        for word in ["orderStatus", "getById", "v2", "oauth2", "LDN001", "2027-01-01", "acme-store-01", "123456789012"]
        {
            assert_eq!(hides(&format!("/hooks/{word}"), word), [false; 2], "{word}");
        }
    }

    #[test]
    fn an_error_page_keeps_back_more_than_an_answer() {
        for (target, text, expected) in [
            ("/?token=MySuperSecretToken", "MySuperSecretToken", [true, true]),
            ("/?apiKey=correct-horse-battery", "correct-horse-battery", [true, true]),
            ("/?code=Abc+defghi==", "Abc%2Bdefghi%3D%3D", [true, true]),
            ("/catch/1234567/3xkqzpw/", r"Cannot POST \/catch\/1234567\/3xkqzpw\/", [false, true]),
            ("/customer_reference_number", "customer_reference_number", [false, true]),
            ("/?account=123456789012", r#"{"account":123456789012}"#, [false, true]),
            ("/orders?v=1", "?v=1", [false, true]),
            ("/orders?v=1", "There is 1 of your orders, and/or none.", [false, false]),
        ] {
            assert_eq!(hides(target, text), expected, "{target}");
        }
    }
}
