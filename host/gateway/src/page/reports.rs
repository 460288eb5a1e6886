//! What the page shows of servers and tools. None of it comes from a cache.

use std::time::Duration;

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

use super::{render, visitor::Visitor};
use crate::{GatewayState, confine::refusals::can_be_lifted, servers::review::Review};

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

impl Reports<'_> {
    pub async fn look(&self, request: impl Into<Call>, visitor: &Visitor) -> Outcome {
        self.invoker.call_unaudited(request.into(), visitor.target.clone(), options()).await
    }

    pub async fn servers(&self, visitor: &Visitor) -> Result<Value, Error> {
        self.invoker.component.forget_specs();
        let mut listing: Value = self.look(ListServers::default(), visitor).await.read()?;
        // A server that is down has no spec to count its changes in.
        let servers = listing["servers"].as_array_mut().into_iter().flatten();
        for server in servers.filter(|server| server["tool_count"].is_null() && visitor.require_owner().is_ok()) {
            let name = server["name"].as_str().unwrap_or_default();
            let review = Review::of(&self.invoker.component, &self.invoker.home, name).await?;
            if let Some(review) = review.filter(|review| !review.tools.is_empty()) {
                server["changed_tools"] = review.tools.len().into();
            }
        }
        Ok(listing)
    }

    pub async fn server(&self, server: &str, visitor: &Visitor) -> Result<Value, Error> {
        let request = GetServer { server_name: server.into(), wait_seconds: None };
        let mut report: Value = self.look(request, visitor).await.read()?;
        let mut log = String::new();
        let mut denials = Vec::new();
        if visitor.require_owner().is_ok() {
            log = Log::new(&self.invoker.home, server).read().unwrap_or_default();
            if let Ok(found) = self.gateway.calls.supervisor.resolve(&visitor.caller, server).await {
                let recent = found.entry.definition.log.denials_within(DENIAL_AGE).into_iter();
                let recent = recent.filter(|denial| can_be_lifted(self.gateway.context(), denial));
                denials.extend(
                    recent.map(|denial| json!({ "key": denial.key, "target": text::revealed(&denial.target) })),
                );
            }
        }
        let tail = text::tail(&log, LOG_CHARS);
        report["log"] = text::lines(tail).into();
        report["log_is_cut"] = (tail.len() < log.len()).into();
        report["denials"] = denials.into();
        Ok(report)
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
