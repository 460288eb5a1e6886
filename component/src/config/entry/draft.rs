//! An entry on its way to mcpo's form. Changes and errors name keys and never values, which may be
//! secrets.

use mcpo_tools_shared::Result;
use serde_json::Value;

use crate::{
    config::strings::{Object, invalid},
    text::quote,
};

pub struct Draft {
    pub entry: Object,
    pub changes: Vec<String>,
}

impl Draft {
    pub fn note(&mut self, change: impl Into<String>) {
        self.changes.push(change.into());
    }

    /// Sets `key` to a value that was given under `from`. If the entry has the key already, the two values must agree.
    pub fn merge(&mut self, key: &str, value: Value, from: &str) -> Result<()> {
        let Some(present) = self.entry.get_mut(key) else {
            self.entry.insert(key.into(), value);
            return Ok(());
        };
        if *present == value {
            return Ok(());
        }
        match (present, value) {
            (Value::Array(present), Value::Array(more)) if key == "disabledTools" => present.extend(more),
            (Value::Object(present), Value::Object(more)) if more.keys().all(|name| !present.contains_key(name)) => {
                present.extend(more);
            }
            _ => return Err(invalid(format!("{} and {} disagree: keep one", quote(key), quote(from)))),
        }
        Ok(())
    }
}
