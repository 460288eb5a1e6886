//! Walks the strings of an entry, and names their places in errors.

use serde_json::{Map, Value};

use crate::{
    error::{Code, Error, Result},
    text::quote,
};

pub type Object = Map<String, Value>;

pub fn invalid(message: impl Into<String>) -> Error {
    Code::InvalidServerConfig.because(message)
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
