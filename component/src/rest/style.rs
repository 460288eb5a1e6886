//! Writes one value in its `style`, as OpenAPI's table of examples has it.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::operation::{Format, Style};
use crate::json::Json;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// A string's content, and any other value as it was written.
pub fn plain(value: Json<'_>) -> Cow<'_, str> {
    value.text().unwrap_or(value.as_str().into())
}

/// An array's items, an object's members, or the one value. A null is no value.
fn pieces(value: Json<'_>, style: Style) -> Vec<(Option<Cow<'_, str>>, Cow<'_, str>)> {
    if style == Style::Json {
        return vec![(None, value.as_str().into())];
    }
    if !value.is_array() && !value.is_object() {
        return vec![(None, plain(value))];
    }
    let given = value.children().filter(|child| child.value.as_str() != "null");
    given.map(|child| (child.key.and_then(Json::text), plain(child.value))).collect()
}

/// For a path or a header. `escape` is applied to all but the style's own delimiters.
pub fn joined(name: &str, value: Json, Format { style, explodes }: Format, escape: fn(&str) -> String) -> String {
    let name = escape(name);
    let (start, delimiter): (String, String) = match (style, explodes) {
        (Style::Label, true) => (".".into(), ".".into()),
        (Style::Label, false) => (".".into(), ",".into()),
        (Style::Matrix, true) => (";".into(), ";".into()),
        (Style::Matrix, false) => (format!(";{name}="), ",".into()),
        (Style::Delimited(delimiter), _) => (String::new(), escape(&delimiter.to_string())),
        (Style::Simple | Style::Form | Style::DeepObject | Style::Json, _) => (String::new(), ",".into()),
    };
    let piece = |(key, text): (Option<Cow<str>>, Cow<str>)| match key {
        Some(key) => format!("{}{}{}", escape(&key), if explodes { "=" } else { &delimiter }, escape(&text)),
        None if explodes && style == Style::Matrix => format!("{name}={}", escape(&text)),
        None => escape(&text),
    };
    start + &Vec::from_iter(pieces(value, style).into_iter().map(piece)).join(&delimiter)
}

/// For a query or a form: each `name=value`, encoded.
pub fn pairs(name: &str, value: Json, format: Format) -> Vec<String> {
    let pair = |name: &str, text: &str| format!("{}={}", encode(name), encode(text));
    match format.style {
        _ if value.as_str() == "null" => Vec::new(),
        Style::DeepObject if value.is_array() || value.is_object() => {
            let inner = value.children().enumerate().flat_map(|(index, child)| {
                let key = child.key.and_then(Json::text).unwrap_or_else(|| index.to_string().into());
                pairs(&format!("{name}[{key}]"), child.value, format)
            });
            inner.collect()
        }
        _ if format.explodes => {
            pieces(value, format.style).iter().map(|(key, text)| pair(key.as_deref().unwrap_or(name), text)).collect()
        }
        _ => vec![format!("{}={}", encode(name), joined(name, value, format, encode))],
    }
}
