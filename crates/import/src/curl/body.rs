//! A command's data as a JSON, form or XML body.

use std::{ops::Range, sync::LazyLock};

use errand_core::{
    manifest::{Condition, ContentFormat, Operator},
    text::{plain, printable},
};
use regex::Regex;
use serde_json::{Map, Value};

use super::{Draft, address::repeated_credential, examples, shell::straightened};
use crate::{
    ImportError, liquid,
    prose::{self, pattern},
};

static GRAPHQL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?s)^[ \t\r\n]*(?:(?:query|mutation|fragment)[ \t\r\n({].*|\{[^\x22]).*\}[ \t\r\n]*$"));
static BARE_PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?-u)(" *: *)(\$\{\w*\}|\$\w+|<[\w -]+>|\{\{\w+\}\})(\s*[,}])"#));

impl Draft {
    pub(super) fn add_body(&mut self, data: &str, content_type: Option<&str>) -> Result<(), ImportError> {
        let declared = content_type.unwrap_or(ContentFormat::Form.content_type());
        let (lower, start) = (declared.to_lowercase(), data.trim_start());
        let json = read_json(data);
        match json {
            _ if lower.starts_with("multipart/") => return Err(unsupported_type("multipart/form-data")),
            Ok(json) => self.add_json(json)?,
            Err(error) if lower.contains("json") || start.starts_with(['{', '[']) && !data.contains('=') => {
                return Err(ImportError::Malformed(format!("its body is not valid JSON ({error})")));
            }
            Err(_) if lower.contains("xml") || start.starts_with('<') => self.add_xml(data.trim())?,
            Err(_) if lower.contains("x-www-form-urlencoded") => self.add_form(data)?,
            Err(_) => return Err(unsupported_type(&printable(declared.split(';').next().unwrap_or_default()))),
        }
        let own = self.endpoint.format.content_type();
        if lower != own {
            self.endpoint.headers.insert("Content-Type".to_owned(), liquid::literal(&prose::line(declared, 200)));
            if content_type.is_none() {
                self.warnings.push(format!(
                    "The command sets no Content-Type, so like curl the tool labels its body a form. \
                     Remove that header if the API wants {own}."
                ));
            }
        }
        Ok(())
    }

    fn add_json(&mut self, json: Value) -> Result<(), ImportError> {
        let Value::Object(members) = &json else {
            self.endpoint.body = Some(self.json_template("body", &json, false)?);
            return Ok(());
        };
        let fixed = self.protocol_keys(members);
        let inferred = members.iter().map(|(name, value)| self.infer(name, &[value], 0).filter(|_| !name.is_empty()));
        match inferred.collect::<Option<Vec<_>>>() {
            Some(parameters) if fixed.is_empty() && !members.is_empty() => {
                for (parameter, example) in parameters.into_iter().zip(members.values()) {
                    self.add(parameter, "body", example.clone())?;
                }
                self.endpoint.body_from_parameters = true;
            }
            _ => {
                let mut templates = Vec::new();
                for (name, value) in members {
                    let template = match value {
                        _ if fixed.contains(&name.as_str()) => liquid::json_literal(value),
                        Value::Object(inner) if name == "variables" && !fixed.is_empty() => self.json_members(inner)?,
                        _ => self.json_template(name, value, false)?,
                    };
                    templates.push((name.as_str(), template));
                }
                self.endpoint.body = Some(liquid::json_object(templates));
            }
        }
        Ok(())
    }

    /// The members that say which operation runs. A model that could set them could run any.
    fn protocol_keys(&mut self, members: &Map<String, Value>) -> &'static [&'static str] {
        let query = members.get("query").and_then(Value::as_str).map(without_comments);
        let query = query.filter(|query| GRAPHQL.is_match(query));
        let (keys, failure): (&[&str], _) = match query {
            Some(_) => (&["query", "operationName"], "body.errors"),
            None if members.contains_key("jsonrpc") => (&["jsonrpc", "method", "id"], "body.error"),
            None => return &[],
        };
        self.endpoint.read_only = query.is_some_and(|query| !query.contains("mutation"));
        self.endpoint.success.push(Condition {
            field: failure.to_owned(),
            op: Operator::Empty,
            ..Condition::default()
        });
        keys
    }

    fn json_template(&mut self, name: &str, value: &Value, is_nested: bool) -> Result<String, ImportError> {
        self.check_room()?;
        if let Some(mut parameter) = self.infer(name, &[value], is_nested.into()) {
            parameter.name = if name.is_empty() { "value" } else { name }.to_owned();
            return Ok(liquid::output(&format!("{} | json", self.add(parameter, "body", value.clone())?)));
        }
        Ok(match value {
            Value::Object(members) => self.json_members(members)?,
            Value::Array(items) => {
                let items: Result<Vec<_>, _> = items.iter().map(|item| self.json_template(name, item, true)).collect();
                format!("[{}]", items?.join(", "))
            }
            Value::Null => "null".to_owned(),
            Value::Number(number) => {
                liquid::output(&format!("{} | to_int", self.secret_variable(name, number.as_str())))
            }
            secret => liquid::output(&format!("{} | json", self.secret_variable(name, &plain(secret)))),
        })
    }

    fn json_members(&mut self, members: &Map<String, Value>) -> Result<String, ImportError> {
        let templates = members.iter().map(|(name, value)| Ok((name.as_str(), self.json_template(name, value, true)?)));
        Ok(liquid::json_object(templates.collect::<Result<Vec<_>, ImportError>>()?))
    }

    fn add_form(&mut self, data: &str) -> Result<(), ImportError> {
        if data.split('&').any(|pair| !pair.is_empty() && pair.find('=').is_none_or(|at| at == 0)) {
            return Err(match examples::is_stand_in(data) {
                true => ImportError::Unsupported(
                    "its body is a variable, which Errand never reads. Write out an example".into(),
                ),
                false => unsupported_type("text that is not all name=value pairs"),
            });
        }
        self.endpoint.format = ContentFormat::Form;
        let (mut lines, mut needs_template) = (Vec::new(), false);
        for (name, value) in examples::pairs(data) {
            self.check_room()?;
            let is_list = value.is_array();
            let variable = match self.infer(&name, &[&value], 0) {
                Some(parameter) => self.add(parameter, "body", value)?,
                None if is_list => return Err(repeated_credential(&name)),
                None => {
                    needs_template = true;
                    self.secret_variable(&name, &plain(&value))
                }
            };
            lines.push(liquid::form_pair(&name, &variable, is_list));
        }
        // Only a template can put a secret or the call's id in a body.
        self.endpoint.body = needs_template.then(|| lines.join("\n"));
        self.endpoint.body_from_parameters = !needs_template;
        Ok(())
    }

    /// The text of each innermost element is a parameter. Attributes are fixed, unless they are credentials.
    fn add_xml(&mut self, data: &str) -> Result<(), ImportError> {
        // The parser recurses, and no document nests deeper than it has tags.
        if data.matches('<').count() - data.matches("</").count() > 500 {
            return Err(ImportError::Unsupported("its XML has more than 500 elements".to_owned()));
        }
        let document = roxmltree::Document::parse(data)
            .map_err(|error| ImportError::Malformed(format!("its body is not well-formed XML, at {}", error.pos())))?;
        let mut holes: Vec<(Range<usize>, String)> = Vec::new();
        for node in document.descendants() {
            if node.is_comment() {
                holes.push((node.range(), String::new()));
            }
            for attribute in node.attributes() {
                self.check_room()?;
                if self.is_credential(attribute.name(), attribute.value()) {
                    let variable = self.secret_variable(attribute.name(), attribute.value());
                    holes.push((attribute.range_value(), liquid::output(&variable)));
                }
            }
            let only_child = node.first_child().filter(|child| child.is_text() && !child.has_siblings());
            let Some((child, text)) = only_child.zip(node.text()).filter(|(_, text)| !text.trim().is_empty()) else {
                continue;
            };
            let (name, end) =
                (node.tag_name().name(), data[..node.range().end].rfind("</").unwrap_or(child.range().end));
            let example = examples::typed(name, text);
            let variable = match self.infer(name, &[&example], 0) {
                Some(parameter) => {
                    self.add(parameter, node.parent_element().map_or("body", |it| it.tag_name().name()), example)?
                }
                None => self.secret_variable(name, text),
            };
            holes.push((child.range().start..end, liquid::output(&variable)));
        }
        let (mut template, mut end) = (String::new(), 0);
        for (range, output) in holes {
            template += &(liquid::literal(data.get(end..range.start).unwrap_or_default()) + &output);
            end = range.end;
        }
        self.endpoint.body = Some(template + &liquid::literal(data.get(end..).unwrap_or_default()));
        self.endpoint.format = ContentFormat::Xml;
        self.endpoint.response_format = errand_core::manifest::ResponseFormat::Xml;
        Ok(())
    }
}

fn without_comments(graphql: &str) -> String {
    graphql.split_inclusive('\n').filter(|line| !line.trim_start().starts_with('#')).collect()
}

/// Also as documentation writes it: with curled quotes, or a placeholder in place of a number.
fn read_json(data: &str) -> serde_json::Result<Value> {
    serde_json::from_str(data).or_else(|error| {
        serde_json::from_str(&BARE_PLACEHOLDER.replace_all(&straightened(data), "$1\"$2\"$3")).map_err(|_| error)
    })
}

fn unsupported_type(what: &str) -> ImportError {
    ImportError::Unsupported(format!("its body is {what}, and tools send JSON, form or XML bodies"))
}
