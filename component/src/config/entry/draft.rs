//! An entry on its way to mcpo's form. Changes and errors name keys and never values, which may be
//! secrets.

use mcpo_tools_shared::Result;
use serde_json::Value;

use super::keys::{self, Key};
use crate::{
    config::strings::{Object, invalid},
    text::{quote, shorten},
};

pub struct Draft {
    pub entry: Object,
    pub changes: Vec<String>,
}

impl Draft {
    pub fn note(&mut self, change: impl Into<String>) {
        self.changes.push(change.into());
    }

    /// Gives each key the spelling that `ours` has for it.
    pub fn respell(&mut self, ours: impl Fn(&str) -> Option<&'static str>) -> Result<()> {
        let other_spelling = |given: &String| ours(given).filter(|known| known != given);
        if !self.entry.keys().any(|given| other_spelling(given).is_some()) {
            return Ok(());
        }
        let mut renamed = Vec::new();
        for (given, value) in std::mem::take(&mut self.entry) {
            match other_spelling(&given) {
                Some(known) => renamed.push((given, known, value)),
                None => drop(self.entry.insert(given, value)),
            }
        }
        for (given, known, value) in renamed {
            self.merge(known, value, &given)?;
            self.note(format!("renamed {} to {known}", shorten(&given, 80)));
        }
        Ok(())
    }

    /// Sets `key` to a value that was given under `from`. If the entry has the key already, the two values must agree,
    /// or add up without loosening a restriction.
    pub fn merge(&mut self, key: &str, value: Value, from: &str) -> Result<()> {
        let Some(present) = self.entry.get_mut(key) else {
            self.entry.insert(key.into(), value);
            return Ok(());
        };
        if *present == value || value.is_null() {
            return Ok(());
        }
        let is_restriction = keys::named(key).is_some_and(Key::restricts);
        match (present, value) {
            (present @ Value::Null, value) => *present = value,
            (Value::Array(present), Value::Array(more)) if ["disabledTools", "askTools"].contains(&key) => {
                present.extend(more);
            }
            (Value::Object(present), Value::Object(more))
                if !is_restriction && more.keys().all(|name| !present.contains_key(name)) =>
            {
                present.extend(more);
            }
            _ => return Err(invalid(format!("{} and {} disagree: keep one", quote(key), quote(from)))),
        }
        Ok(())
    }
}
