//! Every filter as a plain function, and the one plug-in that offers them to the crate and charges for them.

mod date;
mod encoding;
mod help;
mod lists;
mod math;
mod text;

use std::{borrow::Cow, fmt, ops::RangeInclusive, sync::LazyLock};

pub use help::{FILTERS, FilterHelp};
use liquid_core::{
    Expression, FilterReflection, Language, ParseFilter, Runtime, Value, ValueCow, ValueView,
    parser::{FilterArguments, ParameterReflection},
};

use crate::{
    RenderError, budget,
    runtime::{State, with_state},
    value::{self, NIL, View},
};

pub static LANGUAGE: LazyLock<Language> = LazyLock::new(|| {
    let mut language = Language::empty();
    for filter in all() {
        language.filters.register(filter.name.into(), Box::new(Plugin(filter)));
    }
    language
});

#[derive(Debug)]
pub struct Filter {
    name: &'static str,
    arguments: RangeInclusive<usize>,
    /// The name of its one keyword argument.
    pub option: Option<&'static str>,
    passes_nil: bool,
    /// How much of its input it reads.
    weigh: fn(View<'_>) -> usize,
    run: fn(&Call<'_>) -> Outcome,
}

pub fn find(name: &str) -> Option<&'static Filter> {
    all().find(|filter| filter.name == name)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    all().map(|filter| filter.name)
}

impl Filter {
    pub fn check_count(&self, given: usize) -> Result<(), String> {
        let wanted = match (*self.arguments.start(), *self.arguments.end()) {
            _ if self.arguments.contains(&given) => return Ok(()),
            (0, 0) => "no values".into(),
            (1, 1) => "one value".into(),
            (0, 1) => "at most one value".into(),
            (0, most) => format!("at most {most} values"),
            (least, most) if least == most => format!("{most} values"),
            (least, most) => format!("{least} or {most} values"),
        };
        let example =
            FILTERS.iter().find(|help| help.name == self.name).map(|help| format!(", as in `{}`", help.example));
        Err(format!("`{}` takes {wanted} after a colon{}", self.name, example.unwrap_or_default()))
    }

    const fn new(name: &'static str, arguments: RangeInclusive<usize>, run: fn(&Call<'_>) -> Outcome) -> Self {
        Self { name, arguments, option: None, passes_nil: false, weigh: value::weight, run }
    }

    const fn with_option(self, option: &'static str) -> Self {
        Self { option: Some(option), ..self }
    }

    /// So that a value that was left out is still dropped from the body.
    const fn passing_nil(self) -> Self {
        Self { passes_nil: true, ..self }
    }

    const fn shallow(self) -> Self {
        Self { weigh: value::surface_weight, ..self }
    }
}

type Outcome<T = Value> = Result<T, RenderError>;

/// One application of a filter.
struct Call<'a> {
    name: &'static str,
    input: View<'a>,
    arguments: [Option<View<'a>>; 2],
    option: View<'a>,
    state: &'a State,
}

impl<'a> Call<'a> {
    fn text(&self) -> Cow<'a, str> {
        self.state.text_of(self.input)
    }

    fn argument(&self, position: usize) -> View<'a> {
        self.arguments[position].unwrap_or(&NIL)
    }

    fn text_or(&self, position: usize, default: &'static str) -> Cow<'a, str> {
        self.arguments[position].map_or(default.into(), |value| self.state.text_of(value))
    }

    fn integer_or(&self, position: usize, default: i64) -> Outcome<i64> {
        self.arguments[position].map_or(Some(default), value::integer).ok_or(self.failure("it needs a whole number"))
    }

    fn failure(&self, why: &'static str) -> RenderError {
        RenderError::Failed { name: self.name, why }
    }
}

fn string<'a>(text: impl Into<Cow<'a, str>>) -> Outcome {
    let text = text.into();
    budget::allow_text(text.len())?;
    Ok(value::string(text))
}

fn all() -> impl Iterator<Item = &'static Filter> {
    [GENERAL, text::FILTERS, lists::FILTERS, math::FILTERS, encoding::FILTERS, date::FILTERS].into_iter().flatten()
}

const GENERAL: &[Filter] = &[
    Filter::new("default", 0..=1, default).with_option("allow_false").shallow(),
    Filter::new("lookup", 1..=1, lookup).passing_nil(),
    Filter::new("raw", 0..=0, |call| Ok(call.input.to_value())),
];

fn default(call: &Call) -> Outcome {
    let missing = match value::kind(call.input) {
        value::Kind::Nil | value::Kind::Empty => true,
        value::Kind::Bool(truth) => !truth && !value::truthy(call.option),
        _ => value::size(call.input) == Some(0),
    };
    Ok(if missing { call.arguments[0].unwrap_or(&"") } else { call.input }.to_value())
}

fn lookup(call: &Call) -> Outcome {
    let table = call.text_or(0, "");
    let tables = call.state.tables.as_deref();
    match tables.and_then(|tables| tables.find(&table, &call.text())) {
        Some(entry) => string(entry),
        None if value::truthy(call.option) => Ok(Value::Nil),
        None => Err(RenderError::LookupMiss {
            keys: tables.map(|tables| tables.keys(&table)).unwrap_or_default(),
            table: table.into_owned(),
        }),
    }
}

#[derive(Clone)]
struct Plugin(&'static Filter);

/// A filter with the arguments that one template gives it.
#[derive(Debug)]
struct Applied {
    filter: &'static Filter,
    /// Two positional arguments, then the option.
    arguments: [Option<Expression>; 3],
}

impl ParseFilter for Plugin {
    fn parse(&self, mut given: FilterArguments) -> liquid_core::Result<Box<dyn liquid_core::Filter>> {
        let arguments = [given.positional.next(), given.positional.next(), given.keyword.last().map(|option| option.1)];
        Ok(Box::new(Applied { filter: self.0, arguments }))
    }

    fn reflection(&self) -> &dyn FilterReflection {
        self
    }
}

impl FilterReflection for Plugin {
    fn name(&self) -> &str {
        self.0.name
    }

    fn description(&self) -> &str {
        self.0.name
    }

    fn positional_parameters(&self) -> &'static [ParameterReflection] {
        &[]
    }

    fn keyword_parameters(&self) -> &'static [ParameterReflection] {
        &[]
    }
}

impl liquid_core::Filter for Applied {
    fn evaluate(&self, input: &dyn ValueView, runtime: &dyn Runtime) -> liquid_core::Result<Value> {
        let Filter { name, passes_nil, weigh, run, .. } = *self.filter;
        let mut values = [None, None, None];
        for (value, argument) in values.iter_mut().zip(&self.arguments) {
            *value = argument.as_ref().map(|argument| argument.evaluate(runtime)).transpose()?;
        }
        let views @ [first, second, option] = values.each_ref().map(|value| value.as_ref().map(ValueCow::as_view));
        with_state(runtime, |state| {
            state.budget.step(weigh(input) + views.into_iter().flatten().map(value::weight).sum::<usize>())?;
            if passes_nil && input.is_nil() {
                return Ok(Value::Nil);
            }
            let result = run(&Call { name, input, arguments: [first, second], option: option.unwrap_or(&NIL), state })?;
            state.budget.spend(value::weight(&result))?;
            Ok(result)
        })
    }
}

impl fmt::Display for Applied {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.filter.name)
    }
}
