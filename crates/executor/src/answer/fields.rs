//! Picks parts of a JSON answer by path, to keep them or to mask them.

use errand_core::{
    arguments::MASK,
    field_path::{FieldPath, Step},
};
use serde_json::{Map, Value};

/// A list on the way is entered whether or not the path says `[]`.
#[derive(Default)]
pub(crate) struct Fields(Vec<Vec<Step>>);

impl Fields {
    pub fn new(entries: &[String]) -> Self {
        let mut paths = Vec::new();
        for entry in entries {
            let as_key = vec![Step::Key(entry.clone())];
            paths.extend(entry.parse::<FieldPath>().ok().map(|path| path.0).filter(|steps| *steps != as_key));
            paths.push(as_key);
        }
        Self(paths)
    }

    /// Conditions call a field `body.iban`. Here that spelling would silently mask nothing, so it counts too.
    pub fn sensitive(entries: &[String]) -> Self {
        let Self(mut paths) = Self::new(entries);
        let in_body = |path: &Vec<Step>| match &path[..] {
            [Step::Key(root), rest @ ..] if root == "body" && !rest.is_empty() => Some(rest.to_vec()),
            _ => None,
        };
        paths.extend(Vec::from_iter(paths.iter().filter_map(in_body)));
        Self(paths)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Drops everything else, and says whether anything was found.
    pub fn select(&self, body: &mut Value) -> bool {
        if !body.is_object() && !body.is_array() {
            *body = Map::new().into();
        }
        keep(body, &self.paths())
    }

    pub fn mask(&self, body: &mut Value, taken: &mut Vec<Value>) {
        if !self.is_empty() {
            mask(body, &self.paths(), taken);
        }
    }

    /// Whether `text` has the last key of any path in it.
    pub fn is_named_in(&self, text: &str) -> bool {
        let last_key = |path: &Vec<Step>| path.iter().rfind(|step| matches!(step, Step::Key(_))).cloned();
        self.0.iter().filter_map(last_key).any(|step| matches!(step, Step::Key(key) if text.contains(&key)))
    }

    /// With no fields, one empty path, which stands for everything.
    pub fn paths(&self) -> Vec<&[Step]> {
        if self.is_empty() { vec![&[]] } else { self.0.iter().map(Vec::as_slice).collect() }
    }
}

/// Says whether any list was longer.
pub(super) fn shorten_lists(value: &mut Value, most: usize) -> bool {
    match value {
        Value::Array(items) => {
            let was_longer = items.len() > most;
            items.truncate(most);
            items.iter_mut().fold(was_longer, |any, item| shorten_lists(item, most) | any)
        }
        Value::Object(members) => members.values_mut().fold(false, |any, member| shorten_lists(member, most) | any),
        _ => false,
    }
}

/// Says whether anything was found.
pub(super) fn keep(value: &mut Value, paths: &[&[Step]]) -> bool {
    let mut found = false;
    match value {
        _ if paths.iter().any(|path| path.is_empty()) => return true,
        Value::Array(items) => {
            let mut index = 0..;
            items.retain_mut(|item| {
                let paths = into_item(paths, index.next().unwrap_or_default());
                let kept = !paths.is_empty() && keep(item, &paths);
                found |= kept;
                // An item that lacks the fields still counts.
                kept || (item.is_object() && !paths.is_empty())
            });
        }
        _ if paths.iter().any(|path| path[0] == Step::Each) => {
            *value = Value::Array(vec![value.take()]);
            return keep(value, paths);
        }
        Value::Object(members) => members.retain(|key, member| {
            let paths = into_member(paths, key);
            let was_empty_list = member.as_array().is_some_and(Vec::is_empty);
            let kept = !paths.is_empty() && (member.is_null() || was_empty_list || keep(member, &paths));
            found |= kept;
            kept
        }),
        _ => {}
    }
    found
}

fn mask(value: &mut Value, paths: &[&[Step]], taken: &mut Vec<Value>) {
    match value {
        _ if paths.is_empty() || value.is_null() => {}
        _ if paths.iter().any(|path| past_lists(path).is_empty() && (path.is_empty() || !value.is_array())) => {
            taken.push(std::mem::replace(value, MASK.into()));
        }
        Value::Array(items) => {
            items.iter_mut().enumerate().for_each(|(n, item)| mask(item, &into_item(paths, n), taken))
        }
        Value::Object(members) => {
            members.iter_mut().for_each(|(key, member)| mask(member, &into_member(paths, key), taken))
        }
        _ => {}
    }
}

pub(super) fn into_item<'a>(paths: &[&'a [Step]], index: usize) -> Vec<&'a [Step]> {
    let follow = |path: &&'a [Step]| match path.first()? {
        Step::Key(_) => Some(*path),
        Step::Each => Some(&path[1..]),
        Step::Index(wanted) => (*wanted == index).then(|| &path[1..]),
    };
    paths.iter().filter_map(follow).collect()
}

pub(super) fn into_member<'a>(paths: &[&'a [Step]], key: &str) -> Vec<&'a [Step]> {
    let follow = |path: &&'a [Step]| match past_lists(path) {
        [Step::Key(wanted), rest @ ..] if wanted == key => Some(rest),
        _ => None,
    };
    paths.iter().filter_map(follow).collect()
}

/// A single element stands for a list of one.
pub(super) fn past_lists(path: &[Step]) -> &[Step] {
    &path[path.iter().take_while(|step| matches!(step, Step::Each | Step::Index(0))).count()..]
}
