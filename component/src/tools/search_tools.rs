//! mcpo_search_tools: the tools that best match a few words.

use std::{cell::OnceCell, collections::BTreeMap, time::Duration};

use mcpo_tools_shared::{Code, Result, defaults};
use serde::Serialize;

use crate::{
    catalog::{Catalog, excerpt::excerpt, openapi},
    config::file::Config,
    context::Context,
    gateway::{Freshness, Gateway, managed, read_catalog},
    internal::State,
    json::{Compact, size},
    limits,
    names::ServerName,
    overview,
    platform::Reply,
    policy::Policy,
    search::{Index, Indexer, Ranking, rank},
    shapes,
    text::{head, shorten},
};

/// All that a dead server can cost.
const TIMEOUT: Duration = Duration::from_secs(4);
/// For asking the managed gateway why it has held a request for that long.
const STATE_TIMEOUT: Duration = Duration::from_secs(1);
const DESCRIPTION_CHARS: usize = 120;
const OVERVIEW_CHARS: usize = 600;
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
        context,
        config: config.as_ref(),
        config_error,
    };
    if let Some(server) = only {
        return gateway.with_catalog(server, |catalog| {
            gateway.require_listing(catalog, Code::NoPathsInOpenapi)?;
            let index = gateway.indexes(&[server]).swap_remove(0);
            let index = index.unwrap_or_else(|| Indexer::new().of_catalog(server.as_str(), catalog));
            let ranking = search.rank(&[Index::new(server.as_str(), &index)]);
            let hits = ranking.best.iter().filter_map(|(server, tool)| search.hit(server, catalog, tool));
            Ok(search.found(&ranking, hits, Vec::new(), &[]))
        });
    }

    let mut names = match &config {
        // Only the gateway knows which servers a person's groups, or a toolset, leave in view.
        Some(config) if !context.call_context.has_named_key => config.enabled_names(),
        _ => gateway.boot_servers(TIMEOUT)?,
    };
    names.sort();
    let servers: Vec<_> = names.iter().filter_map(|name| ServerName::existing(name, Code::BadRequest).ok()).collect();
    Ok(search.in_all(&gateway, &servers, &names))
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
    context: &'a Context<'a>,
    config: Option<&'a Config>,
    config_error: Option<String>,
}

/// A ranking, in names.
struct Ranked {
    /// The server and the name of each tool that may be shown.
    best: Vec<(String, String)>,
    total: usize,
    is_weak: bool,
    has_servers: bool,
    /// What there is, if little or nothing matches.
    overview: String,
}

/// A server's spec, of which no more is read than its hits need.
struct Spec<'a> {
    body: &'a [u8],
    whole: OnceCell<Option<Catalog<'a>>>,
}

impl Search<'_> {
    /// When the host has a server's index, that server's spec is read only if the index has a hit.
    fn in_all(&self, gateway: &Gateway, servers: &[ServerName], names: &[String]) -> Found {
        let mut buffers = gateway.indexes(servers);
        let lacking = Vec::from_iter(
            servers.iter().zip(&buffers).filter(|(_, index)| index.is_none()).map(|(server, _)| *server),
        );
        let replies = specs(gateway, &lacking);
        let mut missed = Vec::new();
        let mut indexer = Indexer::new();
        let fetched = lacking.iter().zip(&replies).zip(gateway.indexes(&lacking));
        for (buffer, ((server, reply), kept)) in buffers.iter_mut().filter(|index| index.is_none()).zip(fetched) {
            let Ok(reply) = reply else { continue };
            missed.extend(managed::state_in(reply).map(|state| (server.as_str(), state)));
            missed.extend(managed::refusal(reply).map(|_| (server.as_str(), State::Idle)));
            *buffer = kept.or_else(|| {
                let catalog = read_catalog(reply, self.context.words).ok()?;
                // On plain mcpo, a blank one stands for a server that did not start.
                (!catalog.is_blank || gateway.is_managed()).then(|| indexer.of_catalog(server.as_str(), &catalog))
            });
        }
        let indexes = servers
            .iter()
            .zip(&buffers)
            .filter_map(|(server, index)| Some(Index::new(server.as_str(), index.as_ref()?)));
        let indexes = Vec::from_iter(indexes);
        let ranked = self.rank(&indexes);

        let is_among =
            |server: &ServerName, others: &[ServerName]| others.iter().any(|other| other.as_str() == server.as_str());
        let has_hit = |server: &&ServerName| ranked.best.iter().any(|(name, _)| name == server.as_str());
        let unread =
            Vec::from_iter(servers.iter().filter(has_hit).filter(|server| !is_among(server, &lacking)).copied());
        let more = specs(gateway, &unread);
        let read = lacking.iter().zip(&replies).chain(unread.iter().zip(&more));
        let specs = BTreeMap::from_iter(read.filter_map(|(server, reply)| {
            Some((server.as_str(), Spec { body: &reply.as_ref().ok()?.body, whole: OnceCell::new() }))
        }));
        let hits =
            ranked.best.iter().filter_map(|(server, tool)| self.hit_in(server, specs.get(server.as_str())?, tool));
        let is_missing = |name: &&String| indexes.binary_search_by_key(&name.as_str(), |index| index.server).is_err();
        self.found(&ranked, hits, names.iter().filter(is_missing).cloned().collect(), &missed)
    }

    fn rank(&self, indexes: &[Index]) -> Ranked {
        let shown_of = |index: &Index| {
            let policy = self.policy.for_server(index.server);
            (0..index.tools()).map(|tool| policy.shows(index.name(tool), index.is_read_only(tool))).collect()
        };
        let shown: Vec<Vec<bool>> = indexes.iter().map(shown_of).collect();
        let Ranking { order, is_weak } = rank(self.query, indexes, &shown);
        let tools_of = |(index, shown): (&Index, &Vec<bool>)| {
            let names = (0..index.tools()).filter(|tool| shown[*tool]).map(|tool| index.name(tool));
            overview::entry(index.server, names)
        };
        let overview = match is_weak || order.is_empty() {
            true => overview::sentence(
                &Vec::from_iter(indexes.iter().zip(&shown).map(tools_of).filter(|(_, tools)| !tools.is_empty())),
                OVERVIEW_CHARS,
            ),
            false => String::new(),
        };
        let named = |&(index, tool): &(usize, usize)| (indexes[index].server.into(), indexes[index].name(tool).into());
        let best = order.iter().take(self.limit).map(named).collect();
        Ranked { best, total: order.len(), is_weak, has_servers: !indexes.is_empty(), overview }
    }

    fn hit_in(&self, server: &str, spec: &Spec, tool: &str) -> Option<Hit> {
        let excerpt = spec.whole.get().is_none().then(|| excerpt(spec.body, tool)).flatten();
        let from_excerpt = excerpt.and_then(|excerpt| self.hit(server, &openapi::read(excerpt.as_bytes()).ok()?, tool));
        from_excerpt
            .or_else(|| self.hit(server, spec.whole.get_or_init(|| openapi::read(spec.body).ok()).as_ref()?, tool))
    }

    fn hit(&self, server: &str, catalog: &Catalog, name: &str) -> Option<Hit> {
        let tool = catalog.tool(name)?;
        let project = self.config.and_then(|config| config.server(server)?.project());
        let output_schema = catalog.response_schema(tool);
        let shape =
            shapes::of_tool(self.context, project.as_deref(), &format!("{server}/{name}"), output_schema.as_ref());
        Some(Hit {
            server: server.into(),
            tool: name.into(),
            changed: tool.is_changed,
            signature: catalog.signature(tool) + &shape.map(|shape| format!(" -> {shape}")).unwrap_or_default(),
            description: gist(&tool.description),
            annotations: tool.true_hints(),
        })
    }

    fn found(
        &self,
        ranked: &Ranked,
        hits: impl Iterator<Item = Hit>,
        unavailable: Vec<String>,
        missed: &[(&str, State)],
    ) -> Found {
        let words = self.context.words;
        let mut results = Vec::new();
        let mut used = 0;
        for hit in hits {
            used += size(&hit) + 1;
            if used > self.budget && !results.is_empty() {
                break;
            }
            results.push(hit);
        }

        let hint = if let Some(advice) = advice_on(missed) {
            Some(advice)
        } else if used > self.budget && results.len() < ranked.best.len() {
            Some("The size cap cut this list: search one server, or with more words.".into())
        } else if !unavailable.is_empty() {
            Some(format!("{} tells why a server is unavailable.", words.get_server))
        } else if let Some(cause) = self.config_error.as_ref().filter(|_| !ranked.has_servers) {
            Some(format!("No server is running, because {cause}. The operator has to correct that file."))
        } else if !ranked.has_servers {
            Some(format!("There are no servers yet. {} adds one, if the operator has granted it.", words.upsert))
        } else if ranked.total == 0 {
            Some("Nothing matched. Try other words, or an empty query to list the tools.".into())
        } else {
            None
        };
        let hint = match hint {
            Some(other) if ranked.is_weak => Some(format!("{WEAK} {other}")),
            None if ranked.is_weak => Some(WEAK.into()),
            hint => hint,
        };
        let hint = hint.map(|hint| hint + &ranked.overview);
        Found { results, total: ranked.total, unavailable, hint }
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
