//! What an adapter asks of the call service, and what it gets back.

use std::{borrow::Cow, path::PathBuf, sync::Arc};

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use mcpo_tools_http::server::JSON;
use mcpo_tools_os::project::real_path;
use mcpo_tools_protocol::{client_info::ClientInfo, event::EventSender, raw_object::RawObject, rpc::CALL_TOOL};
use mcpo_tools_runtime::internal::{self, CallError, Form, ServerState};
use mcpo_tools_shared::{
    Error,
    rules::{Access, methods},
};
use memchr::memmem;
use serde::Deserialize;

use crate::{
    confine::refusals::Refusals,
    servers::rulebook::Asker,
    users::{environments::Environment, user::User},
};

/// Who makes a request. Only an adapter makes one, from the key and the headers that the caller's host has set.
#[derive(Clone)]
pub struct Caller {
    pub user: User,
    pub client: Arc<ClientInfo>,
    /// The real path of the folder whose rules apply. `GatewayContext::project_of` gives the project around it.
    pub project: Option<PathBuf>,
    /// Whether the caller has named its project, which is otherwise a root or a working folder.
    pub names_project: bool,
    /// For a caller of the owner's on this machine, which offers its variables.
    pub environment: Option<Arc<Environment>>,
}

impl Caller {
    /// A person other than the owner is on another machine, and gets no say in which folders a server works on.
    pub fn new(user: User, mut client: Arc<ClientInfo>) -> Self {
        if let Some(person) = user.person_name() {
            let claimed = Arc::unwrap_or_clone(client);
            client = ClientInfo {
                id: claimed.id.map(|id| format!("{id} {person}")),
                name: claimed.name,
                abilities: claimed.abilities.only(|name| name != "roots"),
                protocol_version: claimed.protocol_version,
                limits: claimed.limits,
                toolset: claimed.toolset,
                opens_page: claimed.opens_page,
                is_page: claimed.is_page,
                is_passing: claimed.is_passing,
                ..ClientInfo::default()
            }
            .into();
        }
        let project =
            client.project.as_deref().map(|folder| real_path(folder.as_ref())).filter(|folder| folder.is_absolute());
        Self { user, project, names_project: client.names_project, client, environment: None }
    }

    pub fn owner(client: Arc<ClientInfo>) -> Self {
        Self::new(User::Owner, client)
    }

    /// The same user, with what has been learnt of their client. The client's id stays as it is given.
    pub fn with_client(&self, client: ClientInfo) -> Self {
        let id = client.id.clone();
        let mut caller = Self::new(self.user.clone(), client.into());
        Arc::make_mut(&mut caller.client).id = id;
        caller.environment.clone_from(&self.environment);
        caller
    }

    /// The same caller, kept to the tools of one set.
    pub fn within(&self, toolset: &str) -> Self {
        let mut caller = self.clone();
        Arc::make_mut(&mut caller.client).toolset = Some(toolset.into());
        caller
    }

    pub fn as_asker(&self) -> Asker<'_> {
        let person = self.user.member().map(|member| (member.person.name.as_str(), &member.credential.rights));
        Asker { person, client: &self.client, project: self.project.as_deref() }
    }
}

/// A call to a tool. It is whole, so that it can be offered to its server's next connection.
pub struct ToolCall {
    pub server: String,
    pub tool: String,
    /// As the caller wrote them.
    pub arguments: Bytes,
    pub form: Form,
    /// Whether the call waits for a server that is starting.
    pub waits: bool,
    /// The caller's own, which an entry may want passed on.
    pub headers: HeaderMap,
    /// Where the server's events go.
    pub events: Option<EventSender>,
    /// For a client that uses the server directly, in place of `arguments`. Unless that calls a tool, `tool` is its method.
    pub passthrough: Option<PassthroughRequest>,
}

/// An MCP request as its client wrote it.
#[derive(Default)]
pub struct PassthroughRequest {
    pub method: String,
    /// Without `_meta`.
    pub params: RawObject,
    /// Without the progress token, and without what says who the client is.
    pub meta: RawObject,
    /// The tool, prompt or resource that it is about.
    pub name: Option<String>,
    /// As JSON.
    pub progress_token: Option<String>,
    pub log_level: Option<String>,
    pub is_stateless: bool,
    pub is_notification: bool,
    /// Whether the request's HTTP headers have to repeat its name, and the arguments that its tool wants there.
    pub has_mirrored_headers: bool,
}

impl ToolCall {
    /// An MCP client's own request, which goes to the server as it is.
    pub fn passing_through(
        server: String,
        tool: String,
        request: PassthroughRequest,
        headers: HeaderMap,
        events: Option<EventSender>,
    ) -> Self {
        Self {
            server,
            tool,
            arguments: <_>::default(),
            form: Form::Mcp,
            waits: true,
            headers,
            events,
            passthrough: Some(request),
        }
    }

    pub fn is_for_tool(&self) -> bool {
        self.passthrough.as_ref().is_none_or(|request| request.method == CALL_TOOL)
    }

    /// Whether the request only keeps an MCP session going.
    pub fn is_for_session(&self) -> bool {
        self.passthrough.as_ref().is_some_and(|PassthroughRequest { method, is_notification, .. }| {
            methods::is_for_session(method) || (*is_notification && method.starts_with("notifications/"))
        })
    }

    /// Whether the history and the audit log get a line for the request.
    pub fn is_recorded(&self) -> bool {
        self.is_for_tool() || (!self.is_for_session() && methods::is_recorded(&self.tool))
    }

    /// `server/tool`
    pub fn subject(&self) -> String {
        format!("{}/{}", self.server, self.tool)
    }
}

/// Why a server's question got no answer from a person.
#[derive(Clone, Copy, PartialEq)]
pub enum Unanswered {
    NoPerson,
    /// The calls of several callers were in flight.
    Ambiguous,
}

/// A request for a server's spec, or for a page about it.
pub struct DocumentRequest {
    pub server: String,
    /// Such as `openapi.json`.
    pub name: String,
    /// Whether the request waits for a server that is starting.
    pub waits: bool,
    /// Whether the caller wants to know how the server is now.
    pub is_fresh: bool,
}

impl DocumentRequest {
    pub fn is_for_spec(&self) -> bool {
        self.name == "openapi.json"
    }

    /// The server's own definitions, as the result of `tools/list`.
    pub fn is_for_own_tools(&self) -> bool {
        self.name == "@tools"
    }
}

/// A server's answer, in mcpo's form.
pub struct Reply {
    pub status: StatusCode,
    pub media_type: Cow<'static, str>,
    pub body: Bytes,
    pub form: Form,
    /// Whether the server has changed its tools since they were listed.
    pub has_stale_tools: bool,
    /// For a spec that was saved: the state of its server, which is not running.
    pub saved_while: Option<ServerState>,
    /// For a spec: the caller's rules, if they may hide some of its tools.
    pub filter: Option<Box<Access>>,
    pub unanswered: Option<Unanswered>,
    /// What its confined server was refused during the call.
    pub refusals: Refusals,
}

impl Reply {
    pub fn json(body: impl Into<Bytes>) -> Self {
        Self {
            status: StatusCode::OK,
            media_type: JSON.into(),
            body: body.into(),
            form: Form::Body,
            has_stale_tools: false,
            saved_while: None,
            filter: None,
            unanswered: None,
            refusals: Refusals::default(),
        }
    }

    /// A server's own result has the status 200 even if it reports an error.
    pub fn is_failure(&self) -> bool {
        #[derive(Deserialize)]
        struct ToolResult {
            #[serde(rename = "isError")]
            is_error: bool,
        }
        let may_be_error = self.form == Form::Mcp && memmem::find(&self.body, b"isError").is_some();
        !self.status.is_success()
            || (may_be_error && serde_json::from_slice(&self.body).is_ok_and(|result: ToolResult| result.is_error))
    }
}

impl From<internal::Reply> for Reply {
    fn from(internal::Reply { status, body, form }: internal::Reply) -> Self {
        Self { status: StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY), form, ..Self::json(body) }
    }
}

/// Why one connection has no reply to a request.
pub enum SendError {
    /// The request has not reached the server, and never will on this connection.
    Unsent,
    /// The request does not fit its tool, as this reply says.
    Refused(Reply),
    Failed(CallError),
}

impl From<CallError> for SendError {
    fn from(error: CallError) -> Self {
        Self::Failed(error)
    }
}

impl From<Error> for SendError {
    fn from(error: Error) -> Self {
        Self::Failed(error.into())
    }
}
