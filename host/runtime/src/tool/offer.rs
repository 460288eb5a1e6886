//! Our own tools as a client is offered them, over MCP or as an OpenAPI tool server.

use http::StatusCode;
use mcpo_tools_shared::Code;
use serde_json::{Value, json};

use super::{Access, Outcome, Tool};

/// A model's context is smaller than a script's.
pub const RESULT_CHARS: u32 = 60_000;
/// Several clients pass on only about 10,000 characters of a result.
pub const PREVIEW_CHARS: u32 = 8000;

const INSTRUCTIONS: &str = "These tools reach many MCP servers. To do a task: 1. mcpo_search_tools with a few \
words about it. 2. mcpo_call_tool with the hit's server and tool, and the arguments of its signature as \
arguments_json. 3. If a result is truncated, mcpo_read_result. On an error, follow its hint.";
const ON_SCRIPTS: &str = " For large data or many calls, use mcpo_run_script, so that only the answer comes back.";

/// Without the servers' names.
pub fn instructions(allows_scripts: bool) -> String {
    format!("{INSTRUCTIONS}{}", if allows_scripts { ON_SCRIPTS } else { "" })
}

/// An item of `tools/list`.
pub fn definition(tool: &Tool) -> Value {
    let writes = |is_idempotent: bool| json!({ "readOnlyHint": false, "destructiveHint": true, "idempotentHint": is_idempotent, "openWorldHint": true });
    let hints = match tool.access {
        Access::Nothing | Access::Probe | Access::Gateway | Access::Results => {
            json!({ "readOnlyHint": true, "openWorldHint": false })
        }
        Access::ReadOnlyCall | Access::Registry => json!({ "readOnlyHint": true, "openWorldHint": true }),
        Access::Call | Access::Script => writes(false),
        Access::Edit | Access::Install => writes(true),
    };
    json!({ "name": tool.name, "description": tool.description, "inputSchema": tool.input_schema(), "annotations": hints })
}

/// The result of `tools/call`: the outcome as text, with any images as blocks of their own.
pub fn result(outcome: &Outcome) -> Value {
    let images =
        outcome.images.iter().map(|image| json!({ "type": "image", "data": image.data, "mimeType": image.mime_type }));
    let content = Value::from_iter([json!({ "type": "text", "text": outcome.as_json() })].into_iter().chain(images));
    json!({ "content": content, "isError": outcome.is_failure() })
}

/// The status and body of an OpenAPI call. Images follow the outcome in a list, where Open WebUI finds them.
pub fn http_reply(outcome: &Outcome) -> (StatusCode, String) {
    // A tool's error is for the model to read, as its result is.
    let status = match outcome.code() {
        Some(Code::Forbidden) => StatusCode::FORBIDDEN,
        Some(Code::InvalidParameters) => StatusCode::UNPROCESSABLE_ENTITY,
        _ => StatusCode::OK,
    };
    let images = outcome
        .images
        .iter()
        .map(|image| format!(",{}", json!(format!("data:{};base64,{}", image.mime_type, image.data))));
    match String::from_iter(images) {
        images if images.is_empty() => (status, outcome.as_json().into()),
        images => (status, format!("[{}{images}]", outcome.as_json())),
    }
}

pub fn openapi_document(tools: impl Iterator<Item = &'static Tool>) -> Value {
    let paths: Value = tools.map(|tool| (format!("/{}", tool.name), path(tool))).collect();
    let info = json!({ "title": "mcpo-tools", "description": "Install, confine, search and call MCP servers", "version": env!("CARGO_PKG_VERSION") });
    json!({ "openapi": "3.1.0", "info": info, "paths": paths })
}

fn path(tool: &Tool) -> Value {
    let content = |schema| json!({ "application/json": { "schema": schema } });
    json!({ "post": {
        "operationId": tool.name,
        "description": tool.description,
        "requestBody": { "required": true, "content": content(Value::from(tool.input_schema())) },
        "responses": { "200": { "description": "The result, or an error with a hint.", "content": content(json!({ "type": "object" })) } },
    } })
}
