use serde::Serialize;
use serde_json::Value;

use crate::{
    config::{
        Config, dialect,
        effect::{self, Action, Effect},
        lenient,
    },
    context::Context,
    error::{Code, Result},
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
    let config = Config::load_to_edit(context, path, Code::ExistingConfigInvalidJson);
    let stored = config.as_ref().ok().and_then(|config| config.as_ref()?.server(name));
    match stored {
        Some(_) => ServerName::existing(name, Code::InvalidServerName)?,
        None => ServerName::new(name)?,
    };
    let draft = dialect::normalise_pasted(&lenient::parse_pasted(text, "the server's config")?, stored)?;
    let entry = Value::from(draft.entry);
    let action = Action::of_writing(&entry, stored);
    let mut config = config?.unwrap_or_default();

    let mut warnings = effect::warnings(&entry, context);
    if action != Action::Unchanged || config.needs_rewriting() {
        config.insert(name, entry);
        warnings.extend(config.save(context, path)?);
    }
    let effect = Effect::of(action, context);
    Ok(Upserted { ok: true, path, server: name, action, changes: draft.changes, warnings, effect })
}
