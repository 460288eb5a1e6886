//! What the MCP server answers, over any transport.

use std::sync::Arc;

use http::request::Parts;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Extensions, Implementation,
        ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
    },
    service::{NotificationContext, RequestContext},
};
use serde_json::{Value, json};

use super::{arguments::Arguments, client::ClientSession, progress::relay};
use crate::{
    daemon::shared::Membership,
    error::{Code, Fault},
    event,
    invoke::Invoker,
    target::Target,
    tool::{self, Access, Call, CallOptions, Outcome, Privilege, Tool},
};

const INSTRUCTIONS: &str = "These tools reach many MCP servers. To do a task: 1. mcpo_search_tools with a few \
words about it. 2. mcpo_call_tool with the hit's server and tool, and the arguments of its signature as \
arguments_json. 3. If a result is truncated, mcpo_read_result. On an error, follow its hint.";
const ON_SCRIPTS: &str = " For large data or many calls, use mcpo_run_script, so that only the answer comes back.";

#[derive(Clone)]
pub struct Server {
    pub invoker: Arc<Invoker>,
    pub privilege: Privilege,
    /// With this, a call starts the gateway if none is running.
    pub membership: Option<Arc<Membership>>,
    /// Only a client on stdio has a session.
    pub client: Option<Arc<ClientSession>>,
}

pub fn definition(tool: &Tool) -> rmcp::model::Tool {
    let hints = ToolAnnotations::new();
    let hints = match tool.access {
        Access::Nothing | Access::Probe | Access::Gateway | Access::Results => hints.read_only(true).open_world(false),
        Access::ReadOnlyCall | Access::Registry => hints.read_only(true).open_world(true),
        Access::Call | Access::Script => hints.read_only(false).destructive(true).idempotent(false).open_world(true),
        Access::Edit | Access::Install => hints.read_only(false).destructive(true).idempotent(true).open_world(true),
    };
    rmcp::model::Tool::new(tool.name, tool.description, tool.input_schema()).with_annotations(hints)
}

impl Server {
    pub fn tools(&self) -> impl Iterator<Item = &'static Tool> + use<> {
        tool::offered(self.privilege, self.invoker.settings.allows_scripts())
    }

    pub async fn run(&self, name: &str, mut call: Result<Call, Fault>, shows_images: bool) -> Outcome {
        let mut target = self.invoker.target();
        match &self.membership {
            Some(membership) if target.base_url.is_none() => {
                call = membership.join().await.and(call);
                target = Target { client: target.client, ..self.invoker.target() };
            }
            Some(membership) => call = membership.hold_lease().await.and(call),
            None => {}
        }
        let options = CallOptions { shows_images, ..CallOptions::model(self.privilege) };
        self.invoker.recorded(name, call, target, options).await
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let on_scripts = if self.invoker.settings.allows_scripts() { ON_SCRIPTS } else { "" };
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("mcpo-tools", env!("CARGO_PKG_VERSION")))
            .with_instructions(format!("{INSTRUCTIONS}{on_scripts}"))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        self.on_roots_list_changed(context).await;
    }

    async fn on_roots_list_changed(&self, context: NotificationContext<RoleServer>) {
        if let Some(client) = &self.client {
            client.refresh(&context.peer).await;
        }
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools().map(definition).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        mut context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if let Some(client) = &self.client
            && let Err(question) = client.prepare(&request, &context).await
        {
            return Ok(CallToolResponse::InputRequired(question));
        }
        let name = &request.name;
        let mut call = match take_arguments(&mut context.extensions) {
            Some(Arguments::Text(text)) => Call::parse(name, &text),
            Some(Arguments::TooLarge) => Err(tool::too_large()),
            None => Call::parse(name, &Value::from(request.arguments.unwrap_or_default()).to_string()),
        };
        let running = async {
            let (Some(token), Ok(wanting)) = (context.meta.get_progress_token(), &mut call) else {
                return self.run(name, call, true).await;
            };
            let (sink, events) = event::channel();
            wanting.events = Some(sink);
            relay(self.run(name, call, true), events, &context.peer, token).await
        };
        let outcome = context
            .ct
            .run_until_cancelled(running)
            .await
            .ok_or_else(|| ErrorData::internal_error("cancelled", None))?;
        match outcome.code() {
            Some(Code::UnknownTool) => Err(unknown_tool(&outcome)),
            _ => Ok(result(&outcome).into()),
        }
    }
}

/// MCP makes this one an error of the protocol.
fn unknown_tool(outcome: &Outcome) -> ErrorData {
    let fault = outcome.read::<()>().err().unwrap_or_else(|| Fault::internal("there is no such tool"));
    ErrorData::invalid_params(
        format!("{}. {}", fault.message, fault.hint.as_deref().unwrap_or_default()),
        Some(json!(fault)),
    )
}

/// Over HTTP they are among the extensions of the HTTP request.
fn take_arguments(extensions: &mut Extensions) -> Option<Arguments> {
    extensions.remove().or_else(|| extensions.get_mut::<Parts>()?.extensions.remove())
}

/// The outcome as text, with any images as blocks of their own.
fn result(outcome: &Outcome) -> CallToolResult {
    let mut content = vec![ContentBlock::text(outcome.as_json())];
    content.extend(outcome.images.iter().map(|image| ContentBlock::image(&image.data, &image.mime_type)));
    if outcome.is_failure() { CallToolResult::error(content) } else { CallToolResult::success(content) }
}
