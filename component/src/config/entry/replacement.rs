//! What an entry takes over from the entry that it replaces.

use mcpo_tools_shared::Result;
use serde_json::Value;

use super::{
    dialect::reshape,
    draft::Draft,
    keys::{self, Key},
    kind::ServerKind,
    validate,
};
use crate::config::{
    spelling,
    strings::{invalid, members},
};

/// Gives the draft of `given` the rules of `stored` that it lacks, and returns their keys. A null removes a rule.
pub fn keep_rules(draft: &mut Draft, given: &Value, stored: &Value) -> Result<Vec<&'static str>> {
    // A remote server runs no program here, so there is nothing to confine.
    let is_remote = matches!(keys::kind_in(&draft.entry), Ok(ServerKind::Remote | ServerKind::Rest));
    let mut kept = Vec::new();
    for key in keys::all().filter(|key| key.is_kept()) {
        let name = key.name;
        let is_named = members(given).any(|(other, value)| value.is_null() && spelling::is_same(other, name));
        match draft.entry.get(name) {
            Some(Value::Null) => {
                draft.entry.shift_remove(name);
                draft.note(format!("removed the empty {name}"));
            }
            Some(_) => {}
            None if is_named || (is_remote && name == "confine") => {}
            None => {
                let old = old_value(stored, key).map_err(|error| {
                    invalid(format!("the old entry's {name} cannot be kept: {}", error.message))
                        .hint(format!("Correct it in the config, or give {name} in the new entry."))
                })?;
                if !old.is_null() {
                    draft.entry.insert(name.into(), old);
                    kept.push(name);
                }
            }
        }
    }
    Ok(kept)
}

/// Null if the entry lacks the key. The entry's other keys may be invalid, which is often why the entry is replaced.
fn old_value(stored: &Value, key: &Key) -> Result<Value> {
    let is_this_key =
        |name: &str| keys::find(name).or_else(|| keys::meant_by(name)).is_some_and(|found| found.name == key.name);
    let spellings = members(stored).filter(|(name, _)| is_this_key(name));
    let part = Value::from(reshape(spellings.map(|(name, value)| (name.clone(), value.clone())).collect())?.entry);
    validate::check_values(&part)?;
    Ok(part[key.name].clone())
}
