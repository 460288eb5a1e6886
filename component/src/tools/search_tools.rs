use std::time::Duration;

use serde::Serialize;

use crate::{
    config::Config,
    context::Context,
    error::{Code, Result},
    gateway::{Gateway, SPEC_TIMEOUT, Wanted, parse_spec},
    json::size,
    limits,
    names::ServerName,
    openapi::{Spec, signature::signature},
    policy::Policy,
    search::{Document, rank},
    text::{head, shorten},
};

const DEFAULT_LIMIT: u32 = 8;
/// All that a dead server can cost.
const TIMEOUT: Duration = Duration::from_secs(4);
const DESCRIPTION_CHARS: usize = 120;

#[derive(Serialize)]
struct Found {
    results: Vec<Hit>,
    total: usize,
    unavailable: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<&'static str>,
}

#[derive(Serialize)]
struct Hit {
    server: String,
    tool: String,
    signature: String,
    description: String,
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
    let only = server_name
        .filter(|name| !name.is_empty())
        .map(|name| ServerName::existing(name, Code::BadRequest))
        .transpose()?;
    let config = Config::if_readable(context);
    let gateway = Gateway::new(context, config.as_ref())?;
    let search = Search {
        query,
        limit: limit.unwrap_or(DEFAULT_LIMIT) as usize,
        budget: context.max_result_chars()?,
        policy: Policy::new(context, config.as_ref()),
    };
    if let Some(server) = only {
        return gateway.read_spec(server, SPEC_TIMEOUT, |spec| {
            spec.require_paths(Code::NoPathsInOpenapi)?;
            Ok(search.run(&[(server.as_str(), spec)], Vec::new()))
        });
    }

    let mut names = match &config {
        Some(config) => config.servers().filter(|(_, entry)| !entry.disabled()).map(|(name, _)| name.into()).collect(),
        None => gateway.boot_servers(TIMEOUT)?,
    };
    names.sort();
    let servers: Vec<_> = names.iter().filter_map(|name| ServerName::existing(name, Code::BadRequest).ok()).collect();
    let replies = gateway.specs(&servers, Wanted::Recent, TIMEOUT);
    let specs =
        replies.iter().map(|reply| parse_spec(reply.as_ref().ok()?).ok().filter(|spec| spec.paths().next().is_some()));
    let specs: Vec<_> = specs.collect();
    let available: Vec<_> =
        servers.iter().zip(&specs).filter_map(|(server, spec)| Some((server.as_str(), spec.as_ref()?))).collect();
    let missing = |name: &&String| available.binary_search_by_key(&name.as_str(), |(server, _)| server).is_err();
    Ok(search.run(&available, names.iter().filter(missing).cloned().collect()))
}

struct Search<'a> {
    query: &'a str,
    limit: usize,
    budget: usize,
    policy: Policy<'a>,
}

impl Search<'_> {
    fn run(&self, specs: &[(&str, &Spec)], unavailable: Vec<String>) -> Found {
        let tools = specs.iter().flat_map(|(server, spec)| spec.tools().map(move |tool| (*server, *spec, tool)));
        let tools: Vec<_> = tools.filter(|(server, _, tool)| self.policy.allows(server, &tool.name)).collect();
        let documents = tools.iter().map(|(server, spec, tool)| Document {
            server,
            name: &tool.name,
            description: &tool.description,
            arguments: spec.argument_names(tool).join(" "),
        });
        let ranked = rank(self.query, &documents.collect::<Vec<_>>());

        let hits = ranked.iter().take(self.limit).map(|index| {
            let (server, spec, tool) = &tools[*index];
            Hit {
                server: (*server).into(),
                tool: tool.name.clone(),
                signature: signature(&tool.name, spec.request_schema(tool).as_ref()),
                description: gist(&tool.description),
            }
        });
        let mut used = 0;
        let within_budget = |hit: &Hit| {
            let first = used == 0;
            used += size(hit) + 1;
            first || used <= self.budget
        };
        let results: Vec<_> = hits.take_while(within_budget).collect();
        let hint = if results.len() < ranked.len().min(self.limit) {
            Some("The size cap cut this list: search one server, or with more words.")
        } else if !unavailable.is_empty() {
            Some("mcpo_get_server tells why a server is unavailable.")
        } else if specs.is_empty() {
            Some("There are no servers yet. mcpo_upsert_server adds one, if the operator has granted it.")
        } else {
            ranked.is_empty().then_some("Nothing matched. Try other words, or an empty query to list the tools.")
        };
        Found { results, total: ranked.len(), unavailable, hint }
    }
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
