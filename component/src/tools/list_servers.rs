//! mcpo_list_servers: the servers and their states.

use mcpo_tools_shared::Result;
use serde::Serialize;

use super::{placement::Placement, trust::Trust};
use crate::{
    config::{file::Config, gateway_section, projects, secrets::mask_text, spelling},
    context::Context,
    gateway::{Gateway, Overview, Status, plain, probe::PROBE_TIMEOUT},
    internal::{Kind, State},
    text::{near, quote},
};

#[derive(Serialize)]
struct Servers<'a> {
    mcpo_base_url: Option<String>,
    config_path: Option<&'a str>,
    servers: Vec<Server>,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_applied: Option<String>,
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
    #[serde(flatten)]
    trust: Trust,
    #[serde(flatten)]
    placement: Placement,
}

impl Server {
    /// `status` is `None` for a server that was not probed.
    fn new(context: &Context, overview: &Overview, name: String, status: Option<Status>) -> Self {
        let changed_tools = status.as_ref().map_or(0, |status| status.changed_tools);
        let trust = Trust::new(context, overview, &name, changed_tools);
        let placement = Placement::new(overview, &name);
        let Some(status) = status else {
            return Self { name, trust, placement: Placement { instances: None, ..placement }, ..Self::default() };
        };
        Self {
            name,
            state: Some(status.state),
            tool_count: status.tool_count,
            openapi_status: status.http_status,
            api_title: status.title,
            api_version: status.version,
            openapi_error: status.problem,
            trust,
            placement,
        }
    }
}

/// Lists the servers, and asks the gateway about all of them at once.
pub fn list_servers<'a>(context: &'a Context, probe: Option<bool>) -> Result<impl Serialize + use<'a>> {
    context.require_any_config()?;
    let mut overview = Overview::read(context)?;
    let gateway = Gateway::new(context, overview.config());
    let probe = probe.unwrap_or(true);
    let (names, note) = names_and_note(context, &overview, &gateway, probe);
    let statuses = if probe && context.has_base_url() { overview.statuses(&gateway, &names) } else { Vec::new() };
    let warnings = match overview.config() {
        Some(config) => warnings(context, &gateway, config),
        None => Vec::from_iter(overview.not_applied()),
    };
    if probe {
        overview.refresh_instances();
    }
    let mut statuses = statuses.into_iter();
    let servers = names.into_iter().map(|name| Server::new(context, &overview, name, statuses.next())).collect();
    Ok(Servers {
        mcpo_base_url: context.settings.base_url.as_ref().map(|url| mask_text(url.trim_end_matches('/'))),
        config_path: context.settings.config_path.as_deref(),
        servers,
        not_applied: overview.not_applied(),
        note,
        warnings,
    })
}

fn names_and_note(
    context: &Context,
    overview: &Overview,
    gateway: &Result<Gateway>,
    probe: bool,
) -> (Vec<String>, Option<String>) {
    let names = overview.names();
    let is_ours = context.call_context.gateway == Some(Kind::Managed);
    match overview.config() {
        _ if !overview.is_owner => {
            (names, (!overview.is_reported()).then(|| "The gateway has not said which servers it runs.".into()))
        }
        _ if overview.not_applied().is_some() => (names, None),
        Some(_) if context.has_base_url() => (names, None),
        Some(_) => (names, note_without_gateway(context, true, probe)),
        None if is_ours || !context.has_base_url() => (names, note_without_gateway(context, false, probe)),
        None if overview.is_reported() => (names, None),
        None => from_root_document(gateway),
    }
}

fn note_without_gateway(context: &Context, config_exists: bool, probe: bool) -> Option<String> {
    let mut sentences = Vec::new();
    if !config_exists {
        sentences.push(format!("The config file does not exist yet. {} creates it.", context.words.upsert));
    }
    if let Some(other_gateway) = context.other_gateway() {
        sentences.push(format!("States are unknown, since {}. {}", other_gateway.cause(), other_gateway.fix()));
    } else if config_exists && probe {
        sentences.push("No gateway is running and no base URL is set, so states are unknown.".into());
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

fn from_root_document(gateway: &Result<Gateway>) -> (Vec<String>, Option<String>) {
    let names = match gateway {
        Ok(gateway) => gateway.boot_servers(PROBE_TIMEOUT).map_err(|error| error.message),
        Err(error) => Err(error.message.clone()),
    };
    match names {
        Ok(mut names) => {
            names.sort();
            let note = "There is no config file, so this list comes from mcpo's root document. It lacks servers \
                        that failed, or were added since mcpo started.";
            (names, Some(note.into()))
        }
        Err(cause) => {
            (Vec::new(), Some(format!("There is no config file, and mcpo's root document is no help: {cause}")))
        }
    }
}

/// The gateway is asked for its kind only if the file has faults, which differ between the two kinds.
pub fn warnings(context: &Context, gateway: &Result<Gateway>, config: &Config) -> Vec<String> {
    let mut for_up = Vec::from_iter(
        gateway_section::read(config).err().or(projects::check(config.root()).err()).map(|error| error.message),
    );
    for_up.extend(misspelt_keys(config));
    if context.call_context.gateway.as_ref().is_some_and(|kind| *kind != Kind::Plain) {
        return for_up;
    }
    let for_mcpo = plain::edits::faults(config, context.words);
    let has_faults = !(for_up.is_empty() && for_mcpo.is_empty());
    if has_faults && gateway.as_ref().is_ok_and(Gateway::is_managed) { for_up } else { for_mcpo }
}

/// The file may hold other programs' keys, so only one that stands in for a missing key of ours is remarked on.
fn misspelt_keys(config: &Config) -> impl Iterator<Item = String> {
    const KEYS: [&str; 3] = ["mcpServers", "gateway", "projects"];
    let root = config.root();
    root.members().filter(|(key, _)| !KEYS.iter().any(|known| spelling::is_same(key, known))).filter_map(
        move |(key, _)| {
            let meant =
                near(&key, KEYS.into_iter().filter(|known| spelling::get(root, known).is_none())).into_iter().next()?;
            Some(format!("The config's key {} is ignored. Did you mean {}?", quote(&key), quote(&meant)))
        },
    )
}
