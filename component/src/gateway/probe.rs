//! Finds what state a server is really in, and what to do about it.

use std::time::Duration;

use mcpo_tools_shared::{Code, Result};

use super::{
    client::{Freshness, json_body},
    handle::Gateway,
    managed,
    plain::{self, connecting::Arrival},
    spec::read_catalog,
    status::Status,
    watch::Seen,
};
use crate::{
    config::{
        entry::stored::Entry,
        file::{Config, server_not_found},
    },
    context::Context,
    internal::{Kind, State},
    names::ServerName,
    platform::Reply,
    policy::{Policy, ServerPolicy},
    text::shorten,
};

pub const PROBE_TIMEOUT: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(50);
const MAX_DETAIL_CHARS: usize = 4000;

/// One server's state and a hint, after waiting up to `wait` for it. It fails if there is no such server.
pub fn look(context: &Context, config: Option<&Config>, server: ServerName, wait: Duration) -> Result<Seen> {
    let name = server.as_str();
    let seen = |status, hint| Ok(Seen { name: name.to_owned(), status, hint });
    let entry = match config {
        Some(config) => Some(config.require_server(name, context.words)?),
        None if context.has_base_url() => None,
        None => return Err(server_not_found(name, &[], context.words)),
    };
    if entry.is_some_and(Entry::is_disabled) {
        return seen(Status::bare(State::Disabled), Some(disabled_hint(context)));
    }
    let gateway = match Gateway::new(context, config) {
        Ok(gateway) => gateway,
        Err(error) => return seen(Status::because(State::Unknown, error.message), error.hint),
    };
    let status = gateway.wait_for(server, wait);
    if status.state == State::NotMounted && entry.is_none() {
        let known = gateway.boot_servers(PROBE_TIMEOUT).unwrap_or_default();
        return Err(server_not_found(name, &known, context.words));
    }
    let hint = gateway.hint(server, &status);
    seen(status, Some(hint))
}

fn disabled_hint(context: &Context) -> String {
    format!("To use it, {}.", context.words.enable)
}

/// The states of these servers, in the same order, asked for all at once.
pub fn statuses(gateway: &Result<Gateway>, config: Option<&Config>, names: &[String]) -> Vec<Status> {
    let mut known = Vec::new();
    let mut to_ask = Vec::new();
    for name in names {
        if config.and_then(|config| config.server(name)).is_some_and(Entry::is_disabled) {
            known.push(Some(Status::bare(State::Disabled)));
            continue;
        }
        match (&ServerName::existing(name, Code::InvalidServerName), gateway) {
            (Err(error), _) | (_, Err(error)) => known.push(Some(Status::because(State::Unknown, &error.message))),
            (Ok(server), Ok(_)) => {
                known.push(None);
                to_ask.push(*server);
            }
        }
    }
    let mut answers = match gateway {
        Ok(gateway) => gateway.ask_all(&to_ask).into_iter(),
        Err(_) => Vec::new().into_iter(),
    };
    known.into_iter().filter_map(|status| status.or_else(|| answers.next())).collect()
}

impl Gateway<'_> {
    fn ask_all(&self, servers: &[ServerName]) -> Vec<Status> {
        let policy = Policy::new(self.context, self.config);
        let replies = self.specs(servers, Freshness::FreshNow, PROBE_TIMEOUT);
        let mut statuses = Vec::new();
        for (reply, &server) in replies.iter().zip(servers) {
            let status = self.status_of(reply, &policy.for_server(server.as_str()));
            statuses.push(self.connecting.correct(server, status));
        }
        statuses
    }

    /// Polls until the server is ready, has failed, or `wait` has passed.
    pub fn wait_for(&self, server: ServerName, wait: Duration) -> Status {
        let platform = self.context.platform;
        let deadline = platform.now().saturating_add(wait);
        let policy = Policy::new(self.context, self.config);
        let policy = policy.for_server(server.as_str());
        let just_added = self.connecting.was_just_added(server);
        // Someone who waits expects a new server, unless it is one that connected at boot.
        let cautious = just_added || (!wait.is_zero() && self.connecting.config_is_young() && !self.links(server));
        let mut arrival = Arrival::new(server, just_added);
        loop {
            let stand_in = if cautious { self.connecting.stand_in(server) } else { None };
            let reply = stand_in.unwrap_or_else(|| self.spec_unguarded(server, PROBE_TIMEOUT));
            let mut status = self.status_of(&reply, &policy);
            if arrival.has_vanished(&status) && !self.is_managed() {
                return plain::connecting::rolled_back();
            }
            let now = platform.now();
            if arrival.settles(&mut status, now) || now >= deadline {
                return status;
            }
            // The managed gateway answers a request that it holds the moment that the server is ready.
            let is_held = !cautious && reply.as_ref().is_ok_and(|reply| self.is_holding(server, reply));
            if !(is_held && self.await_start(server, PROBE_TIMEOUT.min(deadline - now))) {
                platform.sleep(POLL.min(deadline.saturating_sub(platform.now())));
            }
        }
    }

    fn links(&self, server: ServerName) -> bool {
        self.boot_servers(PROBE_TIMEOUT).is_ok_and(|names| names.iter().any(|name| name == server.as_str()))
    }

    fn status_of(&self, reply: &Result<Reply>, policy: &ServerPolicy) -> Status {
        let reply = match reply {
            Ok(reply) => reply,
            Err(error) if error.code == Code::HttpError => return Status::because(State::Unreachable, &error.message),
            Err(error) => return Status::because(State::Unknown, &error.message),
        };
        let status = match read_catalog(reply, self.context.words) {
            // Plain mcpo also mounts a server that did not start.
            Ok(catalog) if catalog.tools.is_empty() && !self.is_managed() => {
                Status::of_catalog(State::Failed, &catalog, policy)
            }
            Ok(catalog) if managed::is_idle(reply) => Status::of_catalog(State::Idle, &catalog, policy),
            Ok(catalog) => Status::of_catalog(State::Ready, &catalog, policy),
            // The server would start for a caller that has a project.
            Err(error) if error.code == Code::NoProject => Status::because(State::Idle, error.message),
            Err(error) => status_of_refusal(reply, error.message),
        };
        Status { http_status: Some(reply.status), ..status }
    }

    fn hint(&self, server: ServerName, status: &Status) -> String {
        let words = self.context.words;
        match status.state {
            State::Ready if status.has_tools => format!("Find its tools with {}.", words.search),
            State::Ready => format!("It {}.", managed::NO_TOOLS),
            State::Idle if status.problem.is_some() => managed::PROJECT_HINT.into(),
            State::Idle => format!("{} Find them with {}.", managed::IDLE_HINT, words.search),
            State::NeedsLogin => managed::login_hint(server.as_str()),
            State::Starting => format!("Ask {} again, with {}.", words.get_server, words.wait),
            State::Failed if self.is_managed() => managed::failed_hint(words, status.advice.as_deref()),
            State::Failed => plain::replies::failed_hint(status).into(),
            State::NotMounted => match self.kind() {
                Kind::Plain => plain::replies::NOT_MOUNTED_HINT.into(),
                Kind::Managed => managed::NOT_MOUNTED_HINT.into(),
                Kind::OtherConfig(path) => managed::other_config_hint(path),
            },
            State::Unauthorized => "Set MCPO_API_KEY to the gateway's key.".into(),
            State::Unreachable => "Check that the gateway is running, and the base URL.".into(),
            State::Disabled => disabled_hint(self.context),
            State::Unknown => "`mcpo-tools doctor` checks the gateway.".into(),
        }
    }
}

/// `problem` says why the reply is no spec.
fn status_of_refusal(reply: &Reply, problem: String) -> Status {
    let detail = |key| Some(shorten(&json_body(reply).get("detail")?.text_at(key)?, MAX_DETAIL_CHARS));
    let status = match (managed::state_in(reply), reply.status) {
        (Some(state @ (State::Starting | State::Failed | State::NeedsLogin)), _) => {
            Status::because(state, detail("message").unwrap_or(problem))
        }
        (_, 401 | 403) => Status::because(State::Unauthorized, problem),
        (_, 404) => Status::because(State::NotMounted, problem),
        (_, 502..=504) => Status::because(State::Unreachable, problem),
        _ => Status::because(State::Unknown, problem),
    };
    Status { stderr_tail: detail("stderr_tail"), advice: detail("hint"), ..status }
}
