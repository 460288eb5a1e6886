//! What plain mcpo makes of a config: the files that it does not start on, the keys that it ignores,
//! and the edits that it does not apply.

use serde_json::Value;

use crate::{
    config::{
        entry::{
            confine,
            keys::{self, Key, PlainMcpo},
            validate, variables,
        },
        file::{Config, Document, SERVERS},
        projects, spelling,
        strings::members,
    },
    gateway::effect::{Action, Effect},
    text::quote,
    words::Words,
};

/// Plain mcpo's hot reload applies only an entry whose name has never been used.
pub fn effect(action: Action, words: &Words) -> Effect {
    match action {
        Action::Unchanged => Effect::unchanged(),
        Action::Added => Effect::without_restart(
            "mcpo starts a new server by itself if it runs with --hot-reload; otherwise restart it.",
        ),
        Action::Updated => Effect::after_restart(
            "Restart mcpo: even with --hot-reload it does not apply an update. It keeps the old process, or leaves \
             the server dead.",
        ),
        Action::Removed => Effect::after_restart(format!(
            "Restart mcpo: even with --hot-reload it keeps a removed server mounted, and may still run its tools. \
             {} refuses them from now on.",
            words.call
        )),
    }
}

/// What an entry asks for that only `up` does.
pub fn ignored_in(entry: &Value, words: &Words) -> Vec<String> {
    let mut warnings: Vec<_> = keys::all().filter_map(|key| ignored_key(key, entry, words)).collect();
    if variables::used_in(entry) {
        warnings.push("Plain mcpo passes ${VAR} on as literal text; `mcpo-tools up` expands it.".into());
    }
    if entry["oauth"].as_object().is_some_and(|oauth| !oauth.is_empty() && !oauth.contains_key("server_url")) {
        warnings.push("Plain mcpo cannot sign in without a server_url in oauth; `mcpo-tools up` needs none.".into());
    }
    warnings
}

/// The warning for one key, if the entry asks for something with that key that plain mcpo ignores.
fn ignored_key(key: &Key, entry: &Value, words: &Words) -> Option<String> {
    let name = key.name;
    let call = words.call;
    // mcpo runs one instance for all, which inherits every variable.
    let is_as_mcpo = |value: &Value| (name == "per" && value == "all") || (name == "inheritEnv" && value == true);
    let is_given = entry.get(name).is_some_and(|value| !is_as_mcpo(value));
    match key.plain_mcpo {
        PlainMcpo::Honours | PlainMcpo::Unneeded => None,
        PlainMcpo::Ignores => is_given.then(|| format!("Plain mcpo ignores {name}; `mcpo-tools up` honours it.")),
        PlainMcpo::CallsRefused => {
            is_given.then(|| format!("Plain mcpo ignores {name}; {call} refuses the calls that depend on it."))
        }
        PlainMcpo::RunsUnconfined => confine::is_asked_for(entry).then(|| {
            "Plain mcpo ignores confine, and runs this server with all of your rights. `mcpo-tools up` confines it."
                .into()
        }),
        PlainMcpo::ServesEveryTool => entry[name]
            .is_array()
            .then(|| format!("Plain mcpo ignores {name} and serves every tool; {call} refuses the others.")),
        PlainMcpo::RunsDisabled => keys::is_disabled(entry)
            .then(|| format!("Plain mcpo ignores {name} and runs the server; {call} refuses its tools.")),
    }
}

/// Why plain mcpo would not start on the file as it stands.
pub fn faults(config: &Config, words: &Words) -> Vec<String> {
    let mut faults = Vec::new();
    if !config.is_strict {
        faults
            .push("mcpo will not start on this file, as it is not strict JSON in UTF-8. Any edit rewrites it.".into());
    }
    let unclear = config.check_spelling().and_then(|()| projects::check(config.root()));
    faults.extend(unclear.err().map(|error| error.message));
    if config.section(SERVERS).is_some() && config.root().get(SERVERS).is_none() {
        faults.push(format!("mcpo will not start on this file, as it reads its servers only under {SERVERS}."));
    }
    for (name, entry) in config.servers() {
        if let Err(error) = entry.check_spelling() {
            faults.push(format!("Calls of {} are refused: {}.", quote(&name), error.message));
        }
        if let Ok(entry) = entry.essentials() {
            faults.extend(entry_fault(&name, &entry, words).or_else(|| ignored_spelling(&name, &entry)));
        }
    }
    faults
}

/// Why plain mcpo would not start on a file that an edit has just saved.
pub fn faults_of_saved(document: &Document, words: &Words) -> Vec<String> {
    if document.servers().next().is_none() {
        return vec!["That was the last server: plain mcpo will not start on a config with none.".into()];
    }
    document.servers().filter_map(|(name, entry)| entry_fault(name, entry, words)).collect()
}

/// A key that plain mcpo would honour under another spelling.
fn ignored_spelling(name: &str, entry: &Value) -> Option<String> {
    // `disabled_tools` is the one other spelling that mcpo reads.
    members(entry).filter(|(given, _)| *given != "disabled_tools").find_map(|(given, _)| {
        let key = keys::find(given).filter(|key| key.plain_mcpo == PlainMcpo::Honours)?;
        (key.name != given && spelling::is_same(given, key.name))
            .then(|| format!("Plain mcpo ignores {} in the entry {}: write {}.", quote(given), quote(name), key.name))
    })
}

fn entry_fault(name: &str, entry: &Value, words: &Words) -> Option<String> {
    let fault = validate::stops_mcpo(entry)?;
    Some(format!("The entry {} keeps mcpo from starting: {fault}. {} or remove it.", quote(name), words.replace))
}
