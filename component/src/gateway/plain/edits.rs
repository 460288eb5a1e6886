//! What plain mcpo makes of a config: the files that it does not start on, the keys that it ignores,
//! and the edits that it does not apply.

use serde_json::Value;

use crate::{
    config::{
        entry::{confine, keys, validate, variables},
        file::{Config, Document},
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
    let mut warnings = Vec::new();
    if confine::is_asked_for(entry) {
        warnings.push(
            "Plain mcpo ignores confine, and runs this server with all of your rights. `mcpo-tools up` confines it."
                .into(),
        );
    }
    if entry["enabledTools"].is_array() {
        warnings
            .push(format!("Plain mcpo ignores enabledTools and serves every tool; {} refuses the others.", words.call));
    }
    if variables::used_in(entry) {
        warnings.push("Plain mcpo passes ${VAR} on as literal text; `mcpo-tools up` expands it.".into());
    }
    if keys::is_disabled(entry) {
        warnings.push(format!("Plain mcpo ignores disabled and runs the server; {} refuses its tools.", words.call));
    }
    for key in ["per", "askTools"].into_iter().filter(|key| entry.get(key).is_some()) {
        warnings.push(format!("Plain mcpo ignores {key}; {} refuses the calls that depend on it.", words.call));
    }
    for key in ["cwd", "elicitation", "envFile", "idleSeconds", "readOnlyTools"]
        .into_iter()
        .filter(|key| entry.get(key).is_some())
    {
        warnings.push(format!("Plain mcpo ignores {key}; `mcpo-tools up` honours it."));
    }
    if entry["oauth"].as_object().is_some_and(|oauth| !oauth.is_empty() && !oauth.contains_key("server_url")) {
        warnings.push("Plain mcpo cannot sign in without a server_url in oauth; `mcpo-tools up` needs none.".into());
    }
    warnings
}

/// Why plain mcpo would not start on the file as it stands.
pub fn faults(config: &Config, words: &Words) -> Vec<String> {
    let mut faults = Vec::new();
    if !config.is_strict {
        faults
            .push("mcpo will not start on this file, as it is not strict JSON in UTF-8. Any edit rewrites it.".into());
    }
    for (name, entry) in config.servers() {
        if let Ok(entry) = entry.essentials() {
            faults.extend(entry_fault(&name, &entry, words));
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

fn entry_fault(name: &str, entry: &Value, words: &Words) -> Option<String> {
    let fault = validate::stops_mcpo(entry)?;
    Some(format!("The entry {} keeps mcpo from starting: {fault}. {} or remove it.", quote(name), words.replace))
}
