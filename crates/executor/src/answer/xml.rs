//! An XML answer as JSON.

use std::borrow::Cow;

use encoding_rs::Encoding;
use errand_core::{json::MAX_DEPTH, text::declared_xml_encoding};
use indexmap::IndexMap;
use roxmltree::{Document, Node};
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::Value;

/// The parser compares each of an element's attributes with all those before it.
const MAX_ATTRIBUTES: usize = 256;

/// The charset in an XML declaration. Having been read as ASCII, it cannot be UTF-16, whatever it says.
pub(super) fn declared_encoding(body: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_label(declared_xml_encoding(body)?.as_bytes()).map(Encoding::output_encoding)
}

/// None unless it is well-formed and of a sane depth. A DTD is refused, and entity tricks with it.
pub fn to_json(text: &str) -> Option<Value> {
    serde_json::to_value(Element(parse(text)?.root())).ok()
}

/// The same as text, which takes a fraction of the memory and can be skimmed.
pub(super) fn to_json_text(text: &str) -> Option<String> {
    serde_json::to_string(&Element(parse(text)?.root())).ok()
}

fn parse(text: &str) -> Option<Document<'_>> {
    is_within_limits(text).then(|| Document::parse(text.trim_start()).ok())?
}

struct Element<'a>(Node<'a, 'a>);

impl Serialize for Element<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(node) = self;
        let (mut text, mut children) = (Cow::Borrowed(""), IndexMap::<&str, Vec<Self>>::new());
        for child in node.children() {
            if child.is_element() {
                children.entry(child.tag_name().name()).or_default().push(Self(child));
            } else if child.is_text() {
                text += child.text().unwrap_or_default();
            }
        }
        if children.is_empty() && node.attributes().len() == 0 {
            return serializer.serialize_str(&text);
        }
        let mut members = serializer.serialize_map(None)?;
        for attribute in node.attributes() {
            let (name, value) = (attribute.name(), attribute.value());
            let is_shared = |_: &&str| node.attributes().filter(|other| other.name() == name).count() > 1;
            match attribute.namespace().filter(is_shared).and_then(|namespace| node.lookup_prefix(namespace)) {
                Some(prefix) => members.serialize_entry(&format_args!("@{prefix}:{name}"), value)?,
                None => members.serialize_entry(&format_args!("@{name}"), value)?,
            }
        }
        for (name, repeats) in &children {
            match &repeats[..] {
                [only] => members.serialize_entry(name, only)?,
                _ => members.serialize_entry(name, repeats)?,
            }
        }
        if !text.trim().is_empty() {
            members.serialize_entry("#text", text.trim())?;
        }
        members.end()
    }
}

/// The parser recurses, so the depth is counted first. Each element can be two levels of JSON.
fn is_within_limits(text: &str) -> bool {
    let (mut depth, mut rest) = (0_usize, text);
    while let Some((_, tag)) = rest.split_once('<') {
        let closer =
            [("!--", "-->"), ("![CDATA[", "]]>"), ("?", "?>")].into_iter().find(|(opener, _)| tag.starts_with(opener));
        let (mut quote, mut attributes) = (None, 0);
        let ends_tag = |c: char| {
            attributes += usize::from(quote == Some(c));
            quote = if quote == Some(c) { None } else { quote.or(Some(c).filter(|c| "\"'".contains(*c))) };
            c == '>' && quote.is_none()
        };
        let Some(end) = closer.map_or_else(|| tag.find(ends_tag), |(_, closer)| tag.find(closer)) else { return false };
        match &tag[..end] {
            _ if closer.is_some() => {}
            _ if attributes > MAX_ATTRIBUTES => return false,
            inside if inside.starts_with('/') => depth = depth.saturating_sub(1),
            inside if inside.ends_with('/') => {}
            _ if depth == MAX_DEPTH / 2 => return false,
            _ => depth += 1,
        }
        rest = &tag[end..];
    }
    true
}
