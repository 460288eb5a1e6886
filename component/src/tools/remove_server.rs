use serde::Serialize;

use crate::{
    config::{
        Config,
        effect::{Action, Effect},
    },
    context::Context,
    error::{Code, Result},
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
    context.require_privilege()?;
    let path = context.require_config_path()?;
    ServerName::existing(name, Code::InvalidServerName)?;
    let mut config = Config::load_to_edit(context, path, Code::ConfigInvalidJson)?
        .ok_or_else(|| Code::ConfigMissing.because(format!("there is no config at {path}")))?;
    if !config.has_servers_key() {
        return Err(Code::NoMcpServersInConfig.because(format!("{path} has no mcpServers")));
    }
    config.require_server(name)?;

    config.remove(name);
    let mut warnings = config.save(context, path)?;
    if config.servers().next().is_none() && !context.managed() {
        warnings.push("That was the last server: plain mcpo will not start on a config with none.".into());
    }
    Ok(Removed { ok: true, removed: name, path, warnings, effect: Effect::of(Action::Removed, context) })
}
