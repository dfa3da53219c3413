//! An XML body: outputs escaped for text, attributes, comments or CDATA, then the whole proved well-formed.

use errand_core::text::declared_xml_encoding;

use super::{Ending, Refusal};
use crate::budget::MAX_BODY_BYTES;

/// The parser recurses into elements, and compares each attribute with those before it and around it.
const MAX_DEPTH: usize = 100;
const MAX_ATTRIBUTES: usize = 256;

pub struct XmlBody {
    pub(super) text: String,
    place: Place,
    /// Where the tag, comment or section that is being written starts.
    markup_start: usize,
    /// Between an `&` and its `;`.
    in_reference: bool,
    /// The attributes of the current tag and of every element around it, and that count as each one opened.
    attributes: usize,
    open: Vec<usize>,
    /// The length of the text, if it ends in a start tag and one nil output.
    nil_at: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Text,
    Tag,
    /// Within this quote.
    Attribute(u8),
    Comment,
    Cdata,
    Instruction,
    /// After `<!`, within this quote if any.
    Declaration(Option<u8>),
}

/// The `escape` and `xml_escape` filters.
pub fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    write_escaped(&mut out, text, &[]);
    out
}

impl XmlBody {
    pub(super) fn new(text: String) -> Self {
        Self {
            text,
            place: Place::Text,
            markup_start: 0,
            in_reference: false,
            attributes: 0,
            open: Vec::new(),
            nil_at: None,
        }
    }

    pub(super) fn literal(&mut self, text: &str) -> Result<(), Refusal> {
        let text = self.drop_if_left_out(text);
        let start = self.text.len();
        self.text.push_str(text);
        (start..self.text.len()).try_for_each(|at| self.follow(at))
    }

    pub(super) fn nil(&mut self, ending: Ending) -> Result<(), Refusal> {
        self.nil_at = (self.place == Place::Text && self.text.ends_with('>')).then_some(self.text.len());
        if ending == Ending::Raw { Ok(()) } else { self.output("", ending) }
    }

    pub(super) fn output(&mut self, text: &str, ending: Ending) -> Result<(), Refusal> {
        let at = self.text.len();
        if text.contains(|c| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}')) {
            return Err(invalid("a value has a control character, which XML cannot carry", at));
        }
        // A parser turns a bare CR into LF, and any white space in an attribute into a space.
        match self.place {
            _ if self.in_reference => return Err(invalid("an output follows `&`; write `&amp;` for `&` itself", at)),
            Place::Text => write_escaped(&mut self.text, text, if text.ends_with(']') { b"\r]" } else { b"\r" }),
            Place::Attribute(_) => write_escaped(&mut self.text, text, b"\r\n\t"),
            Place::Cdata if ending == Ending::Escaped => self.cdata(&escape(text)),
            Place::Cdata => self.cdata(text),
            Place::Comment if text.is_empty() && self.text.ends_with('-') => self.text.push(' '),
            Place::Comment => write_escaped(&mut self.text, text, b"-"),
            Place::Tag if is_plain_name(text) => self.text.push_str(text),
            Place::Tag => return Err(invalid("an output inside a tag, but not between quotes, is no plain name", at)),
            Place::Instruction | Place::Declaration(_) => {
                return Err(invalid("an output stands inside `<? ?>` or `<! >`, where nothing can be escaped", at));
            }
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<String, Refusal> {
        // Tags above the XML declaration leave blank lines, which may not stand there.
        let indent = self.text.len() - self.text.trim_ascii_start().len();
        self.text.drain(..indent);
        if self.text.len() > MAX_BODY_BYTES {
            return Err(Refusal::TOO_LARGE);
        }
        if declared_xml_encoding(self.text.as_bytes()).is_some_and(|name| !name.eq_ignore_ascii_case("UTF-8")) {
            return Err(invalid("it is sent as UTF-8, so it cannot declare another encoding", indent));
        }
        let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
        if let Err(error) = roxmltree::Document::parse_with_options(&self.text, options) {
            let line = super::line_start(&self.text, error.pos().row as usize);
            let column: usize = self.text[line..].chars().take(error.pos().col as usize - 1).map(char::len_utf8).sum();
            return Err(invalid(explain(&error), indent + line + column));
        }
        Ok(self.text)
    }

    /// Takes back `<name>` if one nil output and then `</name>` follow it, and gives the text after that. An element with
    /// attributes says something even when it is empty, and a document needs its root.
    fn drop_if_left_out<'t>(&mut self, next: &'t str) -> &'t str {
        let is_inner = self.nil_at.take() == Some(self.text.len()) && self.open.len() > 1;
        let name = self.text.get(self.markup_start + 1..).filter(|_| is_inner);
        let Some(rest) = name.and_then(|name| next.strip_prefix("</")?.strip_prefix(name)) else { return next };
        self.text.truncate(self.markup_start);
        self.open.pop();
        rest
    }

    /// Steps out of the section for text that would end it, now or with what follows.
    fn cdata(&mut self, text: &str) {
        if self.text.ends_with(']') || text.ends_with(']') || text.contains("]]>") || text.contains('\r') {
            self.text.push_str("]]>");
            write_escaped(&mut self.text, text, b"\r");
            self.text.push_str("<![CDATA[");
        } else {
            self.text.push_str(text);
        }
    }

    /// Moves past one byte of the template's own text.
    fn follow(&mut self, at: usize) -> Result<(), Refusal> {
        let markup = &self.text.as_bytes()[self.markup_start..=at];
        let byte = self.text.as_bytes()[at];
        self.place = match (self.place, byte) {
            (Place::Text, b'<') => {
                self.markup_start = at;
                Place::Tag
            }
            (Place::Attribute(quote), _) if byte == quote => Place::Tag,
            (Place::Text | Place::Attribute(_), b'&' | b';') => {
                self.in_reference = byte == b'&';
                self.place
            }
            (Place::Tag, b'!') if markup.len() == 2 => Place::Declaration(None),
            (Place::Tag, b'?') if markup.len() == 2 => Place::Instruction,
            (Place::Tag, b'"' | b'\'') => {
                self.attributes += 1;
                Place::Attribute(byte)
            }
            (Place::Tag, b'>') => {
                if markup.starts_with(b"</") {
                    self.open.pop();
                } else if !markup.ends_with(b"/>") {
                    self.open.push(self.attributes);
                }
                self.attributes = self.open.last().copied().unwrap_or(0);
                Place::Text
            }
            (Place::Declaration(None), _) if markup == b"<!--" => Place::Comment,
            (Place::Declaration(None), _) if markup == b"<![CDATA[" => Place::Cdata,
            (Place::Declaration(None), b'[') if markup != b"<![" => {
                return Err(invalid("a DOCTYPE may not define entities or elements of its own", at));
            }
            (Place::Declaration(None), b'"' | b'\'') => Place::Declaration(Some(byte)),
            (Place::Declaration(Some(quote)), _) if byte == quote => Place::Declaration(None),
            (Place::Declaration(None), b'>') => Place::Text,
            (Place::Comment, b'>') if markup["<!--".len()..].ends_with(b"-->") => Place::Text,
            (Place::Cdata, b'>') if markup.ends_with(b"]]>") => Place::Text,
            (Place::Instruction, b'>') if markup["<?".len()..].ends_with(b"?>") => Place::Text,
            (place, _) => place,
        };
        if self.open.len() > MAX_DEPTH || self.attributes > MAX_ATTRIBUTES {
            return Err(invalid("its elements nest too deeply or have too many attributes", at));
        }
        Ok(())
    }
}

/// Escapes the five characters of markup, and those in `also`.
fn write_escaped(out: &mut String, text: &str, also: &[u8]) {
    for character in text.chars() {
        match character {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '"' => out.push_str("&quot;"),
            '\'' => out.push_str("&#39;"),
            _ if character.is_ascii() && also.contains(&(character as u8)) => {
                out.push_str(&format!("&#{};", character as u8));
            }
            _ => out.push(character),
        }
    }
}

/// A name, or part of one, that picks no namespace.
fn is_plain_name(text: &str) -> bool {
    !text.is_empty() && text != "xmlns" && text.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
}

/// The parser's own message may quote a value.
fn explain(error: &roxmltree::Error) -> &'static str {
    use roxmltree::Error::*;
    match error {
        UnexpectedCloseTag(..) => "a closing tag does not match the element that is open",
        UnclosedRootNode | UnexpectedEndOfStream => "an element or a tag is never closed",
        NoRootNode => "it has no element",
        UnknownNamespace(..) => "a prefix has no `xmlns` declaration",
        DuplicatedAttribute(..) | DuplicatedNamespace(..) => "an element has the same attribute twice",
        UnknownEntityReference(..) | MalformedEntityReference(..) => "an `&` starts no known entity; write `&amp;`",
        UnknownToken(..) => "something stands outside its one root element",
        _ => "a tag, attribute, comment or character is not well-formed",
    }
}

fn invalid(why: &'static str, at: usize) -> Refusal {
    Refusal::invalid("XML", why, at)
}
