//! The servers that a report is about. The gateway says what runs, and the config file adds what does not.

use std::{collections::BTreeSet, time::Duration};

use mcpo_tools_shared::Result;

use super::{
    handle::Gateway,
    managed::NOT_APPLIED_HINT,
    probe,
    running::{Running, RunningEntry},
    status::Status,
    watch::Seen,
};
use crate::{
    config::{
        entry::stored::Entry,
        file::{Config, server_not_found},
    },
    context::Context,
    internal::State,
    names::ServerName,
};

pub struct Overview<'a> {
    context: &'a Context<'a>,
    running: Option<Running>,
    file: Option<Config>,
    /// Whether the caller may learn of servers that the gateway does not list for them.
    pub is_owner: bool,
}

impl<'a> Overview<'a> {
    /// A file that cannot be read is an error, unless the gateway reports that it has refused the file.
    pub fn read(context: &'a Context<'a>) -> Result<Self> {
        let running = Running::ask(context);
        let is_owner = !context.call_context.has_named_key && running.as_ref().is_none_or(|running| running.is_owner);
        let file = match &running {
            _ if !is_owner => None,
            Some(running) if running.not_applied().is_some() => Config::if_readable(context),
            _ => Config::current(context)?,
        };
        Ok(Self { context, running, file, is_owner })
    }

    /// Whether the gateway has said what it runs.
    pub fn is_reported(&self) -> bool {
        self.running.is_some()
    }

    pub fn not_applied(&self) -> Option<String> {
        self.running.as_ref()?.not_applied()
    }

    pub fn running(&self, name: &str) -> Option<&RunningEntry> {
        self.running.as_ref()?.servers.get(name)
    }

    /// The entry in the file, which need not be the one that runs.
    pub fn stored(&self, name: &str) -> Option<Entry<'_>> {
        self.file.as_ref()?.server(name)
    }

    /// The file, unless the gateway has refused it.
    pub fn config(&self) -> Option<&Config> {
        self.file.as_ref().filter(|_| self.not_applied().is_none())
    }

    /// Sorted.
    pub fn names(&self) -> Vec<String> {
        let running = self.running.iter().flat_map(|running| running.servers.keys().cloned());
        let names: BTreeSet<_> = running.chain(self.file.iter().flat_map(Config::names)).collect();
        names.into_iter().collect()
    }

    /// The states of these servers, in the same order.
    pub fn statuses(&self, gateway: &Result<Gateway>, names: &[String]) -> Vec<Status> {
        let probed = probe::statuses(gateway, self.config(), names);
        names.iter().zip(probed).map(|(name, status)| self.unapplied(name).unwrap_or(status)).collect()
    }

    /// One server's state and a hint, after waiting up to `wait` for it. Fails if there is no such server.
    pub fn look(&mut self, server: ServerName, wait: Duration) -> Result<Seen> {
        let name = server.as_str();
        if let Some(status) = self.unapplied(name) {
            return Ok(Seen { name: name.into(), status, hint: Some(NOT_APPLIED_HINT.into()) });
        }
        let runs = self.running(name).is_some();
        let is_stored = self.stored(name).is_some();
        if !runs && !is_stored && (self.is_reported() || !self.is_owner) {
            return Err(server_not_found(name, &self.names(), self.context.words));
        }
        let seen = probe::look(self.context, self.config().filter(|_| is_stored || !runs), server, wait)?;
        self.refresh_instances();
        Ok(seen)
    }

    /// The state of a server that only a refused file has.
    fn unapplied(&self, name: &str) -> Option<Status> {
        let entry = self.stored(name).filter(|_| self.running(name).is_none() && self.not_applied().is_some())?;
        Some(if entry.is_disabled() {
            Status::bare(State::Disabled)
        } else {
            Status::because(State::NotMounted, "its entry has not been applied")
        })
    }

    /// A probe may have started an instance, or waited for one.
    pub fn refresh_instances(&mut self) {
        let has_instances = |running: &Running| running.servers.values().any(RunningEntry::has_own_instances);
        if self.running.as_ref().is_some_and(has_instances)
            && let Some(running) = Running::ask(self.context)
        {
            self.running = Some(running);
        }
    }
}
