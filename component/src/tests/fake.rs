//! A platform with files in memory, a gateway that is a closure, and a clock that only sleep moves.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    io::{self, ErrorKind},
    time::Duration,
};

use mcpo_tools_shared::Result;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    context::Context,
    internal::{CallContext, Image, Kind},
    platform::{BundledHost, File, Platform, Reply, Request, Transport},
    tools::{self, respond},
};

pub const CONFIG: &str = "/home/config.json";

pub type Answer = Result<Reply, Transport>;
/// Takes a line such as `GET /s/openapi.json`, and the clock's seconds.
type Gateway = Box<dyn Fn(&str, f64) -> Answer>;

#[derive(Default)]
pub struct Fake {
    environment: Vec<(String, String)>,
    /// `None` plays a host other than the bundled one.
    call_context: Option<CallContext>,
    gateway: Option<Gateway>,
    clock: Cell<Duration>,
    pub disk_is_full: bool,
    pub files: RefCell<BTreeMap<String, Vec<u8>>>,
    pub requests: RefCell<Vec<String>>,
    pub posted: RefCell<Vec<String>>,
    pub images: RefCell<Vec<Image>>,
    pub stored: RefCell<Vec<Vec<u8>>>,
}

impl Fake {
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    pub fn gateway(mut self, answer: impl Fn(&str, f64) -> Answer + 'static) -> Self {
        self.gateway = Some(Box::new(answer));
        self.with("MCPO_BASE_URL", "http://127.0.0.1:1")
    }

    /// A config with these servers, and the privilege to edit it.
    pub fn servers(self, servers: Value) -> Self {
        self.files.borrow_mut().insert(CONFIG.into(), json!({ "mcpServers": servers }).to_string().into());
        self.with("MCPO_CONFIG_PATH", CONFIG).with("MCPO_PRIVILEGES", "UNSANDBOXED_EXEC")
    }

    /// Plays the bundled host.
    pub fn call_context(mut self, change: impl FnOnce(&mut CallContext)) -> Self {
        change(self.call_context.get_or_insert_default());
        self
    }

    pub fn kind(self, kind: Kind) -> Self {
        self.call_context(|call_context| call_context.gateway = Some(kind))
    }

    pub fn context(&self) -> Context<'_> {
        Context::new(self)
    }

    pub fn count(&self, line: &str) -> usize {
        self.requests.borrow().iter().filter(|request| *request == line).count()
    }

    pub fn saved(&self) -> Value {
        serde_json::from_slice::<Value>(&self.files.borrow()[CONFIG]).unwrap()["mcpServers"].take()
    }

    /// Calls a tool of the server `s`.
    pub fn call(&self, tool: &str, arguments: &str) -> Value {
        result(tools::call_tool(&self.context(), "s", tool, Some(arguments), None))
    }

    pub fn get_server(&self, name: &str, wait: f64) -> Value {
        result(tools::get_server(&self.context(), name, Some(wait)))
    }

    pub fn list_servers(&self) -> Value {
        result(tools::list_servers(&self.context(), None))
    }

    pub fn list_tools(&self) -> Value {
        result(tools::list_tools(&self.context(), "s", None, None, None))
    }

    pub fn schema(&self, tool: &str) -> Value {
        result(tools::get_tool_schema(&self.context(), "s", tool, None))
    }

    pub fn search(&self, query: &str) -> Value {
        result(tools::search_tools(&self.context(), query, None, None))
    }

    pub fn upsert(&self, name: &str, entry: Value) -> Value {
        result(tools::upsert_server(&self.context(), name, &entry.to_string()))
    }

    pub fn remove_server(&self, name: &str) -> Value {
        result(tools::remove_server(&self.context(), name))
    }

    pub fn import(&self, servers: Value) -> Value {
        result(tools::import_servers(&self.context(), &json!({ "servers": servers }).to_string(), None))
    }
}

impl Platform for Fake {
    fn environment(&self) -> Vec<(String, String)> {
        self.environment.clone()
    }

    fn fetch(&self, requests: &[Request], _: Duration) -> Vec<Answer> {
        let answer = |request: &Request| {
            let line = format!("{} {}", if request.body.is_some() { "POST" } else { "GET" }, request.path);
            self.requests.borrow_mut().push(line.clone());
            self.posted.borrow_mut().extend(request.body.map(str::to_owned));
            self.gateway.as_ref().unwrap()(&line, self.now().as_secs_f64())
        };
        requests.iter().map(answer).collect()
    }

    fn read(&self, path: &str, _: usize) -> io::Result<File> {
        let bytes = self.files.borrow().get(path).ok_or(ErrorKind::NotFound)?.clone();
        Ok(File { bytes, age: self.now() })
    }

    fn write(&self, path: &str, bytes: &[u8]) -> io::Result<()> {
        let fitting = if self.disk_is_full { &bytes[..1] } else { bytes };
        self.files.borrow_mut().insert(path.into(), fitting.into());
        if self.disk_is_full { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
    }

    fn remove(&self, path: &str) {
        self.files.borrow_mut().remove(path);
    }

    fn now(&self) -> Duration {
        self.clock.get()
    }

    fn sleep(&self, time: Duration) {
        self.clock.set(self.now() + time);
    }

    fn random(&self) -> u128 {
        7
    }

    fn bundled_host(&self) -> Option<&dyn BundledHost> {
        self.call_context.is_some().then_some(self)
    }
}

impl BundledHost for Fake {
    fn call_context(&self) -> CallContext {
        self.call_context.clone().unwrap()
    }

    fn read_config(&self) -> Option<io::Result<File>> {
        None
    }

    fn kept_schema(&self, _: &str) -> Option<String> {
        None
    }

    fn keep_schema(&self, _: &str, _: &str) {}

    fn project_depth(&self, _: &str) -> Option<u32> {
        None
    }

    fn has_further_root(&self, _: &str) -> bool {
        false
    }

    fn link_target(&self, _: &str) -> Option<String> {
        None
    }

    fn show_image(&self, image: &Image) {
        self.images.borrow_mut().push(image.clone());
    }

    fn store_result(&self, body: &[u8]) -> Option<String> {
        self.stored.borrow_mut().push(body.into());
        Some("the-hosts-id".into())
    }

    fn known_shape(&self, _: Option<&str>, _: &str) -> Option<String> {
        None
    }

    fn keep_shape(&self, _: Option<&str>, _: &str) {}

    fn search_indexes(&self, specs: &[(String, String)]) -> Vec<Option<Vec<u8>>> {
        vec![None; specs.len()]
    }
}

pub fn result(outcome: Result<impl Serialize>) -> Value {
    serde_json::from_str(&respond(outcome)).unwrap()
}

pub fn reply(status: u16, body: impl ToString) -> Answer {
    Ok(Reply { status, body: body.to_string().into(), ..Reply::default() })
}

pub fn not_found() -> Answer {
    reply(404, json!({ "detail": "Not Found" }))
}

/// The managed gateway's answer for a server that is not ready.
pub fn not_ready(state: &str) -> Answer {
    reply(503, json!({ "detail": { "state": state, "message": format!("it is {state}"), "stderr_tail": "oops" } }))
}

/// The spec of a server with the one tool `t`, which takes these arguments.
pub fn spec_with(properties: Value) -> Answer {
    let body = json!({ "content": { "application/json": { "schema": { "properties": properties } } } });
    let post = json!({ "description": "Edits a file.", "requestBody": body });
    reply(200, json!({ "info": { "title": "own name" }, "paths": { "/t": { "post": post } } }))
}

pub fn spec() -> Answer {
    spec_with(json!({ "dry_run": { "type": "boolean" }, "edits": { "type": "array" } }))
}

pub fn blank_spec() -> Answer {
    reply(200, json!({ "info": { "title": "own name" }, "paths": {} }))
}

pub fn entry() -> Value {
    json!({ "command": "x" })
}

#[track_caller]
pub fn assert_has(value: &Value, part: &str) {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    assert!(text.contains(part), "{text} lacks {part}");
}

#[track_caller]
pub fn assert_lacks(value: &Value, part: &str) {
    assert!(!value.to_string().to_lowercase().contains(part), "{value} has {part}");
}
