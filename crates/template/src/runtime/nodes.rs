//! The nodes that write text or set a variable.

use std::io::Write;

use liquid_core::{
    Expression, Renderable, Result, Runtime, Template, Value, ValueView,
    model::KString,
    parser::FilterChain,
    runtime::{Interrupt, InterruptRegister},
};

use super::{State, masking, state, step, with_state};
use crate::{
    RenderError,
    body::{Body, Ending},
    value::{self, Kind, NIL, View, kind},
};

#[derive(Debug)]
pub struct Text(pub Box<str>);

#[derive(Debug)]
pub struct Output {
    /// Its place among the template's outputs.
    pub id: usize,
    pub chain: FilterChain,
    /// The one variable that its filters work on. Most would make `0` or `""` of a value that was left out.
    pub subject: Option<Expression>,
    pub ending: Ending,
}

#[derive(Debug)]
pub struct Assign {
    pub name: KString,
    pub chain: FilterChain,
}

#[derive(Debug)]
pub struct Capture {
    pub name: KString,
    pub body: Template,
}

#[derive(Debug)]
pub struct Cycle {
    pub id: usize,
    /// Cycles of one group share their position. An unnamed cycle's group is the spelling of its values.
    pub group: Expression,
    pub values: Vec<Expression>,
}

/// `increment` and `decrement`.
#[derive(Debug)]
pub struct Counter {
    pub name: KString,
    pub by: i64,
}

/// `break` and `continue`.
#[derive(Debug)]
pub struct Jump(pub Interrupt);

impl Renderable for Text {
    fn render_to(&self, _: &mut dyn Write, runtime: &dyn Runtime) -> Result<()> {
        with_state(runtime, |state| {
            state.budget.step(self.0.len())?;
            state.is_left_out = false;
            Ok(state.body.literal(&self.0)?)
        })
    }
}

impl Renderable for Output {
    fn render_to(&self, _: &mut dyn Write, runtime: &dyn Runtime) -> Result<()> {
        let value = masking::evaluate(&self.chain, runtime)?;
        let subject = self.subject.as_ref().map(|subject| subject.evaluate(runtime)).transpose()?;
        let is_left_out = subject.is_some_and(|subject| subject.is_nil());
        with_state(runtime, |state| {
            state.is_left_out = is_left_out && state.body.written().is_empty();
            // Plain text has no member to drop, so there the caller decides.
            let is_dropped = is_left_out && !matches!(state.body, Body::Text(_));
            state.output(self.id, if is_dropped { &NIL } else { value.as_view() }, self.ending)
        })
    }
}

impl Renderable for Assign {
    fn render_to(&self, _: &mut dyn Write, runtime: &dyn Runtime) -> Result<()> {
        let value = masking::evaluate(&self.chain, runtime)?;
        step(runtime, self.name.len() + value::weight(value.as_view()))?;
        runtime.set_global(self.name.clone(), value.into_owned());
        Ok(())
    }
}

impl Renderable for Capture {
    fn render_to(&self, writer: &mut dyn Write, runtime: &dyn Runtime) -> Result<()> {
        let outer = std::mem::take(&mut state(runtime).body);
        self.body.render_to(writer, runtime)?;
        let captured = with_state(runtime, |state| {
            state.budget.step(self.name.len())?;
            Ok(std::mem::replace(&mut state.body, outer).finish()?)
        })?;
        runtime.set_global(self.name.clone(), value::string(captured));
        Ok(())
    }
}

impl Renderable for Cycle {
    fn render_to(&self, _: &mut dyn Write, runtime: &dyn Runtime) -> Result<()> {
        let group = self.group.evaluate(runtime)?;
        let position = with_state(runtime, |state| {
            state.budget.step(value::weight(group.as_view()))?;
            let next = state.cycles.entry(value::json_text(group.as_view())).or_default();
            Ok(std::mem::replace(next, if *next + 1 < self.values.len() { *next + 1 } else { 0 }))
        })?;
        let value = self.values.get(position).map(|value| value.evaluate(runtime)).transpose()?;
        let value = value.as_ref().map_or(&NIL as View, |value| value.as_view());
        with_state(runtime, |state| state.output(self.id, value, Ending::Plain))
    }
}

impl Renderable for Counter {
    fn render_to(&self, _: &mut dyn Write, runtime: &dyn Runtime) -> Result<()> {
        let before = runtime.get_index(&self.name).and_then(|count| count.as_scalar()?.to_integer()).unwrap_or(0);
        let after = before + self.by;
        runtime.set_index(self.name.clone(), Value::scalar(after));
        with_state(runtime, |state| {
            state.budget.step(self.name.len())?;
            Ok(state.body.output(&before.min(after), Ending::Plain)?)
        })
    }
}

impl Renderable for Jump {
    fn render_to(&self, _: &mut dyn Write, runtime: &dyn Runtime) -> Result<()> {
        runtime.registers().get_mut::<InterruptRegister>().set(self.0);
        Ok(())
    }
}

impl State {
    fn output(&mut self, id: usize, value: View<'_>, mut ending: Ending) -> std::result::Result<(), RenderError> {
        self.budget.step(value::weight(value))?;
        if let Some(masking) = &mut self.masking {
            let is_masked = masking.is_placeholder(value);
            *masking.outputs.entry(id).or_default() |= is_masked;
            ending = if is_masked { Ending::Plain } else { ending };
        }
        match kind(value) {
            Kind::List(list) => {
                *self.has_glued_list.get_mut() |= list.size() > 1 && !self.body.keeps_items_apart(ending)
            }
            Kind::Text(_) | Kind::Integer(_) | Kind::Digits(_) if self.watched.as_ref().is_some_and(|ids| ids[id]) => {
                self.collected.extend(Some(value::text(value).into_owned()).filter(|text| !text.is_empty()));
            }
            _ => {}
        }
        Ok(self.body.output(value, ending)?)
    }
}
