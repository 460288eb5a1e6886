//! Keeps away from the spec of a server that plain mcpo is still connecting.
//!
//! Up to FastAPI 0.136, one GET of `openapi.json` at that time caches an empty tool list until mcpo
//! restarts. The `/docs` page is safe, and its title changes from the mount name to the server's own
//! just before the tools exist. A server may really be named like its mount, though, so patience
//! has to end.

use std::time::Duration;

use mcpo_tools_shared::Result;

use crate::{
    config::file::Config,
    gateway::{
        client::{Client, Freshness},
        status::Status,
    },
    internal::State,
    names::ServerName,
    platform::Reply,
};

/// How long a server that has just connected may take to list its tools.
const LISTING_TIME: Duration = Duration::from_secs(3);
const DOCS_TIMEOUT: Duration = Duration::from_secs(5);

struct ConnectTiming {
    /// How long after a config write an unchanged title means "connecting".
    patience: Duration,
    /// The time left for the tool list to arrive once the title has changed.
    settling: Duration,
}

/// For a page with no viewport tag, whose FastAPI is certainly one that caches.
const OLD_FASTAPI: ConnectTiming =
    ConnectTiming { patience: Duration::from_secs(120), settling: Duration::from_secs(1) };
/// Nothing else tells versions apart, and most of those with the tag do not cache.
const LATER_FASTAPI: ConnectTiming =
    ConnectTiming { patience: Duration::from_secs(8), settling: Duration::from_millis(200) };

pub struct Connecting<'a> {
    pub client: Client<'a>,
    pub config: Option<&'a Config>,
}

impl Connecting<'_> {
    fn written_within(&self, time: Duration) -> bool {
        self.config.is_some_and(|config| config.age(self.client.context.platform.now()) < time)
    }

    pub fn config_is_young(&self) -> bool {
        self.written_within(OLD_FASTAPI.patience)
    }

    /// Whether the host has added this server and not yet seen it connect.
    pub fn was_just_added(&self, server: ServerName) -> bool {
        self.client.context.call_context.connecting.iter().any(|name| name == server.as_str()) && self.config_is_young()
    }

    /// A new server that seems to have failed may only not have spoken yet.
    pub fn correct(&self, server: ServerName, status: Status) -> Status {
        if is_silent(server, &status) && self.was_just_added(server) { starting() } else { status }
    }

    /// What to use in place of the spec while it is unsafe to GET.
    pub fn stand_in(&self, server: ServerName) -> Option<Result<Reply>> {
        let page = match self.client.get(&format!("{}/docs", server.as_str()), Freshness::FreshNow, DOCS_TIMEOUT) {
            Ok(page) if page.status == 200 => page,
            Ok(page) if page.status != 404 => return None,
            // Return this reply, because the server could be mounted before a second request arrived.
            absent => return Some(absent),
        };
        let html = String::from_utf8_lossy(&page.body);
        let caution = if html.contains("name=\"viewport\"") { LATER_FASTAPI } else { OLD_FASTAPI };
        if !self.written_within(caution.patience) {
            return None;
        }
        if html.contains(&format!("<title>{} - ", server.as_str())) {
            // The managed gateway says the same of a starting server.
            let body = br#"{"detail":{"state":"starting","message":"the server is still starting"}}"#;
            return Some(Ok(Reply {
                status: 503,
                cached: false,
                preferred: false,
                unanswered: None,
                refusal_hint: None,
                body: body.into(),
            }));
        }
        self.client.context.platform.sleep(caution.settling);
        None
    }
}

/// Whether mcpo has mounted it, with no tools and no word from the server.
fn is_silent(server: ServerName, status: &Status) -> bool {
    status.state == State::Failed && status.title.as_deref() == Some(server.as_str())
}

fn starting() -> Status {
    Status::because(State::Starting, "the server is still starting")
}

/// The status of a server that was starting, and then was gone.
pub fn rolled_back() -> Status {
    let problem = "it or another new entry failed to start, and mcpo rolled the reload back";
    Status { http_status: Some(404), ..Status::because(State::Failed, problem) }
}

/// What one wait has seen of a server so far. No single answer tells starting from failed.
pub struct Arrival<'a> {
    server: ServerName<'a>,
    is_new: bool,
    was_starting: bool,
    empty_since: Option<Duration>,
}

impl<'a> Arrival<'a> {
    pub fn new(server: ServerName<'a>, is_new: bool) -> Self {
        Self { server, is_new, was_starting: false, empty_since: None }
    }

    pub fn has_vanished(&self, status: &Status) -> bool {
        self.was_starting && status.state == State::NotMounted
    }

    /// Takes in the latest status, corrects it, and says whether waiting longer is of no use.
    pub fn settles(&mut self, status: &mut Status, now: Duration) -> bool {
        if self.is_new && is_silent(self.server, status) {
            *status = starting();
        }
        match status.state {
            State::Failed if self.is_new && status.http_status == Some(200) => {
                let empty_since = *self.empty_since.get_or_insert(now);
                now >= empty_since + LISTING_TIME
            }
            State::Starting => {
                self.was_starting = true;
                false
            }
            State::NotMounted => {
                self.is_new = true;
                false
            }
            State::Unreachable => false,
            _ => true,
        }
    }
}
