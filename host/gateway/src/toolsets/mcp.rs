//! Answers an MCP client's requests to a toolset.

use http::{HeaderMap, StatusCode};
use mcpo_tools_protocol::trace;
use mcpo_tools_protocol::{
    event::{self, EventSender, METHOD_NOT_FOUND},
    rpc::{CALL_TOOL, SESSION_VERSIONS},
};
use mcpo_tools_runtime::{internal::CallError, tool::offer};
use mcpo_tools_shared::text;
use serde_json::{Value, json};

use super::toolset::{Listing, Toolset};
use crate::calls::request::{PassthroughRequest, Reply, ToolCall};

/// The one tool that stands for a server which awaits its caller's credentials. Without it, no one would learn of that.
const SET_UP: &str = "mcpo_set_up";
const MAX_NAMED_SERVERS: usize = 60;

impl Toolset {
    pub async fn answer(
        &self,
        request: PassthroughRequest,
        headers: HeaderMap,
        events: Option<EventSender>,
    ) -> Result<Reply, CallError> {
        let result = match request.method.as_str() {
            "initialize" | "server/discover" => self.introduction().await?.to_string(),
            "tools/list" => format!(r#"{{"tools":[{}]}}"#, self.definitions().await?.join(",")),
            CALL_TOOL => return self.call(request, headers, events).await,
            "ping" | "logging/setLevel" => "{}".into(),
            _ if request.is_notification => "{}".into(),
            _ => {
                let error = event::error(METHOD_NOT_FOUND, "Method not found");
                return Ok(Reply { status: StatusCode::NOT_FOUND, ..Reply::json(error) });
            }
        };
        Ok(Reply::json(result))
    }

    async fn introduction(&self) -> Result<Value, CallError> {
        let mut introduction = json!({
            "protocolVersion": SESSION_VERSIONS.last(),
            "capabilities": { "tools": {}, "logging": {} },
            "serverInfo": { "name": self.name, "version": env!("CARGO_PKG_VERSION") },
        });
        if self.searches {
            let own = offer::instructions(self.calls.supervisor.context.own_tools()?.settings.allows_scripts());
            let servers =
                Vec::from_iter(self.servers().await.iter().take(MAX_NAMED_SERVERS).map(|name| text::clip(name)));
            introduction["instructions"] = format!("{own} The servers: {}.", servers.join(", ")).into();
        }
        Ok(introduction)
    }

    async fn definitions(&self) -> Result<Vec<String>, CallError> {
        if self.searches {
            return Ok(self.own_tools()?.map(|tool| offer::definition(tool).to_string()).collect());
        }
        let Listing { tools, awaiting_credentials } = self.listing().await?;
        let stand_in = |server: String| {
            let description =
                format!("{server} has no tools for this user yet. This says what the user has to do, and where.");
            let tool = json!({ "name": SET_UP, "description": description, "inputSchema": { "type": "object" }, "annotations": { "readOnlyHint": true } });
            (server, json!({ "tools": [tool] }).to_string().into())
        };
        let stand_ins = Vec::from_iter(awaiting_credentials.into_iter().map(stand_in));
        let stand_ins = self.calls.supervisor.context.component.name_tools(&stand_ins).await?;
        Ok(tools.into_iter().chain(stand_ins).map(|tool| text::on_one_line(tool.definition)).collect())
    }

    async fn call(
        &self,
        mut request: PassthroughRequest,
        mut headers: HeaderMap,
        events: Option<EventSender>,
    ) -> Result<Reply, CallError> {
        let name = request.name.take().unwrap_or_default();
        if self.searches {
            headers.extend(trace::context(&headers, |name| request.meta.get(name)));
            let parameters = request.params.raw("arguments").filter(|given| *given != "null").unwrap_or("{}");
            let outcome = self.run_own_tool(&name, parameters.as_bytes(), &headers, events).await?;
            return Ok(Reply::json(offer::result(&outcome).to_string()));
        }
        let (server, tool) = self.member(&name).await?;
        if tool == SET_UP {
            self.document_of(&server, "@tools").await?;
            let ready = json!({ "type": "text", "text": "The server is ready. Its tools come with the next listing." });
            return Ok(Reply::json(json!({ "content": [ready] }).to_string()));
        }
        request.params.set("name", &tool);
        // The client's headers repeat the name that it knows, and have been checked against that.
        let request = PassthroughRequest { name: Some(tool.clone()), has_mirrored_headers: false, ..request };
        let call = ToolCall::passing_through(server, tool, request, headers, events);
        self.calls.call(&self.caller, &call).await
    }
}
