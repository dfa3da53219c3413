//! Compiles source text to nodes for the crate's runtime, taking notes for the checks on the way.

mod blocks;
mod expression;
mod pieces;

use expression::Cursor;
use liquid_core::{Expression, Renderable, Template, model::KString, runtime::Interrupt};
use pieces::{Piece, Token};

use crate::{
    Escaping,
    analysis::{Facts, Notes, Outline, Part},
    body::Ending,
    budget::MAX_TEMPLATE_BYTES,
    error::Fault,
    runtime::{Assign, Counter, Cycle, Jump, Output, Text},
    scope::NAMESPACES,
    value,
};

const OPENING_TAGS: &str = "assign capture if unless case for break continue cycle increment decrement raw comment";
const CLOSING_TAGS: &str = "else elsif when endif endunless endcase endfor endcapture endraw endcomment";
/// These are meant to give a value where there is none.
const FILTERS_OF_NOTHING: [&str; 3] = ["default", "size", "at_least"];

pub fn parse(source: &str, escaping: Escaping) -> Result<(Template, Outline, Facts), Fault> {
    if source.len() > MAX_TEMPLATE_BYTES {
        return Err(Fault::new(0, format!("the template is longer than {} KiB", MAX_TEMPLATE_BYTES >> 10)));
    }
    let pieces = pieces::split(source)?;
    let mut parser = Parser { pieces: pieces.into_iter(), escaping, notes: Notes::default(), depth: 0 };
    match parser.section()? {
        (_, Some(tag)) => Err(Fault::new(tag.at, format!("this `{}` belongs to no open block", tag.name))),
        (section, None) => {
            let (program, outline) = section.build(false);
            Ok((program, outline, parser.notes.into_facts()))
        }
    }
}

struct Parser<'s> {
    pieces: std::vec::IntoIter<Piece<'s>>,
    escaping: Escaping,
    notes: Notes,
    depth: usize,
}

/// The whole template, or what stands between two tags of a block.
#[derive(Default)]
struct Section {
    /// Each node, and whether it is plain text.
    nodes: Vec<(Box<dyn Renderable>, bool)>,
    outline: Outline,
    /// Whether it can write anything but white space.
    writes: bool,
}

/// The tag that ended a section.
struct Closer<'s> {
    name: &'s str,
    tokens: Vec<Token<'s>>,
    at: usize,
}

impl<'s> Parser<'s> {
    fn section(&mut self) -> Result<(Section, Option<Closer<'s>>), Fault> {
        let mut section = Section::default();
        while let Some(piece) = self.pieces.next() {
            match piece {
                Piece::Text { text, at } => {
                    section.writes |= !text.trim_ascii().is_empty();
                    section.nodes.push((Box::new(Text(text.into())), true));
                    section.outline.push(Part::Text { text: text.into(), at });
                }
                Piece::Output { tokens, at } => self.output(Cursor { tokens: &tokens, at }, &mut section)?,
                Piece::Tag { name, tokens, at } if CLOSING_TAGS.split(' ').any(|closing| closing == name) => {
                    return Ok((section, Some(Closer { name, tokens, at })));
                }
                Piece::Tag { name, tokens, at } => self.tag(name, Cursor { tokens: &tokens, at }, &mut section)?,
            }
        }
        Ok((section, None))
    }

    fn output(&mut self, mut cursor: Cursor, section: &mut Section) -> Result<(), Fault> {
        let (mut ending, mut quote_safe) = (Ending::Plain, false);
        if let [before @ .., Token { text: "|", .. }, last] = cursor.tokens {
            ending = Ending::of(last.text, self.escaping);
            quote_safe = matches!(last.text, "soql_escape" | "odata_escape" | "raw");
            if ending != Ending::Plain {
                cursor.tokens = before;
            }
        }
        let (mark, tokens, at) = (self.notes.mark(), cursor.tokens, cursor.at);
        let chain = cursor.chain(&mut self.notes)?;
        let mut filters = tokens.windows(2).filter(|pair| pair[0].text == "|").map(|pair| pair[1].text).peekable();
        let has_subject = filters.peek().is_some()
            && filters.all(|filter| !FILTERS_OF_NOTHING.contains(&filter))
            && self.notes.only_variable_since(mark).is_some_and(|at| at == tokens[0].at);
        let subject = has_subject.then(|| Cursor { tokens, at }.value(&mut Notes::default())).transpose()?;
        let id = self.notes.output(mark);
        section.push(Output { id, chain, subject, ending }, true, Part::Output { id, at, ending, quote_safe });
        Ok(())
    }

    fn tag(&mut self, name: &str, mut cursor: Cursor, section: &mut Section) -> Result<(), Fault> {
        let (at, mark) = (cursor.at, self.notes.mark());
        let output = |id| Part::Output { id, at, ending: Ending::Plain, quote_safe: false };
        match name {
            "if" | "unless" => self.conditional(name, &mut cursor, section)?,
            "case" => self.case(&mut cursor, section)?,
            "for" => self.for_loop(&mut cursor, section)?,
            "capture" => self.capture(&mut cursor, section)?,
            "assign" => {
                let name = new_name(&mut cursor)?;
                cursor.expect("=")?;
                let chain = cursor.chain(&mut self.notes)?;
                self.notes.define(&name, mark);
                section.push(Assign { name, chain }, false, Part::Aside(Outline::new()));
            }
            "cycle" => {
                let cycle = self.cycle(&mut cursor)?;
                let part = output(cycle.id);
                section.push(cycle, true, part);
            }
            "increment" | "decrement" => {
                let counter = Counter { name: new_name(&mut cursor)?, by: if name == "increment" { 1 } else { -1 } };
                self.notes.define(&counter.name, mark);
                section.push(counter, true, output(self.notes.output(mark)));
            }
            "break" | "continue" if self.notes.in_loop() => {
                section.push(
                    Jump(if name == "break" { Interrupt::Break } else { Interrupt::Continue }),
                    true,
                    Part::Jump,
                );
            }
            "break" | "continue" => return Err(Fault::new(at, format!("`{name}` works only inside a `for`"))),
            _ => return Err(Fault::unknown(at, "tag", name, OPENING_TAGS.split(' ').chain(CLOSING_TAGS.split(' ')))),
        }
        cursor.end()
    }

    fn cycle(&mut self, cursor: &mut Cursor) -> Result<Cycle, Fault> {
        let mark = self.notes.mark();
        let mut group = Expression::Literal(value::string(spelling(cursor.tokens)));
        let mut values = vec![cursor.value(&mut self.notes)?];
        if cursor.take(":") {
            group = std::mem::replace(&mut values[0], cursor.value(&mut self.notes)?);
        }
        while cursor.take(",") {
            values.push(cursor.value(&mut self.notes)?);
        }
        Ok(Cycle { id: self.notes.output(mark), group, values })
    }
}

impl Section {
    fn push(&mut self, node: impl Renderable + 'static, writes: bool, part: Part) {
        self.nodes.push((Box::new(node), false));
        self.outline.push(part);
        self.writes |= writes;
    }

    /// A block that can write only white space is `silent`, and writes none of it, as in Shopify's Liquid.
    fn build(self, silent: bool) -> (Template, Outline) {
        let nodes = self.nodes.into_iter().filter(|(_, is_text)| !(silent && *is_text)).map(|(node, _)| node);
        (Template::new(nodes.collect()), self.outline)
    }
}

/// The name of a variable that a tag sets.
fn new_name(cursor: &mut Cursor) -> Result<KString, Fault> {
    let name = cursor.name("a name for the variable")?;
    if NAMESPACES.contains(&name.text) {
        return Err(Fault::new(name.at, format!("the name `{}` is reserved; choose another", name.text)));
    }
    Ok(KString::from_ref(name.text))
}

fn spelling(tokens: &[Token]) -> String {
    tokens.iter().map(|token| token.text).collect()
}
