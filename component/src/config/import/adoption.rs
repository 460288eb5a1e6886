//! What becomes of a server that `connect` moves here, when our config has it already.

use mcpo_tools_shared::Result;
use serde_json::Value;

use super::restrictions::hides_tools;
use crate::config::{
    entry::{keys, normalise::normalise_stored},
    strings::{Object, items, members, tighten},
};

/// Beside the lists of tools, the keys in which two clients' imports of one server differ.
const OF_CLIENT: [&str; 4] = ["per", "inheritEnv", "resources", "timeoutSeconds"];

/// Whether the two start or reach the same server in the same way. Ours may be confined as well.
pub fn is_same_server(stored: &Value, imported: &Value) -> bool {
    let matters = |key: &str, value: &Value| {
        let is_empty = value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(Object::is_empty);
        let decides = keys::named(key).is_some_and(keys::Key::starts_server) || key == "disabled";
        let is_default = is_empty || value == "stdio" || value == false;
        let is_ours_alone = key == "confine" && imported.get(key).is_none();
        (decides || key == "confine") && !is_default && !is_ours_alone && !OF_CLIENT.contains(&key)
    };
    let essence = |entry: &Value| -> Option<Object> {
        let entry = normalise_stored(entry.clone()).ok()?;
        Some(members(&entry).filter(|(key, value)| matters(key, value)).map(|(k, v)| (k.clone(), v.clone())).collect())
    };
    essence(stored).is_some_and(|stored| Some(stored) == essence(imported))
}

/// The stored entry with what the imported one adds. No restriction of either is lost. `is_own` is whether this same
/// client has moved the server here, so that no other needs the sharing that it has.
pub fn merge(stored: &Value, imported: &Value, is_own: bool) -> Result<Value> {
    let Value::Object(mut merged) = normalise_stored(stored.clone())? else { return Ok(stored.clone()) };
    let hid_tools = hides_tools(&merged);
    for key in keys::tool_rules() {
        imported
            .get(key)
            .filter(|list| key == "enabledTools" || items(list).next().is_some())
            .inspect(|list| tighten(&mut merged, key, list));
    }
    // The client's rules leave resources and prompts alone, but a list of our own goes on hiding them.
    if hides_tools(&merged) && !hid_tools {
        merged.entry("resources").or_insert(true.into());
    }
    if let Some(per) = sharing(stored["per"].as_str(), imported["per"].as_str(), is_own) {
        merged.insert("per".into(), per.into());
    }
    if let Some(inherited) = imported.get("inheritEnv").filter(|_| !merged.contains_key("confine")) {
        merged.entry("inheritEnv").or_insert(inherited.clone());
    }
    if imported["timeoutSeconds"].as_f64() > stored["timeoutSeconds"].as_f64() {
        merged.insert("timeoutSeconds".into(), imported["timeoutSeconds"].clone());
    }
    Ok(merged.into())
}

/// The `per` that suits both clients.
fn sharing<'a>(stored: Option<&'a str>, imported: Option<&'a str>, is_own: bool) -> Option<&'a str> {
    match (stored, imported) {
        // Only a person writes these.
        (Some("all" | "user"), _) => stored,
        (_, Some("client")) => imported,
        (Some("client"), Some(_)) if is_own => imported,
        // One of the two has no project.
        (Some("project"), None) | (None, Some("project")) if !is_own => Some("folder"),
        _ => stored,
    }
}
