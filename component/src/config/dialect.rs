//! Turns an entry in any client's dialect into one that mcpo runs, and lists what it changed.
//! Changes and errors name keys and never values, which may be secrets.

use serde_json::Value;

use super::{Entry, Object, command, foreign, invalid, masks, transport, validate, variables};
use crate::{
    error::{Code, Result},
    text::quote,
};

/// Other clients' keys, and mcpo's for the same thing.
const ALIASES: [(&str, &str); 11] = [
    ("serverUrl", "url"),
    ("baseUrl", "url"),
    ("httpUrl", "url"),
    ("uri", "url"),
    ("cmd", "command"),
    ("environment", "env"),
    ("http_headers", "headers"),
    ("transport", "type"),
    ("transportType", "type"),
    ("disabled_tools", "disabledTools"),
    ("excludeTools", "disabledTools"),
];

/// The keys that mcpo reads.
pub const MCPO_KEYS: [&str; 9] =
    ["type", "command", "args", "env", "url", "headers", "disabledTools", "oauth", "client_header_forwarding"];

/// An entry on its way to mcpo's form.
pub struct Draft {
    pub entry: Object,
    pub changes: Vec<String>,
}

/// Whether a value says what to run or where to connect.
pub fn is_entry(value: &Value) -> bool {
    let aliases = ALIASES.iter().filter(|(_, ours)| ["url", "command"].contains(ours));
    let mut keys = aliases.map(|(theirs, _)| *theirs).chain(["url", "command"]);
    value["command"]["path"].is_string()
        || value.get("transport").is_some_and(is_entry)
        || keys.any(|key| value[key].is_string() || value[key].is_array())
}

/// Normalises what was pasted for one server, which may be a whole snippet around its entry.
pub fn normalise_pasted(pasted: &Value, stored: Option<Entry>) -> Result<Draft> {
    let servers = if is_entry(pasted) { Vec::new() } else { foreign::servers(pasted) };
    match servers.as_slice() {
        [] => normalise(pasted, stored),
        [(name, entry)] => {
            let mut draft = normalise(entry, stored)?;
            draft.changes.insert(0, format!("took the entry {} out of the snippet", quote(name)));
            Ok(draft)
        }
        several => {
            Err(invalid(format!("the text holds {} servers: upsert takes one, import takes many", several.len()))
                .hint("Pass it to mcpo_import_servers, or to `mcpo-tools import`."))
        }
    }
}

/// `stored` is the entry being replaced, whose secrets stand in for masks.
pub fn normalise(entry: &Value, stored: Option<Entry>) -> Result<Draft> {
    let mut draft = reshape(entry)?;
    let stored =
        stored.map(|Entry(stored)| reshape(stored).map_or_else(|_| stored.clone(), |draft| draft.entry.into()));
    masks::restore(&mut draft, stored.unwrap_or_default())?;
    finish(draft)
}

/// The steps that need no real values, and so come before masks are restored.
pub(super) fn reshape(entry: &Value) -> Result<Draft> {
    let Some(entry) = entry.as_object().cloned() else {
        return Err(Code::ServerConfigMustBeObject
            .because("a server's config must be a JSON object")
            .hint(r#"For example {"command": "npx", "args": ["-y", "PACKAGE"]} or {"url": "https://HOST/mcp"}."#));
    };
    let mut draft = Draft { entry, changes: Vec::new() };
    draft.flatten("command", "path")?;
    draft.flatten("transport", "")?;
    draft.drop_blanks();
    draft.rename_aliases()?;
    draft.lists_and_maps()?;
    draft.headers_from_variables()?;
    variables::respell(&mut draft)?;
    command::split(&mut draft)?;
    Ok(draft)
}

pub(super) fn finish(mut draft: Draft) -> Result<Draft> {
    transport::settle(&mut draft)?;
    validate::check(&draft.entry)?;
    Ok(draft)
}

impl Draft {
    pub(super) fn note(&mut self, change: impl Into<String>) {
        self.changes.push(change.into());
    }

    /// Sets a key that the entry may have given in another way too.
    fn merge(&mut self, key: &str, value: Value, from: &str) -> Result<()> {
        match (self.entry.get_mut(key), value) {
            (None, value) => drop(self.entry.insert(key.into(), value)),
            (Some(present), value) if *present == value => {}
            (Some(Value::Array(present)), Value::Array(more)) if key == "disabledTools" => present.extend(more),
            (Some(Value::Object(present)), Value::Object(more))
                if more.keys().all(|name| !present.contains_key(name)) =>
            {
                present.extend(more);
            }
            _ => return Err(invalid(format!("{} and {} disagree: keep one", quote(key), quote(from)))),
        }
        Ok(())
    }

    /// Lifts the members of a nested object, such as Zed's `command: {path, args, env}`.
    fn flatten(&mut self, key: &str, own_value: &str) -> Result<()> {
        let Some(members) = self.entry.get(key).and_then(Value::as_object).cloned() else {
            return Ok(());
        };
        self.entry.shift_remove(key);
        for (name, value) in members {
            self.merge(if name == own_value { key } else { &name }, value, key)?;
        }
        self.note(format!("moved the members of {key} up into the entry"));
        Ok(())
    }

    fn drop_blanks(&mut self) {
        let aliases = ALIASES.iter().map(|(theirs, _)| theirs);
        for key in MCPO_KEYS.iter().chain(aliases).chain(&["cwd"]) {
            let blank = |value: &Value| value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty());
            if self.entry.get(*key).is_some_and(blank) {
                self.entry.shift_remove(*key);
                self.note(format!("removed the empty {key}"));
            }
        }
    }

    fn rename_aliases(&mut self) -> Result<()> {
        for (theirs, ours) in ALIASES {
            if let Some(value) = self.entry.shift_remove(theirs) {
                self.merge(ours, value, theirs)?;
                self.note(format!("renamed {theirs} to {ours}"));
            }
        }
        if let Some(enabled) = self.entry.get("enabled").and_then(Value::as_bool) {
            self.entry.shift_remove("enabled");
            if !enabled {
                self.merge("disabled", true.into(), "enabled")?;
            }
            self.note(if enabled { "removed enabled, which is the default" } else { "turned enabled into disabled" });
        }
        Ok(())
    }

    /// mcpo needs strings: with a number among them it mounts the server with no tools.
    fn lists_and_maps(&mut self) -> Result<()> {
        if let Some(Value::Array(pairs)) = self.entry.get("env") {
            let pair =
                |pair: &Value| pair.as_str()?.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
            let env = pairs.iter().map(pair).collect::<Option<Value>>();
            self.entry["env"] = env.ok_or_else(|| invalid("env must be an object of names and values"))?;
            self.note("turned the env list into an object");
        }
        for key in ["command", "args", "env", "headers"] {
            let mut changed = Vec::new();
            let values: Vec<(String, &mut Value)> = match self.entry.get_mut(key) {
                Some(Value::Array(items)) => {
                    items.iter_mut().enumerate().map(|(at, item)| (format!("{key}[{at}]"), item)).collect()
                }
                Some(Value::Object(members)) => {
                    let unset = members.iter().filter(|(_, value)| value.is_null());
                    changed
                        .extend(unset.map(|(name, _)| format!("removed the null {}", quote(&format!("{key}.{name}")))));
                    members.retain(|_, value| !value.is_null());
                    members.iter_mut().map(|(name, value)| (format!("{key}.{name}"), value)).collect()
                }
                _ => continue,
            };
            for (place, value) in values.into_iter().filter(|(_, value)| value.is_number() || value.is_boolean()) {
                *value = value.to_string().into();
                changed.push(format!("turned {} into a string", quote(&place)));
            }
            self.changes.extend(changed);
        }
        Ok(())
    }

    /// Codex names the variables that hold header values.
    fn headers_from_variables(&mut self) -> Result<()> {
        for key in ["bearer_token_env_var", "env_http_headers"] {
            let headers: Option<Value> = match self.entry.shift_remove(key) {
                None => continue,
                Some(Value::String(name)) => {
                    Some([("Authorization", format!("Bearer ${{{name}}}"))].into_iter().collect())
                }
                Some(Value::Object(names)) => {
                    names.iter().map(|(header, name)| Some((header, format!("${{{}}}", name.as_str()?)))).collect()
                }
                Some(_) => None,
            };
            self.merge("headers", headers.ok_or_else(|| invalid(format!("{key} must name variables")))?, key)?;
            self.note(format!("turned {key} into headers"));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing;

    fn entries() -> impl Strategy<Value = Value> {
        let keys =
            "command|command|url|args|env|type|headers|serverUrl|environment|enabled|path|oauth|disabled_tools|A";
        let strings = "npx|npx -y 'a b'|A=1 uvx x|https://u:p@h/sse\\?k=é|http|stdio|local|\\*\\*\\*|--token|A=1|\\{env:A\\}|\\$\\{A|é \"";
        let value = testing::json_of(keys, strings).boxed();
        let value = prop_oneof![2 => strings.prop_map(Value::from), 1 => value];
        proptest::collection::vec((keys, value), 0..4).prop_map(Value::from_iter)
    }

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn an_accepted_entry_starts_mcpo_and_survives_masking(given in entries()) {
            let Ok(draft) = normalise_pasted(&given, None) else { return Ok(()) };
            let stored = Value::from(draft.entry);
            prop_assert_eq!(validate::stops_mcpo(&stored), None);
            prop_assert_eq!(draft.changes.is_empty(), stored == given);

            let again = normalise(&masks::mask(&stored), Some(Entry(&stored)));
            prop_assert_eq!(again.map(|draft| Value::from(draft.entry)).map_err(|error| error.message), Ok(stored));
        }
    }
}
