//! `if`, `unless` and `case`, and their conditions.

use std::{cmp::Ordering, io::Write};

use liquid_core::{Expression, Renderable, Result, Runtime, Template, runtime::InterruptRegister};

use super::{fail, masking, step};
use crate::value::{self, Kind, View, kind};

/// The first branch whose condition holds runs. `else` has none.
#[derive(Debug)]
pub struct If(pub Vec<(Option<Condition>, Template)>);

#[derive(Debug)]
pub struct Case {
    pub subject: Expression,
    /// A branch runs once for each value that matches. `else` has no values.
    pub branches: Vec<(Vec<Expression>, Template)>,
}

#[derive(Debug)]
pub struct Condition {
    pub negated: bool,
    /// Liquid groups `and` and `or` from the right, so each of these settles the whole condition if it has the
    /// truth beside it: true before `or`, false before `and`.
    pub leading: Vec<(Comparison, bool)>,
    pub last: Comparison,
}

#[derive(Debug)]
pub struct Comparison {
    pub left: Expression,
    pub right: Option<(Operator, Expression)>,
}

#[derive(Debug, Clone, Copy)]
pub enum Operator {
    Equal(bool),
    Order(fn(Ordering) -> bool),
    Contains,
}

impl Renderable for If {
    fn render_to(&self, writer: &mut dyn Write, runtime: &dyn Runtime) -> Result<()> {
        for (condition, body) in &self.0 {
            if condition.as_ref().map_or(Ok(true), |condition| condition.holds(runtime))? {
                return body.render_to(writer, runtime);
            }
        }
        Ok(())
    }
}

impl Renderable for Case {
    fn render_to(&self, writer: &mut dyn Write, runtime: &dyn Runtime) -> Result<()> {
        step(runtime, self.branches.len() * value::ITEM_BYTES)?;
        let subject = self.subject.evaluate(runtime)?;
        let mut matched = false;
        for (values, body) in &self.branches {
            let mut runs = usize::from(values.is_empty() && !matched);
            for value in values {
                if Operator::Equal(true).holds(subject.as_view(), value.evaluate(runtime)?.as_view(), runtime)? {
                    matched = true;
                    runs += 1;
                }
            }
            for _ in 0..runs {
                body.render_to(writer, runtime)?;
                if runtime.registers().get_mut::<InterruptRegister>().interrupted() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

impl Condition {
    fn holds(&self, runtime: &dyn Runtime) -> Result<bool> {
        for (comparison, settling) in &self.leading {
            if comparison.holds(runtime)? == *settling {
                return Ok(*settling != self.negated);
            }
        }
        Ok(self.last.holds(runtime)? != self.negated)
    }
}

impl Comparison {
    fn holds(&self, runtime: &dyn Runtime) -> Result<bool> {
        let left = self.left.evaluate(runtime)?;
        match &self.right {
            Some((operator, right)) => operator.holds(left.as_view(), right.evaluate(runtime)?.as_view(), runtime),
            None => {
                masking::note_condition(runtime, left.as_view(), None);
                step(runtime, 0).map(|()| value::truthy(left.as_view()))
            }
        }
    }
}

impl Operator {
    fn holds(self, left: View<'_>, right: View<'_>, runtime: &dyn Runtime) -> Result<bool> {
        // `items == empty` looks only at the size, and so is cheap however long the list.
        let deep =
            matches!(self, Self::Contains) || [left, right].iter().all(|side| side.is_array() || side.is_object());
        let weigh = if deep { value::weight } else { value::surface_weight };
        step(runtime, weigh(left) + weigh(right))?;
        if let (Self::Contains, Kind::List(list), Kind::Digits(digits)) = (self, kind(left), kind(right)) {
            // The number is read again for each item.
            step(runtime, digits.len().saturating_mul(list.size() as usize))?;
        }
        match self {
            _ if masking::note_condition(runtime, left, Some(right)) => Ok(false),
            Self::Equal(wanted) => Ok(value::equal(left, right) == wanted),
            Self::Contains => Ok(value::contains(left, right)),
            Self::Order(accepts) => match value::order(left, right) {
                Some(order) => Ok(accepts(order)),
                None if has_order(left) && has_order(right) => fail(runtime, "if", "it compares text with a number"),
                None => Ok(false),
            },
        }
    }
}

fn has_order(value: View<'_>) -> bool {
    matches!(kind(value), Kind::Text(_) | Kind::Integer(_) | Kind::Digits(_))
}
