//! `mcpo-tools enable` and `disable`: switches one entry on or off, and leaves the rest of it as it is.

use mcpo_tools_shared::{Code, Result};
use serde::Serialize;
use serde_json::Value;

use crate::{
    config::{
        entry::keys::{self, is_disabled},
        file::{Document, server_not_found},
        strings::invalid,
    },
    context::Context,
    gateway::{Action, EditEffects, Effect},
};

#[derive(Serialize)]
struct Switched<'a> {
    ok: bool,
    path: &'a str,
    server: &'a str,
    action: Action,
    warnings: Vec<String>,
    #[serde(flatten)]
    effect: Effect,
}

/// Sets or clears an entry's `disabled`.
pub fn switch_server<'a>(context: &'a Context, name: &'a str, on: bool) -> Result<impl Serialize + use<'a>> {
    context.require_privilege()?;
    let path = context.require_config_path()?;
    let mut config = Document::load(context, path, Code::ConfigInvalidJson)?.unwrap_or_default();
    let project = config.project_of(context, name);
    let project = project.as_deref();
    let Some(stored) = config.server(project, name) else {
        let known: Vec<_> = config.servers().map(|(name, _)| name.clone()).collect();
        return Err(server_not_found(name, &known, context.words));
    };
    let effects = EditEffects::new(context);
    let mut action = Action::Unchanged;
    let mut warnings = Vec::new();
    if is_disabled(stored) == on {
        let mut members = stored.as_object().ok_or_else(|| invalid("the entry is not an object"))?.clone();
        members.retain(|key, _| keys::find(key).is_none_or(|key| key.name != "disabled"));
        members.extend((!on).then(|| ("disabled".into(), true.into())));
        let entry = Value::from(members);
        action = Action::Updated;
        warnings = effects.entry_warnings(&entry);
        config.insert(project, name, entry);
        warnings.extend(config.save(context, path, effects.is_managed())?);
    }
    Ok(Switched { ok: true, path, server: name, action, warnings, effect: effects.effect(action) })
}
