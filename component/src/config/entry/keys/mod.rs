//! The keys of an entry. `table.rs` has a row for each key, and every list of keys is derived from that table.
//!
//! To add a key, add its row. If the host needs the value, also add a field to the WIT record `launch`, and fill the
//! field in `launch.rs`.

pub mod checks;
mod key;
mod table;

use mcpo_tools_shared::{Error, Result};
use serde_json::Value;

use self::table::KEYS;
use super::kind::ServerKind;
use crate::config::{
    spelling,
    strings::{Object, invalid, members},
};

pub use self::key::{Alias, Check, Key, PlainMcpo, Shape, UsedBy, Variables};

/// Every key, in the order of the table.
pub fn all() -> impl Iterator<Item = &'static Key> {
    KEYS.iter()
}

/// The key with this name or alias, however that is spelt.
pub fn find(given: &str) -> Option<&'static Key> {
    all().find(|key| key.spellings().any(|known| spelling::is_same(given, known)))
}

/// The table's own spelling of a name or alias.
pub fn respell(given: &str) -> Option<&'static str> {
    all().flat_map(Key::spellings).find(|known| spelling::is_same(given, known))
}

/// The restricting key for which an unknown key is a slip.
pub fn meant_by(given: &str) -> Option<&'static Key> {
    if find(given).is_some() {
        return None;
    }
    let is_meant = |key: &&Key| key.synonyms().chain(key.negations()).any(|known| spelling::is_slip(given, known));
    all().filter(|key| key.restricts()).find(is_meant)
}

/// Refuses a mistyped restriction, so that it is not taken for another program's key.
pub fn refuse_slip(given: &str) -> Result<()> {
    let Some(key) = meant_by(given) else { return Ok(()) };
    let meant = key.spellings().find(|known| spelling::is_slip(given, known)).unwrap_or(key.name);
    Err(invalid(format!("the entry {}", spelling::describe_slip(given, meant))).hint("Correct the key."))
}

/// The key with this name. A normalised entry has no aliases left.
pub fn named(name: &str) -> Option<&'static Key> {
    all().find(|key| key.name == name)
}

pub fn names_of_shape(shape: Shape) -> impl Iterator<Item = &'static str> {
    all().filter(move |key| key.shape == shape).map(|key| key.name)
}

/// The names of the lists that restrict tools. A project's rule takes the same keys.
pub fn tool_rules() -> impl Iterator<Item = &'static str> {
    all().filter(|key| key.shape == Shape::Tools && key.restricts()).map(|key| key.name)
}

/// The kind of an entry whose aliases have been replaced. Of two keys that define a kind, the earlier row wins.
pub fn kind_in(entry: &Object) -> Result<ServerKind> {
    all().find_map(|key| key.defines().filter(|_| entry.contains_key(key.name))).ok_or_else(no_kind)
}

/// As [`kind_in`], for a value that may be no object.
pub fn kind_of(entry: &Value) -> Result<ServerKind> {
    kind_in(entry.as_object().ok_or_else(no_kind)?)
}

fn no_kind() -> Error {
    invalid("the entry needs a command to run or a url to connect to")
}

/// Whether a value, in any client's dialect, says what to run or where to connect.
pub fn is_entry(value: &Value) -> bool {
    let mut defining = all().filter(|key| key.defines().is_some()).flat_map(Key::synonyms);
    defining.any(|key| matches!(spelling::member(value, key), Value::String(_) | Value::Array(_)))
        || spelling::member(value, "command")["path"].is_string()
        || value.get(spelling::key_in(value, "transport")).is_some_and(is_entry)
}

/// Whether any spelling or alias of `disabled` switches the entry off.
pub fn is_disabled(entry: &Value) -> bool {
    let says = |known, flag: bool| members(entry).any(|(key, value)| *value == flag && spelling::is_same(key, known));
    says("disabled", true) || named("disabled").into_iter().flat_map(Key::negations).any(|known| says(known, false))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_spelling_belongs_to_one_key() {
        for known in all().flat_map(Key::spellings) {
            assert_eq!(respell(known), Some(known));
            assert_eq!(all().flat_map(Key::spellings).filter(|other| *other == known).count(), 1, "{known}");
        }
    }

    #[test]
    fn a_restriction_is_checked_and_reaches_the_gateway() {
        for key in all().filter(|key| key.restricts()) {
            assert!(!matches!(key.check, Check::Any), "{}", key.name);
            assert!(key.used_by != UsedBy::Caller, "{}", key.name);
            assert!(key.plain_mcpo != PlainMcpo::Unneeded, "{}", key.name);
        }
    }

    #[test]
    fn a_command_or_a_url_gives_an_entry_its_kind() {
        assert!(matches!(kind_of(&json!({ "command": "notes" })), Ok(ServerKind::Local)));
        assert!(matches!(kind_of(&json!({ "url": "http://127.0.0.1:1" })), Ok(ServerKind::Remote)));
        assert!(kind_of(&json!({ "args": [] })).is_err());
        assert!(kind_of(&json!("notes")).is_err());
    }
}
