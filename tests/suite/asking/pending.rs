//! A caller that cannot be asked.

use serde_json::{Value, json};

use crate::support::{
    User, assert_has,
    client::Client,
    each,
    mcpo::fixture,
    questioning::{notes, user_with},
    up::{Engine, Up, on_both_engines},
};

fn pending(user: &User) -> Value {
    serde_json::from_str::<Value>(&user.run(&["pending", "--json"]).stdout).unwrap()["pending"].take()
}

#[test]
fn an_allowed_call_runs_once_and_only_for_the_same_client_and_arguments() {
    let up = Up::start(&user_with(json!({ "askTools": ["write"] })));
    let user = &up.user;
    let arguments = json!({ "n": 1 });
    let mut client = Client::start(user, &["serve"]);
    let refused = client.call("write", arguments.clone()).1;
    let id = refused["approval_id"].as_str().unwrap();
    assert!(!refused.to_string().contains("allow"), "a model with a shell would run the command: {refused}");
    assert_has(&refused["hint"], "Tell your user");
    assert_eq!(client.call("write", arguments.clone()).1["approval_id"], id);
    assert_eq!(each(&pending(user), "id"), [id]);

    assert_has(&user.run(&["allow", id]).stderr, "--grant");
    assert_has(&user.granted().run(&["allow", id]).stdout, "Allowed fx write");
    assert_eq!(client.call("write", json!({ "n": 2 })).1["error"], "approval_required");
    assert_eq!(user.call("fx", "write", arguments.clone())["error"], "approval_required");
    assert_eq!(client.call("write", arguments.clone()).1["status_code"], 200);
    assert_eq!(client.call("write", arguments).1["error"], "approval_required");
    assert_eq!(notes(user, "ran "), [r#"{"n": 1}"#]);
    assert_has(&user.granted().run(&["allow", id]).stderr, "no call with the id");
}

on_both_engines!(a_plain_http_caller_gets_428_and_then_the_persons_answer);
fn a_plain_http_caller_gets_428_and_then_the_persons_answer(engine: Engine) {
    let user = User::new();
    let mut entry = fixture(&[]);
    entry["askTools"] = json!(["about"]);
    user.write_servers(json!({ "fx": entry }));
    let up = engine.up(&user);
    for (verb, status, part) in [("deny", "403", r#""fault":"declined""#), ("allow", "200", "pid")] {
        let reply = up.post("fx/about", &[], "{}");
        let detail = serde_json::from_str::<Value>(&reply.body).unwrap()["detail"].take();
        assert_eq!((reply.second_word(), &detail["fault"]), ("428", &json!("approval_required")));
        user.granted().run(&[verb, detail["approval_id"].as_str().unwrap()]);
        let again = up.post("fx/about", &[], "{}");
        assert!(again.second_word() == status && again.body.contains(part), "{again:?}");
    }
}

#[test]
fn the_key_alone_answers_nothing_and_the_oldest_calls_make_way() {
    let up = Up::start(&user_with(json!({ "askTools": ["write"] })));
    for number in 0..105 {
        up.post("fx/write", &[], &json!({ "n": number }).to_string());
    }
    let calls = pending(&up.user);
    assert_eq!(each(&calls, "id").len(), 100);
    assert_has(&calls[0]["arguments"], ": 5");

    let id = each(&calls, "id")[0];
    let answer = r#"{"Ok":"{\"action\":\"accept\"}"}"#;
    assert_eq!(up.post(&format!("@answers/{id}"), &[], answer).second_word(), "404");
    assert_eq!(up.post(&format!("allow/{id}"), &["x-mcpo-tools-control: guess"], "").second_word(), "403");
    let asked = json!({ "ask": "decide", "id": id, "allowed": true }).to_string();
    assert_eq!(up.post("@page/api", &[], &asked).second_word(), "403");
}

#[test]
fn a_client_whose_question_fails_leaves_the_call_pending() {
    let up = Up::start(&user_with(json!({ "askTools": ["write"] })));
    let mut client = crate::support::questioning::person(&up.user, &["serve"]);
    client.begin(1, "write", json!({}));
    let question = client.question();
    client.send(json!({ "id": question["id"], "error": { "code": -32603, "message": "no window" } }));
    assert_eq!(client.result(1).1["approval_id"], pending(&up.user)[0]["id"]);
}
