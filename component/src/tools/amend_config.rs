//! The edits that `connect` makes beside its import, and that of `update`.

use mcpo_tools_shared::{Code, Result};
use serde::Serialize;

use crate::{
    config::{entry::normalise::normalise_stored, file::Document},
    context::Context,
    gateway::{Action, EditEffects, Effect},
    internal::Amendment,
};

#[derive(Serialize)]
struct Amended<'a> {
    ok: bool,
    path: &'a str,
    warnings: Vec<String>,
    #[serde(flatten)]
    effect: Effect,
}

/// Takes servers out again, replaces an argument, and adds folders to the end of `gateway.path`.
pub fn amend_config<'a>(context: &'a Context, amendment: &Amendment) -> Result<impl Serialize + use<'a>> {
    context.require_privilege()?;
    let path = context.require_config_path()?;
    let mut config = Document::load(context, path, Code::ConfigInvalidJson)?.unwrap_or_default();
    for (project, name) in &amendment.remove {
        config.remove(project.as_deref(), name);
    }
    if let Some((name, old, new)) = &amendment.new_argument {
        let project = config.project_of(context, name);
        let mut entry = normalise_stored(config.server(project.as_deref(), name).cloned().unwrap_or_default())?;
        let argument = entry["args"].as_array_mut().and_then(|args| args.iter_mut().find(|arg| *arg == old));
        *argument.ok_or_else(|| Code::InvalidServerConfig.because("the entry has changed meanwhile"))? =
            new.as_str().into();
        config.insert(project.as_deref(), name, entry);
    }
    config.extend_path(&amendment.path_folders, amendment.path_separator);
    let effects = EditEffects::new(context);
    let warnings = Vec::from_iter(config.save(context, path, effects.is_managed())?);
    Ok(Amended { ok: true, path, warnings, effect: effects.effect(Action::Updated) })
}
