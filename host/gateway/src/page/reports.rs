//! What the page shows of servers and tools. None of it comes from a cache.

use std::{collections::BTreeSet, slice, time::Duration};

use mcpo_tools_os::confinement::Denial;
use mcpo_tools_runtime::{
    internal::Reader,
    invoke::Invoker,
    tool::{
        Call, CallOptions, Outcome, Privilege,
        request::{GetServer, GetToolSchema, ListServers},
    },
};
use mcpo_tools_shared::{Error, defaults, text};
use mcpo_tools_store::{Log, digest};
use serde_json::{Value, json};

use super::{credentials::Credentials, render, visitor::Visitor, wording};
use crate::{
    GatewayState,
    confine::refusals::{can_be_lifted, lifting_command},
    servers::{definition::Definition, directory::Resolved, entry::Entry, instance::State, review::Review},
};

const LOG_CHARS: usize = 20_000;
const DENIAL_AGE: Duration = Duration::from_hours(1);

pub struct Reports<'a> {
    pub gateway: &'a GatewayState,
    pub invoker: &'a Invoker,
}

/// The page edits no config, so it never needs the privilege.
pub fn options() -> CallOptions {
    CallOptions { reader: Reader::Person, ..CallOptions::model(Privilege::None) }
}

impl<'r> Reports<'r> {
    pub async fn look(&self, request: impl Into<Call>, visitor: &Visitor) -> Outcome {
        self.invoker.call_unaudited(request.into(), visitor.target.clone(), options()).await
    }

    pub fn credentials(&self, visitor: &'r Visitor) -> Credentials<'r> {
        Credentials { supervisor: &self.gateway.calls.supervisor, caller: &visitor.caller }
    }

    /// The owner also learns of the servers that only other projects have.
    pub async fn servers(&self, visitor: &Visitor) -> Result<Value, Error> {
        let supervisor = &self.gateway.calls.supervisor;
        let is_owner = visitor.require_owner().is_ok();
        self.invoker.component.forget_specs();
        let mut listing: Value = self.look(ListServers::default(), visitor).await.read()?;
        for server in listing["servers"].as_array_mut().into_iter().flatten() {
            let name = server["name"].as_str().unwrap_or_default();
            let Ok(Resolved { entry, .. }) = supervisor.resolve(&visitor.caller, name).await else { continue };
            if let Some(tokens) = self.credentials(visitor).tokens(&entry.definition) {
                server["is_signed_in"] = tokens.has_tokens().into();
                // An instance that needs a sign-in stops when it has idled, and the need remains.
                if server["state"] == "idle"
                    && entry.definition.launch.secret_names.is_empty()
                    && tokens.awaits_sign_in()
                {
                    server["state"] = "needs_login".into();
                }
            }
            if server["state"] == "needs_login"
                && !self.credentials(visitor).behind_token(&entry.definition).await.is_empty()
            {
                server["state"] = "token_refused".into();
            }
            // A spec has only the changes of one instance, and a server that is down has none.
            if is_owner && let changed @ 1.. = self.changed_tools(&entry).await? {
                server["changed_tools"] = changed.into();
            }
        }
        let mut elsewhere = Vec::new();
        for entry in supervisor.entries().await.iter().filter(|_| is_owner) {
            let Definition { launch, project: Some(project), .. } = &*entry.definition else { continue };
            if !visitor.caller.project.as_ref().is_some_and(|chosen| chosen.starts_with(project)) {
                let changed_tools = self.changed_tools(entry).await?;
                let project = project.to_string_lossy();
                elsewhere.push(json!({ "name": launch.name, "project": project, "has_failed": entry.has_failed(), "changed_tools": changed_tools }));
            }
        }
        listing["elsewhere"] = elsewhere.into();
        let projects = if is_owner { supervisor.projects().await } else { BTreeSet::new() };
        listing["projects"] = projects.iter().map(|project| project.to_string_lossy()).collect();
        Ok(listing)
    }

    async fn changed_tools(&self, entry: &Entry) -> Result<usize, Error> {
        let review = Review::of(&self.invoker.component, &self.invoker.home, &entry.definition.store_name).await?;
        Ok(review.map_or(0, |review| review.tools.len()))
    }

    pub async fn server(&self, server: &str, visitor: &Visitor) -> Result<Value, Error> {
        let request = GetServer { server_name: server.into(), wait_seconds: None };
        let mut report: Value = self.look(request, visitor).await.read()?;
        let entry = self.gateway.calls.supervisor.resolve(&visitor.caller, server).await.ok().map(|found| found.entry);
        if let Some(entry) = &entry
            && (report["state"] == "needs_login" || report["state"] == "failed")
        {
            report["token_secrets"] = self.credentials(visitor).behind_token(&entry.definition).await.into();
        }
        report["reason"] = report["reason"].as_str().map(|reason| wording::message(reason, visitor.user())).into();
        let mut log = String::new();
        if visitor.require_owner().is_ok() {
            let store_name = entry.as_ref().map_or(server, |entry| &entry.definition.store_name);
            log = Log::new(&self.invoker.home, store_name).read().unwrap_or_default();
            report["failures"] = entry.iter().flat_map(|entry| failures(entry)).collect();
            report["refusals"] = entry.and_then(|entry| self.refusals(&entry.definition)).into();
        }
        let tail = text::tail(&log, LOG_CHARS);
        report["log"] = text::lines(tail).into();
        report["log_is_cut"] = (tail.len() < log.len()).into();
        Ok(report)
    }

    /// What a server's confinement has refused it lately, and the command that allows that.
    fn refusals(&self, definition: &Definition) -> Option<Value> {
        let mut denials = definition.log.denials_within(DENIAL_AGE);
        denials.retain(|denial| can_be_lifted(self.gateway.context(), denial));
        let shown = |denial: &Denial| {
            let command = lifting_command(&definition.launch.name, slice::from_ref(denial));
            json!({ "key": denial.key, "target": text::revealed(&denial.target), "command": command })
        };
        (!denials.is_empty()).then(|| denials.iter().map(shown).collect())
    }

    /// With a `version` that differs if anything else does.
    pub async fn tool(&self, server: &str, tool: &str, visitor: &Visitor) -> Result<Value, Error> {
        // Until a server has started, its spec is the one that it had before.
        let wait_seconds = Some(defaults::START_WAIT.as_secs_f64());
        self.look(GetServer { server_name: server.into(), wait_seconds }, visitor).await;
        self.invoker.component.forget_specs();
        let request = GetToolSchema { server_name: server.into(), tool_name: tool.into(), max_chars: None };
        let outcome = self.look(request, visitor).await;
        let mut definition = render::schema(&outcome)?;
        definition["version"] = digest(outcome.as_json()).into();
        Ok(definition)
    }
}

/// Why each instance has failed that runs for one project, client or person.
fn failures(entry: &Entry) -> impl Iterator<Item = Value> + use<> {
    entry.instances().into_iter().filter_map(|instance| match &*instance.state.borrow() {
        State::Failed { message, .. } => {
            Some(json!({ "label": instance.placement.label.as_ref()?, "message": message }))
        }
        _ => None,
    })
}
