//! Builds a body from the template's own text and its outputs, escaping each output for the place where it lands.
//!
//! Each format follows the text as it is written, so branches and loops cannot mislead it, and keeps its notes
//! beside the text, so an argument has no mark to forge.

mod form;
mod json;
mod xml;

pub use xml::escape as xml_escape;

use crate::{
    Escaping, RenderError,
    budget::{self, MAX_BODY_BYTES},
    value::{self, View},
};

/// An output's last filter, where that bears on escaping. The body applies it in the filter's place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Plain,
    /// The format's own escaping filter.
    Escaped,
    Raw,
}

pub enum Body {
    Text(String),
    Json(json::JsonBody),
    Form(form::FormBody),
    Xml(xml::XmlBody),
}

/// Why a body is refused, and about where in the text written so far.
pub struct Refusal {
    pub error: RenderError,
    pub at: usize,
}

impl Ending {
    pub fn of(filter: &str, escaping: Escaping) -> Self {
        match (filter, escaping) {
            ("raw", _) => Self::Raw,
            ("json", Escaping::Json) | ("url_encode", Escaping::Form) | ("xml_escape" | "escape", Escaping::Xml) => {
                Self::Escaped
            }
            _ => Self::Plain,
        }
    }
}

impl Body {
    pub fn new(escaping: Escaping, template_bytes: usize) -> Self {
        let text = String::with_capacity(template_bytes + 64);
        match escaping {
            Escaping::Text => Self::Text(text),
            Escaping::Json => Self::Json(json::JsonBody::new(text)),
            Escaping::Form => Self::Form(form::FormBody::new(text)),
            Escaping::Xml => Self::Xml(xml::XmlBody::new(text)),
        }
    }

    pub fn literal(&mut self, text: &str) -> Result<(), Refusal> {
        match self {
            Self::Text(out) => out.push_str(text),
            Self::Json(body) => body.literal(text),
            Self::Form(body) => body.literal(text)?,
            Self::Xml(body) => body.literal(text)?,
        }
        self.check_size()
    }

    pub fn output(&mut self, value: View<'_>, ending: Ending) -> Result<(), Refusal> {
        match self {
            Self::Json(body) => body.output(value, ending)?,
            Self::Form(body) if ending != Ending::Raw || value.is_nil() => body.output(value)?,
            Self::Xml(body) if value.is_nil() => body.nil(ending)?,
            Self::Xml(body) if ending != Ending::Raw => body.output(&value::text(value), ending)?,
            _ => self.literal(&value::text(value))?,
        }
        self.check_size()
    }

    /// Whether a list that is output here is written as a list.
    pub fn keeps_items_apart(&self, ending: Ending) -> bool {
        match self {
            Self::Json(body) => body.is_outside_quotes() || ending == Ending::Escaped,
            Self::Form(body) => body.is_at_value() && ending != Ending::Raw,
            Self::Text(_) | Self::Xml(_) => false,
        }
    }

    pub fn finish(self) -> Result<String, Refusal> {
        let text = match self {
            Self::Text(text) => return Ok(text),
            Self::Json(body) => body.finish()?,
            Self::Form(body) => body.finish()?,
            Self::Xml(body) => body.finish()?,
        };
        if text.len() > MAX_BODY_BYTES { Err(Refusal::TOO_LARGE) } else { Ok(text) }
    }

    pub fn written(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Json(body) => &body.text,
            Self::Form(body) => &body.text,
            Self::Xml(body) => &body.text,
        }
    }

    /// Until it is finished a body may be over its limit, since finishing drops spaces and nil members.
    fn check_size(&self) -> Result<(), Refusal> {
        budget::allow_text(self.written().len()).map_err(|error| match self {
            Self::Text(_) => Refusal { error, at: 0 },
            _ => Refusal::TOO_LARGE,
        })
    }
}

impl Default for Body {
    fn default() -> Self {
        Self::Text(String::new())
    }
}

impl Refusal {
    const TOO_LARGE: Self = Self { error: RenderError::BodyTooLarge, at: 0 };

    fn invalid(format: &'static str, why: &'static str, at: usize) -> Self {
        Self { error: RenderError::InvalidBody { format, why }, at }
    }
}

impl From<Refusal> for RenderError {
    fn from(refusal: Refusal) -> Self {
        refusal.error
    }
}

/// The byte offset of a line, counted from 1.
fn line_start(text: &str, line: usize) -> usize {
    text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum()
}
