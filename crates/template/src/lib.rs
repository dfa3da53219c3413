//! Liquid with automatic escaping, exact numbers and budgets.

mod analysis;
mod body;
mod budget;
mod error;
mod filters;
mod runtime;
mod scope;
mod syntax;
mod value;

use analysis::{Facts, Outline};
pub use budget::{MAX_BODY_BYTES, MAX_TEMPLATE_BYTES};
pub use error::{Problem, RenderError};
pub use filters::{FILTERS, FilterHelp};
pub use scope::{CallScope, Known, RequestScope, Scope, Tables};

/// What a template produces, and so how its outputs are escaped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Escaping {
    /// A header value, query row or path expression: no escaping and no finishing.
    Text,
    Json,
    Form,
    Xml,
}

/// A compiled template, which any number of threads may render at once.
#[derive(Debug)]
pub struct Template {
    source: Box<str>,
    escaping: Escaping,
    program: liquid_core::Template,
    outline: Outline,
    facts: Facts,
    constant: Option<String>,
}

#[derive(Clone, Default, PartialEq, Eq, Debug)]
pub struct Rendered {
    pub text: String,
    /// The unescaped text of each output that derives from a secret, to be redacted if the API echoes it.
    pub from_secrets: Vec<String>,
    /// The text is only what filters made of a value that was left out.
    pub is_left_out: bool,
    /// An output ran a list's items together, as Liquid does, so that `[1, 23]` reads `123`.
    pub has_glued_list: bool,
}

/// What stands for a sensitive value.
#[derive(Debug, Clone, Copy)]
pub struct Placeholder {
    pub text: &'static str,
    /// Whether it stands for any boolean.
    pub may_be_false: bool,
}

#[derive(Debug)]
pub struct Masked {
    pub rendered: Rendered,
    /// The real text of the outputs that show the placeholder.
    pub hidden: Vec<String>,
    /// A sensitive value chooses a branch, so the text may not be what was sent.
    pub is_guess: bool,
}

impl Template {
    /// Refuses faulty syntax, an unknown tag or filter, and a template that is too long or too deep.
    pub fn compile(source: &str, escaping: Escaping) -> Result<Template, Problem> {
        let source = source.trim_start_matches('\u{feff}');
        let (program, outline, facts) = syntax::parse(source, escaping).map_err(|fault| fault.locate(source))?;
        let constant = analysis::constant(&outline, escaping);
        Ok(Template { source: source.into(), escaping, program, outline, facts, constant })
    }

    /// Finds unknown names, and a body that no arguments can make valid.
    pub fn check(&self, known: &Known) -> Vec<Problem> {
        let mut faults = analysis::unknown_names(&self.facts, known);
        faults.extend(analysis::never_valid(&self.outline, self.escaping));
        error::locate_all(faults, &self.source)
    }

    /// The top-level names that it reads and does not define itself, in order of first use.
    pub fn parameters(&self) -> &[String] {
        &self.facts.parameters
    }

    pub fn reads_secrets(&self) -> bool {
        self.facts.secret_outputs.is_some()
    }

    pub fn reads_request(&self) -> bool {
        self.facts.reads_request
    }

    /// The finished text, if it has no markup.
    pub fn constant(&self) -> Option<&str> {
        self.constant.as_deref()
    }

    /// Finds outputs with which an argument could close the quotes of a query language.
    pub fn unescaped_between_quotes(&self) -> Vec<Problem> {
        error::locate_all(analysis::unescaped_between_quotes(&self.outline, &self.facts, false), &self.source)
    }

    /// The same for a piece of a URL, in which a quote may be percent-encoded.
    pub fn unescaped_between_quotes_of_url(&self) -> Vec<Problem> {
        error::locate_all(analysis::unescaped_between_quotes(&self.outline, &self.facts, true), &self.source)
    }

    pub fn render(&self, scope: &Scope<'_>) -> Result<Rendered, RenderError> {
        match &self.constant {
            Some(text) => Ok(Rendered { text: text.clone(), ..Rendered::default() }),
            None => runtime::render(self, scope),
        }
    }

    /// For a record. The scope's arguments have the placeholder where `unmasked` has sensitive values.
    pub fn render_masked(
        &self,
        scope: &Scope<'_>,
        placeholder: Placeholder,
        unmasked: &serde_json::Map<String, serde_json::Value>,
    ) -> Result<Masked, RenderError> {
        runtime::render_masked(self, scope, placeholder, unmasked)
    }
}
