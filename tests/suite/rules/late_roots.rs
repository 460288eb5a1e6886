//! A client that answers `roots/list` late does not escape its project's rules.

use serde_json::{Value, json};

use super::{
    fixture::{received, user_with},
    model::Decision::{Allowed, Ask, Hidden},
    replies::{Seen, of_outcome, of_rpc},
};
use crate::support::{User, assert_has, client::Client, eventually, up::Up};

/// The project has rules for `ruled`, and none for `free`.
fn gateway() -> Up {
    let user = user_with(json!({ "ruled": {}, "free": {} }));
    let rules = json!({ "ruled": { "disabledTools": ["delete_note"], "askTools": ["put_note"] } });
    user.write_config(json!({ "mcpServers": user.servers(), "projects": { user.folder("shop"): { "rules": rules } } }));
    Up::start(&user)
}

/// A client that leaves `roots/list` unanswered until it is told to answer.
struct SlowClient {
    client: Client,
    unanswered: Vec<Value>,
}

impl SlowClient {
    fn start(user: &User, arguments: &[&str]) -> Self {
        let mut client = Client::unintroduced(&mut user.command(arguments));
        client.roots = vec![format!("file://{}", user.folder("shop"))];
        let mut slow = Self { client, unanswered: Vec::new() };
        let about = json!({ "name": "test", "version": "1" });
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": { "roots": {} }, "clientInfo": about });
        slow.request("initialize", hello);
        slow.client.send(json!({ "method": "notifications/initialized" }));
        slow
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.client.send(json!({ "id": "slow", "method": method, "params": params }));
        loop {
            let message: Value = serde_json::from_str(&self.client.receive_raw()).unwrap();
            if message["method"] == "roots/list" {
                self.unanswered.push(message["id"].clone());
            } else if message["id"] == "slow" {
                return message;
            }
        }
    }

    fn answer(mut self) -> Client {
        assert!(!self.unanswered.is_empty(), "the client was not asked for its roots");
        for id in self.unanswered {
            self.client.send(json!({ "id": id, "result": { "roots": [{ "uri": self.client.roots[0] }] } }));
        }
        self.client
    }
}

fn assert_rules_apply(user: &User, mut call: impl FnMut(&str, &str) -> Seen) {
    eventually("the late answer is taken", || call("get_note", "") == Ok(Allowed));
    assert_eq!(["delete_note", "put_note"].map(|tool| call(tool, "refused")), [Ok(Hidden), Ok(Ask)]);
    assert_eq!(received(user, "refused"), 0);
}

#[test]
fn under_serve_a_server_with_project_rules_is_refused_until_the_answer() {
    let up = gateway();
    let call = |server: &str, tool: &str, tag: &str| json!({ "server_name": server, "tool_name": tool, "arguments_json": { "tag": tag } });
    let mut slow = SlowClient::start(&up.user, &["serve"]);
    let mut early = |call: Value| slow.request("tools/call", json!({ "name": "mcpo_call_tool", "arguments": call }));
    assert_has(&early(call("ruled", "delete_note", "refused")), "no_project");
    early(call("free", "delete_note", "let through"));
    assert_eq!(received(&up.user, "let through"), 1);

    let mut client = slow.answer();
    assert_rules_apply(&up.user, |tool, tag| of_outcome(&client.invoke("mcpo_call_tool", call("ruled", tool, tag))));
}

#[test]
fn under_serve_server_a_server_with_project_rules_is_refused_until_the_answer() {
    let up = gateway();
    let call = |tool: &str, tag: &str| json!({ "name": tool, "arguments": { "tag": tag } });
    let [mut slow, mut free] = ["ruled", "free"].map(|name| SlowClient::start(&up.user, &["serve", "--server", name]));
    assert_has(&slow.request("tools/call", call("delete_note", "refused")), "project");
    assert_eq!(of_rpc(&free.request("tools/call", call("delete_note", ""))), Ok(Allowed));

    let mut client = slow.answer();
    assert_rules_apply(&up.user, |tool, tag| of_rpc(&client.request("tools/call", call(tool, tag))));
}
