//! A call's progress, from the server to an MCP client and to a terminal.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{BINARY, Ran, assert_has, client::Client, mcpo::fixture, up::Up};

fn begin(client: &mut Client, tool: &str, arguments: Value) {
    let call = json!({ "server_name": "fx", "tool_name": tool, "arguments_json": arguments });
    let params = json!({ "name": "mcpo_call_tool", "arguments": call, "_meta": { "progressToken": "mine" } });
    client.send(json!({ "id": 1, "method": "tools/call", "params": params }));
}

#[test]
fn every_report_reaches_the_client_before_the_result_and_silence_gets_reports_of_our_own() {
    let up = Up::of(json!({ "fx": fixture(&["--extras"]) }));
    up.about("fx");
    let mut client = Client::start(&up.user, &["serve"]);
    begin(&mut client, "count", json!({ "steps": 3 }));
    for step in 0..3 {
        let report = client.receive()["params"].take();
        assert_eq!([&report["progressToken"], &report["message"]], [&json!("mine"), &json!(format!("step {step}"))]);
        assert_eq!([report["progress"].as_f64(), report["total"].as_f64()], [Some(step.into()), Some(3.0)]);
    }
    assert_eq!(client.result(1).1, json!({ "status_code": 200, "body": "counted" }));
    assert_eq!(client.call("count", json!({ "steps": 3 })).1["body"], "counted");

    begin(&mut client, "sleep", json!({ "seconds": 600 }));
    let [first, second] = [(); 2].map(|()| client.receive()["params"].take());
    assert_has(&first["message"], "Still running");
    assert!(first["progress"].as_f64() < second["progress"].as_f64());
}

#[test]
fn a_terminal_shows_a_bar() {
    let up = Up::of(json!({ "fx": fixture(&["--extras"]) }));
    let mut command: Command = up.user.with("TERM", "xterm").program("python3");
    command.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])", BINARY, "call", "fx", "count", "steps:=4"]);
    let shown = Ran::from(command.output().unwrap()).stdout;
    assert!(shown.contains("%") && shown.contains("step ") && shown.contains("counted"), "{shown}");
}
