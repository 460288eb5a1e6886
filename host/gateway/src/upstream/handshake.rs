//! The two ways to begin with a server: `initialize`, and the stateless protocol version's `server/discover`.

use std::time::Duration;

use http::StatusCode;
use mcpo_tools_protocol::{
    event::Answer,
    raw_object::RawObject,
    rpc::{
        self, CAPABILITIES_KEY, CLIENT_KEY, INITIALIZE, SERVER_KEY, SESSION_VERSIONS, STATELESS_VERSION,
        UNSUPPORTED_VERSION, VERSION_KEY,
    },
};
use mcpo_tools_shared::text::clip;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{dispatcher::Dispatcher, error::RequestError, message, outbox::Outgoing};
use crate::servers::disconnect::{Disconnect, Kind};

/// Older servers may meet `server/discover` with silence.
const DISCOVER_TIME: Duration = Duration::from_secs(5);

/// What a handshake has settled.
pub struct Handshake {
    pub peer: Peer,
    /// The handshake's result, as the server wrote it.
    pub introduction: String,
    /// The `_meta` of every request. It is empty unless the server is stateless.
    pub meta: RawObject,
}

/// What a server says of itself.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Peer {
    pub protocol_version: String,
    pub capabilities: Capabilities,
    pub server_info: Option<ServerInfo>,
    pub instructions: Option<String>,
}

#[derive(Deserialize)]
pub struct ServerInfo {
    pub name: String,
    pub version: String,
}

#[derive(Deserialize)]
pub struct Capabilities {
    pub tools: Option<ListCapability>,
    pub prompts: Option<ListCapability>,
    pub resources: Option<ListCapability>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListCapability {
    list_changed: Option<bool>,
}

impl ListCapability {
    pub fn announces_changes(&self) -> bool {
        self.list_changed == Some(true)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DiscoverResult {
    supported_versions: Vec<String>,
    capabilities: Capabilities,
    instructions: Option<String>,
    #[serde(default, rename = "_meta")]
    meta: Value,
}

#[derive(Deserialize)]
struct ErrorObject {
    code: i32,
    message: String,
    #[serde(default)]
    data: Value,
}

/// Why no session began.
pub struct HandshakeError {
    pub disconnect: Disconnect,
    /// Whether the server may only want another handshake or another transport.
    pub is_mismatch: bool,
}

impl HandshakeError {
    pub fn new(reason: &str, is_mismatch: bool) -> Self {
        Self { disconnect: Disconnect::failure(clip(reason)), is_mismatch }
    }
}

impl From<RequestError> for HandshakeError {
    fn from(error: RequestError) -> Self {
        let is_mismatch = matches!(&error, RequestError::Refused { status, .. } if is_mismatch(*status));
        Self { disconnect: error.into(), is_mismatch }
    }
}

/// The specification names 400, 404 and 405. The others come from servers that check headers first, or
/// that answer any request with a page.
fn is_mismatch(status: StatusCode) -> bool {
    status.is_success() || [400, 404, 405, 406, 415, 422].contains(&status.as_u16())
}

pub async fn initialize(dispatcher: &Dispatcher, version: &str) -> Result<Handshake, HandshakeError> {
    let params = json!({
        "protocolVersion": version,
        "capabilities": client_capabilities(dispatcher),
        "clientInfo": client_info(),
    });
    let introduction = match ask(dispatcher, INITIALIZE, &params.to_string()).await? {
        Ok(result) => result,
        Err(error) => {
            let error: ErrorObject = message::parse(&error).map_err(|_| RequestError::Unreadable)?;
            return Err(HandshakeError::new(&format!("it refused to begin a session: {}", error.message), true));
        }
    };
    let failed = |cause: String| HandshakeError::new(&format!("its handshake failed: {cause}"), false);
    let peer: Peer =
        message::parse(&introduction).map_err(|error| failed(format!("invalid initialize result: {error}")))?;
    let meta = match peer.protocol_version.as_str() {
        STATELESS_VERSION => stateless_meta(dispatcher),
        version if SESSION_VERSIONS.contains(&version) => RawObject::default(),
        version => {
            let ours = format!("{}, {STATELESS_VERSION}", SESSION_VERSIONS.join(", "));
            return Err(failed(format!("no compatible protocol version (client: {ours}; server: {version})")));
        }
    };
    dispatcher.notify("notifications/initialized", None);
    Ok(Handshake { peer, introduction, meta })
}

/// `None` unless the server speaks the stateless protocol version.
pub async fn discover(dispatcher: &Dispatcher) -> Result<Option<Handshake>, HandshakeError> {
    dispatcher.state().version = Some(STATELESS_VERSION.into());
    let meta = stateless_meta(dispatcher);
    let params = format!(r#"{{"_meta":{meta}}}"#);
    let asking = async {
        match ask(dispatcher, "server/discover", &params).await? {
            Err(error) if invites_retry(&error) => ask(dispatcher, "server/discover", &params).await,
            answer => Ok(answer),
        }
    };
    match timeout(DISCOVER_TIME, asking).await.map(|outcome| outcome.map_err(HandshakeError::from)) {
        Ok(Ok(Ok(introduction))) => Ok(discovered(&introduction).map(|peer| Handshake { peer, introduction, meta })),
        Ok(Err(error)) if error.disconnect.kind == Kind::NeedsLogin => Err(error),
        _ => Ok(None),
    }
}

/// A server that refuses a protocol version lists those that it supports, and the client tries again with one of them.
fn invites_retry(error: &str) -> bool {
    let Ok(ErrorObject { code: UNSUPPORTED_VERSION, data, .. }) = message::parse(error) else { return false };
    data["supported"].as_array().is_some_and(|versions| versions.iter().any(|version| version == STATELESS_VERSION))
}

fn discovered(result: &str) -> Option<Peer> {
    let DiscoverResult { supported_versions, capabilities, instructions, meta } = message::parse(result).ok()?;
    let protocol_version = supported_versions.into_iter().find(|version| version == STATELESS_VERSION)?;
    let server_info = ServerInfo::deserialize(&meta[SERVER_KEY]).ok();
    Some(Peer { protocol_version, capabilities, server_info, instructions })
}

/// Unlike other requests, a handshake's request is never cancelled: the specification forbids that for `initialize`.
async fn ask(dispatcher: &Dispatcher, method: &str, params: &str) -> Result<Answer, RequestError> {
    let id = dispatcher.next_id();
    let text = rpc::request(&id.to_string(), method, params);
    dispatcher.request(id, Outgoing { text, method: method.into(), ..Outgoing::default() }, None).await
}

fn client_info() -> Value {
    json!({ "name": "mcpo-tools", "version": env!("CARGO_PKG_VERSION") })
}

fn client_capabilities(dispatcher: &Dispatcher) -> Value {
    dispatcher.event_router.offered.with_roots(dispatcher.roots.are_offered())
}

fn stateless_meta(dispatcher: &Dispatcher) -> RawObject {
    let mut meta = RawObject::default();
    meta.set(VERSION_KEY, STATELESS_VERSION);
    meta.set(CLIENT_KEY, client_info());
    meta.set(CAPABILITIES_KEY, client_capabilities(dispatcher));
    meta
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_is_stateless_only_if_it_lists_that_protocol_version() {
        let result = |version| {
            let meta = json!({ SERVER_KEY: { "name": "s", "version": "1" } });
            json!({ "supportedVersions": [version], "capabilities": {}, "_meta": meta }).to_string()
        };
        assert_eq!(discovered(&result(STATELESS_VERSION)).unwrap().server_info.unwrap().name, "s");
        assert!(discovered(&result(rpc::LATEST_SESSION_VERSION)).is_none());
        assert!(discovered(r#"{"content":[]}"#).is_none());
    }

    #[test]
    fn discovery_is_tried_again_only_if_the_refusal_lists_our_protocol_version() {
        let error = |code, version| json!({ "code": code, "message": "", "data": { "supported": [version] } });
        assert!(invites_retry(&error(UNSUPPORTED_VERSION, STATELESS_VERSION).to_string()));
        assert!(!invites_retry(&error(UNSUPPORTED_VERSION, "2099-01-01").to_string()));
        assert!(!invites_retry(&error(rpc::INVALID_PARAMS, STATELESS_VERSION).to_string()));
    }
}
