//! Tells a host that runs mcpo itself how to start each server, so that it need not read entries.

use serde::Serialize;
use serde_json::Value;

use super::{
    Config, Entry, Object,
    dialect::{self, MCPO_KEYS},
    masks, secrets, validate, variables,
};
use crate::{
    error::{Code, Result},
    limits::{self, INPUT_BYTES},
    names::ServerName,
    tools::respond,
};

#[derive(Serialize)]
struct Plan {
    servers: Vec<Launch>,
}

#[derive(Default, Serialize)]
struct Launch {
    name: String,
    disabled: bool,
    /// Only what mcpo reads, so that an edit to any other key restarts nothing.
    entry: Object,
    cwd: Option<Value>,
    secrets: Vec<String>,
    error: Option<String>,
}

/// The `launch.plan` export.
pub fn plan(config: &[u8], environment: &[(String, String)]) -> String {
    if config.len() > INPUT_BYTES {
        return respond::<()>(Err(limits::too_many_bytes("the config", INPUT_BYTES)));
    }
    respond(Config::parse(config, Code::ConfigInvalidJson).map(|config| {
        let servers = config.servers().map(|(name, entry)| {
            let launch = launch(name, entry, environment);
            let launch = launch.unwrap_or_else(|error| Launch { error: Some(error.message), ..Launch::default() });
            Launch { name: name.into(), disabled: entry.disabled(), ..launch }
        });
        Plan { servers: servers.collect() }
    }))
}

fn launch(name: &str, Entry(stored): Entry, environment: &[(String, String)]) -> Result<Launch> {
    ServerName::existing(name, Code::InvalidServerName)?;
    let mut entry = dialect::finish(dialect::reshape(stored)?)?.entry;
    let mut secrets = Vec::new();
    variables::expand(&mut entry, |name| {
        let (_, value) = environment.iter().find(|(key, _)| key == name)?;
        secrets.extend((secrets::is_secret_name(name) && value.len() >= 4).then(|| value.clone()));
        Some(value.clone())
    })?;
    validate::check(&entry)?;
    let cwd = entry.shift_remove("cwd");
    entry.retain(|key, _| MCPO_KEYS.contains(&key.as_str()));
    secrets.extend(masks::secrets_of(&entry.clone().into()));
    Ok(Launch { entry, cwd, secrets, ..Launch::default() })
}
