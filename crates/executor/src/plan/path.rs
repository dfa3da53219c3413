//! The Base URL and an endpoint's path as one address with gaps for values.

use std::borrow::Cow;

use errand_core::{fault::Place, validate::is_variable_name};
use errand_template::{Escaping, Template};
use url::{Position, Url};

use super::{Output, source::Compiler};

pub(crate) struct Address {
    /// The origin and the Base URL's path, to which no value can add.
    pub start: String,
    /// Each follows a `/`.
    pub segments: Vec<Vec<Piece>>,
    /// The Base URL's query, then the path's.
    pub query: Vec<Piece>,
}

pub(crate) enum Piece {
    Text(String),
    Output(Output),
}

impl Address {
    /// A URL with no gaps.
    pub fn fixed(url: &str) -> Option<Self> {
        let url = Url::parse(url).ok()?;
        let query =
            Vec::from_iter(url.query().filter(|query| !query.is_empty()).map(|query| Piece::Text(query.into())));
        Some(Self { start: url[..Position::AfterPath].to_owned(), segments: Vec::new(), query })
    }

    pub fn outputs(&self) -> impl Iterator<Item = &Output> {
        self.segments.iter().flatten().chain(&self.query).filter_map(Piece::output)
    }
}

impl Piece {
    pub fn output(&self) -> Option<&Output> {
        match self {
            Self::Output(output) => Some(output),
            Self::Text(_) => None,
        }
    }
}

/// `.` or `..`, in any spelling that a URL parser would resolve.
pub(crate) fn is_dot_segment(segment: &str) -> bool {
    segment.len() <= 6 && matches!(segment.to_ascii_lowercase().replace("%2e", ".").as_str(), "." | "..")
}

impl Compiler<'_> {
    pub fn address(&mut self, path: &str, at: &Place) -> Option<Address> {
        let (segments, query) = split(path.trim()).map_err(|message| self.faults.push(at.fault(message))).ok()?;
        let mut compile = |parts: Vec<Part<'_>>| {
            let piece = |part| match part {
                Part::Text(text) => Some(Piece::Text(text.to_owned())),
                Part::Output(markup) => self.output(markup, at).map(Piece::Output),
            };
            parts.into_iter().map(piece).collect::<Option<Vec<Piece>>>()
        };
        let segments = segments.into_iter().map(&mut compile).collect::<Option<Vec<_>>>()?;
        let query = compile(query)?;
        // The API decodes a path before it reads a key such as `Users('…')`, so encoding does not keep a quote in.
        if path.contains(['\'', '"', '%'])
            && let Ok(whole) = Template::compile(path, Escaping::Text)
        {
            self.faults.extend(whole.unescaped_between_quotes_of_url().into_iter().map(|problem| at.fault(problem)));
        }
        // A faulty Base URL is reported by the address check. The path is still worth checking.
        let mut address = Address::fixed(&self.source.base_url).or_else(|| Address::fixed("https://invalid"))?;
        if !segments.is_empty() {
            address.start.truncate(address.start.trim_end_matches('/').len());
        }
        if !address.query.is_empty() && !query.is_empty() {
            address.query.push(Piece::Text("&".into()));
        }
        address.query.extend(query);
        Some(Address { segments, ..address })
    }

    pub fn output(&mut self, text: &str, at: &Place) -> Option<Output> {
        let text = &*without_url_encode(text);
        let template = self.template(text, Escaping::Text, false, at)?;
        let inside = text.strip_prefix("{{").and_then(|text| text.strip_suffix("}}")).map(str::trim);
        Some(match inside.filter(|name| is_variable_name(name) && template.parameters() == [*name]) {
            Some(name) => Output::Parameter(name.to_owned()),
            None => Output::Template(template),
        })
    }
}

/// A lone output is encoded after it is rendered, so ending it with that filter would encode it twice.
fn without_url_encode(text: &str) -> Cow<'_, str> {
    let inside = text.strip_prefix("{{").and_then(|text| text.strip_suffix("}}")).filter(|text| !text.contains("}}"));
    match inside.and_then(|inside| inside.rsplit_once('|')) {
        Some((before, last)) if last.trim() == "url_encode" => ["{{", before, "}}"].concat().into(),
        _ => text.into(),
    }
}

#[derive(Debug, PartialEq, Clone, Copy)]
enum Part<'a> {
    Text(&'a str),
    /// With its braces.
    Output(&'a str),
}

/// The segments and the query.
fn split(path: &str) -> Result<(Vec<Vec<Part<'_>>>, Vec<Part<'_>>), &'static str> {
    if ["http://", "https://"].iter().any(|scheme| path.to_ascii_lowercase().starts_with(scheme)) {
        return Err("The path follows the Base URL, so it starts like /policies, with no host.");
    }
    let mut segments = if path.is_empty() || path.starts_with('?') { vec![] } else { vec![vec![]] };
    let (mut query, mut rest) = (None::<Vec<Part<'_>>>, path.trim_start_matches('/'));
    while !rest.is_empty() {
        let in_query = query.is_some();
        let (part, length) = match rest.as_bytes() {
            [b'{', b'{', ..] => {
                let end = rest.find("}}").ok_or("A `{{` in the path has no `}}`.")? + 2;
                (Some(Part::Output(&rest[..end])), end)
            }
            [b'{', b'%', ..] => return Err("A path can have `{{ outputs }}`, but no `{% tags %}`."),
            [b'{' | b'}', ..] if !in_query => return Err("Write a parameter with two braces, like {{reference}}."),
            [b'#', ..] => return Err("What follows a `#` is never sent. Remove it, or write `%23`."),
            [b'\\', ..] => return Err("A path is written with `/`. For a backslash, write `%5C`."),
            [b'/', ..] if !in_query => {
                segments.push(Vec::new());
                (None, 1)
            }
            [b'?', ..] if !in_query => {
                query = Some(Vec::new());
                (None, 1)
            }
            _ => {
                let ends = rest.char_indices().skip(1).find(|(_, c)| "{}#\\/?".contains(*c));
                let end = ends.map_or(rest.len(), |(end, _)| end);
                (Some(Part::Text(&rest[..end])), end)
            }
        };
        if matches!(part, Some(Part::Text(text)) if text.contains(char::is_control)) {
            return Err("A path is one line of text.");
        }
        query.as_mut().or(segments.last_mut()).into_iter().for_each(|parts| parts.extend(part));
        rest = &rest[length..];
    }
    if segments.iter().any(|parts| matches!(parts[..], [Part::Text(text)] if is_dot_segment(text))) {
        return Err("A path cannot have `.` or `..` as a segment.");
    }
    Ok((segments, query.unwrap_or_default()))
}
