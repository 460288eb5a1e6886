//! An entry as the file holds it. The entry stays text, and only the keys that are asked for are read.

use std::{borrow::Cow, collections::BTreeSet};

use mcpo_tools_shared::{Code, Result};
use serde_json::Value;

use super::{
    keys::{self, Key, UsedBy},
    normalise::normalise_stored,
    sharing, variables,
};
use crate::{config::strings::Object, internal::Per, json::Json, limits::ENTRY_PIECES};

/// One value of `mcpServers`.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub json: Json<'a>,
    /// The key of the project that has the entry.
    pub project: Option<Json<'a>>,
    /// Whether the caller's project has the server among its `disabledServers`.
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
        // Most entries have no `per`, no `${workspaceFolder}` and no dot, and need not be parsed into a tree.
        let may_matter = ["\"per\"", variables::PROJECT, "."].iter().any(|part| self.json.as_str().contains(part));
        if may_matter { sharing::read(&normalise_stored(self.essentials()?)?) } else { Ok(Per::Gateway) }
    }

    /// The values that the entry has for a key, under its name and then under its aliases. A null is no value.
    fn values(self, name: &'static str) -> impl Iterator<Item = Json<'a>> {
        let spellings = std::iter::once(name).chain(keys::named(name).into_iter().flat_map(Key::renames));
        spellings.filter_map(move |spelling| self.json.get_last(spelling)).filter(|value| value.as_str() != "null")
    }

    /// The globs of `askTools`. A value that is not a list asks for every tool.
    pub fn ask_tools(self) -> Vec<Cow<'a, str>> {
        match self.values("askTools").next() {
            Some(list) if list.is_array() => texts(list).collect(),
            Some(_) => vec!["*".into()],
            None => Vec::new(),
        }
    }

    /// The globs of `readOnlyTools`.
    pub fn read_only_tools(self) -> Vec<Cow<'a, str>> {
        self.values("readOnlyTools").flat_map(texts).collect()
    }

    pub fn timeout_seconds(self) -> Option<f64> {
        self.values("timeoutSeconds").next()?.as_str().parse().ok()
    }

    pub fn is_disabled(self) -> bool {
        let says = |key, literal| self.json.get_last(key).is_some_and(|value| value.as_str() == literal);
        self.is_off_here || says("disabled", "true") || says("enabled", "false")
    }

    pub fn disabled_tools(self) -> BTreeSet<Cow<'a, str>> {
        self.values("disabledTools").flat_map(texts).collect()
    }

    /// `None` if every tool is enabled. A value that is not a list enables nothing.
    pub fn enabled_tools(self) -> Option<BTreeSet<Cow<'a, str>>> {
        Some(texts(self.values("enabledTools").next()?).collect())
    }

    pub fn is_confined(self) -> bool {
        self.values("confine").any(|value| value.as_str() != "false")
    }

    pub fn whole(self) -> Value {
        self.json.to_value().unwrap_or_default()
    }

    /// The entry with only the keys that decide how its server starts. Null if the entry is not an object.
    pub fn essentials(self) -> Result<Value> {
        if !self.json.is_object() {
            return Ok(Value::Null);
        }
        let mut essentials = Object::new();
        let mut pieces = 0;
        let is_for_gateway = |spelling: &str| keys::find(spelling).is_some_and(|key| key.used_by != UsedBy::Caller);
        for (key, value) in self.json.members().filter(|(key, _)| is_for_gateway(key)) {
            // A command line is split at its spaces, so each space may add a value, as each comma does.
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

/// The strings of a list. A value that is not a list has none.
fn texts(list: Json<'_>) -> impl Iterator<Item = Cow<'_, str>> {
    list.children().filter(move |_| list.is_array()).filter_map(|item| item.value.text())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_list_counts_under_every_alias() {
        let text = r#"{"disabledTools": ["a"], "disabled_tools": ["b"], "excludeTools": ["c"], "includeTools": ["d"]}"#;
        let entry = Entry::global(Json::parse(text).unwrap());
        assert_eq!(Vec::from_iter(entry.disabled_tools()), ["a", "b", "c"]);
        assert_eq!(Vec::from_iter(entry.enabled_tools().unwrap()), ["d"]);
    }
}
