//! mcpo_search_tools: the tools that best match a few words.

use std::time::Duration;

use serde::Serialize;

use crate::{
    catalog::Catalog,
    common::defaults,
    config::file::Config,
    context::Context,
    error::{Code, Result},
    gateway::{Freshness, Gateway, managed, read_catalog},
    json::{Compact, size},
    limits,
    names::ServerName,
    platform::Reply,
    policy::Policy,
    seam::State,
    search::{Document, Ranking, rank},
    text::{head, shorten},
    words::Words,
};

/// All that a dead server can cost.
const TIMEOUT: Duration = Duration::from_secs(4);
/// For asking the managed gateway why it has held a request for that long.
const STATE_TIMEOUT: Duration = Duration::from_secs(1);
const DESCRIPTION_CHARS: usize = 120;
const WEAK: &str = "Every match is weak. If none fits, try other words, or an empty query to list the tools.";

#[derive(Serialize)]
struct Found {
    results: Vec<Hit>,
    total: usize,
    unavailable: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
}

#[derive(Serialize)]
struct Hit {
    server: String,
    tool: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    changed: bool,
    signature: String,
    description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    annotations: Option<Compact<'static>>,
}

/// Ranks the tools of every server, or of one.
pub fn search_tools(
    context: &Context,
    query: &str,
    server_name: Option<&str>,
    limit: Option<u32>,
) -> Result<impl Serialize + use<>> {
    context.require_base_url()?;
    limits::check_query(query)?;
    // Models send "" for a parameter that they mean to leave out.
    let only = match server_name {
        None | Some("") => None,
        Some(name) => Some(ServerName::existing(name, Code::BadRequest)?),
    };
    // A file that is being edited must not stop a search, since the gateway keeps the servers that it had.
    let (config, config_error) = match Config::current(context) {
        Ok(config) => (config, None),
        Err(error) => (None, Some(error.message)),
    };
    let gateway = Gateway::new(context, config.as_ref())?;
    let search = Search {
        query,
        limit: limit.unwrap_or(defaults::SEARCH_LIMIT) as usize,
        budget: context.settings.max_result_chars()?,
        policy: Policy::new(context, config.as_ref()),
        words: context.words,
        config_error,
    };
    if let Some(server) = only {
        return gateway.with_catalog(server, |catalog| {
            gateway.require_listing(catalog, Code::NoPathsInOpenapi)?;
            Ok(search.run(&[(server.as_str(), catalog)], Vec::new(), &[]))
        });
    }

    let mut names = match &config {
        Some(config) => config.enabled_names(),
        None => gateway.boot_servers(TIMEOUT)?,
    };
    names.sort();
    let servers: Vec<_> = names.iter().filter_map(|name| ServerName::existing(name, Code::BadRequest).ok()).collect();
    let replies = specs(&gateway, &servers);
    let mut missed = Vec::new();
    let mut catalogs = Vec::new();
    for (server, reply) in servers.iter().zip(&replies) {
        let Ok(reply) = reply else { continue };
        missed.extend(managed::state_in(reply).map(|state| (server.as_str(), state)));
        missed.extend(managed::refusal(reply).map(|_| (server.as_str(), State::Idle)));
        let Ok(catalog) = read_catalog(reply, context.words) else { continue };
        // On plain mcpo, a blank one stands for a server that did not start.
        if !catalog.is_blank || gateway.is_managed() {
            catalogs.push((server.as_str(), catalog));
        }
    }
    let available: Vec<_> = catalogs.iter().map(|(server, catalog)| (*server, catalog)).collect();
    let missing = |name: &&String| available.binary_search_by_key(&name.as_str(), |(server, _)| server).is_err();
    Ok(search.run(&available, names.iter().filter(missing).cloned().collect(), &missed))
}

/// The managed gateway holds a request for a starting server. It is then asked for what it has now.
fn specs(gateway: &Gateway, servers: &[ServerName]) -> Vec<Result<Reply>> {
    let mut replies = gateway.specs(servers, Freshness::Recent, TIMEOUT);
    let unanswered: Vec<_> =
        servers.iter().zip(&replies).filter(|(_, reply)| reply.is_err()).map(|(server, _)| *server).collect();
    if !unanswered.is_empty() && gateway.is_managed() {
        let again = gateway.specs(&unanswered, Freshness::RecentNow, STATE_TIMEOUT);
        for (reply, again) in replies.iter_mut().filter(|reply| reply.is_err()).zip(again) {
            *reply = again;
        }
    }
    replies
}

struct Search<'a> {
    query: &'a str,
    limit: usize,
    budget: usize,
    policy: Policy<'a>,
    words: &'a Words,
    config_error: Option<String>,
}

impl Search<'_> {
    fn run(&self, catalogs: &[(&str, &Catalog)], unavailable: Vec<String>, missed: &[(&str, State)]) -> Found {
        let mut tools = Vec::new();
        let mut documents = Vec::new();
        for &(server, catalog) in catalogs {
            let policy = self.policy.for_server(server);
            for tool in catalog.tools.iter().filter(|tool| policy.lists(tool)) {
                let arguments = catalog.argument_names(tool).join(" ");
                documents.push(Document { server, name: &tool.name, description: &tool.description, arguments });
                tools.push((server, catalog, tool));
            }
        }
        let Ranking { order: ranked, is_weak } = rank(self.query, &documents);

        let mut results = Vec::new();
        let mut used = 0;
        for &index in ranked.iter().take(self.limit) {
            let (server, catalog, tool) = tools[index];
            let hit = Hit {
                server: server.into(),
                tool: tool.name.clone(),
                changed: tool.is_changed,
                signature: catalog.signature(tool),
                description: gist(&tool.description),
                annotations: tool.true_hints(),
            };
            used += size(&hit) + 1;
            if used > self.budget && !results.is_empty() {
                break;
            }
            results.push(hit);
        }

        let hint = if let Some(advice) = advice_on(missed) {
            Some(advice)
        } else if results.len() < ranked.len().min(self.limit) {
            Some("The size cap cut this list: search one server, or with more words.".into())
        } else if !unavailable.is_empty() {
            Some(format!("{} tells why a server is unavailable.", self.words.get_server))
        } else if let Some(cause) = self.config_error.as_ref().filter(|_| catalogs.is_empty()) {
            Some(format!("No server is running, because {cause}. The operator has to correct that file."))
        } else if catalogs.is_empty() {
            Some(format!("There are no servers yet. {} adds one, if the operator has granted it.", self.words.upsert))
        } else if ranked.is_empty() {
            Some("Nothing matched. Try other words, or an empty query to list the tools.".into())
        } else {
            None
        };
        let hint = match hint {
            Some(other) if is_weak => Some(format!("{WEAK} {other}")),
            None if is_weak => Some(WEAK.into()),
            hint => hint,
        };
        Found { results, total: ranked.len(), unavailable, hint }
    }
}

/// What to do about servers that were not searched, and could be.
fn advice_on(missed: &[(&str, State)]) -> Option<String> {
    let those = |wanted| missed.iter().filter(move |(_, state)| *state == wanted).map(|(server, _)| *server);
    let mut sentences = Vec::new();
    let starting = shorten(&those(State::Starting).collect::<Vec<_>>().join(", "), 200);
    if !starting.is_empty() {
        sentences.push(format!(
            "These servers are still starting, and were not searched: {starting}. Try again in a few seconds."
        ));
    }
    let without_project = shorten(&those(State::Idle).collect::<Vec<_>>().join(", "), 200);
    if !without_project.is_empty() {
        sentences.push(format!(
            "These servers need a project, and were not searched: {without_project}. {}",
            managed::PROJECT_HINT
        ));
    }
    for server in those(State::NeedsLogin).take(3) {
        sentences.push(format!("{server} was not searched. {}", managed::login_hint(server)));
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

/// The start of a description on one line, ending with a sentence if one ends late enough.
fn gist(description: &str) -> String {
    let line = head(description, 8 * DESCRIPTION_CHARS).split_whitespace().collect::<Vec<_>>().join(" ");
    let start = head(&line, DESCRIPTION_CHARS);
    match start.rfind(". ").filter(|end| start.len() < line.len() && *end >= DESCRIPTION_CHARS / 4) {
        Some(end) => line[..=end].to_owned(),
        None => shorten(&line, DESCRIPTION_CHARS),
    }
}
