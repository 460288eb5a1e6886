//! Gives an entry in any client's dialect the keys and the shapes that mcpo reads.

use mcpo_tools_shared::{Code, Result};
use serde_json::Value;

use super::{
    command, confine,
    draft::Draft,
    keys::{self, Alias, Key},
    variables,
};
use crate::{
    config::{
        spelling,
        strings::{Object, invalid, items, members},
    },
    text::quote,
};

/// Gives an entry mcpo's keys and shapes. No step needs the value of a secret, so this runs before masks are restored.
pub fn reshape(entry: Value) -> Result<Draft> {
    let Value::Object(entry) = entry else {
        return Err(Code::ServerConfigMustBeObject
            .because("a server's config must be a JSON object")
            .hint(r#"For example {"command": "npx", "args": ["-y", "PACKAGE"]} or {"url": "https://HOST/mcp"}."#));
    };
    let mut draft = Draft { entry, changes: Vec::new() };
    draft.respell(keys::respell)?;
    flatten(&mut draft, "command", "path")?;
    flatten(&mut draft, "transport", "")?;
    draft.entry.keys().try_for_each(|key| keys::refuse_slip(key))?;
    respell_confine(&mut draft)?;
    drop_blanks(&mut draft);
    rename_aliases(&mut draft)?;
    rename_allow_lists(&mut draft)?;
    invert_negated_aliases(&mut draft)?;
    turn_env_list_into_object(&mut draft)?;
    spell_values_as_strings(&mut draft);
    headers_from_variables(&mut draft)?;
    variables::respell(&mut draft)?;
    command::split(&mut draft)?;
    Ok(draft)
}

/// Lifts the members of a nested object, such as Zed's `command: {path, args, env}`.
fn flatten(draft: &mut Draft, key: &str, own_value: &str) -> Result<()> {
    let Some(Value::Object(members)) = draft.entry.get_mut(key) else { return Ok(()) };
    let members = std::mem::take(members);
    draft.entry.shift_remove(key);
    for (name, value) in members {
        draft.merge(if name == own_value { key } else { &name }, value, key)?;
    }
    draft.note(format!("moved the members of {key} up into the entry"));
    draft.respell(keys::respell)
}

fn respell_confine(draft: &mut Draft) -> Result<()> {
    let Some(Value::Object(rules)) = draft.entry.get_mut("confine") else { return Ok(()) };
    let mut inner = Draft { entry: std::mem::take(rules), changes: Vec::new() };
    inner.respell(|given| confine::KEYS.into_iter().find(|known| spelling::is_same(given, known)))?;
    *rules = inner.entry;
    draft.changes.extend(inner.changes);
    Ok(())
}

fn drop_blanks(draft: &mut Draft) {
    let is_blank = |value: &Value| value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty());
    for key in keys::all() {
        // A blank alias is always removed, since it would disagree with a value under our own name.
        for spelling in key.drops_blank.then_some(key.name).into_iter().chain(key.renames()) {
            if draft.entry.get(spelling).is_some_and(is_blank) {
                draft.entry.shift_remove(spelling);
                draft.note(format!("removed the empty {spelling}"));
            }
        }
    }
}

/// Each alias, with the name of its key.
fn aliases() -> impl Iterator<Item = (Alias, &'static str)> {
    keys::all().flat_map(|key| key.aliases.iter().map(|alias| (*alias, key.name)))
}

fn rename_aliases(draft: &mut Draft) -> Result<()> {
    for (alias, ours) in aliases() {
        let Alias::Renamed(theirs) = alias else { continue };
        let Some(value) = draft.entry.shift_remove(theirs) else { continue };
        draft.merge(ours, value, theirs)?;
        draft.note(format!("renamed {theirs} to {ours}"));
    }
    Ok(())
}

fn rename_allow_lists(draft: &mut Draft) -> Result<()> {
    for (alias, ours) in aliases() {
        let Alias::AllowList(theirs) = alias else { continue };
        let Some(list) = draft.entry.get(theirs).filter(|list| is_allow_list(list)).cloned() else { continue };
        draft.entry.shift_remove(theirs);
        if list == "*" || items(&list).any(|tool| tool == "*") {
            draft.note(format!("removed {theirs}, which allows every tool"));
        } else {
            draft.merge(ours, list, theirs)?;
            draft.note(format!("renamed {theirs} to {ours}"));
        }
    }
    Ok(())
}

fn is_allow_list(value: &Value) -> bool {
    value.is_string() || value.as_array().is_some_and(|list| !list.first().is_some_and(Value::is_object))
}

/// The restrictions of an entry or of a part of one, under our own names. No other key has to be valid.
pub fn restrictions(entry: &Value) -> Result<Object> {
    let is_wanted = |name: &str| keys::find(name).or_else(|| keys::meant_by(name)).is_some_and(Key::restricts);
    let wanted = members(entry).filter(|(name, _)| is_wanted(name));
    Ok(reshape(wanted.map(|(name, value)| (name.clone(), value.clone())).collect())?.entry)
}

fn invert_negated_aliases(draft: &mut Draft) -> Result<()> {
    for (alias, ours) in aliases() {
        let Alias::Negated(theirs) = alias else { continue };
        let Some(&Value::Bool(is_set)) = draft.entry.get(theirs) else { continue };
        draft.entry.shift_remove(theirs);
        if is_set {
            draft.note(format!("removed {theirs}, which is the default"));
        } else {
            draft.merge(ours, true.into(), theirs)?;
            draft.note(format!("turned {theirs} into {ours}"));
        }
    }
    Ok(())
}

fn turn_env_list_into_object(draft: &mut Draft) -> Result<()> {
    let Some(Value::Array(pairs)) = draft.entry.get("env") else { return Ok(()) };
    let mut env = Object::new();
    for pair in pairs {
        let Some((name, value)) = pair.as_str().and_then(|pair| pair.split_once('=')) else {
            return Err(invalid("env must be an object of names and values"));
        };
        env.insert(name.into(), value.into());
    }
    draft.entry["env"] = env.into();
    draft.note("turned the env list into an object");
    Ok(())
}

/// mcpo needs strings: given a number among the values, mcpo mounts the server with no tools.
fn spell_values_as_strings(draft: &mut Draft) {
    let Draft { entry, changes } = draft;
    for key in keys::all().filter(|key| key.holds_strings()).map(|key| key.name) {
        match entry.get_mut(key) {
            Some(Value::Array(items)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    spell_as_string(item, &format!("{key}[{index}]"), changes);
                }
            }
            Some(Value::Object(members)) => {
                for (name, _) in members.iter().filter(|(_, value)| value.is_null()) {
                    changes.push(format!("removed the null {}", quote(&format!("{key}.{name}"))));
                }
                members.retain(|_, value| !value.is_null());
                for (name, value) in members {
                    spell_as_string(value, &format!("{key}.{name}"), changes);
                }
            }
            _ => {}
        }
    }
}

fn spell_as_string(value: &mut Value, place: &str, changes: &mut Vec<String>) {
    if value.is_number() || value.is_boolean() {
        *value = value.to_string().into();
        changes.push(format!("turned {} into a string", quote(place)));
    }
}

fn headers_from_variables(draft: &mut Draft) -> Result<()> {
    for (alias, ours) in aliases() {
        let Alias::HeaderVariables(theirs) = alias else { continue };
        let Some(variables) = draft.entry.shift_remove(theirs) else { continue };
        let headers = headers_of(&variables).ok_or_else(|| invalid(format!("{theirs} must name variables")))?;
        draft.merge(ours, headers.into(), theirs)?;
        draft.note(format!("turned {theirs} into {ours}"));
    }
    Ok(())
}

/// `variables` is the name of a bearer token's variable, or an object of headers and their variables.
fn headers_of(variables: &Value) -> Option<Object> {
    let mut headers = Object::new();
    if let Value::String(name) = variables {
        headers.insert("Authorization".into(), format!("Bearer ${{{name}}}").into());
        return Some(headers);
    }
    for (header, name) in variables.as_object()? {
        headers.insert(header.clone(), format!("${{{}}}", name.as_str()?).into());
    }
    Some(headers)
}
