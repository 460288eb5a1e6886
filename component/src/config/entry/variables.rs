//! `${VAR}`, `${VAR:-default}`, `${env:VAR}` and `${secret:NAME}`. Variables are stored as written, and only the
//! managed gateway expands them. `$${` is a literal `${`.

use mcpo_tools_shared::{Error, Result, secrets};
use serde_json::Value;

use super::{
    draft::Draft,
    keys::{self, Key, Shape, Variables},
};
use crate::{
    config::strings::{Object, each_string, edit_strings, invalid, place},
    internal::Person,
    text::quote,
};
pub use mcpo_tools_shared::{PROJECT_PLACEHOLDER, PROJECT_VARIABLE as PROJECT};

/// The prefix under which a secret's name is looked up among the variables.
pub const SECRET: &str = "secret:";
const UNSET_ADVICE: &str = "Set it for the client or command that calls, or for `mcpo-tools up`. A client may pass few \
    variables on: then put it in a dotenv file, and name that file in the entry's envFile. Or store it with \
    `mcpo-tools secret set NAME`, and write ${secret:NAME}";
/// The gateway fills this variable itself.
const USER_HOME: &str = "userHome";
/// Placeholders that only an editor can fill.
const EDITOR_ONLY: [&str; 10] = [
    "${{ secrets.",
    "${{ inputs.",
    "${input:",
    "${workspace",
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

/// Calls `visit` on each string in which variables count, with its top-level key and the path to the string.
fn each_text(entry: &mut Object, mut visit: impl FnMut(&Key, &[String], &mut String) -> Result<()>) -> Result<()> {
    for (name, value) in entry {
        if let Some(key) = keys::named(name).filter(|key| key.expands()) {
            edit_strings(value, &mut vec![name.clone()], &mut |path, text| visit(key, path, text))?;
        }
    }
    Ok(())
}

/// Keeps each `${` of an entry as the literal text that it was to its own client.
pub fn escape(entry: &mut Value) {
    let _ = edit_strings(entry, &mut Vec::new(), &mut |path, text| {
        if path.first().and_then(|name| keys::find(name)).is_some_and(Key::expands) {
            *text = text.replace("${", "$${");
        }
        Ok(())
    });
}

/// Rewrites opencode's `{env:VAR}`, and refuses placeholders that nothing here can fill.
pub(super) fn respell(draft: &mut Draft) -> Result<()> {
    each_text(&mut draft.entry, |key, path, text| {
        // A project's folder says where a program runs, and is nothing to send to a remote server.
        let is_local = key.variables != Variables::Remote;
        let others = text.replace("$${", "");
        let others = if is_local { others.replace(PROJECT_PLACEHOLDER, "") } else { others };
        if let Some(placeholder) = EDITOR_ONLY.iter().find(|start| others.contains(**start)) {
            let placeholder = placeholder.trim_end_matches([':', '.', '}', '~', '/']);
            return Err(invalid(format!(
                "{} holds a {placeholder}…}} placeholder, which only its own client can fill",
                place(path)
            ))
            .hint("Put the value itself there, or a ${VAR} from the gateway's environment."));
        }
        let respelled = respelled(text);
        if respelled != *text {
            *text = respelled;
            draft.changes.push(format!("rewrote {{env:VAR}} as ${{VAR}} in {}", place(path)));
        }
        Ok(())
    })
}

fn respelled(text: &str) -> String {
    let mut parts = text.split("{env:");
    let mut respelled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        // `{env:process.env}` is code, and `${env:VAR}` is ours already.
        let is_variable = !respelled.ends_with('$') && part.split_once('}').is_some_and(|(name, _)| is_name(name));
        respelled.push_str(if is_variable { "${" } else { "{env:" });
        respelled.push_str(part);
    }
    respelled
}

/// Replaces each variable in an entry with what `lookup` gives for its name.
pub fn expand(entry: &mut Value, mut lookup: impl FnMut(&str) -> Option<String>) -> Result<()> {
    expand_for(entry, None, &mut lookup)
}

/// The names of the secrets of which each user of a server has their own value.
pub fn personal_secrets_in(entry: &Value) -> Vec<String> {
    secrets_in(&keys::names_of_shape(Shape::Pairs).map(|key| (key, entry[key].clone())).collect())
}

/// As [`expand`], but `env` and `headers` take the user's own secrets.
pub fn expand_for(
    entry: &mut Value,
    person: Option<&Person>,
    mut lookup: impl FnMut(&str) -> Option<String>,
) -> Result<()> {
    let Value::Object(entry) = entry else { return Ok(()) };
    each_text(entry, |key, path, text| {
        let mut parts = text.split("${");
        let mut expanded = parts.next().unwrap_or_default().to_owned();
        let mut escaped = expanded.ends_with('$');
        for part in parts {
            if escaped {
                expanded.extend(["{", part]);
            } else if let Some((name, default, rest)) = variable(part) {
                let own = person.filter(|_| key.shape == Shape::Pairs).zip(name.strip_prefix(SECRET));
                let found = match own {
                    Some((person, name)) => {
                        person.secrets.iter().find(|(key, _)| key == name).map(|(_, value)| value.clone())
                    }
                    None => lookup(name),
                };
                let value =
                    value_or_default(found, default).ok_or_else(|| unset(path, name, own.map(|(person, _)| person)))?;
                expanded.extend([&value, rest]);
            } else {
                expanded.extend(["${", part]);
            }
            escaped = part.ends_with('$');
        }
        *text = expanded;
        Ok(())
    })
}

fn unset(path: &[String], name: &str, person: Option<&Person>) -> Error {
    invalid(match name.strip_prefix(SECRET) {
        Some(name) if let Some(Person { name: user, .. }) = person => format!(
            "{} needs {user}'s own secret {name}, which is not set. Set it on the gateway's page, or have the owner run \
             `mcpo-tools secret set {name} --user {}`",
            place(path),
            shlex::try_quote(user).unwrap_or_default()
        ),
        Some(name) => {
            format!("{} needs the secret {name}, which is not set. Run `mcpo-tools secret set {name}`", place(path))
        }
        None => format!("{} needs the variable {}, which is not set. {UNSET_ADVICE}", place(path), quote(name)),
    })
}

/// As in a shell, a default also stands in for an empty value.
fn value_or_default(value: Option<String>, default: Option<&str>) -> Option<String> {
    match default {
        Some(default) if value.as_ref().is_none_or(String::is_empty) => Some(default.to_owned()),
        _ => value,
    }
}

/// Splits what follows a `${` into the name, the default and the text after the variable.
fn variable(text: &str) -> Option<(&str, Option<&str>, &str)> {
    let (inside, rest) = text.split_once('}')?;
    let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
    let name = name.strip_prefix("env:").unwrap_or(name);
    (is_name(name) || name.strip_prefix(SECRET).is_some_and(secrets::is_valid_name)).then_some((name, default, rest))
}

/// The names of the variables that an entry uses.
fn names_in(entry: &Value) -> Vec<String> {
    let mut names = Vec::new();
    let _ = expand(&mut entry.clone(), |name| {
        names.push(name.to_owned());
        Some(String::new())
    });
    names
}

/// The names of the secrets that an entry uses.
pub fn secrets_in(entry: &Value) -> Vec<String> {
    names_in(entry).iter().filter_map(|name| name.strip_prefix(SECRET)).map(String::from).collect()
}

/// The names that an entry takes from an environment, sorted.
pub fn environment_names_in(entry: &Value) -> Vec<String> {
    let mut names = if has_text(entry, "${") { names_in(entry) } else { Vec::new() };
    names.retain(|name| is_name(name) && name != PROJECT && name != USER_HOME);
    names.sort();
    names.dedup();
    names
}

pub fn uses_project(entry: &Value) -> bool {
    has_text(entry, PROJECT) && names_in(entry).iter().any(|name| name == PROJECT)
}

/// An entry can be huge, and this walk makes no copy of it.
fn has_text(entry: &Value, part: &str) -> bool {
    let mut found = false;
    each_string(entry, &mut Vec::new(), &mut |_, text| found |= text.contains(part));
    found
}

/// Refuses an entry with `${workspaceFolder}`, which plain mcpo would pass on as literal text.
pub fn refuse_project(entry: &Value) -> Result<()> {
    if !uses_project(entry) {
        return Ok(());
    }
    Err(invalid(format!(
        "it holds the placeholder {PROJECT_PLACEHOLDER}, which only the gateway of `mcpo-tools up` can fill"
    ))
    .hint("Put the folder itself there."))
}

pub fn used_in(entry: &Value) -> bool {
    let mut used = false;
    let outcome = expand(&mut entry.clone(), |_| {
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
        let mut entry = json!({ "command": text });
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
