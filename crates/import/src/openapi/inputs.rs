//! The parameters of an operation's path, query, headers and cookies.

use std::{rc::Rc, sync::LazyLock};

use errand_core::{
    manifest::{ListStyle, ParameterType as Type},
    text::{plain, printable},
    validate::header_name,
};
use indexmap::IndexMap;
use regex::Regex;
use serde_json::Value;

use super::{
    Skip,
    document::{Document, Found, Node},
    operation::{Draft, Giver},
    schema::{short_scalar, writable},
    shape::{Schema, Shape},
};
use crate::{liquid, prose};

static PATH_VARIABLE: LazyLock<Regex> = LazyLock::new(|| prose::pattern(r"\{+([^{}]*)\}+"));
/// OpenAPI says to ignore the first two as parameters. Errand sets the others itself.
const IGNORED_HEADERS: [&str; 4] = ["accept", "content-type", "accept-encoding", "user-agent"];

/// Parameter objects by their place and name.
pub type Declared<'a> = IndexMap<(&'a str, String), &'a Value>;

/// An operation's own parameters replace those of its path.
pub fn declared<'a>(document: &Document<'a>, found: &Found<'a>) -> Result<Declared<'a>, Skip> {
    let mut declared = Declared::new();
    for parameter in found.item.list("parameters").iter().chain(found.operation.list("parameters")) {
        document.spend(5)?;
        let parameter = document.resolve(parameter)?;
        let (place, name) = (parameter.text("in"), parameter.text("name"));
        if place.len() < 20 && ((1..=200).contains(&name.len()) || place == "body") {
            let name = if place == "header" { name.to_lowercase() } else { printable(name) };
            declared.insert((place, name), parameter);
        }
    }
    Ok(declared)
}

/// How a list is written, from Swagger's `collectionFormat` or from `style` and `explode`.
pub fn list_style(declared: &Value, is_swagger: bool) -> Option<ListStyle> {
    let explodes = declared.flag("explode");
    match if is_swagger { declared.text("collectionFormat") } else { declared.text("style") } {
        "multi" => None,
        "deepObject" => Some(ListStyle::Brackets),
        _ if explodes == Some(true) => None,
        "pipes" | "pipeDelimited" => Some(ListStyle::Pipe),
        "ssv" | "spaceDelimited" => Some(ListStyle::Space),
        _ if is_swagger || explodes == Some(false) => Some(ListStyle::Comma),
        _ => None,
    }
}

impl<'a> Draft<'_, 'a> {
    pub fn add_path(&mut self, path: &str, declared: &Declared<'a>) -> Result<(), Skip> {
        self.shapes.document.spend(path.len() / 10)?;
        // A fragment only keeps two operations on one path apart, and `{?a,b}` repeats the query's parameters.
        let path = path.split('#').next().and_then(|path| path.split("{?").next()).unwrap_or_default();
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        if path.to_lowercase().replace("%2e", ".").split('/').any(|segment| matches!(segment, "." | "..")) {
            return Err(Skip::DotSegment);
        }
        let (mut template, mut end, mut written) = (String::new(), 0, IndexMap::<&str, String>::new());
        for found in PATH_VARIABLE.captures_iter(path) {
            let (whole, [name]) = found.extract();
            let start = found.get(0).map_or(end, |it| it.start());
            template += &liquid::path_literal(&path[end..start]);
            end = start + whole.len();
            if !written.contains_key(name) {
                if let Some(reserved) = name.strip_prefix('+') {
                    self.warnings.push(format!(
                        "`{}` may hold slashes, but a value always stays in one segment. Write out its segments in the path.",
                        printable(reserved)
                    ));
                }
                let bare = name.trim_matches(['+', '*', ' ']);
                let parameter = [name, bare].iter().find_map(|name| declared.get(&("path", printable(name))).copied());
                // In `/keys/{api_key}` the key is the thing acted on, and not the caller's own.
                let is_member = template.ends_with("s/");
                written.insert(name, self.path_variable(bare, parameter.unwrap_or(&Value::Null), is_member)?);
            }
            template += &written[name];
        }
        template += &liquid::path_literal(&path[end..]);
        let mut separator = "?";
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            if declared.contains_key(&("query", printable(key))) {
                continue;
            }
            if let Some(name) = value.strip_prefix('{').and_then(|it| it.strip_suffix('}')).filter(|_| !key.is_empty())
            {
                let parameter = declared.get(&("path", printable(name))).copied();
                let value = self.path_variable(name, parameter.unwrap_or(&Value::Null), false)?;
                self.endpoint.query.insert(key.to_owned(), value);
            } else {
                template.extend([std::mem::replace(&mut separator, "&"), &liquid::path_literal(pair)]);
            }
        }
        self.endpoint.path = liquid::with_quotes_kept(&template);
        Ok(())
    }

    pub fn add_inputs(&mut self, declared: &Declared<'a>, query_needs_rows: bool) -> Result<(), Skip> {
        let mut cookies = String::new();
        for ((place, key), parameter) in declared {
            let name = parameter.text("name");
            let template = match *place {
                "header" if IGNORED_HEADERS.contains(&key.as_str()) || header_name(name).is_err() => continue,
                "cookie" if header_name(name).is_err() => continue,
                "query" | "header" | "cookie" => self.input(place, parameter, query_needs_rows)?,
                _ => continue,
            };
            match (*place, template) {
                (_, None) => {}
                ("query", Some(template)) => drop(self.endpoint.query.insert(name.to_owned(), template)),
                ("header", Some(template)) => drop(self.endpoint.headers.insert(name.to_owned(), template)),
                (_, Some(template)) => {
                    cookies += &format!(
                        "{{% capture crumb %}}{template}{{% endcapture %}}\
                         {{% if crumb != '' %}}; {name}={{{{ crumb | replace: ';', '%3B' }}}}{{% endif %}}"
                    );
                }
            }
        }
        if !cookies.is_empty() {
            self.endpoint.headers.retain(|name, _| !name.eq_ignore_ascii_case("cookie"));
            let line = format!("{{% capture jar %}}{cookies}{{% endcapture %}}{{{{ jar | remove_first: '; ' }}}}");
            self.endpoint.headers.insert("Cookie".to_owned(), line);
        }
        Ok(())
    }

    pub fn shape_of(&mut self, parameter: &'a Value) -> Result<Rc<Shape<'a>>, Skip> {
        let in_content = parameter["content"].members().next().map(|(_, media)| &media["schema"]);
        self.shapes.of(&Schema::Written(parameter.get("schema").or(in_content).unwrap_or(parameter)))
    }

    fn path_variable(&mut self, name: &str, declared: &'a Value, is_member: bool) -> Result<String, Skip> {
        let (shape, description) = (self.shape_of(declared)?, declared.text("description"));
        if !is_member && let Giver::Errand(variable) = self.giver("path", name, description, true) {
            return Ok(liquid::output(&variable));
        }
        let (style, explodes) = (declared.text("style"), declared.flag("explode") == Some(true));
        let named = format!(";{}=", liquid::path_literal(name));
        let (start, separator) = match (style, explodes) {
            ("matrix", true) if shape.kind == Some(Type::Object) => (";", ";"),
            ("matrix", _) => (named.as_str(), ","),
            ("label", true) => (".", "."),
            ("label", false) => (".", ","),
            _ => ("", ","),
        };
        let output = |draft: &mut Self, name: &str, shape, description: &str| {
            let root = draft.add("path", name, shape, true, description)?.ok_or(Skip::TooWide)?;
            root.parameter.wire_name = None;
            match root.parameter.kind {
                Type::Object => Err(Skip::Parameter(printable(name), "puts an object of unknown keys in the path")),
                _ => Ok(liquid::path_output(&root.parameter.name)),
            }
        };
        match shape.kind {
            Some(Type::Array) if explodes && !start.is_empty() => {
                Err(Skip::Parameter(printable(name), "is a list in the path that is not joined by commas"))
            }
            Some(Type::Object) if !shape.properties.is_empty() => {
                let mut pairs = Vec::new();
                for (key, shape, _) in writable(&mut self.shapes, &shape)? {
                    let joint = if explodes { "=" } else { "," };
                    pairs.push(format!("{}{joint}{}", liquid::path_literal(key), output(self, key, shape, "")?));
                }
                Ok(format!("{start}{}", pairs.join(separator)))
            }
            _ => Ok(format!("{start}{}", output(self, name, shape, description)?)),
        }
    }

    /// Adds the parameter, and gives the template that sends it unless the executor does so unasked.
    fn input(&mut self, place: &str, declared: &'a Value, query_needs_rows: bool) -> Result<Option<String>, Skip> {
        let (name, description) = (declared.text("name"), declared.text("description"));
        let required = declared.flag("required") == Some(true);
        match self.giver(place, name, description, required) {
            Giver::Model => {}
            Giver::Errand(variable) => return Ok(Some(liquid::output(&variable))),
            Giver::Nobody => return Ok(None),
        }
        let shape = self.shape_of(declared)?;
        if let Some(value) = fixed_value(place, name, &shape, required) {
            return Ok(Some(liquid::literal(&prose::line(&plain(value), 200))));
        }
        let (in_query, is_swagger) = (place == "query", self.shapes.document.is_swagger);
        let style = list_style(declared, is_swagger);
        let as_json = declared["content"].members().any(|(media, _)| media.contains("json"));
        if in_query && !as_json && style.is_none() && shape.kind == Some(Type::Object) {
            if shape.properties.is_empty() {
                self.warnings.push(format!(
                    "`{}` stands for query parameters that the document does not list. Add those that you need.",
                    printable(name)
                ));
            }
            return self.spread(&shape, required, query_needs_rows).map(|()| None);
        }
        let Some(root) = self.add(place, name, shape, required, description)? else { return Ok(None) };
        let variable = root.parameter.name.clone();
        let template = match (root.parameter.kind, style) {
            _ if as_json => liquid::output(&format!("{variable} | json")),
            (Type::Array, _) if declared["collectionFormat"] == "tsv" => {
                liquid::output(&format!("{variable} | join: '\t'"))
            }
            (Type::Array, _) if !in_query => liquid::output(&format!("{variable} | join: ','")),
            (Type::Object, Some(ListStyle::Pipe)) => pairs(&variable, "|", "|"),
            (Type::Object, Some(ListStyle::Space)) => pairs(&variable, " ", " "),
            (Type::Object, Some(ListStyle::Comma)) => pairs(&variable, ",", ","),
            (Type::Object, _) if !in_query => {
                pairs(&variable, if declared["explode"] == true { "=" } else { "," }, ",")
            }
            (kind, _) => {
                let doubles_brackets = style == Some(ListStyle::Brackets) && name.ends_with("[]");
                root.parameter.style = style.filter(|_| kind == Type::Array && !doubles_brackets);
                root.inner_style = style.filter(|style| *style == ListStyle::Brackets);
                if in_query && !query_needs_rows {
                    return Ok(None);
                }
                liquid::output(&variable)
            }
        };
        root.parameter.wire_name = None;
        Ok(Some(template))
    }

    /// An exploded object is sent as its properties, so those are the parameters.
    fn spread(&mut self, object: &Shape<'a>, required: bool, query_needs_rows: bool) -> Result<(), Skip> {
        for (name, shape, needed) in writable(&mut self.shapes, object)? {
            let template = match self.giver("query", name, shape.text("description"), required && needed) {
                Giver::Model => {
                    let root = self.add("query", name, shape, required && needed, "")?;
                    root.filter(|_| query_needs_rows).map(|root| liquid::output(&root.parameter.name))
                }
                Giver::Errand(variable) => Some(liquid::output(&variable)),
                Giver::Nobody => None,
            };
            self.endpoint.query.extend(template.map(|template| (name.to_owned(), template)));
        }
        Ok(())
    }
}

/// A value that leaves the model nothing to decide: the only one allowed, or the API version that the document describes.
fn fixed_value<'a>(place: &str, name: &str, shape: &Shape<'a>, required: bool) -> Option<&'a Value> {
    let name = name.to_lowercase().replace('_', "-");
    let is_version = name.ends_with("api-version") || place == "header" && name.ends_with("-version");
    match shape.choices[..] {
        [only] if required || is_version => short_scalar(only),
        _ if is_version => short_scalar(shape.keyword("default")),
        _ => None,
    }
}

fn pairs(object: &str, joint: &str, separator: &str) -> String {
    format!(
        "{{% for pair in {object} %}}{{{{ pair[0] }}}}{joint}{{{{ pair[1] }}}}\
         {{% unless forloop.last %}}{separator}{{% endunless %}}{{% endfor %}}"
    )
}
