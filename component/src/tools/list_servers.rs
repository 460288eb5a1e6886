use serde::Serialize;

use crate::{
    config::{Config, Entry, masks::mask_text},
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
struct Servers<'a> {
    mcpo_base_url: Option<String>,
    config_path: Option<&'a str>,
    servers: Vec<Server>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

#[derive(Default, Serialize)]
struct Server {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<State>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_count: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    openapi_status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    api_title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    api_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    openapi_error: Option<String>,
}

impl Server {
    fn probed(name: &str, status: Status) -> Self {
        Self {
            name: name.into(),
            state: Some(status.state),
            tool_count: status.tool_count,
            openapi_status: status.http_status,
            api_title: status.title,
            api_version: status.version,
            openapi_error: status.problem,
        }
    }
}

/// Lists the configured servers, and asks the gateway about all of them at once.
pub fn list_servers<'a>(context: &'a Context, probe: Option<bool>) -> Result<impl Serialize + use<'a>> {
    context.require_any_config()?;
    let config = Config::current(context)?;
    let gateway = context.base_url().map(|_| Gateway::new(context, config.as_ref()));
    let (mut names, mut note) = match (&config, &gateway) {
        (Some(config), _) => (config.servers().map(|(name, _)| name.to_owned()).collect(), None),
        (None, None) => (Vec::new(), Some("The config file does not exist yet. mcpo_upsert_server creates it.".into())),
        (None, Some(gateway)) => from_root_document(gateway),
    };
    names.sort();

    let servers = match gateway.filter(|_| probe.unwrap_or(true)) {
        Some(gateway) => probe_all(context, &gateway, &names, config.as_ref()),
        None => names.into_iter().map(|name| Server { name, ..Server::default() }).collect(),
    };
    if context.base_url().is_none() && probe.unwrap_or(true) {
        note.get_or_insert("No gateway is running and no base URL is set, so states are unknown.".into());
    }
    let mcpo_base_url = context.base_url().map(|url| mask_text(url.trim_end_matches('/')));
    let warnings = config.map(|config| config.faults(context)).unwrap_or_default();
    Ok(Servers { mcpo_base_url, config_path: context.config_path(), servers, note, warnings })
}

fn from_root_document(gateway: &Result<Gateway>) -> (Vec<String>, Option<String>) {
    let names = gateway.as_ref().map_err(|error| error.message.clone());
    match names.and_then(|gateway| gateway.boot_servers(PROBE_TIMEOUT).map_err(|error| error.message)) {
        Ok(names) => {
            let note = "There is no config file, so this list comes from mcpo's root document. It lacks servers \
                        that failed, or were added since mcpo started.";
            (names, Some(note.into()))
        }
        Err(cause) => {
            (Vec::new(), Some(format!("There is no config file, and mcpo's root document is no help: {cause}")))
        }
    }
}

fn probe_all(context: &Context, gateway: &Result<Gateway>, names: &[String], config: Option<&Config>) -> Vec<Server> {
    let (mut servers, mut probed) = (Vec::new(), Vec::new());
    for name in names {
        match (ServerName::existing(name, Code::InvalidServerName).as_ref(), gateway) {
            _ if config.and_then(|config| config.server(name)).is_some_and(Entry::disabled) => {
                servers.push(Server::probed(name, Status::disabled()));
            }
            (Err(error), _) | (_, Err(error)) => {
                servers.push(Server::probed(name, Status::new(State::Unknown, &error.message)));
            }
            (Ok(name), Ok(_)) => probed.push(*name),
        }
    }
    if let Ok(gateway) = gateway {
        let statuses = gateway.statuses(&probed, &Policy::new(context, config));
        servers.extend(probed.iter().zip(statuses).map(|(name, status)| Server::probed(name.as_str(), status)));
    }
    servers.sort_by(|a, b| a.name.cmp(&b.name));
    servers
}
