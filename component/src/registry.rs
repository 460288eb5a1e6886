//! Asks an MCP registry, which matches only parts of servers' names.

use std::{collections::BTreeMap, time::Duration};

use mcpo_tools_shared::{Code, Error, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::{
    context::Context,
    gateway::BaseUrl,
    json::Json,
    platform::{Reply, Request, Transport},
};

const TIMEOUT: Duration = Duration::from_secs(20);
/// Of 100 servers, which is the most that the registry gives.
const MAX_PAGES: usize = 20;
const MAX_PAGE_BYTES: usize = 8 << 20;
const OFFICIAL: &str = "io.modelcontextprotocol.registry/official";

#[derive(Default)]
pub struct Found {
    /// Each `server.json` by its name, with whether it is deprecated.
    pub servers: BTreeMap<String, (Value, bool)>,
    /// Whether there were more pages than could be read in time.
    pub is_partial: bool,
}

/// The latest version of each server that has one of `terms` in its name.
pub fn find(context: &Context, terms: &[String]) -> Result<Found> {
    let base = BaseUrl::parse(&context.settings.registry_url)
        .map_err(|error| Code::RegistryError.because(error.message.replace("the base URL", "MCPO_REGISTRY_URL")))?;
    let deadline = context.platform.now() + TIMEOUT;
    let mut found = Found::default();
    let mut failure = None;
    let mut searches: Vec<_> = terms.iter().map(|term| (term.clone(), None)).collect();
    for page in 0..MAX_PAGES {
        let requests: Vec<_> = searches.iter().map(|(term, cursor)| request(base, term, cursor)).collect();
        let replies = context.platform.fetch(&requests, deadline.saturating_sub(context.platform.now()));
        let mut unfinished = Vec::new();
        for ((term, cursor), reply) in searches.into_iter().zip(replies) {
            let next = match reply.map_err(unanswered).and_then(|reply| read(&reply)) {
                Ok(page) => found.add(page),
                Err(error) => {
                    failure.get_or_insert(error);
                    continue;
                }
            };
            // A word that every `io.github.` name has would never get to the names and publishers that have it.
            if page == 0 && next.is_some() && term.chars().all(char::is_alphanumeric) {
                unfinished.extend([format!("/{term}"), format!(".{term}/")].map(|narrower| (narrower, None)));
            }
            if next.is_some() && next != cursor {
                unfinished.push((term, next));
            }
        }
        searches = unfinished;
        if searches.is_empty() {
            break;
        }
    }
    match failure {
        Some(error) if found.servers.is_empty() => Err(error),
        failure => Ok(Found { is_partial: failure.is_some() || !searches.is_empty(), ..found }),
    }
}

fn request<'a>(base: BaseUrl<'a>, term: &str, cursor: &Option<String>) -> Request<'a> {
    let encode = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    let mut path = format!("{}/v0.1/servers?version=latest&limit=100&search={}", base.prefix, encode(term));
    path.extend(cursor.as_deref().map(|cursor| format!("&cursor={}", encode(cursor))));
    let headers = vec![("accept", "application/json".into())];
    Request { secure: base.secure, authority: base.authority, path, headers, body: None }
}

fn unanswered(failure: Transport) -> Error {
    let error = |cause: &str| {
        Code::HttpError
            .because(format!("no reply from the registry: {cause}"))
            .hint("Try again, or check MCPO_REGISTRY_URL.")
    };
    match failure {
        Transport::TimedOut | Transport::ConnectTimedOut => error("it timed out").with("timed_out", true),
        Transport::TooLarge => Code::RegistryError.because("the registry's reply is too large"),
        Transport::Unreachable(cause) | Transport::Broken(cause) => error(&cause),
    }
}

fn read(reply: &Reply) -> Result<Value> {
    let refusal =
        |problem: &str, hint| Err(Code::RegistryError.because(problem).hint(hint).with("status_code", reply.status));
    let check = "Try again, or check that MCPO_REGISTRY_URL is an MCP registry.";
    let text = str::from_utf8(&reply.body).ok().filter(|text| text.len() <= MAX_PAGE_BYTES);
    match (reply.status, text.and_then(|text| Json::parse(text).and_then(Json::to_value).ok())) {
        (429, _) => refusal("the registry answered 429: it has had too many requests", "Wait a minute, and try again."),
        (200, Some(page)) if page.get("servers").is_some_and(|servers| servers.is_array() || servers.is_null()) => {
            Ok(page)
        }
        (200, _) if reply.body.trim_ascii().is_empty() => refusal("the registry's reply is empty", check),
        (200, _) => refusal("the registry's reply is no list of servers", check),
        (status, _) => refusal(&format!("the registry answered {status}"), check),
    }
}

impl Found {
    /// Returns the cursor of the next page.
    fn add(&mut self, page: Value) -> Option<String> {
        for item in page["servers"].as_array().into_iter().flatten() {
            let server = &item["server"];
            let status = &item["_meta"][OFFICIAL]["status"];
            if let Some(name) = server["name"].as_str().filter(|_| status != "deleted") {
                self.servers.insert(name.into(), (server.clone(), status == "deprecated"));
            }
        }
        page["metadata"]["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()).map(String::from)
    }
}
