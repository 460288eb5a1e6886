use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

use crate::{
    config::{
        Config, Entry, dialect,
        effect::{self, Action, Effect},
        foreign,
    },
    context::Context,
    error::{Code, Result},
    names::ServerName,
    text::{quote, shorten},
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
    let source = foreign::parse(text)?;
    let servers = foreign::servers(&source);
    if servers.is_empty() {
        return Err(Code::NoMcpServersInConfig
            .because("the text has no servers under mcpServers, servers, context_servers, mcp or mcp_servers")
            .hint("For a single entry with no name, use mcpo_upsert_server."));
    }
    let mut config = Config::load_to_edit(context, path, Code::ExistingConfigInvalidJson)?.unwrap_or_default();

    let mut result = Imported { ok: true, path, ..Imported::default() };
    let (mut taken, mut overall) = (BTreeSet::new(), Action::Unchanged);
    for (given, entry) in servers {
        let (name, draft) = match admit(given, entry, &config, &taken, overwrite.unwrap_or(false)) {
            Ok(admitted) => admitted,
            Err(reason) => {
                result.skipped.push(Skipped { name: shorten(given, 256), reason });
                continue;
            }
        };
        let entry = Value::from(draft.entry);
        let renamed = (name != *given).then(|| format!("renamed from {}", quote(given)));
        let labelled = |line: String| format!("{name}: {line}");
        result.changes.extend(renamed.into_iter().chain(draft.changes).map(labelled));
        result.warnings.extend(effect::warnings(&entry, context).into_iter().map(labelled));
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
    }
    Ok(Imported { effect: Some(Effect::of(overall, context)), ..result })
}

/// The name and entry to store, or the reason to skip the server.
fn admit(
    given: &str,
    entry: &Value,
    config: &Config,
    taken: &BTreeSet<String>,
    overwrite: bool,
) -> Result<(String, dialect::Draft), String> {
    let name = ServerName::repair(given).ok_or("its name has no ASCII letter or digit: add it under another name")?;
    let stored = config.server(&name);
    if Entry(entry).disabled() {
        Err("it is disabled".into())
    } else if taken.contains(&name) {
        Err(format!("an earlier server of this import is already named {name}"))
    } else if stored.is_some() && !overwrite {
        Err(format!("the config already has a server named {name}; overwrite replaces it"))
    } else {
        dialect::normalise(entry, stored).map(|draft| (name, draft)).map_err(|error| error.message)
    }
}
