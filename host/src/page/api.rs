//! What the page's scripts may ask. Searches and calls go through the same sandboxed tools as an agent's.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{calls::PageCalls, render, sign_ins::SignIns, visitor::Visitor};
use crate::{
    client_info::{Abilities, ClientInfo},
    daemon::{Caller, GatewayState, User},
    error::{Code, Fault},
    event::Action,
    invoke::Invoker,
    project::personal_name,
    review::Review,
    seam::{self, Reader},
    store::{Log, Record, SecretFile, checked_value},
    target::Target,
    text,
    tool::{
        Call, CallOptions, Privilege,
        request::{CallTool, GetServer, GetToolSchema, ListServers, SearchTools},
    },
};

const LOG_CHARS: usize = 20_000;

#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "snake_case")]
pub enum ApiRequest {
    Pulse,
    Servers,
    Server { server: String },
    Restart { server: String },
    SignIn { server: String },
    Paste { server: String, redirect: String },
    Secrets,
    SetSecret { name: String, value: String },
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
    pub fn new(record: &Record, gateway: Arc<GatewayState>, invoker: Arc<Invoker>, privilege: Privilege) -> Self {
        let target = Target {
            base_url: Some(record.url.clone()),
            key: Some(record.key.clone()),
            config: Some(record.config.clone()),
            gateway: Some(seam::Gateway::Managed),
            client: Arc::new(ClientInfo {
                name: Some("page".into()),
                abilities: Abilities::of_person(),
                ..ClientInfo::default()
            }),
            applies_rules: Some(true),
            ..Target::default()
        };
        Self { gateway, invoker, target, privilege, sign_ins: SignIns::default(), calls: PageCalls::default() }
    }

    pub fn visitor(&self, user: User, key: &str, has_ticket: bool) -> Visitor {
        let target = user.person_name().map_or(self.target.clone(), |name| self.target.clone().for_person(name, key));
        Visitor { caller: Caller::new(user, target.client.clone()), target, has_ticket }
    }

    /// Returns JSON text.
    pub async fn answer(&self, request: ApiRequest, visitor: &Visitor) -> Result<String, Fault> {
        let (calls, user) = (&self.gateway.calls, visitor.user());
        let answer = match request {
            ApiRequest::Pulse => {
                json!({ "pulse": calls.supervisor.pulse().await, "pending": calls.asking.count(user), "person": user.person_name() })
            }
            ApiRequest::Servers => self.look(ListServers::default(), visitor).await?,
            ApiRequest::Server { server } => self.server(&server, visitor).await?,
            ApiRequest::Restart { server } => {
                visitor.require_owner()?;
                json!({ "restarted": calls.supervisor.restart(&visitor.caller, &server).await })
            }
            ApiRequest::SignIn { server } => {
                json!({ "address": self.sign_ins.begin(&self.gateway, visitor.caller.clone(), &server).await? })
            }
            ApiRequest::Paste { server, redirect } => {
                self.sign_ins.paste(user, &server, &redirect).map(|()| json!({}))?
            }
            ApiRequest::Secrets => json!({ "secrets": self.own_secrets(visitor).await? }),
            ApiRequest::SetSecret { name, value } => self.set_secret(&name, &value, visitor).await?,
            ApiRequest::Search { query, server, limit } => {
                self.look(SearchTools { query, server_name: server, limit: Some(limit) }, visitor).await?
            }
            ApiRequest::Schema { server, tool } => {
                let request = GetToolSchema { server_name: server, tool_name: tool, max_chars: None };
                render::schema(&self.invoker.call_unaudited(request.into(), visitor.target.clone(), options()).await)?
            }
            ApiRequest::Call { server, tool, arguments } => return self.call(server, tool, arguments, visitor).await,
            ApiRequest::Answer { state, action, content } => {
                return self.calls.resume(&state, action, content.as_deref()).await;
            }
            ApiRequest::Pending { id } => {
                json!({ "calls": calls.asking.pending(user, id.as_deref()).await?, "refusal": self.may_approve(visitor).err() })
            }
            ApiRequest::Decide { id, allowed } => {
                self.may_approve(visitor)?;
                let call = calls.asking.decide(user, &id, allowed).await?;
                json!(call.ok_or_else(|| Fault::new(Code::BadRequest, "that call waits no more"))?)
            }
            ApiRequest::Changes { server } => {
                visitor.require_owner()?;
                let review = self.review(&server).await?;
                json!({ "tools": review.tools, "digest": review.digest(), "refusal": self.may_approve(visitor).err() })
            }
            ApiRequest::Approve { server, digest } => self.approve(&server, &digest, visitor).await?,
            ApiRequest::Activity => json!({ "calls": calls.activity.calls(user).await }),
        };
        Ok(answer.to_string())
    }

    async fn look(&self, request: impl Into<Call>, visitor: &Visitor) -> Result<Value, Fault> {
        self.invoker.call_unaudited(request.into(), visitor.target.clone(), options()).await.read()
    }

    async fn server(&self, server: &str, visitor: &Visitor) -> Result<Value, Fault> {
        let mut report = self.look(GetServer { server_name: server.into(), wait_seconds: None }, visitor).await?;
        let log =
            visitor.require_owner().ok().and_then(|()| Log::new(&self.invoker.home, server).read()).unwrap_or_default();
        report["log"] = text::lines(text::tail(&log, LOG_CHARS)).into();
        report["sign_in_failure"] = json!(self.sign_ins.failure(visitor.user(), server));
        Ok(report)
    }

    /// Those that the servers which are per user want of this person. The owner's are set at a shell.
    async fn own_secrets(&self, visitor: &Visitor) -> Result<Vec<Value>, Fault> {
        let (Some(person), mut wanted) = (visitor.user().person_name(), Vec::new()) else { return Ok(Vec::new()) };
        let stored = SecretFile::new(&self.invoker.home).read()?;
        for entry in self.gateway.calls.supervisor.visible(&visitor.caller).await {
            let launch = &entry.definition.launch;
            for name in &launch.personal_secret_names {
                let is_set = stored.contains_key(&personal_name(name, Some(person)));
                wanted.push(json!({ "server": launch.name, "name": name, "is_set": is_set }));
            }
        }
        Ok(wanted)
    }

    async fn set_secret(&self, name: &str, value: &str, visitor: &Visitor) -> Result<Value, Fault> {
        if self.own_secrets(visitor).await?.iter().all(|wanted| wanted["name"] != name) {
            return Err(Fault::new(Code::Forbidden, "no server wants a secret of that name from you"));
        }
        let (stored_name, value) = (personal_name(name, visitor.user().person_name()), checked_value(value)?);
        SecretFile::new(&self.invoker.home).edit(|secrets| secrets.insert(stored_name, value.into())).await?;
        Ok(json!({}))
    }

    async fn call(
        &self,
        server_name: String,
        tool_name: String,
        arguments: String,
        visitor: &Visitor,
    ) -> Result<String, Fault> {
        let request = CallTool { server_name, tool_name, arguments_json: Some(arguments), timeout_seconds: None };
        let options = CallOptions { wants_whole: true, shows_images: true, ..options() };
        self.calls.begin(self.invoker.clone(), request.into(), visitor.target.clone(), options).await
    }

    async fn review(&self, server: &str) -> Result<Review, Fault> {
        let review = Review::of(&self.invoker.component, &self.invoker.home, server).await?;
        review.ok_or_else(|| Fault::new(Code::ServerNotFound, "no tools of that server are pinned"))
    }

    /// A person has no other way in than their key, and answers only for their own calls.
    fn may_approve(&self, visitor: &Visitor) -> Result<(), Fault> {
        let (reason, hint) = match visitor.user() {
            _ if !self.privilege.opens_gate() => (
                "this gateway was started without the grant, so it approves nothing",
                "Run `mcpo-tools approve SERVER --grant unsandboxed-exec`, or `allow ID` for a call. Or start `up` with that flag.",
            ),
            User::Owner if !visitor.has_ticket => (
                "the key alone does not approve a change or a call, since clients hold it too",
                "Open this page with `mcpo-tools open`.",
            ),
            User::Owner | User::Named(_) => return Ok(()),
        };
        Err(Fault::new(Code::Forbidden, reason).hint(hint))
    }

    /// `digest` stands for the diff that the person has read.
    async fn approve(&self, server: &str, digest: &str, visitor: &Visitor) -> Result<Value, Fault> {
        visitor.require_owner().and(self.may_approve(visitor))?;
        let report = self.look(GetServer { server_name: server.into(), wait_seconds: None }, visitor).await?;
        let review = self.review(server).await?;
        if review.digest() != digest {
            return Err(Fault::new(Code::ToolChanged, "the server has changed again, so nothing was approved"));
        }
        review.approve()?;
        // An idle server's marks are in its saved spec.
        if report["state"] == "idle" {
            self.gateway.calls.supervisor.restart(&visitor.caller, server).await;
        }
        Ok(json!({ "approved": review.tools.len() }))
    }
}

/// The page edits no config, so it never needs the privilege.
fn options() -> CallOptions {
    CallOptions { reader: Reader::Person, ..CallOptions::model(Privilege::None) }
}
