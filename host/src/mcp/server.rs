//! What the MCP server answers, over any transport.

use std::{sync::Arc, time::Duration};

use http::request::Parts;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Extensions, Implementation,
        ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
    },
    service::RequestContext,
};
use serde_json::Value;

use super::arguments::Arguments;
use crate::{
    invoke::Invoker,
    store::Record,
    tool::{self, Access, Call, Caller, Outcome, Privilege, Tool},
};

const GATEWAY_POLL: Duration = Duration::from_millis(50);
const INSTRUCTIONS: &str = "These tools reach many MCP servers. To do a task: 1. mcpo_search_tools with a few \
words about it. 2. mcpo_call_tool with the hit's server and tool, and the arguments of its signature as \
arguments_json. 3. If a result is truncated, mcpo_read_result. On an error, follow its hint.";

#[derive(Clone)]
pub struct Server {
    pub invoker: Arc<Invoker>,
    pub privilege: Privilege,
    /// A gateway is on its way whenever none is running, so calls wait for it. Initialising does not.
    pub awaits_gateway: bool,
}

pub fn definition(tool: &Tool) -> rmcp::model::Tool {
    let hints = ToolAnnotations::new();
    let hints = match tool.access {
        Access::Nothing | Access::Probe | Access::Gateway | Access::Results => hints.read_only(true).open_world(false),
        Access::Call => hints.read_only(false).destructive(true).idempotent(false).open_world(true),
        Access::Edit | Access::Install => hints.read_only(false).destructive(true).idempotent(true).open_world(true),
    };
    rmcp::model::Tool::new(tool.name, tool.description, tool.input_schema()).with_annotations(hints)
}

impl Server {
    async fn run(&self, request: CallToolRequestParams, arguments: Option<Arguments>) -> Outcome {
        let call = match arguments {
            Some(Arguments::Text(text)) => Call::parse(&request.name, &text),
            Some(Arguments::TooLarge) => Err(tool::too_large()),
            None => Call::parse(&request.name, &Value::from(request.arguments.unwrap_or_default()).to_string()),
        };
        while self.awaits_gateway && Record::of_running(&self.invoker.home).is_none() {
            tokio::time::sleep(GATEWAY_POLL).await;
        }
        let caller = Caller { shows_images: true, ..Caller::model(self.privilege) };
        self.invoker.recorded(&request.name, call, self.invoker.target(), caller).await
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("mcpo-tools", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tool::offered(self.privilege).map(definition).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        mut context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let running = self.run(request, take_arguments(&mut context.extensions));
        match context.ct.run_until_cancelled(running).await {
            Some(outcome) => Ok(result(&outcome).into()),
            None => Err(ErrorData::internal_error("cancelled", None)),
        }
    }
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
