//! What the page's scripts may ask. Searches and calls go through the same sandboxed tools as an agent's.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{calls::PageCalls, render, sign_ins::SignIns};
use crate::{
    client_info::{Abilities, ClientInfo},
    daemon::{Caller, Gateway, GatewayState},
    error::{Code, Fault},
    event::Action,
    invoke::Invoker,
    review::Review,
    seam::{self, Reader},
    store::Log,
    target::Target,
    text,
    tool::{
        Call, CallOptions, Privilege,
        request::{CallTool, GetServer, GetToolSchema, ListServers, SearchTools},
    },
};

const LOG_CHARS: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Came through `mcpo-tools open`, and so can read the home folder.
    Owner,
    /// Has what every client has.
    KeyHolder,
}

#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "snake_case")]
pub enum ApiRequest {
    Pulse,
    Servers,
    Server { server: String },
    Restart { server: String },
    SignIn { server: String },
    Paste { server: String, redirect: String },
    Search { query: String, server: Option<String>, limit: u32 },
    Schema { server: String, tool: String },
    Call { server: String, tool: String, arguments: String },
    Answer { state: String, action: Action, content: Option<String> },
    Pending { id: Option<String> },
    Decide { id: String, allowed: bool },
    Changes { server: String },
    Approve { server: String, digest: String },
    Activity,
}

pub struct Api {
    gateway: Arc<GatewayState>,
    invoker: Arc<Invoker>,
    target: Target,
    privilege: Privilege,
    sign_ins: SignIns,
    calls: PageCalls,
}

impl Api {
    pub fn new(gateway: &Gateway, invoker: Arc<Invoker>, privilege: Privilege) -> Self {
        let target = Target {
            base_url: Some(gateway.record.url.clone()),
            key: Some(gateway.record.key.clone()),
            config: Some(gateway.record.config.clone()),
            gateway: Some(seam::Gateway::Managed),
            client: Arc::new(ClientInfo {
                name: Some("page".into()),
                abilities: Abilities::of_person(),
                ..ClientInfo::default()
            }),
            applies_rules: Some(true),
            ..Target::default()
        };
        Self {
            gateway: gateway.state.clone(),
            invoker,
            target,
            privilege,
            sign_ins: SignIns::default(),
            calls: PageCalls::default(),
        }
    }

    /// Returns JSON text.
    pub async fn answer(&self, request: ApiRequest, role: Role) -> Result<String, Fault> {
        let answer = match request {
            ApiRequest::Pulse => {
                json!({ "pulse": self.gateway.calls.supervisor.pulse().await, "pending": self.gateway.calls.asking.count() })
            }
            ApiRequest::Servers => self.look(ListServers::default()).await?,
            ApiRequest::Server { server } => self.server(&server).await?,
            ApiRequest::Restart { server } => {
                json!({ "restarted": self.gateway.calls.supervisor.restart(&self.caller(), &server).await })
            }
            ApiRequest::SignIn { server } => {
                json!({ "address": self.sign_ins.begin(&self.gateway, self.caller(), &server).await? })
            }
            ApiRequest::Paste { server, redirect } => self.sign_ins.paste(&server, &redirect).map(|()| json!({}))?,
            ApiRequest::Search { query, server, limit } => {
                self.look(SearchTools { query, server_name: server, limit: Some(limit) }).await?
            }
            ApiRequest::Schema { server, tool } => {
                let request = GetToolSchema { server_name: server, tool_name: tool, max_chars: None };
                render::schema(&self.invoker.call_unaudited(request.into(), self.target.clone(), options()).await)?
            }
            ApiRequest::Call { server, tool, arguments } => return self.call(server, tool, arguments).await,
            ApiRequest::Answer { state, action, content } => {
                return self.calls.resume(&state, action, content.as_deref()).await;
            }
            ApiRequest::Pending { id } => {
                let calls = self.gateway.calls.asking.pending(id.as_deref()).await?;
                json!({ "calls": calls, "refusal": self.may_approve(role).err() })
            }
            ApiRequest::Decide { id, allowed } => {
                self.may_approve(role)?;
                let call = self.gateway.calls.asking.decide(&id, allowed).await?;
                json!(call.ok_or_else(|| Fault::new(Code::BadRequest, "that call waits no more"))?)
            }
            ApiRequest::Changes { server } => {
                let review = self.review(&server).await?;
                json!({ "tools": review.tools, "digest": review.digest(), "refusal": self.may_approve(role).err() })
            }
            ApiRequest::Approve { server, digest } => self.approve(&server, &digest, role).await?,
            ApiRequest::Activity => json!({ "calls": self.gateway.calls.activity.calls() }),
        };
        Ok(answer.to_string())
    }

    fn caller(&self) -> Caller {
        Caller::owner(self.target.client.clone())
    }

    async fn look(&self, request: impl Into<Call>) -> Result<Value, Fault> {
        self.invoker.call_unaudited(request.into(), self.target.clone(), options()).await.read()
    }

    async fn server(&self, server: &str) -> Result<Value, Fault> {
        let mut report = self.look(GetServer { server_name: server.into(), wait_seconds: None }).await?;
        let log = Log::new(&self.invoker.home, server).read().unwrap_or_default();
        report["log"] = text::lines(text::tail(&log, LOG_CHARS)).into();
        report["sign_in_failure"] = json!(self.sign_ins.failure(server));
        Ok(report)
    }

    async fn call(&self, server_name: String, tool_name: String, arguments: String) -> Result<String, Fault> {
        let request = CallTool { server_name, tool_name, arguments_json: Some(arguments), timeout_seconds: None };
        let options = CallOptions { wants_whole: true, shows_images: true, ..options() };
        self.calls.begin(self.invoker.clone(), request.into(), self.target.clone(), options).await
    }

    async fn review(&self, server: &str) -> Result<Review, Fault> {
        let review = Review::of(&self.invoker.component, &self.invoker.home, server).await?;
        review.ok_or_else(|| Fault::new(Code::ServerNotFound, "no tools of that server are pinned"))
    }

    fn may_approve(&self, role: Role) -> Result<(), Fault> {
        let (reason, hint) = match role {
            _ if !self.privilege.opens_gate() => (
                "this gateway was started without the grant, so it approves nothing",
                "Run `mcpo-tools approve SERVER --grant unsandboxed-exec`, or `allow ID` for a call. Or start `up` with that flag.",
            ),
            Role::KeyHolder => (
                "the key alone does not approve a change or a call, since clients hold it too",
                "Open this page with `mcpo-tools open`.",
            ),
            Role::Owner => return Ok(()),
        };
        Err(Fault::new(Code::Forbidden, reason).hint(hint))
    }

    /// `digest` stands for the diff that the person has read.
    async fn approve(&self, server: &str, digest: &str, role: Role) -> Result<Value, Fault> {
        self.may_approve(role)?;
        let report = self.look(GetServer { server_name: server.into(), wait_seconds: None }).await?;
        let review = self.review(server).await?;
        if review.digest() != digest {
            return Err(Fault::new(Code::ToolChanged, "the server has changed again, so nothing was approved"));
        }
        review.approve()?;
        // An idle server's marks are in its saved spec.
        if report["state"] == "idle" {
            self.gateway.calls.supervisor.restart(&self.caller(), server).await;
        }
        Ok(json!({ "approved": review.tools.len() }))
    }
}

/// The page edits no config, so it never needs the privilege.
fn options() -> CallOptions {
    CallOptions { reader: Reader::Person, ..CallOptions::model(Privilege::None) }
}
