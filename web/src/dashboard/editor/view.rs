//! Draws a form's parts.

use askama::Template;
use errand_core::fault::Place;

use super::{
    Editor,
    part::{Control, Kind, Layout, Part, Parts, Rows, members},
    read::MAX_DEPTH,
};

impl Editor {
    pub fn fields(&self) -> askama::Result<String> {
        Ok(self.draw(&self.parts, &Place::root(), Context { depth: 0, is_shown: true })?.html)
    }
}

/// A message's pieces, and whether each stood between backticks.
pub fn pieces(message: &str) -> Vec<(bool, &str)> {
    match message.matches('`').count() % 2 {
        0 => message.split('`').enumerate().map(|(index, piece)| (index % 2 == 1, piece)).collect(),
        _ => vec![(false, message)],
    }
}

/// For a place that shows only plain text.
pub fn in_quotes(message: &str) -> String {
    pieces(message)
        .into_iter()
        .map(|(is_code, piece)| if is_code { format!("“{piece}”") } else { piece.into() })
        .collect()
}

#[derive(Clone, Copy)]
struct Context {
    depth: usize,
    /// False under a choice that is not made, where the stylesheet keeps the fields until it is.
    is_shown: bool,
}

#[derive(Default)]
struct Drawn {
    html: String,
    /// The labels of what is filled in.
    set: Vec<String>,
    /// It holds a fault, a warning or the focus, and so must not be folded away.
    is_urgent: bool,
}

#[derive(Template)]
#[template(path = "editor/part.html")]
struct Node<'a> {
    part: &'a Part,
    name: &'a str,
    text: &'a str,
    notes: Notes,
    placeholder: &'a str,
    inner: &'a Drawn,
    rows: Vec<Row>,
    /// The field to paste a table into.
    paste: Option<(String, &'a str, Notes)>,
}

struct Row {
    name: String,
    origin: String,
    notes: Notes,
    html: String,
}

#[derive(Default)]
struct Notes {
    fault: Option<String>,
    flag: Option<String>,
}

impl Editor {
    fn draw(&self, parts: &[Part], at: &Place, context: Context) -> askama::Result<Drawn> {
        let mut drawn = Drawn::default();
        for part in parts.iter().filter(|_| context.depth <= MAX_DEPTH) {
            let place = at.key(&part.key);
            let (name, text) = (place.as_str(), self.typed.get(place.as_str()));
            let deeper = Context { depth: context.depth + 1, ..context };
            let (mut inner, mut rows, mut paste, mut is_set) = (Drawn::default(), Vec::new(), None, false);
            let (mut notes, mut placeholder) = (self.notes(name), &*part.example);
            match &part.kind {
                Kind::Field(Control::Choice(choices)) => {
                    is_set = !text.is_empty() && choices.iter().skip(1).any(|(value, _)| value == text)
                }
                Kind::Field(Control::Secret { .. }) => {
                    is_set = self.kept_secrets.contains(name);
                    placeholder = if is_set { "Set. Leave empty to keep it." } else { placeholder };
                    if !text.trim().is_empty() {
                        notes.flag = Some("Enter this again: a secret is never sent back to the browser.".into());
                    }
                }
                Kind::Field(_) => is_set = !text.trim().is_empty(),
                // Each item of a list could be a list, so these fields come only once the type is chosen.
                Kind::Group(Parts::Recursive(_)) if !context.is_shown => continue,
                Kind::Group(parts) => inner = self.draw(&parts.get(), &place, deeper)?,
                Kind::Section(parts) | Kind::More(parts) => inner = self.draw(parts, at, context)?,
                Kind::When(values, parts) => {
                    notes = Notes::default();
                    inner = self.draw(
                        parts,
                        at,
                        Context { is_shown: context.is_shown && values.contains(&text), ..context },
                    )?;
                    if !values.contains(&text) {
                        inner.set.clear();
                    }
                }
                Kind::Rows(list) => {
                    rows = self.draw_rows(list, &place, deeper, &mut inner)?;
                    is_set = !rows.is_empty();
                    if list.layout == Layout::Table {
                        let name = place.key("paste").as_str().to_owned();
                        inner.is_urgent |= self.notes(&name).fault.is_some();
                        paste = Some((name.clone(), self.typed.get(&name), self.notes(&name)));
                    }
                }
                Kind::Button => {}
            }
            drawn.is_urgent |= inner.is_urgent || notes.is_any() || (!part.key.is_empty() && self.focus == name);
            drawn.html += &Node { part, name, text, notes, placeholder, inner: &inner, rows, paste }.render()?;
            // A variable's name is always there, and says nothing.
            drawn.set.extend((is_set && !part.key.ends_with("secret")).then(|| part.label.to_string()));
            drawn.set.extend(inner.set);
        }
        Ok(drawn)
    }

    fn draw_rows(&self, list: &Rows, at: &Place, context: Context, whole: &mut Drawn) -> askama::Result<Vec<Row>> {
        let (parts, mut rows) = (list.parts.get(), Vec::new());
        for place in self.typed.rows(at) {
            let (name, drawn) = (place.as_str(), self.draw(&parts, &place, context)?);
            let notes = self.notes(name);
            whole.is_urgent |= drawn.is_urgent || notes.is_any() || self.focus == name;
            rows.push(Row { name: name.into(), origin: self.typed.get(name).into(), notes, html: drawn.html });
        }
        Ok(rows)
    }

    fn notes(&self, name: &str) -> Notes {
        let messages = self.faults.iter().filter(|fault| fault.path == name).map(|fault| fault.message.clone());
        let fault = messages.reduce(|all, next| format!("{all} {next}"));
        Notes { flag: self.flags.get(name).filter(|_| fault.is_none()).cloned(), fault }
    }
}

impl Notes {
    fn is_any(&self) -> bool {
        self.fault.is_some() || self.flag.is_some()
    }
}

impl Rows {
    /// Rows of one line each can share their labels.
    fn is_compact(&self) -> bool {
        members(&self.parts.get(), &|_, _| true).iter().all(|part| matches!(part.kind, Kind::Field(_)))
    }
}
