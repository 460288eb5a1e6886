//! A gateway that stops withdraws its open prompts.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Down, detach, join, server_pid};
use crate::support::{
    User, assert_has,
    client::Client,
    questioning::{notes, user_with},
};

/// Takes over, which must not wait for the prompt of `tool`.
fn take_over(user: &User, tool: &str) {
    let started = Instant::now();
    let ran = detach(user, &["--take-over"]);
    assert!(ran.code == 0 && started.elapsed() < Duration::from_mins(1), "{ran:?}");
    assert_has(&ran.stderr, &format!("Withdrew the prompts of fx/{tool}"));
}

/// The result of the request 2, once both that and the withdrawal of `prompt` have come.
fn result_after_withdrawal(client: &mut Client, prompt: &Value) -> Value {
    let mut result = Value::Null;
    let mut is_withdrawn = false;
    while result.is_null() || !is_withdrawn {
        let mut message = client.receive();
        assert!(message.get("error").is_none(), "{message}");
        is_withdrawn |=
            message["method"] == "notifications/cancelled" && message["params"]["requestId"] == prompt["id"];
        if message["id"] == 2 && message["method"].is_null() {
            result = message["result"].take();
        }
    }
    result
}

#[test]
fn an_approval_prompt_is_withdrawn_and_a_late_approval_runs_nothing() {
    for is_takeover in [true, false] {
        let user = user_with(json!({ "askTools": ["write"] }));
        let _down = Down(&user);
        let (mut client, _) = join(&user);
        client.begin(2, "write", json!({}));
        let prompt = client.question();
        if is_takeover {
            take_over(&user, "write");
        } else {
            assert_eq!(user.run(&["down"]).code, 0);
        }
        let result = result_after_withdrawal(&mut client, &prompt);
        assert_eq!(result["isError"], true);
        assert_has(&result, "the tool has not run");

        client.answer(&prompt, "accept", json!({}));
        server_pid(&mut client);
        assert!(notes(&user, "ran ").is_empty());
    }
}

#[test]
fn the_approval_prompt_of_a_wrapped_server_is_withdrawn() {
    let user = user_with(json!({ "askTools": ["write"] }));
    let _down = Down(&user);
    let mut command = user.command(&["serve", "--up", "--server", "fx"]);
    let (mut client, _) = Client::greeted(&mut command, json!({ "elicitation": {} }));
    client.send(json!({ "id": 2, "method": "tools/call", "params": { "name": "write" } }));
    let prompt = client.question();
    take_over(&user, "write");
    let result = result_after_withdrawal(&mut client, &prompt);
    assert_eq!(result["isError"], true);
    assert_has(&result, "the tool has not run");
    assert!(notes(&user, "ran ").is_empty());
}

#[test]
fn a_servers_own_elicitation_is_cancelled_and_its_tool_gives_the_result() {
    let user = user_with(json!({}));
    let _down = Down(&user);
    let (mut client, _) = join(&user);
    client.begin(2, "confirm", json!({ "tag": "Sure?" }));
    let prompt = client.question();
    take_over(&user, "confirm");
    let result = result_after_withdrawal(&mut client, &prompt);
    assert_has(result["content"][0]["text"].as_str().unwrap(), r#""action":"cancel""#);
}
