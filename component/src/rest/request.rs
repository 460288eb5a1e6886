//! From a call's arguments to a request. An argument only ever fills its own place in that.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use super::{
    operation::{BODY, Operation, Parameter, Place, Style},
    style::{encode, joined, pairs},
};
use crate::{internal::HttpRequest, json::Json, limits, text::quote};

/// What a path's own text may have that a URL cannot.
const NOT_IN_PATHS: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'^').add(b'|').add(b'}');

/// The names in the braces of a path.
pub fn placeholders(template: &str) -> impl Iterator<Item = &str> {
    template.split('{').skip(1).map(|rest| rest.split_once('}').map_or(rest, |(name, _)| name))
}

pub fn check_template(template: &str) -> Result<(), String> {
    let is_closed = template.split('{').skip(1).all(|rest| rest.contains('}'));
    if !template.starts_with('/') || template.contains(['?', '\\']) || !is_closed || climbs(template) {
        return Err("its path is not one below the service's address".into());
    }
    Ok(())
}

/// Whether a server might take a part of this for `.` or `..`. Some decode a path before they split it, take a
/// backslash for a slash, or drop what follows a semicolon.
fn climbs(path: &str) -> bool {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    decoded.split(['/', '\\']).any(|segment| [".", ".."].contains(&segment.split(';').next().unwrap_or_default()))
}

/// `params` are those of a `tools/call`. The error says what is wrong with the arguments.
pub fn make_request(operation: &str, params: &str) -> Result<HttpRequest, String> {
    let operation: Operation = serde_json::from_str(operation).map_err(|error| error.to_string())?;
    let given = Json::parse(params).ok().and_then(|params| params.get("arguments")).unwrap_or(Json::NULL);
    if !given.is_object() && given.as_str() != "null" {
        return Err("the arguments must be an object".into());
    }
    given.compact().ok_or_else(|| limits::too_deep("an argument").message)?;
    let mut arguments = BTreeMap::new();
    for (name, value) in given.members() {
        if arguments.insert(name.clone(), value).is_some() {
            return Err(format!("the argument {} is given twice", quote(&name)));
        }
    }

    let mut in_path = BTreeMap::new();
    let mut query = Vec::new();
    let mut headers = Vec::from_iter(operation.accept.clone().map(|accept| ("accept".to_owned(), accept)));
    for parameter @ Parameter { name, argument, format, .. } in &operation.parameters {
        let Some(value) = arguments.remove(argument.as_str()).filter(|value| value.as_str() != "null") else {
            continue;
        };
        match parameter.place {
            Place::Path => drop(in_path.insert(name.as_str(), joined(name, value, *format, encode))),
            Place::Query => query.extend(pairs(name, check_keys(parameter, value)?, *format)),
            Place::Header => match joined(name, value, *format, str::to_owned) {
                text if text.contains(|c: char| c.is_control() && c != '\t') => {
                    return Err(format!("{} is a header, and cannot have a control character", quote(argument)));
                }
                text => headers.push((name.clone(), text)),
            },
        }
    }
    let mut body = None;
    if let Some(form) = &operation.body
        && let Some(value) = arguments.remove(BODY)
    {
        let (media_type, bytes) = form.write(value)?;
        headers.push(("content-type".into(), media_type));
        body = Some(bytes);
    }
    if let Some(unknown) = arguments.keys().next() {
        return Err(format!("the operation has no argument {}", quote(unknown)));
    }
    Ok(HttpRequest {
        path: fill(&operation.path, &in_path)?,
        method: operation.method,
        query: query.join("&"),
        headers,
        body,
    })
}

/// The keys of an object may become names in the query.
fn check_keys<'a>(parameter: &Parameter, value: Json<'a>) -> Result<Json<'a>, String> {
    let is_refused = |key: &str| match parameter.format.style {
        Style::DeepObject | Style::Json => false,
        _ => parameter.format.explodes && parameter.keys.iter().all(|known| known != key),
    };
    match value.members().find(|(key, _)| is_refused(key)) {
        Some((key, _)) => Err(format!("{} has no key {}", quote(&parameter.argument), quote(&key))),
        None => Ok(value),
    }
}

fn fill(template: &str, values: &BTreeMap<&str, String>) -> Result<String, String> {
    let literal = |text| utf8_percent_encode(text, NOT_IN_PATHS).to_string();
    let mut parts = template.split('{');
    let mut path = literal(parts.next().unwrap_or_default());
    for (name, rest) in parts.filter_map(|part| part.split_once('}')) {
        // With an empty value, the path could be that of another operation.
        let value = values.get(name).filter(|value| !value.is_empty());
        path +=
            value.ok_or_else(|| format!("{} is a part of the path, and must not be missing or empty", quote(name)))?;
        path += &literal(rest);
    }
    if climbs(&path) { Err("a part of the path cannot be . or ..".into()) } else { Ok(path) }
}
