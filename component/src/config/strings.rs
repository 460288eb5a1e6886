//! Walks the strings of an entry, and names their places in errors.

use mcpo_tools_shared::{Code, Error, Result};
use serde_json::{Map, Value};
use wildmatch::WildMatch;

use crate::text::quote;

pub type Object = Map<String, Value>;

pub fn invalid(message: impl std::fmt::Display) -> Error {
    Code::InvalidServerConfig.because(message)
}

/// The items of a list. Any other value has none.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The members of an object. Any other value has none.
pub fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

pub fn is_glob(text: &str) -> bool {
    text.contains(['*', '?'])
}

/// Whether `glob` surely matches every tool that `other`, a name or a glob, matches.
pub fn covers(glob: &str, other: &str) -> bool {
    // A `?` would match the other's `*` as one character.
    let is_comparable = is_glob(glob) && !(glob.contains('?') && other.contains('*'));
    glob == other || (is_comparable && WildMatch::new(glob).matches(other))
}

/// Adds a list of names to an entry, a rule or a project, so that both restrictions hold.
pub fn tighten(object: &mut Object, key: &str, tools: &Value) {
    match object.get_mut(key) {
        Some(Value::Array(old)) if key == "enabledTools" => {
            let is_within = |tool: &Value, other: &Value| {
                tool.as_str().zip(other.as_str()).is_some_and(|(tool, glob)| covers(glob, tool))
            };
            let narrower = |new: &&Value| !old.contains(new) && old.iter().any(|tool| is_within(new, tool));
            let narrower: Vec<_> = items(tools).filter(narrower).cloned().collect();
            old.retain(|tool| items(tools).any(|new| is_within(tool, new)));
            old.extend(narrower);
        }
        Some(Value::Array(old)) => {
            let new: Vec<_> = items(tools).filter(|tool| !old.contains(tool)).cloned().collect();
            old.extend(new);
        }
        // The old value is not a list. Validation refuses the entry later.
        Some(other) if !other.is_null() => {}
        _ => drop(object.insert(key.into(), tools.clone())),
    }
}

/// Keys as a message names them: `"env.TOKEN"`.
pub fn place(keys: &[String]) -> String {
    quote(&keys.join("."))
}

/// Calls `visit` on each string within `value`, with the keys that lead to it.
pub fn each_string<'a>(value: &'a Value, keys: &mut Vec<String>, visit: &mut impl FnMut(&[String], &'a str)) {
    match value {
        Value::String(text) => visit(keys, text),
        Value::Array(items) => {
            for item in items {
                each_string(item, keys, visit);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                keys.push(key.clone());
                each_string(member, keys, visit);
                keys.pop();
            }
        }
        _ => {}
    }
}

/// As [`each_string`], for a `visit` that changes strings or refuses them.
pub fn edit_strings(
    value: &mut Value,
    keys: &mut Vec<String>,
    visit: &mut impl FnMut(&[String], &mut String) -> Result<()>,
) -> Result<()> {
    match value {
        Value::String(text) => visit(keys, text)?,
        Value::Array(items) => {
            for item in items {
                edit_strings(item, keys, visit)?;
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                keys.push(key.clone());
                edit_strings(member, keys, visit)?;
                keys.pop();
            }
        }
        _ => {}
    }
    Ok(())
}
