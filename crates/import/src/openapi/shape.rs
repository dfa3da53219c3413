//! One level of a JSON Schema, with `$ref`, `allOf`, `oneOf` and `anyOf` worked out.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use errand_core::{manifest::ParameterType as Type, text::printable};
use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::{
    Skip,
    document::{Document, Node},
};

use crate::types::type_of;

const MAX_COMPOSITION_DEPTH: usize = 64;
/// Past this many redefinitions of one property, the rest are ignored.
const MAX_MERGES: usize = 16;

/// A schema that is worked out only when it is needed, since it may hold itself.
#[derive(Clone)]
pub enum Schema<'a> {
    Written(&'a Value),
    /// These two also hold how deeply they nest.
    Both(Rc<[Schema<'a>; 2]>, usize),
    Either(Rc<[Schema<'a>]>, usize),
}

#[derive(Clone, Default)]
pub struct Shape<'a> {
    pub kind: Option<Type>,
    pub choices: Vec<&'a Value>,
    pub properties: IndexMap<&'a str, Schema<'a>>,
    pub required: HashSet<&'a str>,
    pub items: Option<Schema<'a>>,
    /// Which written schemas the properties and items come from. A shape with its ancestor's is that ancestor again.
    pub identity: Vec<*const Value>,
    /// The name that it was referred to by.
    pub name: Option<&'a str>,
    keywords: HashMap<&'static str, &'a Value>,
    is_null: bool,
}

/// Works out the schemas of one operation.
pub struct Shapes<'d, 'a> {
    pub document: &'d Document<'a>,
    /// References that lead out of the document, or nowhere.
    pub missing: IndexSet<String>,
    known: HashMap<*const Value, Rc<Shape<'a>>>,
    /// The schemas that are being worked out, with their depths.
    unfinished: HashMap<*const Value, usize>,
    /// Those that were met inside one that they are composed of, as a subtype is inside its parent. They lack what
    /// they inherit, and are kept only until the outermost is finished.
    partial: HashMap<*const Value, Rc<Shape<'a>>>,
    /// The least depth of an unfinished schema that the current one has led back to.
    led_back_to: usize,
    depth: usize,
}

const ANNOTATIONS: [&str; 8] =
    ["description", "title", "default", "example", "readOnly", "required", "xml", "additionalProperties"];
const LIMITS: [&str; 8] =
    ["format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "maxLength", "maxItems"];

impl<'d, 'a> Shapes<'d, 'a> {
    pub fn new(document: &'d Document<'a>) -> Self {
        let (missing, known, unfinished, partial) = Default::default();
        Self { document, missing, known, unfinished, partial, led_back_to: usize::MAX, depth: 0 }
    }

    pub fn of(&mut self, schema: &Schema<'a>) -> Result<Rc<Shape<'a>>, Skip> {
        self.document.spend(1)?;
        if self.depth > MAX_COMPOSITION_DEPTH {
            return Err(Skip::TooComplex);
        }
        self.depth += 1;
        let shape = match schema {
            Schema::Written(value) => self.written(value),
            Schema::Both(both, _) => {
                let mut shape = Shape::default();
                both.iter().try_for_each(|part| self.add(&mut shape, part)).map(|()| Rc::new(shape))
            }
            Schema::Either(variants, _) => self.either(variants, None).map(Rc::new),
        };
        self.depth -= 1;
        shape
    }

    fn written(&mut self, value: &'a Value) -> Result<Rc<Shape<'a>>, Skip> {
        if let Some(known) = self.known.get(&std::ptr::from_ref(value)) {
            return Ok(Rc::clone(known));
        }
        // A schema that is composed of itself adds nothing the second time.
        if let Some(depth) = self.unfinished.get(&std::ptr::from_ref(value)) {
            self.led_back_to = self.led_back_to.min(*depth);
            return Ok(Rc::default());
        }
        if let Some(partial) = self.partial.get(&std::ptr::from_ref(value)) {
            self.led_back_to = 0;
            return Ok(Rc::clone(partial));
        }
        self.unfinished.insert(value, self.depth);
        let outer = std::mem::replace(&mut self.led_back_to, usize::MAX);
        let shape = Rc::new(self.composed(value)?);
        self.unfinished.remove(&std::ptr::from_ref(value));
        if self.unfinished.is_empty() {
            self.partial.clear();
        }
        if self.led_back_to >= self.depth || self.unfinished.is_empty() {
            self.known.insert(value, Rc::clone(&shape));
            self.led_back_to = usize::MAX;
        } else {
            self.partial.insert(value, Rc::clone(&shape));
        }
        self.led_back_to = self.led_back_to.min(outer);
        Ok(shape)
    }

    fn composed(&mut self, value: &'a Value) -> Result<Shape<'a>, Skip> {
        let properties = value["properties"].as_object().map_or(0, serde_json::Map::len);
        self.document.spend(properties + value.list("required").len() + value.list("enum").len() / 4)?;
        let mut shape = Shape::own(value);
        if let Some(reference) = value["$ref"].as_str() {
            shape.name = reference.rsplit('/').next();
            if let Some(target) = self.document.target(reference) {
                self.add(&mut shape, &Schema::Written(target))?;
            } else {
                self.missing.insert(printable(reference));
                shape.kind.get_or_insert(Type::Object);
            }
        }
        for part in value.list("allOf") {
            self.add(&mut shape, &Schema::Written(part))?;
        }
        for variants in [value.list("oneOf"), value.list("anyOf")].into_iter().filter(|list| !list.is_empty()) {
            let variants: Vec<_> = variants.iter().map(Schema::Written).collect();
            let either = self.either(&variants, shape.kind)?;
            shape.add(&either);
        }
        Ok(shape)
    }

    fn add(&mut self, shape: &mut Shape<'a>, part: &Schema<'a>) -> Result<(), Skip> {
        let part = self.of(part)?;
        self.document.spend(part.weight())?;
        shape.add(&part);
        Ok(())
    }

    /// A parameter has one type, so this is the union of the variants that have the most useful one.
    fn either(&mut self, variants: &[Schema<'a>], kind: Option<Type>) -> Result<Shape<'a>, Skip> {
        let mut shapes = variants.iter().map(|variant| self.of(variant)).collect::<Result<Vec<_>, _>>()?;
        self.document.spend(shapes.iter().map(|shape| shape.weight()).sum())?;
        // Null and the empty string are ways to leave a value out or clear it.
        shapes.retain(|shape| !shape.is_null && !matches!(shape.choices[..], [only] if only == ""));
        let first_of = |open: bool| shapes.iter().filter(|it| !open || it.choices.is_empty()).find_map(|it| it.kind);
        let has = |kind| shapes.iter().any(|shape| shape.kind == Some(kind));
        let kind = match kind.or(first_of(true)).or(first_of(false)) {
            Some(Type::Integer) if has(Type::Number) => Some(Type::Number),
            kind => kind,
        };
        shapes.retain(|it| {
            it.kind == kind || it.kind.is_none() || (it.kind, kind) == (Some(Type::Integer), Some(Type::Number))
        });
        let Some((first, others)) = shapes.split_first() else { return Ok(Shape::default()) };
        let mut union = Shape { kind, ..Shape::clone(first) };
        let mut properties = IndexMap::<_, Vec<_>>::new();
        for (name, schema) in shapes.iter().flat_map(|shape| &shape.properties) {
            properties.entry(*name).or_default().push(schema.clone());
        }
        union.properties = properties.into_iter().map(|(name, schemas)| (name, Schema::either(schemas))).collect();
        let items: Vec<_> = shapes.iter().filter_map(|shape| shape.items.clone()).collect();
        union.items = (!items.is_empty()).then(|| Schema::either(items));
        for other in others {
            union.required.retain(|name| other.required.contains(name));
            union
                .keywords
                .retain(|key, value| ["description", "title"].contains(key) || same(value, other.keyword(key)));
            union.identity.extend(&other.identity);
            union.choices.extend(&other.choices);
        }
        if shapes.iter().any(|shape| shape.choices.is_empty()) {
            union.choices.clear();
        }
        Ok(union)
    }
}

impl<'a> Schema<'a> {
    fn both(first: &Self, second: &Self) -> Self {
        match (first, second) {
            (Self::Written(one), Self::Written(other)) if std::ptr::eq(*one, *other) => first.clone(),
            _ => match first.depth().max(second.depth()) {
                MAX_MERGES.. => first.clone(),
                depth => Self::Both(Rc::new([first.clone(), second.clone()]), depth + 1),
            },
        }
    }

    fn either(mut variants: Vec<Self>) -> Self {
        variants.dedup_by(|a, b| matches!((a, b), (Self::Written(a), Self::Written(b)) if std::ptr::eq(*a, *b)));
        let depth = variants.iter().map(Self::depth).max().unwrap_or_default();
        if variants.len() == 1 || depth >= MAX_MERGES {
            variants.remove(0)
        } else {
            Self::Either(variants.into(), depth + 1)
        }
    }

    fn depth(&self) -> usize {
        match self {
            Self::Written(_) => 0,
            Self::Both(_, depth) | Self::Either(_, depth) => *depth,
        }
    }
}

impl<'a> Shape<'a> {
    pub fn keyword(&self, key: &str) -> &'a Value {
        self.keywords.get(key).copied().unwrap_or(&Value::Null)
    }

    pub fn text(&self, key: &str) -> &'a str {
        self.keyword(key).as_str().unwrap_or_default()
    }

    /// An object that is declared to have nothing in it.
    pub fn is_closed_and_empty(&self) -> bool {
        self.properties.is_empty() && self.keyword("additionalProperties") == false
    }

    fn own(value: &'a Value) -> Self {
        let types = value["type"].as_array().map_or(std::slice::from_ref(&value["type"]), Vec::as_slice);
        let choices: Vec<_> =
            value.get("const").into_iter().chain(value.list("enum")).filter(|it| !it.is_null()).collect();
        let properties = value["properties"].members().filter(|(name, _)| (1..=200).contains(&name.len()));
        let properties: IndexMap<_, _> = properties.map(|(name, schema)| (name, Schema::Written(schema))).collect();
        let items = match value.get("items").filter(|items| !items.is_boolean()).or(value.get("prefixItems")) {
            Some(Value::Array(tuple)) => Some(Schema::either(tuple.iter().take(20).map(Schema::Written).collect())),
            items => items.map(Schema::Written),
        };
        let implied = match choices.first() {
            _ if items.is_some() => Some(Type::Array),
            _ if !properties.is_empty() || value["additionalProperties"].is_object() => Some(Type::Object),
            first => first.and_then(|first| type_of(first)),
        };
        let keywords = ANNOTATIONS.into_iter().chain(LIMITS).filter_map(|key| Some((key, value.get(key)?)));
        let is_flag_or_other = |(key, value): &(&str, &Value)| *key != "required" || value.is_boolean();
        Self {
            kind: types.iter().take(8).find_map(|name| type_named(name.as_str()?)).or(implied),
            identity: if items.is_some() || !properties.is_empty() { vec![value] } else { Vec::new() },
            required: value
                .list("required")
                .iter()
                .filter_map(Value::as_str)
                .filter(|name| name.len() <= 200)
                .collect(),
            keywords: keywords.filter(is_flag_or_other).collect(),
            is_null: value.get("type").is_some_and(|name| name.is_null() || name == "null"),
            name: None,
            choices,
            properties,
            items,
        }
    }

    /// Where both say something, what is already here stands.
    fn add(&mut self, other: &Self) {
        self.kind = self.kind.or(other.kind);
        self.is_null |= other.is_null;
        if self.choices.is_empty() || (1..self.choices.len()).contains(&other.choices.len()) {
            self.choices.clone_from(&other.choices);
        }
        for (name, schema) in &other.properties {
            self.properties
                .entry(name)
                .and_modify(|own| *own = Schema::both(own, schema))
                .or_insert_with(|| schema.clone());
        }
        self.items = match (&self.items, &other.items) {
            (Some(own), Some(other)) => Some(Schema::both(own, other)),
            (own, other) => own.as_ref().or(other.as_ref()).cloned(),
        };
        self.required.extend(&other.required);
        self.identity.extend(&other.identity);
        self.identity.sort_unstable();
        self.identity.dedup();
        for (key, value) in &other.keywords {
            self.keywords.entry(key).or_insert(value);
        }
    }

    fn weight(&self) -> usize {
        self.properties.len() + self.required.len() + self.identity.len() + self.choices.len() / 4
    }
}

/// Only short scalars are compared, so that a comparison is one step.
fn same(one: &Value, other: &Value) -> bool {
    !one.is_object() && !one.is_array() && one.as_str().is_none_or(|text| text.len() < 1_000) && one == other
}

fn type_named(name: &str) -> Option<Type> {
    match errand_core::text::first_chars(name, 10).to_lowercase().as_str() {
        "int" | "long" => Some(Type::Integer),
        "float" | "double" => Some(Type::Number),
        "bool" => Some(Type::Boolean),
        name => name.parse().ok(),
    }
}
