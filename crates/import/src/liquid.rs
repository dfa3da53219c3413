//! Writing the templates of an imported endpoint.

use errand_core::manifest::Endpoint;

/// Within what the template engine compiles, and what a header or a URL holds.
const MAX_TEMPLATE_BYTES: usize = 60_000;

pub fn templates(endpoint: &Endpoint) -> impl Iterator<Item = &String> {
    endpoint.query.values().chain(endpoint.headers.values()).chain(&endpoint.body).chain([&endpoint.path])
}

pub fn has_oversized_template(endpoint: &Endpoint) -> bool {
    templates(endpoint).any(|template| template.len() > MAX_TEMPLATE_BYTES)
}

/// Fixed text, whatever is in it.
pub fn literal(text: &str) -> String {
    // A brace at the end could join the one that starts the next output.
    if !(text.contains("{{") || text.contains("{%") || text.ends_with('{')) {
        return text.to_owned();
    }
    // Nothing in the text can end a block that closes after each of its braces.
    let guarded = |piece: &str| match piece.strip_suffix('{') {
        Some(before) => format!("{before}{{% raw %}}{{{{% endraw %}}"),
        None => piece.to_owned(),
    };
    text.split_inclusive('{').map(guarded).collect()
}

/// Fixed text in a path, where a brace would start an output.
pub fn path_literal(text: &str) -> String {
    const ENCODED: &percent_encoding::AsciiSet =
        &percent_encoding::CONTROLS.add(b' ').add(b'{').add(b'}').add(b'"').add(b'<').add(b'>').add(b'\\').add(b'#');
    percent_encoding::utf8_percent_encode(text, ENCODED).to_string()
}

pub fn output(expression: &str) -> String {
    format!("{{{{ {expression} }}}}")
}

pub fn path_output(name: &str) -> String {
    format!("{{{{{name}}}}}")
}

/// Keeps each value that stands between quotes, as in OData's `Users('…')`, from closing them.
pub fn with_quotes_kept(path: &str) -> String {
    let mut open_quote = None;
    let kept = |piece: &str| {
        for quote in percent_encoding::percent_decode_str(piece).filter(|byte| b"'\"".contains(byte)) {
            open_quote = open_quote.map_or(Some(quote), |open| (open != quote).then_some(open));
        }
        match piece.strip_suffix("}}").zip(open_quote) {
            Some((output, b'\'')) => format!("{}|odata_escape}}}}", output.trim_end()),
            // Languages with double quotes escape them with a backslash, as SOQL does.
            Some((output, _)) => format!("{}|soql_escape}}}}", output.trim_end()),
            None => piece.to_owned(),
        }
    };
    path.split_inclusive("}}").map(kept).collect()
}

pub fn secret(name: &str) -> String {
    output(&format!("secret.{name}"))
}

/// A JSON object, from each member's name and template.
pub fn json_object<'a>(members: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let member = |(name, value): (&str, String)| format!("{}: {value}", json_literal(&name.into()));
    format!("{{ {} }}", members.into_iter().map(member).collect::<Vec<_>>().join(", "))
}

pub fn json_literal(value: &serde_json::Value) -> String {
    literal(&value.to_string())
}

/// One line of a form. A list repeats its key.
pub fn form_pair(key: &str, expression: &str, is_list: bool) -> String {
    let key: String = form_urlencoded::byte_serialize(key.as_bytes()).collect();
    match is_list {
        true => format!("{{% for item in {expression} %}}{key}={{{{ item }}}}&{{% endfor %}}"),
        false => format!("{key}={}", output(expression)),
    }
}

/// Whether an output or tag of the template has this word in it.
pub fn mentions(template: &str, name: &str) -> bool {
    let code = template.split('{').skip(1).filter_map(|piece| Some(piece.split_once('}')?.0));
    code.flat_map(|code| code.split(|c: char| !c.is_alphanumeric() && c != '_')).any(|word| word == name)
}
