//! Writes our one entry into another client's own config, for `mcpo-tools connect`.

use serde_json::Value;
use toml_edit::{Array, DocumentMut, Item, Table};

use super::{
    decode::{Decoded, MARK},
    layout,
    lenient::Source,
    pasted::parse_foreign,
    tree,
};
use crate::{
    config::entry::{normalise::normalise_stored, own},
    error::{Code, Error, Result},
    seam::ClientEdit,
    text::quote,
};

const NAME: &str = "mcpo";

/// The file's new content, which is the old if there is nothing to change.
pub fn connect(content: &[u8], edit: &ClientEdit) -> Result<Vec<u8>> {
    let decoded = Decoded::new(content, Code::InvalidJson)?;
    let source = Source { what: "it", ..decoded.source() };
    let old = match edit.is_toml {
        true if !source.text.trim().is_empty() => parse_foreign(source.text)?,
        _ => read_json(source)?,
    };
    let name = our_name(&old[&edit.section])?;
    let mut entry: Value = serde_json::from_str(&edit.entry).map_err(|error| unfit(&error.to_string()))?;
    keep_flags(&mut entry, &old[&edit.section][&name]);
    let mut new = if old.is_null() { Value::Object(Default::default()) } else { old.clone() };
    let section =
        new.as_object_mut().ok_or_else(|| unfit("it is not an object"))?.entry(&edit.section).or_insert(Value::Null);
    if section.is_null() {
        *section = Value::Object(Default::default());
    }
    let servers = section.as_object_mut().ok_or_else(|| unfit("its servers are not an object"))?;
    servers.retain(|server, _| !edit.moved.contains(server));
    // Other keys, such as a time-out or a variable, are the user's.
    for (key, value) in entry.as_object().into_iter().flatten() {
        servers.entry(&name).or_insert(Value::Null)[key] = value.clone();
    }
    // Claude Code keeps servers for each project too.
    for project in
        new.get_mut("projects").and_then(Value::as_object_mut).into_iter().flat_map(|projects| projects.values_mut())
    {
        if let Some(Value::Object(servers)) = project.get_mut(&edit.section) {
            servers.retain(|server, _| !edit.moved.contains(server));
        }
    }
    if new == old {
        return Ok(content.into());
    }
    let text = match edit.is_toml {
        true => write_toml(source.text, edit, &name, &entry),
        false => layout::rewrite(source, &old, &new),
    };
    let text = text.ok_or_else(|| unfit("it cannot be changed without losing its layout"))?;
    Ok([if content.starts_with(MARK.as_bytes()) { MARK } else { "" }, &text].concat().into())
}

fn unfit(problem: &str) -> Error {
    Code::InvalidJson.because(problem)
}

fn read_json(source: Source) -> Result<Value> {
    let tree = tree::parse(source)?;
    tree.ambiguity.map_or(Ok(tree.value.unwrap_or_default()), |ambiguity| Err(unfit(&ambiguity)))
}

/// An entry that starts us keeps its name. Someone else's is never written over.
fn our_name(servers: &Value) -> Result<String> {
    let is_ours = |entry: &Value| normalise_stored(entry.clone()).is_ok_and(|entry| own::starts_us(&entry));
    match servers.as_object().into_iter().flatten().find(|(_, entry)| is_ours(entry)) {
        Some((name, _)) => Ok(name.clone()),
        None if servers.get(NAME).is_some() => {
            Err(unfit(&format!("it has another server named {}: rename that", quote(NAME))))
        }
        None => Ok(NAME.into()),
    }
}

/// A flag of the old entry, such as `--read-only`, stays unless the new one gives that setting.
fn keep_flags(entry: &mut Value, old: &Value) {
    let old = normalise_stored(old.clone()).unwrap_or_default();
    let old_words = old["args"].as_array().map_or(&[][..], Vec::as_slice);
    let after_serve = old_words.iter().position(|word| word == "serve").map_or(&[][..], |at| &old_words[at + 1..]);
    let key = if entry["command"].is_array() { "command" } else { "args" };
    let Value::Array(words) = &mut entry[key] else { return };
    // `--up` is only the default, so a gateway that the old entry names stays.
    if after_serve.iter().any(|word| setting_of(word) == Some("up") && word != "--up") {
        words.retain(|word| word != "--up");
    }
    let given: Vec<_> = words.iter().filter_map(setting_of).map(String::from).collect();
    let mut is_kept = true;
    for word in after_serve {
        if let Some(setting) = setting_of(word) {
            is_kept = !given.iter().any(|given| given == setting);
        }
        words.extend(is_kept.then(|| word.clone()));
    }
}

/// One name for the flags that set the same thing. `None` for a flag's value.
fn setting_of(word: &Value) -> Option<&str> {
    Some(match word.as_str()?.strip_prefix("--")?.split('=').next()? {
        "tools-home" => "home",
        "config-path" => "config",
        "base-url" => "up",
        name => name,
    })
}

/// `entry` has only strings and lists of them.
fn write_toml(text: &str, edit: &ClientEdit, name: &str, entry: &Value) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let section = document.entry(&edit.section).or_insert(Item::Table(implicit));
    let empty =
        if section.is_inline_table() { toml_edit::value(toml_edit::InlineTable::new()) } else { toml_edit::table() };
    let servers = section.as_table_like_mut()?;
    for moved in &edit.moved {
        servers.remove(moved);
    }
    let ours = servers.entry(name).or_insert(empty).as_table_like_mut()?;
    for (key, value) in entry.as_object()? {
        let list = |items: &Vec<Value>| toml_edit::value(items.iter().filter_map(Value::as_str).collect::<Array>());
        ours.insert(key, value.as_array().map(list).or(value.as_str().map(toml_edit::value))?);
    }
    // The crate writes only line feeds.
    let written = document.to_string();
    Some(if text.contains("\r\n") { written.replace("\r\n", "\n").replace('\n', "\r\n") } else { written })
}
