//! mcpo_remove_server: takes one entry out of the config.

use mcpo_tools_shared::{Code, Result};
use serde::Serialize;

use crate::{
    config::{
        entry::agent_entry_policy,
        file::{Document, server_not_found},
    },
    context::Context,
    gateway::{Action, EditEffects, Effect},
    names::ServerName,
};

#[derive(Serialize)]
struct Removed<'a> {
    ok: bool,
    removed: &'a str,
    path: &'a str,
    warnings: Vec<String>,
    #[serde(flatten)]
    effect: Effect,
}

/// Removes one entry of `mcpServers`.
pub fn remove_server<'a>(context: &'a Context, name: &'a str) -> Result<impl Serialize + use<'a>> {
    context.require_privilege_or_confinement()?;
    let path = context.require_config_path()?;
    ServerName::existing(name, Code::InvalidServerName)?;
    let mut config = Document::load(context, path, Code::ConfigInvalidJson)?
        .ok_or_else(|| Code::ConfigMissing.because(format!("there is no config at {path}")))?;
    let project = config.project_of(context, name);
    let project = project.as_deref();
    if !config.has_servers_key() && project.is_none() {
        return Err(Code::NoMcpServersInConfig.because(format!("{path} has no mcpServers")));
    }
    if config.server(project, name).is_none() {
        let known: Vec<_> = config.servers().map(|(name, _)| name.clone()).collect();
        return Err(server_not_found(name, &known, context.words));
    }

    if !context.settings.privileged {
        config.server(project, name).into_iter().try_for_each(agent_entry_policy::require_own)?;
    }
    config.remove(project, name);
    let effects = EditEffects::new(context);
    let mut warnings = Vec::from_iter(config.save(context, path, effects.is_managed())?);
    warnings.extend(effects.file_warnings(&config));
    Ok(Removed { ok: true, removed: name, path, warnings, effect: effects.effect(Action::Removed) })
}
