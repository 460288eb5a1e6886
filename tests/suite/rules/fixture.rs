//! The server of `tests/fixtures/ruled.py`, and MCP requests for it over HTTP.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    ROOT, User,
    mcpo::python,
    mock::{Message, request},
    up::Up,
};

/// The server's entry, with these further keys. Named keys may use it.
pub fn entry(user: &User, name: &str, mut keys: Value) -> Value {
    let marker = user.path(&format!("{name}.changed"));
    keys["command"] = python().into();
    keys["args"] = json!(["-S", format!("{ROOT}/tests/fixtures/ruled.py"), user.path("received"), marker]);
    keys["confine"] = false.into();
    keys
}

/// A user whose config has the server once for each member of `servers`, which holds the further keys.
pub fn user_with(servers: Value) -> User {
    let user = User::new().with("MCPO_OPEN_PAGE", false);
    let entries = servers.as_object().unwrap().iter().map(|(name, keys)| (name, entry(&user, name, keys.clone())));
    user.write_servers(entries.collect());
    user
}

/// How many requests with this text any of the user's servers has got.
pub fn received(user: &User, text: &str) -> usize {
    fs::read_to_string(user.path("received")).unwrap_or_default().lines().filter(|line| line.contains(text)).count()
}

/// The arguments of a tool, or the parameters of a method, which carry `tag` to the server's log.
pub fn arguments(name: &str, tag: &str) -> Value {
    match name {
        "resources/read" | "resources/subscribe" => json!({ "uri": format!("note://{tag}") }),
        "prompts/get" => json!({ "name": "greet", "arguments": { "tag": tag } }),
        _ if name.ends_with("/list") => json!({}),
        _ => json!({ "tag": tag }),
    }
}

/// The method and parameters for a tool or a method.
pub fn mcp_request<'a>(name: &'a str, tag: &str) -> (&'a str, Value) {
    if name.contains('/') {
        (name, arguments(name, tag))
    } else {
        ("tools/call", json!({ "name": name, "arguments": arguments(name, tag) }))
    }
}

/// An HTTP caller of a gateway.
#[derive(Clone)]
pub struct Http {
    pub url: String,
    pub headers: Vec<String>,
}

impl Http {
    pub fn owner(up: &Up) -> Self {
        Self { url: up.url.clone(), headers: vec![up.authorization()] }
    }

    pub fn with_key(up: &Up, key: &str) -> Self {
        Self { url: up.url.clone(), headers: vec![format!("Authorization: Bearer {key}")] }
    }

    pub fn with(&self, header: String) -> Self {
        Self { url: self.url.clone(), headers: [&self.headers[..], &[header]].concat() }
    }

    pub fn send(&self, line: &str, body: &Value) -> Message {
        request(&self.url, line, &Vec::from_iter(self.headers.iter().map(String::as_str)), &body.to_string())
    }

    /// Sends a request in this caller's session, if it has one.
    pub fn rpc(&self, server: &str, method: &str, params: Value) -> Message {
        self.rpc_at(&format!("/@mcp/{server}"), method, params)
    }

    fn rpc_at(&self, path: &str, method: &str, params: Value) -> Message {
        self.send(&format!("POST {path}"), &json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }))
    }

    /// This caller with a session. The error is the reply that opened none.
    pub fn session(&self, server: &str) -> Result<Self, Message> {
        let hello = self.rpc(server, "initialize", json!({ "protocolVersion": "2025-06-18", "capabilities": {} }));
        let header = hello.head.lines().find(|line| line.starts_with("mcp-session-id")).map(String::from);
        header.map(|header| self.with(header)).ok_or(hello)
    }

    /// Sends a request of the protocol version that has no sessions. `params` may hold the client's capabilities.
    pub fn stateless(&self, server: &str, method: &str, params: Value) -> Message {
        self.stateless_at(&format!("/@mcp/{server}"), method, params)
    }

    pub fn stateless_at(&self, path: &str, method: &str, mut params: Value) -> Message {
        let mut caller = self.with("Mcp-Protocol-Version: 2026-07-28".into()).with(format!("Mcp-Method: {method}"));
        if let Some(name) = params["name"].as_str().or(params["uri"].as_str()) {
            caller = caller.with(format!("Mcp-Name: {name}"));
        }
        let meta = &mut params["_meta"];
        meta["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
        if meta[CAPABILITIES].is_null() {
            meta[CAPABILITIES] = json!({});
        }
        caller.rpc_at(path, method, params)
    }
}

pub const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
