//! An entry as the file holds it. It stays text, and only the keys that are asked for are read.

use std::{borrow::Cow, collections::BTreeSet};

use serde_json::Value;

use super::keys;
use crate::{
    config::strings::Object,
    error::{Code, Result},
    json::Json,
    limits::ENTRY_PIECES,
};

/// One value of `mcpServers`.
#[derive(Clone, Copy)]
pub struct Entry<'a>(pub Json<'a>);

impl<'a> Entry<'a> {
    pub fn is_disabled(self) -> bool {
        let says = |key, literal| self.0.get_last(key).is_some_and(|value| value.as_str() == literal);
        says("disabled", "true") || says("enabled", "false")
    }

    pub fn disabled_tools(self) -> BTreeSet<Cow<'a, str>> {
        let mut names = BTreeSet::new();
        for key in ["disabledTools", "disabled_tools"] {
            if let Some(list) = self.0.get_last(key).filter(|list| list.is_array()) {
                names.extend(list.children().filter_map(|item| item.value.text()));
            }
        }
        names
    }

    /// `None` if every tool is. What is no list enables nothing.
    pub fn enabled_tools(self) -> Option<BTreeSet<Cow<'a, str>>> {
        let list = ["enabledTools", "enabled_tools", "includeTools"]
            .into_iter()
            .filter_map(|key| self.0.get_last(key))
            .find(|list| list.as_str() != "null")?;
        Some(list.children().filter(|_| list.is_array()).filter_map(|item| item.value.text()).collect())
    }

    pub fn is_confined(self) -> bool {
        self.0.get_last("confine").is_some_and(|value| !["null", "false"].contains(&value.as_str()))
    }

    pub fn whole(self) -> Value {
        self.0.to_value().unwrap_or_default()
    }

    /// The entry with only the keys that decide how it starts. Null if it is no object.
    pub fn essentials(self) -> Result<Value> {
        if !self.0.is_object() {
            return Ok(Value::Null);
        }
        let mut essentials = Object::new();
        let mut pieces = 0;
        for (key, value) in self.0.members().filter(|(key, _)| keys::matters(key)) {
            // A command line is split at its spaces, so each may make a value, as each comma does.
            pieces += 1 + memchr::memchr2_iter(b',', b' ', value.as_str().as_bytes()).count();
            if pieces > ENTRY_PIECES {
                let problem = format!("the entry is over the limit of {ENTRY_PIECES} values and words");
                return Err(Code::TooLarge.because(problem));
            }
            essentials.insert(key.into_owned(), value.to_value().unwrap_or_default());
        }
        Ok(essentials.into())
    }
}
