//! Approval in clients as they are: forms that are sent by a choice, no forms at all, and models with a shell.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    User, assert_has, await_text,
    client::Client,
    questioning::{notes, person, user_with},
    script,
    up::Up,
};

fn gateway() -> Up {
    Up::start(&user_with(json!({ "askTools": ["write"] })))
}

#[test]
fn the_choice_in_the_form_is_the_answer_and_only_it_is_known_to_be_a_persons() {
    let up = gateway();
    let mut client = person(&up.user, &["serve"]);
    for (action, content, words) in
        [("accept", json!({ "answer": "No" }), "a person has said no"), ("decline", Value::Null, "the client declined")]
    {
        client.begin(1, "write", json!({ "text": "long ".repeat(500), "path": "a.txt" }));
        let question = client.question();
        assert_has(question["params"]["message"].as_str().unwrap().lines().next().unwrap(), r#""path": "a.txt""#);
        assert_eq!(question["params"]["requestedSchema"]["properties"]["answer"]["enum"][1], "No");
        client.answer(&question, action, content);
        assert_has(&client.result(1).1["message"], words);
    }
    assert_eq!(notes(&up.user, "ran "), [""; 0]);
}

#[test]
fn an_allowed_call_may_come_again_with_its_keys_in_another_order() {
    let up = gateway();
    let refused: Value =
        serde_json::from_str(&up.post("fx/write", &[], r#"{"a":[{"x":1,"y":2}],"b":1}"#).body).unwrap();
    up.user.granted().run(&["allow", refused["detail"]["approval_id"].as_str().unwrap()]);
    assert_eq!(up.post("fx/write", &[], r#"{"b":1,"a":[{"y":1,"x":2}]}"#).second_word(), "428");
    assert_eq!(up.post("fx/write", &[], r#"{"b":1, "a":[{"y":2,"x":1}]}"#).second_word(), "200");
}

fn with_browser(user: &User) -> User {
    script(&user.path("browser"), &format!("echo \"$1\" > {:?}", user.path("opened")));
    user.with("BROWSER", user.path("browser").display())
}

#[test]
fn a_client_with_no_forms_has_the_page_opened_for_its_own_calls_alone() {
    let up = gateway();
    let user = with_browser(&up.user);
    let other: Value = serde_json::from_str(&up.post("fx/write", &[], "{}").body).unwrap();
    let page = |route: &str, secret: &str, body: Value| {
        let mut curl = user.program("curl");
        curl.args(["-s", "--oauth2-bearer", secret, "-d", &body.to_string(), &format!("{}/@page/{route}", up.url)]);
        serde_json::from_slice::<Value>(&curl.output().unwrap().stdout).unwrap()
    };
    let call = json!({ "server_name": "fx", "tool_name": "write" });
    for (words, params) in [
        (&["serve"][..], json!({ "name": "mcpo_call_tool", "arguments": call })),
        (&["serve", "--server", "fx"], json!({ "name": "write", "arguments": {} })),
    ] {
        let mut client = Client::greeted(&mut user.command(words), json!({})).0;
        client.send(json!({ "id": 7, "method": "tools/call", "params": params }));
        await_text(&user.path("opened"), "ticket=");
        let address = fs::read_to_string(user.path("opened")).unwrap();
        fs::remove_file(user.path("opened")).unwrap();
        let entered = page("enter", address.trim().rsplit('=').next().unwrap(), json!({}));
        let pass = entered["pass"].as_str().unwrap();
        let decide = |id: &Value| page("api", pass, json!({ "ask": "decide", "id": id, "allowed": true }));
        assert_eq!(decide(&other["detail"]["approval_id"])["error"], "forbidden");
        decide(&page("api", pass, json!({ "ask": "pending" }))["calls"][0]["id"]);
        let reply = client.receive();
        assert!(reply["id"] == 7 && reply["result"]["isError"] != true, "{reply}");
    }
    assert_eq!(notes(&user, "ran ").len(), 2);

    let mut client = Client::start(&user.with("MCPO_OPEN_PAGE", false), &["serve"]);
    assert_eq!(client.call("write", json!({})).1["error"], "approval_required");
    assert!(!user.path("opened").exists());
}
