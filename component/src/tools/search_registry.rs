//! mcpo_search_registry: servers that could be installed, with their entries.

use mcpo_tools_shared::{Result, defaults};
use serde::Serialize;
use serde_json::Value;

use crate::{
    config::published::{Need, Offer, offer},
    context::Context,
    json::size,
    limits,
    registry::{self, Found},
    search::{Document, Index, Indexer, is_stop_word, rank},
    text::shorten,
};

const MAX_TERMS: usize = 5;
/// The registry refuses a shorter one.
const MIN_TERM_CHARS: usize = 3;
const MAX_TEXT_CHARS: usize = 200;
/// Nearly every name has these.
const COMMON: [&str; 3] = ["mcp", "server", "tool"];

#[derive(Serialize)]
struct Results {
    results: Vec<Hit>,
    total: usize,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    partial: bool,
    hint: String,
}

#[derive(Default, Serialize)]
pub struct Hit {
    name: String,
    pub version: String,
    description: String,
    pub server_config: Value,
    pub needs: Vec<Need>,
    /// For a server that is also hosted.
    #[serde(skip_serializing_if = "Option::is_none")]
    remote_config: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omitted_flags: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unsupported: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    deprecated: bool,
}

/// Asks for each word of the query, and ranks what comes back.
pub fn search_registry(context: &Context, query: &str, limit: Option<u32>) -> Result<impl Serialize + use<>> {
    context.require_any_privilege()?;
    limits::check_query(query)?;
    let query = query.trim();
    let mut room = context.settings.max_result_chars()?;
    let found = registry::find(context, &terms(query))?;
    let mut results = Vec::new();
    for (server, deprecated) in ranked(&found, query).into_iter().take(limit.unwrap_or(defaults::SEARCH_LIMIT) as usize)
    {
        let hit = Hit { deprecated: *deprecated, ..hit(server) };
        room = room.saturating_sub(size(&hit));
        if room == 0 && !results.is_empty() {
            break;
        }
        results.push(hit);
    }
    let hint = match found.servers.len() {
        0 => "Nothing matched. The registry matches only names, so try a product's name, or another word.".into(),
        _ if found.is_partial => {
            "These results are partial: too many servers matched to read them all in time. Use rarer words.".into()
        }
        _ => format!(
            "Anyone can publish here, so check who did: a name starts with their domain. {} adds one.",
            context.words.upsert
        ),
    };
    Ok(Results { results, total: found.servers.len(), partial: found.is_partial, hint })
}

/// The server that has exactly this name.
pub fn registry_server(context: &Context, name: &str, wants_remote: bool) -> Result<Option<Hit>> {
    context.require_any_privilege()?;
    limits::check_query(name)?;
    let found = registry::find(context, &terms(name))?;
    Ok(found
        .servers
        .get(name)
        .map(|(server, _)| if wants_remote { hit(&without_packages(server)) } else { hit(server) }))
}

fn terms(query: &str) -> Vec<String> {
    let is_whole_name = query.contains('/') && !query.contains(' ');
    let lower = query.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 1 && !is_stop_word(word));
    // As a part of a name, the singular finds the plural too.
    let singular = words.map(|word| word.strip_suffix('s').filter(|stem| stem.len() > 3).unwrap_or(word));
    let (long, short): (Vec<_>, Vec<_>) =
        singular.filter(|word| !COMMON.contains(word)).partition(|word| word.chars().count() >= MIN_TERM_CHARS);
    match (long.as_slice(), short.first()) {
        _ if is_whole_name => vec![query.into()],
        ([], Some(word)) => ["/", "-", "."].map(|before| format!("{before}{word}")).into(),
        ([], None) if query.chars().count() < MIN_TERM_CHARS => vec![COMMON[0].into()],
        ([], None) => vec![query.into()],
        (long, _) => long.iter().take(MAX_TERMS).map(|word| word.to_string()).collect(),
    }
}

/// The whole name first, then the product's own publisher, then by rank, and then those that only the registry matched.
fn ranked<'a>(found: &'a Found, query: &str) -> Vec<&'a (Value, bool)> {
    let servers: Vec<_> = found.servers.iter().collect();
    let document = |(name, (server, _)): &(&'a String, &'a (Value, bool))| Document {
        name: name.rsplit('/').next().unwrap_or_default(),
        description: server["description"].as_str().unwrap_or_default(),
        arguments: format!("{name} {}", server["title"].as_str().unwrap_or_default()),
        is_read_only: false,
    };
    let index = Indexer::new().of_documents("", &Vec::from_iter(servers.iter().map(document)));
    let mut places = vec![usize::MAX; servers.len()];
    let ranking = rank(query, &[Index::new("", &index)], &[vec![true; servers.len()]]);
    for (place, (_, server)) in ranking.order.into_iter().enumerate() {
        places[server] = place;
    }
    let mut placed: Vec<_> = places.into_iter().zip(servers).collect();
    let is_publisher = |name: &str| {
        name.split('/')
            .next()
            .and_then(|space| space.rsplit('.').next())
            .is_some_and(|own| own.eq_ignore_ascii_case(&terms(query).join(" ")))
    };
    placed.sort_by_cached_key(|(place, (name, _))| (*name != query, !is_publisher(name), *place));
    placed.into_iter().map(|(_, (_, server))| server).collect()
}

fn without_packages(server: &Value) -> Value {
    Value::from_iter(["name", "version", "description", "remotes"].map(|key| (key, server[key].clone())))
}

fn hit(server: &Value) -> Hit {
    let [name, version, description] =
        ["name", "version", "description"].map(|key| shorten(server[key].as_str().unwrap_or_default(), MAX_TEXT_CHARS));
    let remote_config =
        server["packages"].get(0).and_then(|_| offer(&without_packages(server)).ok()).map(|remote| remote.entry);
    let hit = Hit { name, version, description, remote_config, ..Hit::default() };
    match offer(server) {
        Ok(Offer { entry, needs, omitted_flags }) => Hit { server_config: entry, needs, omitted_flags, ..hit },
        Err(error) => Hit { unsupported: Some(error.message), ..hit },
    }
}
