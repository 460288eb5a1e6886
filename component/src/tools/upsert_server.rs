//! mcpo_upsert_server: adds an entry to the config, or replaces it.

use serde::Serialize;

use crate::{
    config::{
        entry::normalise::{Normalised, normalise_pasted},
        file::{Document, pasted::parse_pasted},
    },
    context::Context,
    error::{Code, Result},
    gateway::{Action, Applier, Effect},
    names::ServerName,
};

#[derive(Serialize)]
struct Upserted<'a> {
    ok: bool,
    path: &'a str,
    server: &'a str,
    action: Action,
    changes: Vec<String>,
    warnings: Vec<String>,
    #[serde(flatten)]
    effect: Effect,
}

/// Adds or replaces one entry of `mcpServers`.
pub fn upsert_server<'a>(context: &'a Context, name: &'a str, text: &str) -> Result<impl Serialize + use<'a>> {
    context.require_privilege()?;
    let path = context.require_config_path()?;
    // A broken file is reported last, but the checks before that need to know what is stored.
    let config = Document::load(context, path, Code::ExistingConfigInvalidJson);
    let stored = match &config {
        Ok(Some(config)) => config.server(name),
        _ => None,
    };
    match stored {
        Some(_) => ServerName::existing(name, Code::InvalidServerName)?,
        None => ServerName::new(name)?,
    };
    let pasted = parse_pasted(text, "the server's config")?;
    let Normalised { entry, changes } = normalise_pasted(&pasted, stored, context.words)?;
    let action = Action::of_writing(&entry, stored);
    let mut config = config?.unwrap_or_default();

    let applier = Applier::new(context);
    let mut warnings = applier.entry_warnings(&entry);
    if action != Action::Unchanged || !config.is_strict {
        config.insert(name, entry);
        warnings.extend(config.save(context, path)?);
        warnings.extend(applier.file_warnings(&config));
    }
    Ok(Upserted { ok: true, path, server: name, action, changes, warnings, effect: applier.effect(action) })
}
