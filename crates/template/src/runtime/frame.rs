//! Resolves variables for the crate's runtime. Whatever is missing is nil.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
};

use liquid_core::{
    Result, Runtime, Value, ValueCow, ValueView,
    model::{KString, KStringCow, KStringRef, ScalarCow},
    runtime::{PartialStore, Registers, RuntimeCore},
};

use super::{masking, step};
use crate::{
    Scope,
    value::{self, Json, Kind, NIL, Number, View, kind},
};

/// Stands before each of a template's own names, which sets them apart from the three below and from keywords.
pub const VARIABLE_PREFIX: char = '_';
/// `number['18.40']` is that number with its digits.
pub const NUMBER: &str = "number";
/// `range[1][5]` is `(1..5)`.
pub const RANGE: &str = "range";
/// `key._x` is `_x` made a scalar, since the crate fails on any other index.
pub const KEY: &str = "key";

type Path<'p> = [ScalarCow<'p>];

pub struct Globals<'a> {
    scope: &'a Scope<'a>,
    core: RuntimeCore<'a>,
    assigned: RefCell<HashMap<KString, Value>>,
    counters: RefCell<HashMap<KString, Value>>,
}

#[derive(Clone, Copy)]
pub enum Frame<'a> {
    Root(&'a Globals<'a>),
    Loop(&'a Turn<'a>),
}

/// One turn of a `for` loop.
pub struct Turn<'a> {
    pub outer: &'a dyn Runtime,
    pub variable: &'a str,
    pub name: &'a KString,
    pub item: View<'a>,
    pub index: i64,
    pub length: i64,
}

impl<'a> Globals<'a> {
    pub fn new(scope: &'a Scope<'a>) -> Self {
        Self { scope, core: RuntimeCore::default(), assigned: RefCell::default(), counters: RefCell::default() }
    }

    fn find(&self, name: &str, rest: &Path) -> Result<ValueCow<'_>> {
        for own in [&self.assigned, &self.counters] {
            if let Some(value) = own.borrow().get(name) {
                return copy(&self.core, descend(&self.core, value, rest)?);
            }
        }
        let scope = self.scope;
        let found = match (name, rest) {
            ("secret" | "static" | "call" | "request", [field, rest @ ..]) => {
                let field = field.to_kstr();
                step(&self.core, field.len())?;
                let found: Option<View> = match (name, field.as_str(), &scope.request) {
                    ("secret", field, _) => scope.secrets.get(field).map(Json::view),
                    ("static", field, _) => scope.statics.get(field).map(Json::view),
                    ("call", "id", _) => Some(&scope.call.id),
                    ("call", "channel", _) => Some(&scope.call.channel),
                    ("call", "timestamp", _) => Some(&scope.call.timestamp),
                    ("request", "method", Some(request)) => Some(&request.method),
                    ("request", "path", Some(request)) => Some(&request.path),
                    ("request", "body", Some(request)) => Some(&request.body),
                    _ => None,
                };
                found.map(|value| (value, rest))
            }
            _ => scope.arguments.get(name).map(|argument| (Json::view(argument), rest)),
        };
        found.map_or(Ok(nil()), |(value, rest)| descend(&self.core, value, rest))
    }
}

impl Turn<'_> {
    fn forloop(&self, path: &Path) -> Result<ValueCow<'_>> {
        let Some(field) = path.get(1) else { return Ok(nil()) };
        Ok(ValueCow::Owned(match field.to_kstr().as_str() {
            "index" => Value::scalar(self.index + 1),
            "index0" => Value::scalar(self.index),
            "rindex" => Value::scalar(self.length - self.index),
            "rindex0" => Value::scalar(self.length - self.index - 1),
            "first" => Value::scalar(self.index == 0),
            "last" => Value::scalar(self.index + 1 == self.length),
            "length" => Value::scalar(self.length),
            "name" => return descend(self.outer, self.name, &path[2..]),
            "parentloop" => return self.outer.get(&[&path[..1], &path[2..]].concat()),
            _ => Value::Nil,
        }))
    }
}

impl<'a> Frame<'a> {
    fn outer(&self) -> &'a dyn Runtime {
        match *self {
            Self::Root(globals) => &globals.core,
            Self::Loop(turn) => turn.outer,
        }
    }

    fn variable(&self, name: &str, path: &Path) -> Result<ValueCow<'a>> {
        match *self {
            Self::Root(globals) => globals.find(name, &path[1..]),
            Self::Loop(turn) if name == turn.variable => descend(self, turn.item, &path[1..]),
            Self::Loop(turn) if name == "forloop" => turn.forloop(path),
            Self::Loop(turn) => turn.outer.get(path),
        }
    }
}

impl Runtime for Frame<'_> {
    fn get(&self, path: &Path) -> Result<ValueCow<'_>> {
        let Some((root, rest)) = path.split_first() else { return Ok(nil()) };
        let root = root.to_kstr();
        if let Some(name) = root.strip_prefix(VARIABLE_PREFIX) {
            return self.variable(name, path);
        }
        Ok(ValueCow::Owned(match (root.as_str(), rest) {
            (NUMBER, [digits]) => value::number(&digits.to_kstr()),
            (RANGE, [from, to]) => {
                let (from, length) = range(self, from, to)?;
                step(self, length.saturating_mul(value::ITEM_BYTES))?;
                Value::Array((0..length).map(|offset| Value::scalar(from + offset as i64)).collect())
            }
            (KEY, _) => {
                let key = self.get(rest)?;
                step(self, value::surface_weight(key.as_view()))?;
                match kind(key.as_view()) {
                    Kind::Integer(_) | Kind::Text(_) => key.into_owned(),
                    Kind::Digits(_) => Value::scalar(range_end(key.as_view())),
                    _ => Value::scalar(false),
                }
            }
            _ => Value::Nil,
        }))
    }

    fn try_get(&self, path: &Path) -> Option<ValueCow<'_>> {
        self.get(path).ok()
    }

    fn set_global(&self, name: KString, value: Value) -> Option<Value> {
        match self {
            Self::Root(globals) => globals.assigned.borrow_mut().insert(name, value),
            Self::Loop(turn) => turn.outer.set_global(name, value),
        }
    }

    fn set_index(&self, name: KString, value: Value) -> Option<Value> {
        match self {
            Self::Root(globals) => globals.counters.borrow_mut().insert(name, value),
            Self::Loop(turn) => turn.outer.set_index(name, value),
        }
    }

    fn get_index<'a>(&'a self, name: &str) -> Option<ValueCow<'a>> {
        match self {
            Self::Root(globals) => globals.counters.borrow().get(name).cloned().map(ValueCow::Owned),
            Self::Loop(turn) => turn.outer.get_index(name),
        }
    }

    fn registers(&self) -> &Registers {
        self.outer().registers()
    }

    fn partials(&self) -> &dyn PartialStore {
        self.outer().partials()
    }

    fn name(&self) -> Option<KStringRef<'_>> {
        None
    }

    fn roots(&self) -> BTreeSet<KStringCow<'_>> {
        BTreeSet::new()
    }
}

/// The first number and the length of `(from..to)`.
pub fn range(runtime: &dyn Runtime, from: View<'_>, to: View<'_>) -> Result<(i64, usize)> {
    step(runtime, value::surface_weight(from) + value::surface_weight(to))?;
    let (from, to) = (range_end(from), range_end(to));
    let span = usize::try_from(to.abs_diff(from)).unwrap_or(usize::MAX);
    Ok((from, if to < from { 0 } else { span.saturating_add(1) }))
}

fn range_end(end: View<'_>) -> i64 {
    match kind(end) {
        Kind::Integer(integer) => integer,
        _ => Number::lenient(end).map_or(i64::MAX, |number| number.clamped()),
    }
}

fn descend<'v>(runtime: &dyn Runtime, mut value: View<'v>, path: &Path) -> Result<ValueCow<'v>> {
    for key in path {
        if masking::note_read(runtime, value) {
            break;
        }
        step(runtime, value::surface_weight(value) + value::surface_weight(key))?;
        // An object's `size` and `first` are only ever its members: one that was left out must stay nil.
        let next = match (kind(value), kind(key)) {
            (Kind::Object(object), Kind::Text(key)) => object.get(&key),
            (Kind::List(list), Kind::Integer(index)) => list.get(index),
            (Kind::List(list), Kind::Text(key)) if key == "first" => list.first(),
            (Kind::List(list), Kind::Text(key)) if key == "last" => list.last(),
            (_, Kind::Text(key)) if key == "size" => {
                return Ok(ValueCow::Owned(value::size(value).map_or(Value::Nil, Value::scalar)));
            }
            _ => None,
        };
        value = next.unwrap_or(&NIL);
    }
    masking::note_read(runtime, value);
    Ok(ValueCow::Borrowed(value))
}

/// A variable that the template set cannot be lent, because the next tag may replace it.
fn copy(runtime: &dyn Runtime, value: ValueCow<'_>) -> Result<ValueCow<'static>> {
    step(runtime, value::weight(value.as_view()))?;
    Ok(ValueCow::Owned(value.into_owned()))
}

fn nil() -> ValueCow<'static> {
    ValueCow::Borrowed(&NIL)
}
