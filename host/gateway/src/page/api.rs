//! What the page's scripts may ask. Searches and calls go through the same sandboxed tools as an agent's.

use std::sync::Arc;

use axum::response::{IntoResponse, Response};
use http::{StatusCode, header::SET_COOKIE};
use mcpo_tools_http::server::{JSON, response};
use mcpo_tools_oauth::LOGIN_TIME;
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
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use super::{
    activity::{Filter, MAX_READ_CALLS},
    calls::PageCalls,
    reports::{Reports, options},
    sign_ins::{Bringer, SignIns, cookie_for},
    visitor::Visitor,
};
use crate::{Caller, GatewayState, User, servers::review::Review, users::page_auth::Approves};

/// A person ends a call with Stop.
const CALL_SECONDS: f64 = 7.0 * 86_400.0;

#[derive(Deserialize)]
pub struct Envelope {
    /// The folder that the owner has chosen. A person has none.
    pub project: Option<String>,
    #[serde(flatten)]
    pub request: ApiRequest,
}

#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "snake_case")]
pub enum ApiRequest {
    Pulse,
    Servers,
    Server { server: String },
    Restart { server: String },
    SignIn { server: String },
    Paste { redirect: String },
    SignOut { server: String },
    Secrets,
    SetSecret { name: String, value: String },
    RemoveSecret { name: String },
    Search { query: String, server: Option<String>, limit: u32 },
    Schema { server: String, tool: String },
    Call(CallRequest),
    Wait { state: String, news: Option<u64> },
    Answer { state: String, action: Action, content: Option<String> },
    Pending { id: Option<String> },
    Decide { id: String, allowed: bool },
    Changes { server: String },
    Approve { server: String, digest: String },
    Activity(Filter),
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
    privilege: Privilege,
    pub sign_ins: Arc<SignIns>,
    calls: PageCalls,
}

impl Api {
    pub fn new(gateway: Arc<GatewayState>, invoker: Arc<Invoker>, privilege: Privilege) -> Self {
        let sign_ins = SignIns::new(gateway.calls.supervisor.clone());
        Self { gateway, invoker, privilege, sign_ins, calls: PageCalls::default() }
    }

    pub fn visitor(&self, user: User, ticket: Option<Approves>, project: Option<String>) -> Visitor {
        let client = ClientInfo {
            name: Some("page".into()),
            is_page: true,
            abilities: Abilities::of_person(),
            names_project: project.is_some(),
            project,
            ..ClientInfo::default()
        };
        let caller = Caller::new(user, client.into());
        let target = Target { client: caller.client.clone(), ..self.gateway.context().own_target.clone() };
        let loan = self.gateway.context().loans.lend(&caller);
        // The owner's calls keep the gateway's own key, which is masked in their replies.
        let target = if caller.user == User::Owner { target } else { caller.user.target(target, &loan.key) };
        Visitor { caller, target, loan, ticket }
    }

    pub async fn answer(&self, request: ApiRequest, visitor: &Visitor) -> Result<Response, Error> {
        let reply = |json: String| response(StatusCode::OK, JSON, json);
        let calls = &self.gateway.calls;
        let user = visitor.user();
        let credentials = self.reports().credentials(visitor);
        let done = |()| json!({});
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
                let progress = self.sign_ins.progress(user, &server).await;
                report["is_signing_in"] = (progress == Ok(true)).into();
                report["sign_in_failure"] = progress.err().into();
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
            ApiRequest::Paste { redirect } => self.sign_ins.finish(&redirect, Bringer::User(user)).await.map(done)?,
            ApiRequest::SignOut { server } => credentials.sign_out(&server).await.map(done)?,
            ApiRequest::Secrets => json!({ "secrets": credentials.secrets().await? }),
            ApiRequest::SetSecret { name, value } => credentials.set_secret(&name, Some(&value)).await.map(done)?,
            ApiRequest::RemoveSecret { name } => credentials.set_secret(&name, None).await.map(done)?,
            ApiRequest::Search { query, server, limit } => self
                .reports()
                .look(SearchTools { query, server_name: server, limit: Some(limit) }, visitor)
                .await
                .read()?,
            ApiRequest::Schema { server, tool } => self.reports().tool(&server, &tool, visitor).await?,
            ApiRequest::Call(request) => return self.call(request, visitor).await.map(reply),
            ApiRequest::Wait { state, news } => {
                return self.calls.wait(&state, news.unwrap_or_default(), user).await.map(reply);
            }
            ApiRequest::Answer { state, action, content } => {
                self.calls.answer(&state, action, content.as_deref(), user).map(done)?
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
                let review = self.review(&server, visitor).await?;
                json!({ "tools": review.tools, "digest": review.digest(), "refusal": self.may_approve(visitor).err() })
            }
            ApiRequest::Approve { server, digest } => self.approve(&server, &digest, visitor).await?,
            ApiRequest::Activity(filter) => {
                let history = calls.activity.calls(user, MAX_READ_CALLS).await?;
                spawn_blocking(move || filter.report(&history)).await.map_err(Error::internal)?
            }
        };
        Ok(reply(answer.to_string()))
    }

    fn reports(&self) -> Reports<'_> {
        Reports { gateway: &self.gateway, invoker: &self.invoker }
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

    async fn review(&self, server: &str, visitor: &Visitor) -> Result<Review, Error> {
        let resolved = self.gateway.calls.supervisor.resolve(&visitor.caller, server).await;
        let store_name = resolved.as_ref().map_or(server, |found| &found.entry.definition.store_name);
        let review = Review::of(&self.invoker.component, &self.invoker.home, store_name).await?;
        review.ok_or_else(|| Code::ServerNotFound.because("no tools of that server are pinned"))
    }

    /// A person answers only for their own calls. Unless they have signed in at their provider, which no client can do
    /// in their place, that takes the gateway's grant.
    fn may_approve(&self, visitor: &Visitor) -> Result<(), Error> {
        let (reason, hint) = match visitor.user() {
            _ if matches!(visitor.ticket, Some(Approves::OwnCalls)) => return Ok(()),
            User::Named(_) if !self.privilege.opens_gate() => {
                ("on this gateway a key alone approves nothing", "The gateway's owner can allow the call.")
            }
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
        // This makes the gateway notice a change that the server has announced.
        self.reports().server(server, visitor).await?;
        let review = self.review(server, visitor).await?;
        if review.digest() != digest {
            return Err(Code::ToolChanged.because("the server has changed again, so nothing was approved"));
        }
        review.approve()?;
        self.gateway.calls.supervisor.relist(&visitor.caller, server).await;
        Ok(json!({ "approved": review.tools.len() }))
    }
}
