//! The secrets in an imported path. Each belongs to its own endpoint, although every import gives them the same names.

use std::{collections::HashMap, sync::LazyLock};

use errand_core::manifest::{Endpoint, Integration};
use regex::{Captures, Regex};

use crate::{names::Names, prose::pattern};

static PATH_KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)secret\.(PATH_KEY\w*)"));

pub fn named_in(endpoint: &Endpoint) -> impl Iterator<Item = &str> {
    PATH_KEY.captures_iter(&endpoint.path).map(|found| found.extract::<1>().1[0])
}

/// Gives `new` the keys of the endpoint that it replaces. Any others are added to `merged` under unused names.
pub fn adopt(new: &mut Endpoint, old: Option<&Endpoint>, imported: &Integration, merged: &mut Integration) {
    let mut stored_keys = old.into_iter().flat_map(named_in);
    let mut renamed = HashMap::new();
    for key in named_in(new) {
        let name = stored_keys.next().map(str::to_owned).unwrap_or_else(|| {
            let name = Names::from_iter(merged.secrets.keys().cloned()).claim(key);
            merged.secrets.insert(name.clone(), imported.secrets.get(key).cloned().flatten());
            name
        });
        renamed.insert(key.to_owned(), name);
    }
    let rename = |found: &Captures<'_>| format!("secret.{}", renamed.get(&found[1]).map_or(&found[1], String::as_str));
    let rows = new.query.values_mut().chain(new.headers.values_mut());
    for template in rows.chain(&mut new.body).chain([&mut new.path]) {
        *template = PATH_KEY.replace_all(template, rename).into_owned();
    }
}
