//! An entry as the file holds it. The entry stays text, and only the keys that are asked for are read.

use std::{borrow::Cow, collections::BTreeSet};

use mcpo_tools_shared::{Code, Result};
use serde_json::Value;

use super::{
    dialect,
    keys::{self, Key, UsedBy},
    kind::ServerKind,
    normalise::{self, normalise_stored},
    sharing, validate, variables,
};
use crate::{
    config::{spelling, strings::Object},
    internal::Per,
    json::Json,
    limits::ENTRY_PIECES,
};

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
        // Most entries have no `per`, `confine`, `${workspaceFolder}` or dot, and need not be parsed into a tree.
        let may_matter = self.values("per").chain(self.values("confine")).next().is_some()
            || [variables::PROJECT, "."].iter().any(|part| self.json.as_str().contains(part));
        if may_matter { sharing::read(&normalise_stored(self.essentials()?)?) } else { Ok(Per::Unset) }
    }

    /// The values that the entry has for a key, under every spelling of its name and aliases. A null is no value.
    fn values(self, name: &'static str) -> impl Iterator<Item = Json<'a>> {
        self.values_under(name, Key::synonyms)
    }

    fn values_under<Names: Iterator<Item = &'static str>>(
        self,
        name: &'static str,
        names: fn(&Key) -> Names,
    ) -> impl Iterator<Item = Json<'a>> {
        keys::named(name).into_iter().flat_map(names).flat_map(move |known| spelling::values(self.json, known))
    }

    /// Refuses a slip for a restricting key, and a restriction that its spelling would hide from plain mcpo's checks
    /// and that is invalid.
    pub fn check_spelling(self) -> Result<()> {
        let mut is_respelt = false;
        for (key, _) in self.json.members() {
            keys::refuse_slip(&key)?;
            is_respelt |= keys::find(&key).is_some_and(|known| known.restricts() && known.name != key);
        }
        if is_respelt {
            validate::check_values(&dialect::restrictions(&self.essentials()?)?.into())?;
        }
        Ok(())
    }

    /// The globs of `askTools`. A value that is not a list asks for every tool.
    pub fn ask_tools(self) -> Vec<Cow<'a, str>> {
        if self.values("askTools").all(Json::is_array) {
            self.values("askTools").flat_map(texts).collect()
        } else {
            vec!["*".into()]
        }
    }

    /// Whether the server's resources and prompts stay visible when a rule hides one of its tools.
    pub fn keeps_resources(self) -> bool {
        let mut flags = self.values("resources").peekable();
        flags.peek().is_some() && flags.all(|flag| flag.as_str() == "true")
    }

    /// The globs of `readOnlyTools`.
    pub fn read_only_tools(self) -> Vec<Cow<'a, str>> {
        self.values("readOnlyTools").flat_map(texts).collect()
    }

    pub fn timeout_seconds(self) -> Option<f64> {
        self.values("timeoutSeconds").next()?.as_str().parse().ok()
    }

    pub fn is_disabled(self) -> bool {
        self.is_off_here
            || self.values("disabled").any(|flag| flag.as_str() == "true")
            || self.values_under("disabled", Key::negations).any(|flag| flag.as_str() == "false")
    }

    pub fn disabled_tools(self) -> BTreeSet<Cow<'a, str>> {
        self.values("disabledTools").flat_map(texts).collect()
    }

    /// `None` if every tool is enabled. A value that is not a list enables nothing. Of several lists, only what all
    /// of them name is enabled.
    pub fn enabled_tools(self) -> Option<BTreeSet<Cow<'a, str>>> {
        let allows_all = |list: Json| list.text().into_iter().chain(texts(list)).any(|tool| tool == "*");
        let foreign = self.values_under("enabledTools", Key::allow_lists);
        let lists =
            self.values("enabledTools").chain(foreign.filter(|list| is_allow_list(*list) && !allows_all(*list)));
        lists.map(|list| texts(list).collect::<BTreeSet<_>>()).reduce(|common, list| &common & &list)
    }

    pub fn is_confined(self) -> bool {
        self.values("confine").any(|value| value.as_str() != "false")
    }

    /// Whether it runs a program, and says nothing of confining that.
    pub fn is_closed_to_people(self) -> bool {
        let is_local = || {
            self.essentials()
                .and_then(normalise::parse_stored)
                .is_ok_and(|parsed| matches!(parsed.kind, ServerKind::Local))
        };
        self.values("confine").next().is_none() && is_local()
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
        for (key, value) in self.json.members() {
            keys::refuse_slip(&key)?;
            let Some(known) = keys::find(&key).filter(|known| known.used_by != UsedBy::Caller) else { continue };
            if known.allow_lists().any(|alias| spelling::is_same(&key, alias)) && !is_allow_list(value) {
                continue;
            }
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

/// Whether the value under an `Alias::AllowList` names tools, and does not describe them.
fn is_allow_list(value: Json) -> bool {
    value.is_string() || (value.is_array() && !value.children().next().is_some_and(|item| item.value.is_object()))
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
