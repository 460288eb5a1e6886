//! An MCP client of `serve` over stdio, at the level of the wire.

use std::{
    io::{BufRead, BufReader, Read, Write},
    process::{ChildStdout, Command},
};

use serde_json::{Value, json};

use super::{Running, User, assert_has};

pub struct Client {
    pub process: Running,
    replies: BufReader<ChildStdout>,
    /// The URIs with which it answers `roots/list`.
    pub roots: Vec<String>,
}

impl Client {
    pub fn start(user: &User, arguments: &[&str]) -> Self {
        Self::spawn(&mut user.command(arguments))
    }

    pub fn spawn(command: &mut Command) -> Self {
        Self::capable(command, json!({}))
    }

    pub fn capable(command: &mut Command, capabilities: Value) -> Self {
        let (client, hello) = Self::greeted(command, capabilities);
        assert_has(&hello["instructions"], "mcpo_search_tools");
        client
    }

    /// A client that has not sent `initialize`.
    pub fn unintroduced(command: &mut Command) -> Self {
        let mut process = Running(command.spawn().unwrap());
        Self { replies: BufReader::new(process.0.stdout.take().unwrap()), process, roots: Vec::new() }
    }

    /// With the result of `initialize`.
    pub fn greeted(command: &mut Command, capabilities: Value) -> (Self, Value) {
        let mut client = Self::unintroduced(command);
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": { "name": "test", "version": "1" } });
        client.send(json!({ "id": 0, "method": "initialize", "params": hello }));
        let hello = client.receive()["result"].take();
        client.send(json!({ "method": "notifications/initialized" }));
        (client, hello)
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.send_raw(&message.to_string());
    }

    pub fn send_raw(&mut self, line: &str) {
        writeln!(self.process.0.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    pub fn receive_raw(&mut self) -> String {
        self.replies.by_ref().lines().next().unwrap().unwrap()
    }

    /// Other messages before it are dropped.
    pub fn reply(&mut self, id: u32) -> Value {
        std::iter::repeat_with(|| self.receive()).find(|reply| reply["id"] == id && reply["method"].is_null()).unwrap()
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "id": 8, "method": method, "params": params }));
        self.reply(8)
    }

    pub fn receive(&mut self) -> Value {
        loop {
            let message: Value = serde_json::from_str(&self.receive_raw()).unwrap();
            if message["method"] != "roots/list" {
                return message;
            }
            let roots = Value::from_iter(self.roots.iter().map(|uri| json!({ "uri": uri })));
            self.send(json!({ "id": message["id"], "result": { "roots": roots } }));
        }
    }

    /// Starts a call to a tool of the server `fx`.
    pub fn begin(&mut self, id: u32, tool: &str, arguments: Value) {
        self.begin_raw(id, tool, &arguments.to_string());
    }

    /// For arguments that a `Value` would change, or make too large.
    pub fn begin_raw(&mut self, id: u32, tool: &str, arguments: &str) {
        let call = format!(r#"{{"server_name":"fx","tool_name":"{tool}","arguments_json":{arguments}}}"#);
        let params = format!(r#"{{"name":"mcpo_call_tool","arguments":{call}}}"#);
        self.send_raw(&format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}"#));
    }

    /// The MCP result of a request, and its text parsed. The results of other requests are dropped.
    pub fn result(&mut self, id: u32) -> (Value, Value) {
        loop {
            let mut reply = self.receive();
            assert!(reply.get("error").is_none(), "{reply}");
            if reply["id"] == id && reply["method"].is_null() {
                let text = serde_json::from_str(reply["result"]["content"][0]["text"].as_str().unwrap()).unwrap();
                return (reply["result"].take(), text);
            }
        }
    }

    /// As [`Self::result`], for a call whose reply must be the next message.
    pub fn call(&mut self, tool: &str, arguments: Value) -> (Value, Value) {
        self.begin(1, tool, arguments);
        let result = self.receive()["result"].take();
        let text = serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
        (result, text)
    }

    /// The parsed text of any tool's result.
    pub fn invoke(&mut self, name: &str, arguments: Value) -> Value {
        self.send(json!({ "id": 9, "method": "tools/call", "params": { "name": name, "arguments": arguments } }));
        self.result(9).1
    }

    pub fn tools(&mut self) -> Value {
        self.send(json!({ "id": 1, "method": "tools/list" }));
        self.receive()["result"]["tools"].take()
    }
}
