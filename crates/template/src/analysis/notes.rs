//! The names that a template reads and sets, and which outputs each of them can reach.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
    sync::Arc,
};

use indexmap::IndexSet;

use crate::scope::NAMESPACES;

/// Taken in source order while parsing.
#[derive(Default)]
pub struct Notes {
    /// The names that are set on every way to the place being parsed.
    pub surely_set: IndexSet<String>,
    ever_set: HashSet<String>,
    loop_variables: Vec<String>,
    reads: Vec<Read>,
    /// By output, the reads that make its value.
    outputs: Vec<Range<usize>>,
    /// The reads whose values go into a variable.
    flows: Vec<(Range<usize>, String)>,
    tables: Vec<(String, usize)>,
}

#[derive(Debug)]
pub struct Read {
    pub name: String,
    /// The fixed name after it, as in `secret.KEY`.
    pub field: Option<String>,
    pub at: usize,
    /// Whether the template itself may have set it by then.
    pub own: bool,
    surely_own: bool,
    in_loop: bool,
}

#[derive(Debug)]
pub struct Facts {
    pub reads: Vec<Read>,
    pub tables: Vec<(String, usize)>,
    pub parameters: Vec<String>,
    pub reads_request: bool,
    /// By output, whether it derives from a secret. `None` if the template reads no secret.
    pub secret_outputs: Option<Arc<[bool]>>,
    /// By output, whether it derives from an argument.
    pub argument_outputs: Vec<bool>,
}

impl Notes {
    /// Marks the start of the reads that an `output`, `define` or `flow` is about to claim.
    pub fn mark(&self) -> usize {
        self.reads.len()
    }

    pub fn read(&mut self, name: &str, field: Option<&str>, at: usize) {
        let in_loop = self.in_loop();
        let of_loop = (in_loop && name == "forloop") || self.loop_variables.iter().any(|variable| variable == name);
        self.reads.push(Read {
            name: name.into(),
            field: field.map(Into::into),
            at,
            own: of_loop || self.ever_set.contains(name),
            surely_own: of_loop || self.surely_set.contains(name),
            in_loop,
        });
    }

    /// Where it stands, if just one name outside the namespaces was read since `mark`.
    pub fn only_variable_since(&self, mark: usize) -> Option<usize> {
        let mut variables = self.reads[mark..].iter().filter(|read| !NAMESPACES.contains(&read.name.as_str()));
        variables.next().filter(|_| variables.next().is_none()).map(|read| read.at)
    }

    pub fn table(&mut self, name: &str, at: usize) {
        self.tables.push((name.into(), at));
    }

    /// Gives the next output its id.
    pub fn output(&mut self, mark: usize) -> usize {
        self.outputs.push(mark..self.reads.len());
        self.outputs.len() - 1
    }

    pub fn flow(&mut self, name: &str, mark: usize) {
        self.flows.push((mark..self.reads.len(), name.into()));
    }

    pub fn define(&mut self, name: &str, mark: usize) {
        self.flow(name, mark);
        self.set(name);
    }

    pub fn enter_capture(&self) -> usize {
        self.outputs.len()
    }

    /// A capture takes its value from its outputs, not from its conditions.
    pub fn leave_capture(&mut self, name: &str, first_output: usize) {
        self.flows.extend(self.outputs[first_output..].iter().map(|reads| (reads.clone(), name.into())));
        self.set(name);
    }

    pub fn enter_loop(&mut self, variable: &str) {
        self.loop_variables.push(variable.into());
    }

    pub fn leave_loop(&mut self) {
        self.loop_variables.pop();
    }

    pub fn in_loop(&self) -> bool {
        !self.loop_variables.is_empty()
    }

    pub fn into_facts(mut self) -> Facts {
        // A later turn of a loop sees what is set further down in its body.
        for read in &mut self.reads {
            read.own |= read.in_loop && self.ever_set.contains(&read.name);
        }
        let reads_from = |namespace: &str| self.reads.iter().any(|read| read.name == namespace);
        let outside = |read: &Read| !NAMESPACES.contains(&read.name.as_str());
        let parameters = self.reads.iter().filter(|read| outside(read) && !read.own).map(|read| read.name.clone());
        Facts {
            parameters: parameters.collect::<IndexSet<_>>().into_iter().collect(),
            reads_request: reads_from("request"),
            secret_outputs: reads_from("secret").then(|| self.reached_by(|read| read.name == "secret").into()),
            argument_outputs: self.reached_by(|read| outside(read) && !read.surely_own),
            reads: self.reads,
            tables: self.tables,
        }
    }

    fn set(&mut self, name: &str) {
        self.ever_set.insert(name.into());
        self.surely_set.insert(name.into());
    }

    /// By output, whether a source's value can get there, through any number of variables.
    fn reached_by(&self, is_source: impl Fn(&Read) -> bool) -> Vec<bool> {
        let mut feeds: HashMap<&str, Vec<&str>> = HashMap::new();
        let mut pending = Vec::new();
        for (reads, variable) in &self.flows {
            for read in &self.reads[reads.clone()] {
                if is_source(read) { &mut pending } else { feeds.entry(&read.name).or_default() }
                    .push(variable.as_str());
            }
        }
        let mut reached = HashSet::new();
        while let Some(variable) = pending.pop() {
            reached.insert(variable);
            pending.extend(feeds.remove(variable).into_iter().flatten());
        }
        let carries = |read: &Read| is_source(read) || reached.contains(read.name.as_str());
        self.outputs.iter().map(|reads| self.reads[reads.clone()].iter().any(carries)).collect()
    }
}
