//! `${VAR}`, `${VAR:-default}` and `${env:VAR}`. They are stored as written, and only the managed
//! gateway expands them. `$${` is a literal `${`.

use serde_json::Value;

use super::{dialect::Draft, each_string, invalid, place};
use crate::{error::Result, text::quote};

/// The keys in which variables count.
const KEYS: [&str; 7] = ["command", "args", "env", "url", "headers", "cwd", "oauth"];
/// Placeholders that only an editor can fill.
const EDITOR_ONLY: [&str; 9] = [
    "${input:",
    "${workspace",
    "${userHome}",
    "${command:",
    "${config:",
    "${user_config.",
    "{file:.",
    "{file:~",
    "{file:/",
];

pub fn is_name(name: &str) -> bool {
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    starts_well && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn each_text(entry: &mut super::Object, mut visit: impl FnMut(&[String], &mut String) -> Result<()>) -> Result<()> {
    let mut values = entry.iter_mut().filter(|(key, _)| KEYS.contains(&key.as_str()));
    values.try_for_each(|(key, value)| each_string(value, &mut vec![key.clone()], &mut visit))
}

/// Rewrites opencode's `{env:VAR}`, and refuses placeholders that nothing here can fill.
pub fn respell(draft: &mut Draft) -> Result<()> {
    each_text(&mut draft.entry, |keys, text| {
        if let Some(placeholder) = EDITOR_ONLY.iter().find(|start| text.contains(**start)) {
            let placeholder = placeholder.trim_end_matches([':', '.', '}', '~', '/']);
            return Err(invalid(format!(
                "{} holds a {placeholder}…}} placeholder, which only its own client can fill",
                place(keys)
            ))
            .hint("Put the value itself there, or a ${VAR} from the gateway's environment."));
        }
        let mut parts = text.split("{env:");
        let respelled = parts.next().map(str::to_owned).unwrap_or_default();
        // `{env:process.env}` is code, and `${env:VAR}` is ours already.
        let respelled = parts.fold(respelled, |before, part| {
            let variable = !before.ends_with('$') && part.split_once('}').is_some_and(|(name, _)| is_name(name));
            before + if variable { "${" } else { "{env:" } + part
        });
        if respelled != *text {
            *text = respelled;
            draft.changes.push(format!("rewrote {{env:VAR}} as ${{VAR}} in {}", place(keys)));
        }
        Ok(())
    })
}

/// Replaces each variable in an entry with what `lookup` gives for its name.
pub fn expand(entry: &mut super::Object, mut lookup: impl FnMut(&str) -> Option<String>) -> Result<()> {
    each_text(entry, |keys, text| {
        let mut parts = text.split("${");
        let mut expanded = parts.next().unwrap_or_default().to_owned();
        let mut escaped = expanded.ends_with('$');
        for part in parts {
            match variable(part) {
                _ if escaped => expanded.extend(["{", part]),
                None => expanded.extend(["${", part]),
                Some((name, default, rest)) => {
                    let value = lookup(name).filter(|value| default.is_none() || !value.is_empty());
                    let value = value.or(default.map(str::to_owned)).ok_or_else(|| {
                        invalid(format!("{} needs the variable {}, which is not set", place(keys), quote(name)))
                    })?;
                    expanded.extend([&value, rest]);
                }
            }
            escaped = part.ends_with('$');
        }
        *text = expanded;
        Ok(())
    })
}

/// Splits what follows a `${` into the name, the default and the text after the variable.
fn variable(text: &str) -> Option<(&str, Option<&str>, &str)> {
    let (inside, rest) = text.split_once('}')?;
    let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
    let name = name.strip_prefix("env:").unwrap_or(name);
    is_name(name).then_some((name, default, rest))
}

pub fn used_in(entry: &Value) -> bool {
    let mut used = false;
    let outcome = expand(&mut entry.as_object().cloned().unwrap_or_default(), |_| {
        used = true;
        None
    });
    used || outcome.is_err()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn expanded(text: &str) -> Result<Value> {
        let mut entry = json!({ "command": text }).as_object().unwrap().clone();
        expand(&mut entry, |name| {
            ["A", "EMPTY"].contains(&name).then(|| if name == "A" { "${B}".into() } else { String::new() })
        })?;
        Ok(entry["command"].take())
    }

    #[test]
    fn every_form_expands_once() {
        let text = "${A} ${env:A} ${B:-b} ${EMPTY:-e} [${EMPTY}] $${A} ${#x} $A ${";
        assert_eq!(expanded(text).unwrap(), "${B} ${B} b e [] ${A} ${#x} $A ${");
    }

    #[test]
    fn an_unset_variable_is_named() {
        assert!(expanded("x${TOKEN}").unwrap_err().message.contains("\"TOKEN\""));
    }
}
