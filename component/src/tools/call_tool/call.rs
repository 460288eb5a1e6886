//! One tool on one server, the time that is left for it, and what its failures mean.

use std::{borrow::Cow, time::Duration};

use mcpo_tools_shared::Result;
use serde_json::Value;

use crate::{
    catalog::Catalog,
    context::Context,
    gateway::{
        Freshness, Gateway,
        failure::{self, Attempt, Explanation},
        managed, plain, read_catalog,
    },
    json::Json,
    names::{ServerName, ToolName},
    platform::Reply,
    policy::ServerPolicy,
    text::{did_you_mean, near, quote},
};

/// For each spec that is fetched to check or explain a call.
const SPEC_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Call<'a> {
    pub context: &'a Context<'a>,
    pub gateway: Gateway<'a>,
    pub policy: ServerPolicy<'a>,
    pub server: ServerName<'a>,
    pub tool: ToolName<'a>,
    pub arguments: Json<'a>,
    pub deadline: Duration,
    /// The project whose own server it is.
    pub project: Option<Cow<'a, str>>,
}

impl Call<'_> {
    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_sub(self.context.platform.now())
    }

    /// A slow spec must leave the call most of its time.
    fn spec_timeout(&self) -> Duration {
        SPEC_TIMEOUT.min(self.time_left() / 3)
    }

    pub fn spec(&self, wanted: Freshness) -> Result<Reply> {
        self.gateway.spec(self.server, wanted, self.spec_timeout())
    }

    pub fn post(&self, arguments: &str) -> Result<Reply> {
        self.gateway.post(self.server, self.tool, arguments, self.time_left())
    }

    pub fn explain(&self, status: u16, body: Json) -> Explanation {
        if plain::replies::is_unrouted(status, body) {
            return self.explain_unrouted();
        }
        let attempt = Attempt { tool: self.tool.as_str(), arguments: self.arguments, schema: &|| self.schema() };
        failure::explain_call(status, body, self.context.words, &attempt)
    }

    fn schema(&self) -> Option<Option<Value>> {
        let reply = self.spec(Freshness::RecentNow).ok()?;
        let catalog = read_catalog(&reply, self.context.words).ok()?;
        Some(catalog.request_schema(catalog.tool(self.tool.as_str())?))
    }

    /// mcpo's 404 does not say whether it lacks the server or the tool; the spec does.
    fn explain_unrouted(&self) -> Explanation {
        let words = self.context.words;
        if let Ok(reply) = self.spec(Freshness::FreshNow) {
            match read_catalog(&reply, words) {
                Ok(catalog) if catalog.tools.is_empty() => return self.explain_no_tools(),
                Ok(catalog) => return self.explain_unknown_tool(&catalog),
                Err(_) if reply.status == 404 => return self.explain_unknown_server(),
                Err(_) => {}
            }
        }
        let hint = format!("{} gives the server's state.", words.get_server);
        Explanation::new("the gateway lacks this server or this tool", hint)
    }

    fn explain_no_tools(&self) -> Explanation {
        let words = self.context.words;
        let server = quote(self.server.as_str());
        if self.gateway.is_managed() {
            return Explanation::new(
                &format!("the server {server} {}", managed::NO_TOOLS),
                managed::no_tools_hint(words),
            );
        }
        let hint = format!("{} tells which.", words.get_server);
        Explanation::new(&format!("the server {server} {}", plain::replies::NO_TOOLS), hint)
    }

    fn explain_unknown_tool(&self, catalog: &Catalog) -> Explanation {
        let tool = self.tool.as_str();
        let names = catalog.tools.iter().filter(|tool| self.policy.lists(tool)).map(|tool| tool.name.as_str());
        let hint = did_you_mean(&near(tool, names), &format!("{} finds tools.", self.context.words.search));
        let message = format!("unknown tool: the server {} has no tool {}", quote(self.server.as_str()), quote(tool));
        Explanation::new(&message, hint)
    }

    fn explain_unknown_server(&self) -> Explanation {
        let others = self.gateway.near_servers(self.server, self.spec_timeout());
        let hint = did_you_mean(&others, &format!("{} gives each server's state.", self.context.words.list_servers));
        Explanation::new(&format!("unknown server: the gateway has not mounted {}", quote(self.server.as_str())), hint)
    }
}
