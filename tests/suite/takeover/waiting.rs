//! Calls that are running when their gateway is to be taken over, or is killed.

use std::fs::File;

use rustix::process::Signal;
use serde_json::json;

use super::{Down, UP, gateway_of, is_shared, join, server_pid};
use crate::support::{
    Running, User, assert_has, await_text,
    client::Client,
    questioning::{add_note, await_note, notes, user_with},
    up::signal,
};

/// An `up` that has said that it waits for the call of `hold`.
fn waiting_up(user: &User, flags: &[&str]) -> Running {
    let mut command = user.command(&[&UP[..], &["--take-over"], flags].concat());
    let up = Running(command.stderr(File::create(user.path("up.stderr")).unwrap()).spawn().unwrap());
    await_text(&user.path("up.stderr"), "for the running calls of fx/hold");
    up
}

#[test]
fn a_detached_up_says_what_it_waits_for_and_lets_that_call_finish() {
    let user = user_with(json!({}));
    let _down = Down(&user);
    let (mut client, _) = join(&user);
    client.begin(2, "hold", json!({ "until": "released" }));
    await_note(&user, "holding");
    let mut up = waiting_up(&user, &["--detach"]);
    assert!(is_shared(&user));

    add_note(&user, "released");
    assert_eq!(client.result(2).1["status_code"], 200);
    assert!(up.0.wait().unwrap().success() && !is_shared(&user));
}

#[test]
fn an_up_that_is_interrupted_as_it_waits_changes_nothing() {
    for (flags, ending, code) in
        [(&[][..], Signal::INT, Some(130)), (&["--detach"], Signal::INT, Some(130)), (&[], Signal::KILL, None)]
    {
        let user = user_with(json!({ "askTools": ["write"] }));
        let _down = Down(&user);
        let (mut holding, pid) = join(&user);
        let (mut asked, _) = join(&user);
        holding.begin(2, "hold", json!({ "until": "released" }));
        await_note(&user, "holding");
        asked.begin(2, "write", json!({}));
        let prompt = asked.question();

        let mut up = waiting_up(&user, flags);
        signal(up.0.id().into(), ending);
        assert_eq!(up.0.wait().unwrap().code(), code, "{flags:?}");
        add_note(&user, "released");
        assert_eq!(holding.result(2).1["status_code"], 200);

        asked.answer(&prompt, "accept", json!({}));
        assert_eq!(asked.result(2).1["status_code"], 200, "{flags:?}");
        assert!(is_shared(&user) && server_pid(&mut holding) == pid, "{flags:?}");
    }
}

#[test]
fn a_wrapped_call_whose_gateway_is_killed_may_have_run_and_is_not_sent_again() {
    let user = user_with(json!({}));
    let _down = Down(&user);
    let (mut client, _) = Client::greeted(&mut user.command(&["serve", "--up", "--server", "fx"]), json!({}));
    let about = client.request("tools/call", json!({ "name": "about" }));
    let about: serde_json::Value =
        serde_json::from_str(about["result"]["content"][0]["text"].as_str().unwrap()).unwrap();
    let gateway = gateway_of(about["pid"].as_u64().unwrap());

    let hold = json!({ "name": "hold", "arguments": { "until": "never" } });
    client.send(json!({ "id": 2, "method": "tools/call", "params": hold }));
    await_note(&user, "holding");
    signal(gateway, Signal::KILL);
    assert_has(&client.reply(2)["error"]["message"], "The call may have run");
    assert_eq!(notes(&user, "holding").len(), 1);
}
