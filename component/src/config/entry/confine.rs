//! An entry's `confine`.

use serde_json::Value;

use super::download;
use crate::{config::strings::invalid, error::Result, seam::Confinement, text::quote};

const SHAPE: &str = r#"confine must be true, or like {"read": [paths], "write": [paths], "network": false}"#;

pub fn is_asked_for(entry: &Value) -> bool {
    !matches!(entry["confine"], Value::Null | Value::Bool(false))
}

/// A restriction that is misspelt, or cannot apply, is refused. It must not be taken for no restriction.
pub fn read(entry: &Value) -> Result<Option<Confinement>> {
    if !is_asked_for(entry) {
        return Ok(None);
    }
    let Some(command) = entry["command"].as_str() else {
        return Err(invalid("confine is for a local program, and this server is remote"));
    };
    let mut confinement = Confinement { read: Vec::new(), write: Vec::new(), network: true, download: None };
    if entry["confine"] != true {
        for (key, value) in entry["confine"].as_object().ok_or_else(|| invalid(SHAPE))? {
            match key.as_str() {
                "read" => confinement.read = paths(value).ok_or_else(|| invalid(SHAPE))?,
                "write" => confinement.write = paths(value).ok_or_else(|| invalid(SHAPE))?,
                "network" => confinement.network = value.as_bool().ok_or_else(|| invalid(SHAPE))?,
                _ => return Err(invalid(format!("{SHAPE}, and has the unknown key {}", quote(key)))),
            }
        }
    }
    let args: Vec<_> = entry["args"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    confinement.download = download::arguments(command, &args);
    Ok(Some(confinement))
}

fn paths(list: &Value) -> Option<Vec<String>> {
    let path = |item: &Value| item.as_str().filter(|path| !path.is_empty() && !path.contains('\0')).map(String::from);
    list.as_array()?.iter().map(path).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn anything_doubtful_is_refused() {
        for confine in [
            json!("true"),
            json!(0),
            json!({ "netwrok": false }),
            json!({ "network": "no" }),
            json!({ "read": "/a" }),
            json!({ "write": [""] }),
        ] {
            assert!(read(&json!({ "command": "x", "confine": confine })).is_err(), "{confine}");
        }
        assert!(read(&json!({ "url": "http://a", "confine": true })).is_err());
        assert!(read(&json!({ "command": "x", "confine": {} })).unwrap().unwrap().network);
    }
}
