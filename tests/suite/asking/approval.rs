//! The gateway's own question, put to a client that has elicitation.

use std::{io::Write, thread::sleep, time::Duration};

use serde_json::{Value, json};

use crate::support::{
    User, assert_has,
    client::Client,
    eventually,
    mock::Mock,
    questioning::{notes, person, server, user_with},
    up::Up,
};

fn asked_for(tools: &[&str]) -> (Up, Client) {
    let up = Up::start(&user_with(json!({ "askTools": tools })));
    let client = person(&up.user, &["serve"]);
    (up, client)
}

fn begin_script(client: &mut Client, script: &str) {
    let arguments = json!({ "script": script, "timeout_seconds": 60 });
    client.send(
        json!({ "id": 1, "method": "tools/call", "params": { "name": "mcpo_run_script", "arguments": arguments } }),
    );
}

#[test]
fn a_call_runs_only_after_a_yes_and_runs_as_it_was_shown() {
    let (up, mut client) = asked_for(&["typ*"]);
    for (action, error) in [("decline", json!("declined")), ("cancel", json!("declined")), ("accept", Value::Null)] {
        client.begin(1, "typed", json!({ "tag": "a\u{200b}b", "count": "7" }));
        let question = client.question();
        let shown =
            "tool typed of the server fx, with these arguments?\n\n{\n  \"tag\": \"a\\u{200b}b\",\n  \"count\": 7\n}";
        assert_has(question["params"]["message"].as_str().unwrap(), shown);
        assert!(question["params"]["requestedSchema"]["required"].is_null() && notes(&up.user, "ran ").is_empty());
        client.answer(&question, action, Value::Null);
        assert_eq!(client.result(1).1["error"], error);
    }
    assert_eq!(notes(&up.user, "ran "), [r#"{"tag": "a\u200bb", "count": 7}"#]);
}

#[test]
fn secrets_are_masked_and_long_arguments_can_be_read_elsewhere() {
    let user =
        user_with(json!({ "askTools": ["write"], "env": { "API_TOKEN": "from-the-entry", "A": "${secret:OTHER}" } }));
    let mut setting = user.command(&["secret", "set", "OTHER"]).spawn().unwrap();
    setting.stdin.take().unwrap().write_all(b"from-the-store").unwrap();
    setting.wait().unwrap();
    let _up = Up::start(&user);
    let mut client = person(&user, &["serve"]);
    client.begin(
        1,
        "write",
        json!({ "a": "from-the-entry from-the-store", "password": "typed", "z": "x".repeat(5000) + "END" }),
    );
    let message = client.question()["params"]["message"].as_str().unwrap().to_owned();
    assert_has(&message, r#""[secret API_TOKEN] [secret OTHER]""#);
    assert!(message.contains("typed") && !message.contains("END"), "{message}");
    let id = message.split("`mcpo-tools pending ").nth(1).unwrap().split('`').next().unwrap();
    assert_has(&user.run(&["pending", id]).stdout, "xEND");

    user.granted().run(&["allow", id]);
    assert_eq!(client.result(1).1["status_code"], 200);
}

#[test]
fn with_writes_only_a_tool_that_is_known_to_read_goes_unasked() {
    for is_in_config in [false, true] {
        let user = User::new();
        let servers = json!({ "fx": server(&user, json!({ "readOnlyTools": ["ab*"] })) });
        user.write_config(json!({ "gateway": { "ask": is_in_config.then_some("writes") }, "mcpServers": servers }));
        let _up = Up::start(&user);
        let caller = user.with("MCPO_ASK", if is_in_config { "" } else { "writes" });
        let errors = ["read", "about", "write"].map(|tool| caller.call("fx", tool, json!({}))["error"].take());
        assert_eq!(errors, [Value::Null, Value::Null, json!("approval_required")]);
        let vouched = user.invoke("mcpo_call_read_only_tool", json!({ "server_name": "fx", "tool_name": "about" }));
        assert_eq!(vouched["status_code"], 200);
    }
}

#[test]
fn writes_cannot_be_enforced_on_plain_mcpo_so_the_call_is_refused() {
    let mcpo = Mock::always(200, "{}");
    assert_eq!(mcpo.user().with("MCPO_ASK", "writes").call("s", "t", json!({}))["error"], "approval_required");
    assert_eq!(mcpo.posts(), 0);
}

#[test]
fn a_script_is_asked_one_call_at_a_time_and_can_catch_a_no() {
    let (up, mut client) = asked_for(&["write"]);
    begin_script(
        &mut client,
        r#"const refused = await call("fx", "write", {n: 0}).catch(error => error.code);
        await Promise.all([1, 2, 3, 4].map(n => call("fx", "write", {n})));
        return refused"#,
    );
    for (action, content) in
        [("decline", Value::Null), ("accept", json!({ "remember": false })), ("accept", json!({ "remember": true }))]
    {
        let question = client.question();
        client.send(json!({ "id": "between", "method": "ping" }));
        assert_eq!(client.receive()["id"], "between");
        client.answer(&question, action, content);
    }
    assert_has(&client.receive()["result"]["content"], r#"\"value\":\"declined\""#);
    assert_eq!(notes(&up.user, "ran ").len(), 4);

    assert_eq!(client.call("write", json!({})).1["status_code"], 200);
    let mut another = person(&up.user, &["serve"]);
    another.begin(1, "write", json!({}));
    another.question();
}

#[test]
fn a_persons_time_does_not_count_and_holds_up_no_other_call() {
    let (_up, mut client) = asked_for(&["write"]);
    client.call("read", json!({}));
    let call = json!({ "server_name": "fx", "tool_name": "write", "timeout_seconds": 2 });
    let script = json!({ "script": r#"return await call("fx", "write", {n: 1})"#, "timeout_seconds": 2 });
    client.invoke("mcpo_run_script", json!({ "script": "return 1" }));
    let mut questions = Vec::new();
    for (id, name, arguments) in [(2, "mcpo_call_tool", call), (3, "mcpo_run_script", script)] {
        client.send(json!({ "id": id, "method": "tools/call", "params": { "name": name, "arguments": arguments } }));
        questions.push((id, client.question()));
    }
    assert_eq!(client.call("read", json!({})).1["status_code"], 200);
    sleep(Duration::from_millis(3500));
    for (id, question) in questions {
        client.answer(&question, "accept", Value::Null);
        assert_eq!(client.result(id).0["isError"], false);
    }
}

#[test]
fn nothing_runs_if_the_caller_cancels_or_leaves() {
    let (up, mut client) = asked_for(&["write"]);
    client.begin(1, "write", json!({}));
    let question = client.question();
    client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": 1 } }));
    assert_eq!(client.next("notifications/cancelled")["params"]["requestId"], question["id"]);
    client.answer(&question, "accept", Value::Null);

    client.begin(2, "write", json!({}));
    client.question();
    drop(client);
    eventually("both are withdrawn", || up.user.run(&["pending"]).stdout.starts_with("No call"));
    assert!(notes(&up.user, "ran ").is_empty());
}

#[test]
fn a_yes_does_not_pass_to_another_program_under_that_name() {
    let (up, mut client) = asked_for(&["write"]);
    client.begin(1, "write", json!({}));
    let first = client.question();
    up.user
        .write_servers(json!({ "fx": server(&up.user, json!({ "askTools": ["write"], "env": { "NOW": "other" } })) }));
    client.answer(&first, "accept", json!({ "remember": true }));
    let second = client.question();
    client.answer(&second, "decline", Value::Null);
    assert_eq!(client.result(1).1["error"], "declined");
}
