//! Reads the model from JSON as people write it, and names the place of a fault.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;

use crate::{
    fault::{Fault, Place},
    suggest::did_you_mean,
    text::{plain, printable},
};

/// A number or a boolean is its text where text is expected, a choice may be in any letter case, and null is an
/// empty list or map. A fault never repeats a value, which may be a secret.
pub fn read<T: DeserializeOwned>(value: &Value) -> Result<T, Fault> {
    T::deserialize(Reader(value)).map_err(|misread| {
        let place = misread.outwards.iter().rev().fold(Place::root(), |place, step| match step {
            Up::Key(key) => place.key(key),
            Up::Index(index) => place.index(*index),
        });
        place.fault(misread.message)
    })
}

/// For the fields of a tagged enum, which serde reads from a buffer of its own.
pub(super) fn leniently<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<T, D::Error> {
    read(&Value::deserialize(deserializer)?).map_err(de::Error::custom)
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Misread {
    message: String,
    outwards: Vec<Up>,
}

#[derive(Debug)]
enum Up {
    Key(String),
    Index(usize),
}

impl Misread {
    fn under(mut self, step: Up) -> Self {
        self.outwards.push(step);
        self
    }
}

impl de::Error for Misread {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self { message: message.to_string(), outwards: Vec::new() }
    }

    fn invalid_type(_: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self::custom(format_args!("This must be {expected}."))
    }

    fn unknown_variant(variant: &str, expected: &'static [&'static str]) -> Self {
        Self::custom(format_args!("`{}` is not one of: {}.", printable(variant), expected.join(", ")))
    }

    fn unknown_field(field: &str, expected: &'static [&'static str]) -> Self {
        let mut hint = did_you_mean(field, expected.iter().copied());
        if hint.is_empty() && !expected.is_empty() {
            hint = format!(" The keys here are: {}.", expected.join(", "));
        }
        Self::custom(format_args!("Unknown key `{}`.{hint}", printable(field))).under(Up::Key(printable(field)))
    }

    fn missing_field(field: &'static str) -> Self {
        Self::custom(format_args!("`{field}` is missing."))
    }
}

struct Reader<'a>(&'a Value);

impl Reader<'_> {
    fn wanted(&self, what: &str) -> Misread {
        let found = match self.0 {
            Value::Null => "empty",
            Value::Bool(_) => "true or false",
            Value::Number(_) => "that number",
            Value::String(_) => "that text",
            Value::Array(_) => "a list",
            Value::Object(_) => "a map of keys and values",
        };
        de::Error::custom(format_args!("This must be {what}, not {found}."))
    }
}

impl<'de> Deserializer<'de> for Reader<'de> {
    type Error = Misread;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
        match self.0 {
            Value::Object(_) => self.deserialize_map(visitor),
            Value::Array(_) => self.deserialize_seq(visitor),
            Value::String(text) => visitor.visit_borrowed_str(text),
            scalar => scalar.deserialize_any(visitor).map_err(de::Error::custom),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
        match self.0 {
            Value::String(_) | Value::Number(_) | Value::Bool(_) => visitor.visit_str(&plain(self.0)),
            Value::Object(_) => Err(self.wanted("text (in YAML, put quotes round text that starts with `{`)")),
            _ => Err(self.wanted("text")),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
        match plain(self.0).to_lowercase().as_str() {
            "true" | "yes" | "on" => visitor.visit_bool(true),
            "false" | "no" | "off" => visitor.visit_bool(false),
            _ => Err(self.wanted("true or false")),
        }
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
        visitor.visit_u32(plain(self.0).trim().parse().map_err(|_| self.wanted("a whole number from 0 to 4294967295"))?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
        match self.0 {
            Value::Array(items) => visitor.visit_seq(Items(items.iter().enumerate())),
            Value::Null => visitor.visit_seq(Items([].iter().enumerate())),
            _ => Err(self.wanted("a list")),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
        match self.0 {
            Value::Object(map) => visitor.visit_map(Members { rest: Some(map.iter()), current: None }),
            Value::Null => visitor.visit_map(Members { rest: None, current: None }),
            _ => Err(self.wanted("a map of keys and values")),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misread> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misread> {
        let Value::String(given) = self.0 else {
            return Err(self.wanted(&format!("one of: {}", variants.join(", "))));
        };
        let known = variants.iter().copied().find(|variant| variant.eq_ignore_ascii_case(given.trim()));
        visitor.visit_enum(known.unwrap_or(given).into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 i128 u8 u16 u64 u128 f32 f64 char str bytes byte_buf unit unit_struct newtype_struct tuple
        tuple_struct identifier ignored_any
    }
}

struct Items<'a>(std::iter::Enumerate<std::slice::Iter<'a, Value>>);

impl<'de> SeqAccess<'de> for Items<'de> {
    type Error = Misread;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Misread> {
        let item = self.0.next();
        item.map(|(index, item)| seed.deserialize(Reader(item)).map_err(|e| e.under(Up::Index(index)))).transpose()
    }
}

struct Members<'a> {
    rest: Option<serde_json::map::Iter<'a>>,
    current: Option<(&'a String, &'a Value)>,
}

impl<'de> MapAccess<'de> for Members<'de> {
    type Error = Misread;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Misread> {
        self.current = self.rest.as_mut().and_then(Iterator::next);
        self.current.map(|(key, _)| seed.deserialize(key.as_str().into_deserializer())).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Misread> {
        let (key, value) = self.current.ok_or_else(|| <Misread as de::Error>::custom("A value has no key."))?;
        seed.deserialize(Reader(value)).map_err(|e| e.under(Up::Key(key.clone())))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{document, manifest::*};

    #[test]
    fn unquoted_scalars_stay_the_text_that_was_typed() {
        let yaml = "name: 7\nbase_url: x\nstatic: {A: 014, B: 1.10, C: NO, D: true, E: 1e3}\nheaders:\n\
            auth: {type: oauth2_client_credentials, token_url: t, client_id_secret: I, client_secret_secret: S, \
            extra: {v: 2.0}}\nendpoints: [{name: e, method: post, read_only: Yes}]";
        let integration: Integration = read(&document::parse(yaml).unwrap()).unwrap();
        assert_eq!(Vec::from_iter(integration.statics.values()), ["014", "1.10", "NO", "true", "1e3"]);
        assert!(matches!(integration.auth, Auth::Oauth2ClientCredentials { extra, .. } if extra["v"] == "2.0"));
        assert_eq!((integration.endpoints[0].method, integration.endpoints[0].read_only), (Method::Post, true));
    }

    #[test]
    fn a_fault_has_its_place_and_a_suggestion() {
        let endpoint = json!({"name": "e", "method": "GET", "tool": {"description": "d", "require_aproval": true}});
        let manifest = json!({"integrations": [{"name": "i", "base_url": "u", "endpoints": [endpoint]}]});
        assert_eq!(
            read::<Manifest>(&manifest).unwrap_err().to_string(),
            "integrations[0].endpoints[0].tool.require_aproval: Unknown key `require_aproval`. \
             Did you mean `require_approval`?"
        );
        let fault = read::<Auth>(&json!({"type": "bearer", "secret": "A", "heder": "B"})).unwrap_err();
        assert!(fault.message.contains("`header`"), "{fault}");
    }

    #[test]
    fn a_fault_does_not_repeat_a_value() {
        for misplaced in [json!({"secrets": "hunter2"}), json!({"auth": "hunter2"})] {
            assert!(!read::<Integration>(&misplaced).unwrap_err().message.contains("hunter2"));
        }
    }
}
