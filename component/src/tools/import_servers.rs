//! mcpo_import_servers: adds the servers of another client's config.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

use crate::{
    config::{
        entry::{
            foreign, keys,
            normalise::{Normalised, normalise},
            own,
        },
        file::{Document, pasted::parse_foreign},
    },
    context::Context,
    error::{Code, Result},
    gateway::{Action, Applier, Effect},
    names::ServerName,
    text::{quote, shorten},
    words::Words,
};

#[derive(Default, Serialize)]
struct Imported<'a> {
    ok: bool,
    path: &'a str,
    imported: Vec<String>,
    /// Those of `imported` that replaced another entry.
    updated: Vec<String>,
    skipped: Vec<Skipped>,
    changes: Vec<String>,
    warnings: Vec<String>,
    #[serde(flatten)]
    effect: Option<Effect>,
}

#[derive(Serialize)]
struct Skipped {
    name: String,
    reason: String,
}

/// Adds the servers of another client's config in one write.
pub fn import_servers<'a>(
    context: &'a Context,
    text: &str,
    overwrite: Option<bool>,
) -> Result<impl Serialize + use<'a>> {
    context.require_privilege()?;
    let path = context.require_config_path()?;
    let source = parse_foreign(text)?;
    let servers = foreign::servers(&source);
    if servers.is_empty() {
        return Err(Code::NoMcpServersInConfig
            .because("the text has no servers under mcpServers, servers, context_servers, mcp or mcp_servers")
            .hint(format!("For a single entry with no name, use {}.", context.words.upsert)));
    }
    let mut config = Document::load(context, path, Code::ExistingConfigInvalidJson)?.unwrap_or_default();

    let mut result = Imported { ok: true, path, ..Imported::default() };
    let applier = Applier::new(context);
    let mut taken = BTreeSet::new();
    let mut overall = Action::Unchanged;
    for (given, entry) in servers {
        let (name, Normalised { entry, mut changes }) =
            match admit(given, entry, &config, &taken, overwrite.unwrap_or(false), context.words) {
                Ok(admitted) => admitted,
                Err(reason) => {
                    result.skipped.push(Skipped { name: shorten(given, 256), reason });
                    continue;
                }
            };
        if name != *given {
            changes.insert(0, format!("renamed from {}", quote(given)));
        }
        let labelled = |line: String| format!("{name}: {line}");
        result.changes.extend(changes.into_iter().map(labelled));
        result.warnings.extend(applier.entry_warnings(&entry).into_iter().map(labelled));
        match Action::of_writing(&entry, config.server(&name)) {
            Action::Updated => {
                overall = Action::Updated;
                result.updated.push(name.clone());
            }
            action if overall == Action::Unchanged => overall = action,
            _ => {}
        }
        config.insert(&name, entry);
        taken.insert(name.clone());
        result.imported.push(name);
    }
    if overall != Action::Unchanged {
        result.warnings.extend(config.save(context, path)?);
        result.warnings.extend(applier.file_warnings(&config));
    }
    Ok(Imported { effect: Some(applier.effect(overall)), ..result })
}

/// The name and entry to store, or the reason to skip the server.
fn admit(
    given: &str,
    entry: &Value,
    config: &Document,
    taken: &BTreeSet<String>,
    overwrite: bool,
    words: &Words,
) -> Result<(String, Normalised), String> {
    let name = ServerName::repair(given).ok_or("its name has no ASCII letter or digit: add it under another name")?;
    let stored = config.server(&name);
    if keys::is_disabled(entry) {
        Err("it is disabled".into())
    } else if taken.contains(&name) {
        Err(format!("an earlier server of this import is already named {name}"))
    } else if stored.is_some() && !overwrite {
        Err(format!("the config already has a server named {name}; {} replaces it", words.overwrite))
    } else {
        match normalise(entry, stored) {
            Ok(normalised) if own::starts_us(&normalised.entry) => Err("it is mcpo-tools itself".into()),
            Ok(normalised) => Ok((name, normalised)),
            Err(error) => Err(error.message),
        }
    }
}
