//! What state a server is really in.

use std::time::Duration;

use serde::Serialize;

use super::{Gateway, Wanted, json_body, parse_spec};
use crate::{
    error::{Code, Result},
    names::ServerName,
    platform::Reply,
    policy::Policy,
    text::shorten,
};

pub const PROBE_TIMEOUT: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(50);
/// How long a server that has just connected may take to list its tools.
const LISTING: Duration = Duration::from_secs(3);
const MAX_LABEL_CHARS: usize = 200;
const MAX_INSTRUCTIONS_CHARS: usize = 8000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Ready,
    Starting,
    Failed,
    NotMounted,
    Unauthorized,
    Unreachable,
    Disabled,
    #[default]
    Unknown,
}

#[derive(Default)]
pub struct Status {
    pub state: State,
    pub tool_count: Option<usize>,
    pub http_status: Option<u16>,
    pub title: Option<String>,
    pub version: Option<String>,
    pub instructions: Option<String>,
    /// Why it is not ready.
    pub problem: Option<String>,
    pub stderr_tail: Option<String>,
}

impl Status {
    pub fn new(state: State, problem: impl Into<String>) -> Self {
        Self { state, problem: Some(problem.into()), ..Self::default() }
    }

    pub fn disabled() -> Self {
        Self { state: State::Disabled, ..Self::default() }
    }

    fn of(reply: &Result<Reply>, server: ServerName, policy: &Policy) -> Self {
        let reply = match reply {
            Ok(reply) => reply,
            Err(error) if error.code == Code::HttpError => return Self::new(State::Unreachable, &error.message),
            Err(error) => return Self::new(State::Unknown, &error.message),
        };
        let status = match parse_spec(reply) {
            Ok(spec) => Self {
                state: if spec.tools().next().is_some() { State::Ready } else { State::Failed },
                tool_count: Some(spec.tools().filter(|tool| policy.allows(server.as_str(), &tool.name)).count()),
                title: spec.info("title").map(|text| shorten(&text, MAX_LABEL_CHARS)),
                version: spec.info("version").map(|text| shorten(&text, MAX_LABEL_CHARS)),
                instructions: spec.instructions().map(|text| shorten(&text, MAX_INSTRUCTIONS_CHARS)),
                ..Self::default()
            },
            Err(error) => {
                let detail = |key| json_body(reply).get("detail")?.text_at(key).map(|text| shorten(&text, 4000));
                let (state, problem) = match (reply.status, detail("state").as_deref()) {
                    (401 | 403, _) => (State::Unauthorized, None),
                    (404, _) => (State::NotMounted, None),
                    (503, Some("starting")) => (State::Starting, detail("message")),
                    (503, Some("failed")) => (State::Failed, detail("message")),
                    (502..=504, _) => (State::Unreachable, None),
                    _ => (State::Unknown, None),
                };
                Self { stderr_tail: detail("stderr_tail"), ..Self::new(state, problem.unwrap_or(error.message)) }
            }
        };
        Self { http_status: Some(reply.status), ..status }
    }

    /// Whether plain mcpo has mounted it, with no tools and no word from the server.
    fn is_silent(&self, server: ServerName) -> bool {
        self.state == State::Failed && self.title.as_deref() == Some(server.as_str())
    }

    pub fn hint(&self, managed: bool) -> &'static str {
        match self.state {
            State::Ready => "Find its tools with mcpo_search_tools.",
            State::Starting => "Ask mcpo_get_server again, with wait_seconds.",
            State::Failed if managed => {
                "The entry is saved, but does not start. Correct it, and save it again with mcpo_upsert_server."
            }
            State::Failed if self.http_status == Some(404) => {
                "mcpo's log says which new entry failed, and why. Fix or remove it: no server is added while it is there."
            }
            State::Failed => {
                "mcpo mounted it with no tools; the reason is in mcpo's log. Fix the entry and restart mcpo."
            }
            State::NotMounted => {
                "Either mcpo has not reloaded the config (restart it), or this or another new entry failed and \
                 mcpo rolled the reload back (see its log, then fix or remove that entry)."
            }
            State::Unauthorized => "Set MCPO_API_KEY to the gateway's key.",
            State::Unreachable => "Check that the gateway is running, and the base URL.",
            State::Disabled => "Upsert the entry without disabled to use it.",
            State::Unknown => "`mcpo-tools doctor` checks the gateway.",
        }
    }
}

impl Gateway<'_> {
    pub fn statuses(&self, servers: &[ServerName], policy: &Policy) -> Vec<Status> {
        let replies = self.specs(servers, Wanted::FreshNow, PROBE_TIMEOUT);
        let status = |(reply, server): (_, &ServerName)| {
            let status = Status::of(reply, *server, policy);
            let starting = status.is_silent(*server) && self.was_just_added(*server);
            if starting { Status::new(State::Starting, "the server is still starting") } else { status }
        };
        replies.iter().zip(servers).map(status).collect()
    }

    /// Polls until the server is ready, has failed, or `wait` has passed.
    pub fn wait_for(&self, server: ServerName, policy: &Policy, wait: Duration) -> Status {
        let platform = self.context.platform;
        let deadline = platform.now().saturating_add(wait);
        let mut arriving = self.was_just_added(server);
        // Someone who waits expects a new server, unless it is one that connected at boot.
        let linked =
            || self.boot_servers(PROBE_TIMEOUT).is_ok_and(|names| names.iter().any(|name| name == server.as_str()));
        let cautious = arriving || (!wait.is_zero() && self.config_is_young() && !linked());
        let (mut mounted, mut empty_since) = (false, None);
        loop {
            let reply = cautious.then(|| self.stand_in(server)).flatten();
            let reply =
                reply.unwrap_or_else(|| self.send_one(self.spec_request(server, Wanted::FreshNow), PROBE_TIMEOUT));
            let (mut status, now) = (Status::of(&reply, server, policy), platform.now());
            let settled = match status.state {
                State::NotMounted if mounted && !self.context.managed() => {
                    let problem = "it or another new entry failed to start, and mcpo rolled the reload back";
                    return Status { http_status: Some(404), ..Status::new(State::Failed, problem) };
                }
                State::Failed if arriving && status.is_silent(server) => {
                    status = Status::new(State::Starting, "the server is still starting");
                    false
                }
                State::Failed if arriving && status.http_status == Some(200) => {
                    now >= *empty_since.get_or_insert(now) + LISTING
                }
                State::Starting | State::NotMounted | State::Unreachable => false,
                _ => true,
            };
            arriving |= status.state == State::NotMounted;
            mounted |= status.state == State::Starting;
            if settled || now >= deadline {
                return status;
            }
            platform.sleep(POLL.min(deadline - now));
        }
    }
}
