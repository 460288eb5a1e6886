//! A server's own questions, log messages and tasks.

use serde_json::{Value, json};

use crate::support::{
    assert_has,
    client::Client,
    questioning::{add_note, await_note, notes, person, user_with},
    up::Up,
};

fn asking_up() -> Up {
    Up::with_flags(&user_with(json!({})), &["--elicitation"])
}

/// Answers the question that has this tag, and gives what the server made of that.
fn confirm(client: &mut Client, id: u32, tag: &str) -> Value {
    let question = client.question();
    assert_eq!(question["params"]["message"], format!("The server fx asks: {tag}"));
    client.answer(&question, "accept", json!({ "word": tag }));
    client.result(id).1["body"]["content"]["word"].take()
}

#[test]
fn only_a_gateway_with_people_behind_it_tells_shared_servers_that_they_may_ask() {
    let may_ask = |user: &crate::support::User| {
        !user.call("fx", "about", json!({}))["body"]["capabilities"]["elicitation"].is_null()
    };
    for (keys, flags, expected) in [
        (json!({}), &[][..], false),
        (json!({}), &["--elicitation"], true),
        (json!({ "elicitation": true }), &[], true),
        (json!({ "elicitation": false }), &["--elicitation"], false),
    ] {
        assert_eq!(may_ask(&Up::with_flags(&user_with(keys), flags).user), expected);
    }
    let user = user_with(json!({}));
    let mut client = Client::start(&user, &["serve", "--up"]);
    client.call("read", json!({}));
    assert!(may_ask(&user) && may_ask(&Up::with_flags(&user, &["--take-over"]).user));
}

#[test]
fn a_question_that_no_person_can_get_is_not_blamed_on_the_tool() {
    for (up, answer) in [(asking_up(), "cancel"), (Up::start(&user_with(json!({}))), "-32601")] {
        let called = up.user.call("fx", "confirm", json!({ "tag": "a" }));
        assert_has(&called["body"], answer);
        assert_has(&called["notes"], "a question for a person");
    }
}

#[test]
fn an_address_is_passed_on_and_a_bare_yes_gets_the_forms_defaults() {
    let up = asking_up();
    let mut client = person(&up.user, &["serve"]);
    let params = json!({ "mode": "url", "url": "https://a.example/x", "message": "m", "elicitationId": "e" });
    client.begin(1, "request", json!({ "method": "elicitation/create", "params": params }));
    let question = client.question();
    assert_eq!((&question["params"]["url"], &question["params"]["elicitationId"]), (&params["url"], &json!("e")));
    client.answer(&question, "accept", Value::Null);
    assert_eq!(client.result(1).1["body"]["result"], json!({ "action": "accept" }));

    client.begin(1, "confirm", json!({ "tag": "a" }));
    let question = client.question();
    client.answer(&question, "accept", Value::Null);
    assert_eq!(client.result(1).1["body"]["content"], json!({ "word": "none" }));
}

#[test]
fn a_first_question_among_several_callers_is_cancelled_and_then_they_take_turns() {
    let up = asking_up();
    let user = &up.user;
    let [mut a, mut b] = [(); 2].map(|()| person(&up.user, &["serve"]));
    b.begin(1, "hold", json!({ "until": "go" }));
    await_note(user, "holding");
    let cancelled = a.call("confirm", json!({ "tag": "early" })).1;
    assert_eq!(cancelled["body"]["action"], "cancel");
    assert_has(&cancelled["notes"], r#"per: \"client\""#);
    add_note(user, "go");
    b.result(1);

    a.begin(2, "confirm", json!({ "tag": "of a", "until": "ask" }));
    await_note(user, "confirming of a");
    b.begin(2, "confirm", json!({ "tag": "of b" }));
    add_note(user, "ask");
    assert_eq!(confirm(&mut a, 2, "of a"), "of a");
    assert_eq!(confirm(&mut b, 2, "of b"), "of b");
}

#[test]
fn a_server_per_client_gets_its_clients_capabilities_sampling_and_log() {
    let up = Up::start(&user_with(json!({ "per": "client" })));
    let capabilities = json!({ "sampling": { "tools": {} }, "elicitation": {}, "tasks": { "list": {} } });
    let mut client = Client::capable(&mut up.user.command(&["serve"]), capabilities.clone());
    assert_eq!(client.call("about", json!({})).1["body"]["capabilities"], capabilities);

    client.begin(
        1,
        "request",
        json!({ "method": "sampling/createMessage", "params": { "maxTokens": 5, "messages": [] } }),
    );
    let request = client.next("sampling/createMessage");
    let result = json!({ "model": "m", "anything": [1] });
    client.send(json!({ "id": request["id"], "result": result }));
    assert_eq!(client.result(1).1["body"]["result"], result);

    let logged = json!({ "method": "notifications/message", "params": { "level": "info", "data": "later" } });
    client.call("notify", json!({ "message": logged, "after": 1.5 }));
    assert_eq!(
        client.next("notifications/message")["params"],
        json!({ "level": "info", "data": "later", "logger": "fx" })
    );
}

#[test]
fn a_shared_server_gets_no_clients_model() {
    let up = asking_up();
    let mut client = Client::capable(&mut up.user.command(&["serve"]), json!({ "sampling": {} }));
    let called = client.call("request", json!({ "method": "sampling/createMessage", "params": {} })).1;
    assert_eq!(called["body"]["error"]["code"], -32601);
}

#[test]
fn a_task_is_waited_for_with_its_progress_and_is_cancelled_if_the_caller_leaves() {
    let up = Up::start(&user_with(json!({})));
    let begin = || {
        let mut client = Client::start(&up.user, &["serve"]);
        let arguments = json!({ "server_name": "fx", "tool_name": "job" });
        let params = json!({ "name": "mcpo_call_tool", "arguments": arguments, "_meta": { "progressToken": 1 } });
        client.send(json!({ "id": 1, "method": "tools/call", "params": params }));
        while client.next("notifications/progress")["params"]["message"] != "halfway" {}
        client
    };
    drop(begin());
    await_note(&up.user, "tasks/cancel");

    let mut client = begin();
    add_note(&up.user, "finish");
    assert_eq!(client.result(1).1["body"], "done");
    assert_eq!(notes(&up.user, "tasks/cancel").len(), 1);
}
