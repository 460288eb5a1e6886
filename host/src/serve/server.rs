//! What the MCP server answers, over any transport.
#![allow(deprecated, reason = "clients in use take log messages, though the latest revision advises against them")]

use mcpo_tools_protocol::trace;
use std::sync::Arc;

use http::request::Parts;
use mcpo_tools_gateway::{
    User,
    interactive_call::{INPUT_KEY, InteractiveCall, Remembered},
    shared::Membership,
};
use mcpo_tools_protocol::{
    event::{InputRequest, Listener},
    rpc::LOG_LEVEL_KEY,
};
use mcpo_tools_runtime::{
    internal::ListedTool,
    invoke::Invoker,
    target::Target,
    tool::{
        self, Call, CallOptions, Outcome, Privilege, Tool, offer,
        request::{CallTool, Request, SearchTools},
    },
};
use mcpo_tools_shared::{Code, Error, clients::Client};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, Extensions, Implementation, InputRequiredResult,
        ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, SetLevelRequestParams,
        SubscriptionFilter,
    },
    service::{NotificationContext, RequestContext, SubscriptionContext},
};
use serde_json::{Value, json};

use super::{
    arguments::Arguments,
    client::ClientSession,
    frontend::{McpFrontend, ProgressState, params_of},
    instructions::make_searchable,
    listed_tools::{self, LIST_WAIT, ListedTools},
};

#[derive(Clone)]
pub struct Server {
    pub invoker: Arc<Invoker>,
    pub privilege: Privilege,
    /// With this, a call starts the gateway if none is running.
    pub membership: Option<Arc<Membership>>,
    /// Only a client on stdio has a session.
    pub client: Option<Arc<ClientSession>>,
    pub listed_tools: Option<Arc<ListedTools>>,
    pub instructions: Arc<str>,
    pub person: Option<Person>,
    /// The trace context of the request that is being served.
    pub trace: http::HeaderMap,
}

/// One who calls over HTTP with a named key.
#[derive(Clone)]
pub struct Person {
    pub user: User,
    pub key: String,
}

pub fn definition(tool: &Tool) -> rmcp::model::Tool {
    serde_json::from_value(offer::definition(tool)).expect("our own definitions are valid")
}

impl Server {
    /// The server as the sender of this HTTP request has it. A person has no privilege, and no tools that were listed
    /// with the owner's key.
    pub fn for_request(&self, extensions: &http::Extensions) -> Self {
        match extensions.get::<Person>() {
            Some(person) => Self {
                person: Some(person.clone()),
                privilege: Privilege::None,
                listed_tools: None,
                ..self.for_named_keys()
            },
            None => self.clone(),
        }
    }

    /// The server whose handshake users with named keys get. Its instructions name no server, since their keys differ.
    pub fn for_named_keys(&self) -> Self {
        Self { instructions: offer::instructions(self.invoker.settings.allows_scripts()).into(), ..self.clone() }
    }

    fn for_context(&self, context: &RequestContext<RoleServer>) -> Self {
        let request = context.extensions.get::<Parts>();
        let headers = request.map(|request| request.headers.clone()).unwrap_or_default();
        let trace = trace::context(&headers, |name| Some(context.meta.get(name)?.as_str()?.into()));
        Self { trace, ..request.map_or_else(|| self.clone(), |request| self.for_request(&request.extensions)) }
    }

    pub fn tools(&self) -> impl Iterator<Item = &'static Tool> + use<> {
        tool::offered(self.privilege, self.invoker.settings.allows_scripts())
    }

    pub async fn run(&self, name: &str, mut call: Result<Call, Error>, options: CallOptions) -> Outcome {
        let mut target = self.invoker.target();
        match &self.membership {
            Some(membership) if target.base_url.is_none() => {
                call = membership.join().await.and(call);
                target = Target { client: target.client, ..self.invoker.target() };
            }
            Some(membership) => call = membership.hold_lease().await.and(call),
            None => {}
        }
        if let Some(Person { user, key }) = &self.person {
            target = user.target(target, key);
        }
        target.forwarded.clone_from(&self.trace);
        self.invoker.recorded(name, call, target, options).await
    }

    fn begin(&self, request: CallToolRequestParams, extensions: &mut Extensions) -> InteractiveCall<'static, Outcome> {
        let name = request.name;
        let (listener, events) = Listener::new();
        let server = self.clone();
        let arguments = match take_arguments(extensions) {
            Some(Arguments::Text(text)) => Ok(text),
            Some(Arguments::TooLarge) => Err(tool::too_large()),
            None => Ok(Value::from(request.arguments.unwrap_or_default()).to_string().into()),
        };
        let calling = async move {
            let options = CallOptions::model(server.privilege);
            let (call, options) = match server.listed_tool(&name).await {
                Some(ListedTool { server, tool, .. }) => {
                    let call = |text: Arc<str>| CallTool {
                        server_name: server,
                        tool_name: tool,
                        arguments_json: Some(text.to_string()),
                        timeout_seconds: None,
                    };
                    (arguments.map(call).map(Call::from), CallOptions { wants_raw: true, wants_whole: true, ..options })
                }
                None => (
                    arguments.and_then(|text| Call::parse(&name, &text)),
                    CallOptions { shows_images: true, ..options },
                ),
            };
            let name = call.as_ref().map_or(&*name, |call| call.tool.name);
            server.run(name, call.map(|call| Call { listener: Some(listener), ..call }), options).await
        };
        InteractiveCall::new(calling, events)
    }

    /// The direct tools, after waiting for the gateway and for the client's roots.
    async fn listed_tools(&self) -> Option<&ListedTools> {
        let direct = self.listed_tools.as_deref()?;
        if let Some(membership) = self.membership.as_ref().filter(|_| self.invoker.target().base_url.is_none()) {
            let _ = membership.join().await;
        }
        if let Some(client) = &self.client {
            client.await_roots().await;
        }
        Some(direct)
    }

    async fn listed_tool(&self, name: &str) -> Option<ListedTool> {
        if tool::find(name).is_some() {
            return None;
        }
        self.listed_tools().await?.find(name).await
    }

    fn frontend(&self, context: &RequestContext<RoleServer>) -> McpFrontend {
        let is_stateless = context.meta.client_capabilities().is_some();
        let log_level = match &self.client {
            Some(client) if !is_stateless => client.log_level.borrow().clone(),
            _ => json!(context.meta)[LOG_LEVEL_KEY].as_str().map(String::from),
        };
        let progress = context.meta.get_progress_token().map(ProgressState::new);
        McpFrontend { invoker: self.invoker.clone(), peer: context.peer.clone(), is_stateless, log_level, progress }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_logging().enable_tools();
        let capabilities =
            if self.listed_tools.is_some() { capabilities.enable_tool_list_changed() } else { capabilities };
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("mcpo-tools", env!("CARGO_PKG_VERSION")))
            .with_instructions(&*self.instructions)
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        if let Some(client) = self.client.clone() {
            client.meet(&context.peer).await;
            let peer = context.peer;
            let direct = self.listed_tools.clone();
            tokio::spawn(async move {
                let announcing = async {
                    while let Some(direct) = &direct {
                        direct.changed().await;
                        let _ = peer.notify_tool_list_changed().await;
                    }
                };
                tokio::join!(client.relay_between_calls(&peer), announcing)
            });
        }
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        let mut accepted = SubscriptionFilter::default();
        accepted.tools_list_changed = requested.tools_list_changed;
        self.listed_tools.as_ref().map(|_| accepted)
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        while let Some(direct) = &self.listed_tools {
            tokio::select! {
                () = direct.changed() => drop(context.sink().notify_tool_list_changed().await),
                () = context.cancelled() => break,
            }
        }
        Ok(())
    }

    async fn set_level(&self, request: SetLevelRequestParams, _: RequestContext<RoleServer>) -> Result<(), ErrorData> {
        if let Some(client) = &self.client {
            client.log_level.send_replace(json!(request.level).as_str().map(String::from));
        }
        Ok(())
    }

    async fn on_roots_list_changed(&self, context: NotificationContext<RoleServer>) {
        if let Some(client) = &self.client {
            client.refresh(&context.peer).await;
        }
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if let Some(client) = self.client.as_ref().filter(|_| self.listed_tools.is_some())
            && context.meta.client_capabilities().is_none()
        {
            client.meet(&context.peer).await;
        }
        let server = self.for_context(&context);
        let mut tools: Vec<_> = server.tools().map(definition).collect();
        if self.client.is_some() && known_client(&context).is_some_and(|client| client.searches_tools) {
            let leads_to_servers = |name: &str| [SearchTools::tool().name, CallTool::tool().name].contains(&name);
            for tool in tools.iter_mut().filter(|tool| leads_to_servers(&tool.name)) {
                make_searchable(tool, &self.invoker).await;
            }
        }
        if let Some(direct) = server.listed_tools().await {
            tools.extend(direct.refresh(LIST_WAIT).await.iter().filter_map(listed_tools::definition));
        }
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        mut context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let is_listed = self.listed_tools.is_some() && tool::find(&request.name).is_none();
        let mut call = match (&self.client, &request.request_state) {
            (Some(client), Some(state)) => resume(client, state, &request)?,
            (Some(client), None) => match client.prepare(&request, &context).await {
                Ok(()) => self.for_context(&context).begin(request, &mut context.extensions),
                Err(input_request) => return Ok(CallToolResponse::InputRequired(input_request)),
            },
            (None, _) => self.for_context(&context).begin(request, &mut context.extensions),
        };
        let frontend = self.frontend(&context);
        let nothing = Remembered::default();
        let remembered = self.client.as_ref().map_or(&nothing, |client| &client.remembered);
        let ran = context.ct.run_until_cancelled(call.run(&frontend, remembered)).await;
        match (ran, &self.client) {
            (Some(Ok(outcome)), _) if outcome.code() == Some(Code::UnknownTool) => Err(unknown_tool(&outcome)),
            (Some(Ok(outcome)), client) => {
                let own = is_listed.then(|| listed_tools::own_result(&outcome, client.is_some())).flatten();
                let mut result = own.unwrap_or_else(|| result(&outcome));
                if result.is_error == Some(true) && known_client(&context).is_some_and(|client| client.repeats_errors) {
                    result.structured_content.get_or_insert(json!({}));
                }
                Ok(result.into())
            }
            (Some(Err(input_request)), Some(client)) => {
                suspend(client, call, &input_request).map(CallToolResponse::InputRequired)
            }
            _ => Err(ErrorData::internal_error("cancelled", None)),
        }
    }
}

fn known_client(context: &RequestContext<RoleServer>) -> Option<&'static Client> {
    let of_session = || Some(context.peer.peer_info()?.client_info.name.clone());
    Client::calling_itself(&context.meta.client_info().map(|client| client.name).or_else(of_session)?)
}

/// A stateless client gets a question as the reply to its call.
fn suspend(
    client: &ClientSession,
    call: InteractiveCall<'static, Outcome>,
    input_request: &InputRequest,
) -> Result<InputRequiredResult, ErrorData> {
    let failed = |error: &dyn std::fmt::Display| ErrorData::internal_error(error.to_string(), None);
    let requests = json!({ INPUT_KEY: { "method": input_request.method, "params": params_of(input_request) } });
    let requests = serde_json::from_value(requests).map_err(|error| failed(&error))?;
    Ok(InputRequiredResult::new(
        Some(requests),
        Some(client.suspended.suspend(call, ()).map_err(|error| failed(&error))?),
    ))
}

/// What goes on is the call that was shown, whatever arguments this request has.
fn resume(
    client: &ClientSession,
    state: &str,
    request: &CallToolRequestParams,
) -> Result<InteractiveCall<'static, Outcome>, ErrorData> {
    let expired = || ErrorData::invalid_params("The requestState is unknown, used or expired", None);
    let mut call = client.suspended.resume(state, &()).ok_or_else(expired)?;
    if let Some(answer) = request.input_responses.as_ref().and_then(|responses| responses.get(INPUT_KEY)) {
        call.answer(Ok(answer.to_string()), &client.remembered);
    }
    Ok(call)
}

/// MCP makes this one an error of the protocol.
fn unknown_tool(outcome: &Outcome) -> ErrorData {
    let error = outcome.read::<()>().err().unwrap_or_else(|| Error::internal("there is no such tool"));
    ErrorData::invalid_params(
        format!("{}. {}", error.message, error.hint.as_deref().unwrap_or_default()),
        Some(json!(error)),
    )
}

/// Over HTTP they are among the extensions of the HTTP request.
fn take_arguments(extensions: &mut Extensions) -> Option<Arguments> {
    extensions.remove().or_else(|| extensions.get_mut::<Parts>()?.extensions.remove())
}

fn result(outcome: &Outcome) -> CallToolResult {
    let mut result =
        CallToolResult::success(serde_json::from_value(offer::result(outcome)["content"].take()).unwrap_or_default());
    result.is_error = Some(outcome.is_failure());
    result
}
