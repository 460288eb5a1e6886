//! Our entries in a client's config. Writing one again keeps the options that the old one had.

use serde_json::Value;

use super::wrapper::is_wrapper;
use crate::config::{
    entry::{foreign, normalise::normalise_stored, own},
    strings::{items, members},
};

/// Options that are the default unless they are given, and the variables that stand in for them.
const DEFAULTS: [(&str, &str); 2] = [("--up", "MCPO_BASE_URL"), ("--max-result-chars", "MCPO_MAX_RESULT_CHARS")];

/// Options that say what one entry is for, and so pass to no other.
const OWN_FLAGS: [&str; 3] = ["--server", "--grant", "--max-result-chars"];

/// Each entry that starts us, wrappers included, with the keys that lead to it.
pub fn all_in(config: &Value) -> Vec<(Vec<String>, Value)> {
    let ours = foreign::servers(config).into_iter().filter(|found| is_ours(found.entry) || is_wrapper(found.entry));
    ours.map(|found| (found.path, found.entry.clone())).collect()
}

/// A grant opens tools that change the config, and those are not asked about.
pub fn asks_for_writes(entry: &Value) -> bool {
    let flags = old_flags(&normalise_stored(entry.clone()).unwrap_or_default());
    let has_grant = flags.iter().any(|flag| setting_of(&flag[0]) == Some("--grant"))
        || entry["env"].get("MCPO_PRIVILEGES").is_some();
    !has_grant && flags.iter().any(|flag| *flag == ["--ask", "writes"])
}

/// Whether it is the entry with our few tools.
pub fn is_ours(entry: &Value) -> bool {
    normalise_stored(entry.clone()).is_ok_and(|entry| own::starts_us(&entry)) && !is_wrapper(entry)
}

/// A flag with its values.
type Flag = Vec<Value>;

/// The `old` entry with the members of `new`. Other keys, such as a time-out or a variable, are the user's. It also
/// gets the options that only `donors` have, which are other entries of ours.
pub fn merge(old: &Value, donors: &[&Value], new: &Value, is_cap_given: bool) -> Value {
    let mut merged = if old.is_object() { old.clone() } else { new.clone() };
    for (key, value) in members(new) {
        match value {
            Value::Object(variables) if merged[key].is_object() => {
                variables.iter().for_each(|(name, value)| merged[key][name] = value.clone());
            }
            // Copilot CLI's list is the user's rule.
            _ if key == "tools" && !merged[key].is_null() => {}
            _ => merged[key] = value.clone(),
        }
    }
    let key = if new["command"].is_array() { "command" } else { "args" };
    let mut flags = old_flags(&normalise_stored(old.clone()).unwrap_or_default());
    let variables = if key == "command" { "environment" } else { "env" };
    for donor in donors.iter().filter_map(|donor| normalise_stored((*donor).clone()).ok()) {
        old_flags(&donor).into_iter().for_each(|flag| inherit(&mut flags, flag));
        for (name, value) in
            members(&donor["env"]).filter(|(name, _)| name.starts_with("MCPO_") && *name != "MCPO_PRIVILEGES")
        {
            if merged[variables].is_null() || merged[variables].as_object().is_some_and(|own| !own.contains_key(name)) {
                merged[variables][name] = value.clone();
            }
        }
    }
    merged[key] = merge_words(flags, &merged[variables], &new[key], is_cap_given).into();
    merged
}

fn inherit(flags: &mut Vec<Flag>, flag: Flag) {
    let Some(setting) = setting_of(&flag[0]).filter(|setting| !OWN_FLAGS.contains(setting)) else { return };
    match (flags.iter_mut().find(|own| setting_of(&own[0]) == Some(setting)).map(Vec::as_mut_slice), flag.as_slice()) {
        (None, _) => flags.push(flag),
        (Some([_, Value::String(own)]), [_, Value::String(more)]) if setting == "--deny-tools" && own != more => {
            *own = format!("{own},{more}");
        }
        (Some(_), _) => {}
    }
}

/// A flag of the old entry, such as `--read-only`, stays unless the new one gives that setting.
fn merge_words(mut old_flags: Vec<Flag>, variables: &Value, new: &Value, is_cap_given: bool) -> Vec<Value> {
    let mut words = Vec::new();
    for flag in split_flags(items(new)) {
        let setting = setting_of(&flag[0]);
        let is_default = |(name, _): &&(&str, &str)| flag[0] == *name && !(is_cap_given && *name != "--up");
        let same = old_flags.extract_if(.., |old| setting.is_some() && setting_of(&old[0]) == setting);
        let same: Vec<_> = same.flatten().collect();
        match DEFAULTS.iter().find(is_default) {
            Some(_) if !same.is_empty() => words.extend(same),
            Some((_, variable)) if variables.get(variable).is_some() => {}
            _ => words.extend(flag),
        }
    }
    words.extend(old_flags.into_iter().flatten());
    words
}

/// The old entry's flags for mcpo-tools, without a launcher's flags. The flags may stand on either side of `serve`.
fn old_flags(old: &Value) -> Vec<Flag> {
    let words: Vec<_> = items(&old["command"]).chain([&old["command"]]).chain(items(&old["args"])).collect();
    let Some(serve) = words.iter().position(|word| *word == "serve") else { return Vec::new() };
    let is_program = |word: &&Value| word.as_str().is_some_and(own::is_our_program);
    let start = words[..serve].iter().rposition(is_program).map_or(serve, |program| program + 1);
    let own = words[start..serve].iter().chain(&words[serve + 1..]).copied();
    split_flags(own).into_iter().filter(|flag| setting_of(&flag[0]).is_some()).collect()
}

/// The words before the first flag are one group too.
fn split_flags<'a>(words: impl Iterator<Item = &'a Value>) -> Vec<Flag> {
    let mut flags: Vec<Flag> = Vec::new();
    for word in words {
        match flags.last_mut() {
            Some(flag) if setting_of(word).is_none() => flag.push(word.clone()),
            _ => flags.push(vec![word.clone()]),
        }
    }
    flags
}

/// One name for the flags that set the same thing. `None` for a flag's value.
fn setting_of(word: &Value) -> Option<&str> {
    Some(match word.as_str()?.split('=').next()? {
        "--tools-home" => "--home",
        "--config-path" => "--config",
        "--base-url" => "--up",
        "-v" => "--verbose",
        name => Some(name).filter(|name| name.starts_with("--"))?,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn merged(old: Value, is_cap_given: bool) -> String {
        let new = json!({ "command": "/new/mcpo-tools", "args": ["serve", "--up", "--max-result-chars", "60000"] });
        let merged = merge(&old, &[], &new, is_cap_given);
        items(&merged["args"]).filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn an_option_that_was_not_given_stays_wherever_the_old_entry_had_it() {
        let old = json!({ "command": "uvx -q mcpo-tools --read-only serve --max-result-chars=9 --base-url http://a" });
        assert_eq!(merged(old.clone(), false), "serve --base-url http://a --max-result-chars=9 --read-only");
        assert_eq!(merged(old, true), "serve --base-url http://a --max-result-chars 60000 --read-only");
        let env = json!({ "MCPO_BASE_URL": "http://a", "MCPO_MAX_RESULT_CHARS": "9" });
        assert_eq!(merged(json!({ "command": "mcpo-tools serve", "env": env }), false), "serve");
    }
}
