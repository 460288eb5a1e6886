//! The edits that commands make apart from the tools' own.

use mcpo_tools_shared::{Code, Result};
use serde::Serialize;

use crate::{
    config::{
        entry::{normalise::normalise_stored, sharing},
        file::{Document, server_not_found},
        strings::invalid,
    },
    context::Context,
    gateway::{Action, EditEffects, Effect},
    internal::{Amendment, EntryChange},
};

#[derive(Serialize)]
struct Amended<'a> {
    ok: bool,
    path: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    server: Option<String>,
    warnings: Vec<String>,
    #[serde(flatten)]
    effect: Effect,
}

/// Takes servers out again, changes an entry, and adds folders to the end of `gateway.path`.
pub fn amend_config<'a>(context: &'a Context, amendment: &Amendment) -> Result<impl Serialize + use<'a>> {
    context.require_privilege()?;
    let path = context.require_config_path()?;
    let mut config = Document::load(context, path, Code::ConfigInvalidJson)?.unwrap_or_default();
    for (project, name) in &amendment.remove {
        config.remove(project.as_deref(), name);
    }
    let effects = EditEffects::new(context);
    let mut warnings = Vec::new();
    if let Some(EntryChange { server, before, after }) = &amendment.entry {
        if entry_in(context, &config, server)? != *before {
            return Err(invalid("the entry has changed meanwhile, so it was left alone").hint("Run the command again."));
        }
        let entry = normalise_stored(serde_json::from_str(after).map_err(invalid)?)?;
        sharing::read(&entry)?;
        warnings = effects.entry_warnings(&entry);
        config.insert(config.project_of(context, server).as_deref(), server, entry);
    }
    config.extend_path(&amendment.path_folders, amendment.path_separator);
    warnings.extend(config.save(context, path, effects.is_managed())?);
    let server = amendment.entry.as_ref().map(|change| change.server.clone());
    Ok(Amended { ok: true, path, server, warnings, effect: effects.effect(Action::Updated) })
}

/// The caller's entry of that name, normalised, as JSON.
pub fn stored_entry(context: &Context, name: &str) -> Result<String> {
    let config = Document::load(context, context.require_config_path()?, Code::ConfigInvalidJson)?;
    entry_in(context, &config.unwrap_or_default(), name)
}

fn entry_in(context: &Context, config: &Document, name: &str) -> Result<String> {
    match config.server(config.project_of(context, name).as_deref(), name) {
        Some(stored) => Ok(normalise_stored(stored.clone())?.to_string()),
        None => {
            let known = Vec::from_iter(config.servers().map(|(name, _)| name.clone()));
            Err(server_not_found(name, &known, context.words))
        }
    }
}
