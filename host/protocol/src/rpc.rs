//! JSON-RPC messages as text, and the names that MCP's protocol versions give their parts.

use serde_json::json;

use crate::{event::Answer, raw_object::RawObject};

/// The stateless protocol version, which has no `initialize` and no sessions.
pub const STATELESS_VERSION: &str = "2026-07-28";
/// The session-based protocol versions, the oldest first.
pub const SESSION_VERSIONS: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];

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

impl Message {
    /// The error is the response that says why it is none.
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        let refuse =
            |id: Option<&str>, code, reason| response(id.unwrap_or("null"), &Err(crate::event::error(code, reason)));
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let mut whole: RawObject = serde_json::from_slice(text).map_err(|error| match error.is_data() {
            true => refuse(None, INVALID_REQUEST, "A message must be one object, with no key twice"),
            false => refuse(None, PARSE_ERROR, "The message is not JSON"),
        })?;
        let id = whole.take("id").filter(|id| id != "null");
        let object = |text: Option<String>| match text.filter(|text| text != "null") {
            Some(text) => RawObject::parse(&text).ok_or_else(|| {
                refuse(id.as_deref(), INVALID_PARAMS, "params and _meta must be objects, with no key twice")
            }),
            None => Ok(RawObject::default()),
        };
        let mut params = object(whole.take("params"))?;
        let meta = object(params.take("_meta"))?;
        let answer = whole.take("result").map(Ok).or(whole.take("error").map(Err));
        match whole.get::<String>("method") {
            None if answer.is_none() => Err(refuse(id.as_deref(), INVALID_REQUEST, "The message has no method")),
            method => Ok(Self { id, method: method.unwrap_or_default(), params, meta, answer }),
        }
    }

    pub fn is_stateless(&self) -> bool {
        self.meta.raw(VERSION_KEY).is_some()
    }

    /// The tool, prompt or resource that it is about.
    pub fn name(&self) -> Option<String> {
        match self.method.as_str() {
            CALL_TOOL | "prompts/get" => self.params.get("name"),
            "resources/read" => self.params.get("uri"),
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

/// A response has no method.
pub fn is_response(message: &[u8]) -> bool {
    #[derive(serde::Deserialize)]
    struct Envelope {
        method: Option<serde::de::IgnoredAny>,
    }
    serde_json::from_slice(message).is_ok_and(|envelope: Envelope| envelope.method.is_none())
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
