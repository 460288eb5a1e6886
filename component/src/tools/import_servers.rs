//! mcpo_import_servers: adds the servers of another client's config.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::{
    config::{
        entry::{
            confine,
            normalise::{Normalised, normalise},
            own,
        },
        file::{
            Document,
            pasted::{is_blank, parse_foreign},
        },
        import::{self, ImportedServer},
    },
    context::Context,
    error::{Code, Result},
    gateway::{Action, EditEffects, Effect},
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
    /// The other client's name for each that has a new one.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    renamed: BTreeMap<String, String>,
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
    let origin = context.facts.origin.as_ref();
    // Some clients start their config as an empty file.
    let is_unused = origin.is_some_and(|origin| origin.client.is_some()) && is_blank(text);
    let source = if is_unused { Default::default() } else { parse_foreign(text)? };
    let servers = import::servers(&source, origin);
    if servers.is_empty() {
        return Err(Code::NoMcpServersInConfig
            .because("this is no MCP client's config, or it has no servers under mcpServers, servers, context_servers, mcp or mcp_servers")
            .hint(format!("For a single entry with no name, use {}.", context.words.upsert)));
    }
    let mut config = Document::load(context, path, Code::ExistingConfigInvalidJson)?.unwrap_or_default();

    let mut result = Imported { ok: true, path, ..Imported::default() };
    let effects = EditEffects::new(context);
    let mut taken = BTreeSet::new();
    let mut overall = Action::Unchanged;
    for (given, carried) in servers {
        let carried = carried.and_then(|carried| enforceable(carried, &effects, context));
        let admitted = carried
            .and_then(|carried| admit(&given, carried, &config, &taken, overwrite.unwrap_or(false), context.words));
        let (name, ImportedServer { entry, mut changes, warnings }) = match admitted {
            Ok(admitted) => admitted,
            Err(reason) => {
                result.skipped.push(Skipped { name: shorten(&given, 256), reason });
                continue;
            }
        };
        if name != given {
            changes.insert(0, format!("renamed from {}", quote(&given)));
            result.renamed.insert(name.clone(), shorten(&given, 256));
        }
        let labelled = |line: String| format!("{name}: {line}");
        result.changes.extend(changes.into_iter().map(labelled));
        result.warnings.extend(warnings.into_iter().chain(effects.entry_warnings(&entry)).map(labelled));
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
        result.warnings.extend(config.save(context, path, effects.is_managed())?);
        result.warnings.extend(effects.file_warnings(&config));
    }
    let mut effect = effects.effect(overall);
    if result.imported.is_empty() {
        effect.hint = "Nothing was imported, since every server was skipped. Each is listed with its reason.".into();
    }
    Ok(Imported { effect: Some(effect), ..result })
}

/// Our own tools can stand in for a list of tools that the gateway ignores, but not for a sandbox.
fn enforceable(carried: ImportedServer, effects: &EditEffects, context: &Context) -> Result<ImportedServer, String> {
    if effects.is_plain() && context.has_base_url() && confine::is_asked_for(&carried.entry) {
        return Err("it is sandboxed, and plain mcpo would run it with all of your rights".into());
    }
    Ok(carried)
}

/// The name and entry to store, or the reason to skip the server.
fn admit(
    given: &str,
    carried: ImportedServer,
    config: &Document,
    taken: &BTreeSet<String>,
    overwrite: bool,
    words: &Words,
) -> Result<(String, ImportedServer), String> {
    let name = ServerName::repair(given).ok_or("its name has no ASCII letter or digit: add it under another name")?;
    let stored = config.server(&name);
    let normalised = normalise(&carried.entry, stored).map_err(|error| error.message);
    if normalised.as_ref().is_ok_and(|normalised| own::starts_us(&normalised.entry)) {
        Err("it is mcpo-tools itself".into())
    } else if taken.contains(&name) {
        Err(format!("an earlier server of this import is already named {name}"))
    } else if stored.is_some() && !overwrite {
        Err(format!("the config already has a server named {name}; {} replaces it", words.overwrite))
    } else {
        let Normalised { entry, changes } = normalised?;
        Ok((name, ImportedServer { entry, changes: [carried.changes, changes].concat(), ..carried }))
    }
}
