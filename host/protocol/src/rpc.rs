//! JSON-RPC messages as text, and the names that MCP's protocol versions give their parts.

use mcpo_tools_shared::{encoding::decode, text::on_one_line};
use serde_json::json;

use crate::{
    envelope::Envelope,
    event::{self, Answer},
    raw_object::RawObject,
};

/// The stateless protocol version, which has no `initialize` and no sessions.
pub const STATELESS_VERSION: &str = "2026-07-28";
/// The session-based protocol versions, the oldest first.
pub const SESSION_VERSIONS: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", LATEST_SESSION_VERSION];
pub const LATEST_SESSION_VERSION: &str = "2025-11-25";

/// Keys of `_meta`, with which a stateless request says what a session would have been told.
pub const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub const CLIENT_KEY: &str = "io.modelcontextprotocol/clientInfo";
pub const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
pub const LOG_LEVEL_KEY: &str = "io.modelcontextprotocol/logLevel";
pub const SERVER_KEY: &str = "io.modelcontextprotocol/serverInfo";
pub const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";

pub const SESSION_HEADER: &str = "mcp-session-id";
pub const VERSION_HEADER: &str = "mcp-protocol-version";

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const INVALID_PARAMS: i32 = -32602;
pub const HEADER_MISMATCH: i32 = -32020;
pub const UNSUPPORTED_VERSION: i32 = -32022;

pub const INITIALIZE: &str = "initialize";
pub const CALL_TOOL: &str = "tools/call";
pub const LOG_MESSAGE: &str = "notifications/message";
pub const CANCELLED: &str = "notifications/cancelled";

const LOG_LEVELS: [&str; 8] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/// A message from a client.
pub struct Message {
    /// As JSON. A notification has none.
    pub id: Option<String>,
    /// Empty for an answer.
    pub method: String,
    /// Without `_meta`.
    pub params: RawObject,
    pub meta: RawObject,
    pub answer: Option<Answer>,
}

/// Why a client's text is not a message.
pub struct InvalidMessage {
    /// As JSON, if the text has a readable id.
    pub id: Option<String>,
    code: i32,
    reason: &'static str,
}

impl InvalidMessage {
    /// The JSON-RPC response that tells the client.
    pub fn response(&self) -> String {
        response(self.id.as_deref().unwrap_or("null"), &Err(event::error(self.code, self.reason)))
    }
}

impl Message {
    pub fn parse(bytes: &[u8]) -> Result<Self, InvalidMessage> {
        let unreadable = |reason| InvalidMessage { id: None, code: PARSE_ERROR, reason };
        let text = decode(bytes).map_err(|_| unreadable("The message is not valid UTF-8"))?;
        let envelope = Envelope::parse(&text).map_err(|error| {
            if !error.is_data() {
                return unreadable("The message is not JSON");
            }
            InvalidMessage {
                id: None,
                code: INVALID_REQUEST,
                reason: "A message must be one object, with no key twice",
            }
        })?;
        let owned = |json: &str| on_one_line(json.into());
        let id = envelope.id().map(owned);
        let invalid = |code, reason| InvalidMessage { id: id.clone(), code, reason };
        let object = |json: Option<&str>| match json.filter(|json| *json != "null") {
            Some(json) => RawObject::parse(json)
                .ok_or_else(|| invalid(INVALID_PARAMS, "params and _meta must be objects, with no key twice")),
            None => Ok(RawObject::default()),
        };
        let mut params = object(envelope.params.map(|params| params.get()))?;
        let meta = object(params.take("_meta").as_deref())?;
        let answer = envelope.answer().map(|answer| answer.map(owned).map_err(owned));
        match envelope.method() {
            None if answer.is_none() => Err(invalid(INVALID_REQUEST, "The message has no method")),
            method => Ok(Self { id, method: method.unwrap_or_default(), params, meta, answer }),
        }
    }

    pub fn is_stateless(&self) -> bool {
        self.meta.raw(VERSION_KEY).is_some()
    }

    /// The tool, prompt, resource or task that it is about.
    pub fn name(&self) -> Option<String> {
        match self.method.as_str() {
            CALL_TOOL | "prompts/get" => self.params.get("name"),
            "resources/read" => self.params.get("uri"),
            "tasks/get" | "tasks/update" | "tasks/cancel" => self.params.get("taskId"),
            _ => None,
        }
    }
}

/// `id` is JSON.
pub fn response(id: &str, answer: &Answer) -> String {
    let (member, value) = match answer {
        Ok(result) => ("result", result),
        Err(error) => ("error", error),
    };
    format!(r#"{{"jsonrpc":"2.0","id":{id},"{member}":{value}}}"#)
}

/// `id` and `params` are JSON.
pub fn request(id: &str, method: &str, params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":{},"params":{params}}}"#, json!(method))
}

pub fn notification(method: &str, params: Option<&str>) -> String {
    let params = params.map(|params| format!(r#","params":{params}"#)).unwrap_or_default();
    format!(r#"{{"jsonrpc":"2.0","method":{}{params}}}"#, json!(method))
}

/// Whether a client that wants messages from the level `lowest` up, or none, wants this one.
pub fn wants_log(lowest: Option<&str>, params: Option<&str>) -> bool {
    let rank = |level: &str| LOG_LEVELS.iter().position(|known| *known == level);
    let level = params.and_then(|params| RawObject::parse(params)?.get::<String>("level"));
    lowest.is_some_and(|lowest| level.as_deref().and_then(rank) >= rank(lowest))
}
