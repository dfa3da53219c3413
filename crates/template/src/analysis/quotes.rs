//! Finds arguments that stand unescaped between the quotes of a query language.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;

use super::{Facts, Outline, Part};
use crate::error::Fault;

/// A set of the places that the text so far may have ended in, since branches and loops can differ.
type Places = u8;
const OUTSIDE: Places = 1;
const IN_SINGLE: Places = 2;
const IN_DOUBLE: Places = 4;

const MESSAGE: &str = "an argument between quotes could close them and change the query; \
                       end this output with `| soql_escape` or `| odata_escape`, or with `| raw` to send it as it is";

pub fn unescaped_between_quotes(outline: &Outline, facts: &Facts, is_encoded: bool) -> Vec<Fault> {
    let mut walk = Walk { facts, is_encoded, found: BTreeSet::new(), jumps: 0 };
    walk.through(outline, OUTSIDE);
    walk.found.into_iter().map(|at| Fault::new(at, MESSAGE)).collect()
}

struct Walk<'a> {
    facts: &'a Facts,
    /// The API percent-decodes the text before it reads it, so `%27` is a quote.
    is_encoded: bool,
    found: BTreeSet<usize>,
    /// Where `break` and `continue` left the innermost loop.
    jumps: Places,
}

impl Walk<'_> {
    fn through(&mut self, outline: &Outline, places: Places) -> Places {
        outline.iter().fold(places, |places, part| self.past(part, places))
    }

    fn past(&mut self, part: &Part, mut places: Places) -> Places {
        match part {
            Part::Text { text, .. } if self.is_encoded => places = past_text(percent_decode_str(text), places),
            Part::Text { text, .. } => places = past_text(text.bytes(), places),
            Part::Output { id, at, quote_safe, .. } => {
                if places & !OUTSIDE != 0 && !quote_safe && self.facts.argument_outputs[*id] {
                    self.found.insert(*at);
                }
            }
            Part::Branches(branches) => places = branches.iter().fold(0, |all, one| all | self.through(one, places)),
            Part::Loop(body) => {
                let outer_jumps = std::mem::take(&mut self.jumps);
                let mut before = 0;
                while before != places {
                    before = places;
                    places |= self.through(body, places) | self.jumps;
                }
                self.jumps = outer_jumps;
            }
            Part::Jump => self.jumps |= places,
            Part::Aside(captured) => _ = self.through(captured, OUTSIDE),
        }
        places
    }
}

fn past_text(text: impl Iterator<Item = u8>, mut places: Places) -> Places {
    let mut after_backslash = false;
    for byte in text {
        if let b'\'' | b'"' = byte {
            let inside = if byte == b'"' { IN_DOUBLE } else { IN_SINGLE };
            let opened = if places & OUTSIDE != 0 { inside } else { 0 };
            let closed = if places & inside != 0 { OUTSIDE } else { 0 };
            // SOQL takes `\'` for a quote within the text and OData for its end, so both stay possible.
            let kept = if after_backslash { places & !OUTSIDE } else { places & !OUTSIDE & !inside };
            places = opened | closed | kept;
        }
        after_backslash = byte == b'\\' && !after_backslash;
    }
    places
}
