//! What the page's scripts may ask. Searches and calls go through the same sandboxed tools as an agent's.

use axum::response::{IntoResponse, Response};
use http::{StatusCode, header::SET_COOKIE};
use mcpo_tools_http::server::{JSON, response};
use mcpo_tools_oauth::LOGIN_TIME;
use std::sync::Arc;

use mcpo_tools_os::project::personal_name;
use mcpo_tools_protocol::{
    client_info::{Abilities, ClientInfo},
    event::Action,
};
use mcpo_tools_runtime::{
    invoke::Invoker,
    target::Target,
    tool::{
        CallOptions, Privilege,
        request::{CallTool, SearchTools},
    },
};
use mcpo_tools_shared::{Code, Error};
use mcpo_tools_store::{Secret, SecretFile, checked_value};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    calls::PageCalls,
    reports::{Reports, options},
    sign_ins::{Bringer, SignIns, cookie_for},
    visitor::Visitor,
};
use crate::{Caller, GatewayState, User, servers::review::Review, users::page_auth::Approves};

/// A person ends a call with Stop.
const CALL_SECONDS: f64 = 7.0 * 86_400.0;

#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "snake_case")]
pub enum ApiRequest {
    Pulse,
    Servers,
    Server { server: String },
    Restart { server: String },
    SignIn { server: String },
    Paste { redirect: String },
    Secrets,
    SetSecret { name: String, value: String },
    Search { query: String, server: Option<String>, limit: u32 },
    Schema { server: String, tool: String },
    Call(CallRequest),
    Wait { state: String },
    Answer { state: String, action: Action, content: Option<String> },
    Pending { id: Option<String> },
    Decide { id: String, allowed: bool },
    Changes { server: String },
    Approve { server: String, digest: String },
    Activity,
}

#[derive(Deserialize)]
pub struct CallRequest {
    server: String,
    tool: String,
    arguments: String,
    /// The version of the tool definition that the user has seen.
    version: Option<String>,
    /// Whether the body is to be the server's own result.
    #[serde(default)]
    raw: bool,
}

pub struct Api {
    gateway: Arc<GatewayState>,
    invoker: Arc<Invoker>,
    target: Target,
    privilege: Privilege,
    pub sign_ins: Arc<SignIns>,
    calls: PageCalls,
}

impl Api {
    pub fn new(gateway: Arc<GatewayState>, invoker: Arc<Invoker>, privilege: Privilege) -> Self {
        let client =
            ClientInfo { name: Some("page".into()), abilities: Abilities::of_person(), ..ClientInfo::default() };
        let target = Target { client: client.into(), ..gateway.context().own_target.clone() };
        let sign_ins = SignIns::new(gateway.calls.supervisor.clone());
        Self { gateway, invoker, target, privilege, sign_ins, calls: PageCalls::default() }
    }

    pub fn visitor(&self, user: User, ticket: Option<Approves>) -> Visitor {
        let caller = Caller::new(user, self.target.client.clone());
        let loan = self.gateway.context().loans.lend(&caller);
        // The owner's calls keep the gateway's own key, which is masked in their replies.
        let target = if caller.user == User::Owner {
            self.target.clone()
        } else {
            caller.user.target(self.target.clone(), &loan.key)
        };
        Visitor { caller, target, loan, ticket }
    }

    pub async fn answer(&self, request: ApiRequest, visitor: &Visitor) -> Result<Response, Error> {
        let reply = |json: String| response(StatusCode::OK, JSON, json);
        let calls = &self.gateway.calls;
        let user = visitor.user();
        let answer = match request {
            ApiRequest::Pulse => {
                json!({
                    "pulse": calls.supervisor.pulse().await,
                    "pending": calls.asking.pending(user, None).await.map_or(0, |pending| pending.len()),
                    "person": user.person_name(),
                    "engine": self.gateway.context().engine.name(),
                })
            }
            ApiRequest::Servers => self.reports().servers(visitor).await?,
            ApiRequest::Server { server } => {
                let mut report = self.reports().server(&server, visitor).await?;
                report["sign_in_failure"] = json!(self.sign_ins.failure(user, &server).await);
                report
            }
            ApiRequest::Restart { server } => {
                visitor.require_owner()?;
                json!({ "restarted": calls.supervisor.restart(&visitor.caller, &server).await })
            }
            ApiRequest::SignIn { server } => {
                let address = self.sign_ins.begin(&visitor.caller, &server).await?;
                let cookie =
                    format!("{}; Max-Age={}; HttpOnly; SameSite=Lax", cookie_for(&address), LOGIN_TIME.as_secs());
                return Ok(
                    ([(SET_COOKIE, cookie)], reply(json!({ "address": address.as_str() }).to_string())).into_response()
                );
            }
            ApiRequest::Paste { redirect } => {
                self.sign_ins.finish(&redirect, Bringer::User(user)).await.map(|()| json!({}))?
            }
            ApiRequest::Secrets => json!({ "secrets": self.own_secrets(visitor).await? }),
            ApiRequest::SetSecret { name, value } => self.set_secret(&name, &value, visitor).await?,
            ApiRequest::Search { query, server, limit } => self
                .reports()
                .look(SearchTools { query, server_name: server, limit: Some(limit) }, visitor)
                .await
                .read()?,
            ApiRequest::Schema { server, tool } => self.reports().tool(&server, &tool, visitor).await?,
            ApiRequest::Call(request) => return self.call(request, visitor).await.map(reply),
            ApiRequest::Wait { state } => return self.calls.wait(&state, user).await.map(reply),
            ApiRequest::Answer { state, action, content } => {
                return self.calls.resume(&state, action, content.as_deref(), user).await.map(reply);
            }
            ApiRequest::Pending { id } => {
                let mut pending = calls.asking.pending(user, id.as_deref()).await?;
                let is_for_client = matches!(visitor.ticket, Some(Approves::CallsOf(_)));
                pending.retain(|call| !is_for_client || visitor.has_ticket_for(call));
                json!({ "calls": pending, "refusal": self.may_approve(visitor).err().filter(|_| !is_for_client) })
            }
            ApiRequest::Decide { id, allowed } => {
                if !calls
                    .asking
                    .pending(user, None)
                    .await?
                    .iter()
                    .any(|call| call.id == id && visitor.has_ticket_for(call))
                {
                    self.may_approve(visitor)?;
                }
                let call = calls.asking.decide(user, &id, allowed).await?;
                json!(call.ok_or_else(|| Code::BadRequest.because("that call waits no more"))?)
            }
            ApiRequest::Changes { server } => {
                visitor.require_owner()?;
                let review = self.review(&server).await?;
                json!({ "tools": review.tools, "digest": review.digest(), "refusal": self.may_approve(visitor).err() })
            }
            ApiRequest::Approve { server, digest } => self.approve(&server, &digest, visitor).await?,
            ApiRequest::Activity => json!({ "calls": calls.activity.calls(user).await? }),
        };
        Ok(reply(answer.to_string()))
    }

    fn reports(&self) -> Reports<'_> {
        Reports { gateway: &self.gateway, invoker: &self.invoker }
    }

    /// The secrets that per-user servers need from this user. The owner's secrets are set at a shell.
    async fn own_secrets(&self, visitor: &Visitor) -> Result<Vec<Value>, Error> {
        let Some(person) = visitor.user().store_name() else { return Ok(Vec::new()) };
        let mut wanted = Vec::new();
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

    async fn set_secret(&self, name: &str, value: &str, visitor: &Visitor) -> Result<Value, Error> {
        if self.own_secrets(visitor).await?.iter().all(|wanted| wanted["name"] != name) {
            return Err(Code::Forbidden.because("no server wants a secret of that name from you"));
        }
        let stored_name = personal_name(name, visitor.user().store_name());
        let value = checked_value(value)?;
        SecretFile::new(&self.invoker.home)
            .edit(|secrets| secrets.insert(stored_name, Secret::Value(value.into())))
            .await?;
        Ok(json!({}))
    }

    async fn call(&self, request: CallRequest, visitor: &Visitor) -> Result<String, Error> {
        let CallRequest { server, tool, arguments, version, raw } = request;
        if let Some(seen) = version
            && self.reports().tool(&server, &tool, visitor).await?["version"] != seen
        {
            return Err(Code::ToolChanged.because("the tool has changed since you read it, so it was not run"));
        }
        let request = CallTool {
            server_name: server,
            tool_name: tool,
            arguments_json: Some(arguments),
            timeout_seconds: Some(CALL_SECONDS),
        };
        let options = CallOptions { wants_whole: true, wants_raw: raw, shows_images: !raw, ..options() };
        self.calls.begin(self.invoker.clone(), request.into(), visitor, options).await
    }

    async fn review(&self, server: &str) -> Result<Review, Error> {
        let review = Review::of(&self.invoker.component, &self.invoker.home, server).await?;
        review.ok_or_else(|| Code::ServerNotFound.because("no tools of that server are pinned"))
    }

    /// A person answers only for their own calls. Unless they have signed in at their provider, which no client can do
    /// in their place, that takes the gateway's grant.
    fn may_approve(&self, visitor: &Visitor) -> Result<(), Error> {
        let (reason, hint) = match visitor.user() {
            _ if matches!(visitor.ticket, Some(Approves::OwnCalls)) => return Ok(()),
            _ if !self.privilege.opens_gate() => (
                "this gateway was started without the grant, so it approves nothing",
                "Run `mcpo-tools approve SERVER --grant unsandboxed-exec`, or `allow ID` for a call. Or start `up` with that flag.",
            ),
            User::Owner if !matches!(visitor.ticket, Some(Approves::All)) => (
                "the key alone does not approve a change or a call, since clients hold it too",
                "Open this page with `mcpo-tools open`.",
            ),
            User::Owner | User::Named(_) => return Ok(()),
        };
        Err(Code::Forbidden.because(reason).hint(hint))
    }

    /// `digest` stands for the diff that the person has read.
    async fn approve(&self, server: &str, digest: &str, visitor: &Visitor) -> Result<Value, Error> {
        visitor.require_owner().and(self.may_approve(visitor))?;
        let report = self.reports().server(server, visitor).await?;
        let review = self.review(server).await?;
        if review.digest() != digest {
            return Err(Code::ToolChanged.because("the server has changed again, so nothing was approved"));
        }
        review.approve()?;
        // An idle server's marks are in its saved spec.
        if report["state"] == "idle" {
            self.gateway.calls.supervisor.restart(&visitor.caller, server).await;
        }
        Ok(json!({ "approved": review.tools.len() }))
    }
}
