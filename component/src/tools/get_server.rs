use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use crate::{
    config::{Config, Entry, masks, server_not_found},
    context::Context,
    error::{Code, Result},
    gateway::{
        Gateway,
        status::{PROBE_TIMEOUT, State, Status},
    },
    names::ServerName,
    policy::Policy,
};

#[derive(Serialize)]
struct Server<'a> {
    server: &'a str,
    state: State,
    tool_count: Option<usize>,
    instructions: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stderr_tail: Option<String>,
    hint: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    config: Option<Value>,
}

/// Reports on one server, after waiting up to `wait_seconds` for it.
pub fn get_server<'a>(context: &Context, name: &'a str, wait_seconds: Option<f64>) -> Result<impl Serialize + use<'a>> {
    context.require_any_config()?;
    let server = ServerName::existing(name, Code::InvalidServerName)?;
    let config = Config::current(context)?;
    let entry = config.as_ref().map(|config| config.require_server(name)).transpose()?;
    let wait = Duration::try_from_secs_f64(wait_seconds.unwrap_or(0.0).max(0.0)).unwrap_or(Duration::MAX);

    let (status, hint) = match Gateway::new(context, config.as_ref()) {
        _ if entry.is_some_and(Entry::disabled) => (Status::disabled(), None),
        Err(_) if entry.is_none() && context.base_url().is_none() => {
            return Err(server_not_found(name, [].into_iter()));
        }
        Err(error) => (Status::new(State::Unknown, error.message), error.hint),
        Ok(gateway) => {
            let status = gateway.wait_for(server, &Policy::new(context, config.as_ref()), wait);
            if status.state == State::NotMounted && entry.is_none() {
                let known = gateway.boot_servers(PROBE_TIMEOUT).unwrap_or_default();
                return Err(server_not_found(name, known.iter().map(String::as_str)));
            }
            (status, None)
        }
    };
    Ok(Server {
        server: name,
        hint: hint.unwrap_or_else(|| status.hint(context.managed()).into()),
        state: status.state,
        tool_count: status.tool_count,
        instructions: status.instructions,
        reason: status.problem,
        stderr_tail: status.stderr_tail,
        config: entry.filter(|_| context.privileged()).map(|Entry(entry)| masks::mask(entry)),
    })
}
