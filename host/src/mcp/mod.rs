//! The tools as an MCP server.

pub mod http;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
    },
    service::RequestContext,
};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::{
    Outcome, Privilege, Tool,
    catalog::{self, Access},
    gateway::Record,
    handle::Host,
    outcome::Fault,
};

const GATEWAY_POLL: Duration = Duration::from_millis(50);
const INSTRUCTIONS: &str = "These tools reach many MCP servers. To do a task: 1. mcpo_search_tools with a few \
words about it. 2. mcpo_call_tool with the hit's server and tool, and the arguments of its signature as \
arguments_json. 3. If a result is truncated, mcpo_read_result. On an error, follow its hint.";

#[derive(Clone)]
pub struct Server {
    pub host: Arc<Host>,
    pub privilege: Privilege,
    /// A gateway is on its way whenever none is running, so calls wait for it. Initialising does not.
    pub awaits_gateway: bool,
}

pub fn definition(tool: &Tool) -> rmcp::model::Tool {
    let hints = ToolAnnotations::new();
    let hints = match tool.access {
        Access::Gateway | Access::Results => hints.read_only(true).open_world(false),
        Access::Call => hints.read_only(false).destructive(true).idempotent(false).open_world(true),
        Access::Edit | Access::Install => hints.read_only(false).destructive(true).idempotent(true).open_world(true),
    };
    rmcp::model::Tool::new(tool.name, tool.description, tool.input_schema()).with_annotations(hints)
}

impl Server {
    /// Serves until the client closes stdin.
    pub async fn over_stdio(self) -> Result<(), Fault> {
        match self.serve(rmcp::transport::io::stdio_pipes()).await {
            Ok(running) => running.waiting().await.map(drop).map_err(Fault::internal),
            Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(Fault::new("io_error", format!("the MCP client did not start properly: {error}"))),
        }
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
        Ok(ListToolsResult::with_all_items(catalog::offered(self.privilege).map(definition).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let parameters = Value::from(request.arguments.unwrap_or_default()).to_string();
        let call = async {
            while self.awaits_gateway && Record::of_running(&self.host.home).is_none() {
                tokio::time::sleep(GATEWAY_POLL).await;
            }
            self.host.invoke(&request.name, &parameters, self.privilege).await
        };
        let outcome =
            context.ct.run_until_cancelled(call).await.ok_or_else(|| ErrorData::internal_error("cancelled", None))?;
        let content = content(&outcome);
        Ok(if outcome.is_failure() { CallToolResult::error(content) } else { CallToolResult::success(content) }.into())
    }
}

#[derive(Deserialize)]
struct Image {
    mime_type: String,
    data: String,
}

/// The result as text, with any `images` as blocks of their own.
fn content(outcome: &Outcome) -> Vec<ContentBlock> {
    let json = outcome.as_json();
    let split = || {
        let members: BTreeMap<&str, &RawValue> = serde_json::from_str(json).ok()?;
        let raw = members.get("images")?.get();
        let images: Vec<Image> = serde_json::from_str(raw).ok()?;
        // The component writes this key last.
        let text = json.strip_suffix('}')?.strip_suffix(raw)?.strip_suffix(",\"images\":")?;
        let images = images.into_iter().map(|image| ContentBlock::image(image.data, image.mime_type));
        Some([ContentBlock::text(format!("{text}}}"))].into_iter().chain(images).collect())
    };
    json.ends_with("\"}]}").then(split).flatten().unwrap_or_else(|| vec![ContentBlock::text(json)])
}
