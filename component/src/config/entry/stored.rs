//! An entry as the file holds it. It stays text, and only the keys that are asked for are read.

use std::{borrow::Cow, collections::BTreeSet};

use mcpo_tools_shared::{Code, Result};
use serde_json::Value;

use super::{keys, normalise::normalise_stored, sharing, variables};
use crate::{config::strings::Object, internal::Per, json::Json, limits::ENTRY_PIECES};

/// One value of `mcpServers`.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub json: Json<'a>,
    /// The key of the project that has it.
    pub project: Option<Json<'a>>,
    /// Whether the caller's project has it among its `disabledServers`.
    pub is_off_here: bool,
}

impl<'a> Entry<'a> {
    pub fn global(json: Json<'a>) -> Self {
        Self { json, project: None, is_off_here: false }
    }

    pub fn project(self) -> Option<Cow<'a, str>> {
        self.project?.text()
    }

    pub fn per(self) -> Result<Per> {
        // Most entries have none of these, and need not be built into a tree.
        let may_matter = ["\"per\"", variables::PROJECT, "."].iter().any(|part| self.json.as_str().contains(part));
        if may_matter { sharing::read(&normalise_stored(self.essentials()?)?) } else { Ok(Per::Gateway) }
    }

    /// Globs. What is no list asks for every tool.
    pub fn ask_tools(self) -> Vec<Cow<'a, str>> {
        match self.json.get_last("askTools").filter(|list| list.as_str() != "null") {
            Some(list) if list.is_array() => list.children().filter_map(|item| item.value.text()).collect(),
            Some(_) => vec!["*".into()],
            None => Vec::new(),
        }
    }

    /// Globs.
    pub fn read_only_tools(self) -> Vec<Cow<'a, str>> {
        let list = self.json.get_last("readOnlyTools").filter(|list| list.is_array()).unwrap_or(Json::NULL);
        list.children().filter_map(|item| item.value.text()).collect()
    }

    pub fn timeout_seconds(self) -> Option<f64> {
        self.json.get_last("timeoutSeconds")?.as_str().parse().ok()
    }

    pub fn is_disabled(self) -> bool {
        let says = |key, literal| self.json.get_last(key).is_some_and(|value| value.as_str() == literal);
        self.is_off_here || says("disabled", "true") || says("enabled", "false")
    }

    pub fn disabled_tools(self) -> BTreeSet<Cow<'a, str>> {
        let mut names = BTreeSet::new();
        for key in ["disabledTools", "disabled_tools"] {
            if let Some(list) = self.json.get_last(key).filter(|list| list.is_array()) {
                names.extend(list.children().filter_map(|item| item.value.text()));
            }
        }
        names
    }

    /// `None` if every tool is. What is no list enables nothing.
    pub fn enabled_tools(self) -> Option<BTreeSet<Cow<'a, str>>> {
        let list = ["enabledTools", "enabled_tools", "includeTools"]
            .into_iter()
            .filter_map(|key| self.json.get_last(key))
            .find(|list| list.as_str() != "null")?;
        Some(list.children().filter(|_| list.is_array()).filter_map(|item| item.value.text()).collect())
    }

    pub fn is_confined(self) -> bool {
        self.json.get_last("confine").is_some_and(|value| !["null", "false"].contains(&value.as_str()))
    }

    pub fn whole(self) -> Value {
        self.json.to_value().unwrap_or_default()
    }

    /// The entry with only the keys that decide how it starts. Null if it is no object.
    pub fn essentials(self) -> Result<Value> {
        if !self.json.is_object() {
            return Ok(Value::Null);
        }
        let mut essentials = Object::new();
        let mut pieces = 0;
        for (key, value) in self.json.members().filter(|(key, _)| keys::matters(key)) {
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
