//! A gateway and our own clients refuse each other unless their protocol numbers agree.

use std::{
    fs::{self, File},
    sync::Mutex,
};

use serde_json::{Value, json};

use crate::support::{
    User, assert_has,
    client::Client,
    mcpo::scripted,
    mock::{Mock, reply},
    up::Up,
};

const RESTART_GATEWAY: &str = "stop it with `mcpo-tools down`";
const RESTART_CLIENT: &str = "Restart the MCP client";

/// The record counts as that of a running gateway until the result is dropped.
fn hold_record(user: &User) -> File {
    let file = File::create(user.path("home/gateway.json")).unwrap();
    file.lock().unwrap();
    file
}

/// As release 0.2.0 writes it, with a number if there is one.
fn write_record(user: &User, url: &str, number: Option<u32>) {
    let mut record = json!({
        "url": url, "public_url": null, "key": "k", "config": user.config_path(), "builtin": true, "control": "secret",
        "applies_rules": true, "confines": true, "shared": {},
    });
    if let Some(number) = number {
        record["protocol"] = number.into();
    }
    fs::write(user.path("home/gateway.json"), record.to_string()).unwrap();
}

/// The error with which `serve --server` answers the handshake.
fn handshake_error(user: &User) -> Value {
    let mut client = Client::unintroduced(&mut user.command(&["serve", "--server", "s"]));
    let about = json!({ "name": "test", "version": "1" });
    let params = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about });
    client.send(json!({ "id": 0, "method": "initialize", "params": params }));
    client.reply(0)["error"]["message"].take()
}

#[test]
fn nothing_is_sent_to_the_home_folders_gateway_if_its_number_differs() {
    for (number, advice) in [(None, RESTART_GATEWAY), (Some(u32::MAX), RESTART_CLIENT)] {
        let user = User::new();
        user.write_servers(json!({}));
        let gateway = Mock::always(200, "7");
        let _running = hold_record(&user);
        write_record(&user, &gateway.url, number);

        assert_has(&user.call("s", "t", json!({}))["hint"], advice);
        assert_has(&user.upsert("s", json!({ "command": "x" }))["hint"], advice);
        assert_has(&handshake_error(&user), advice);
        let commands: [&[&str]; 6] =
            [&["servers"], &["restart", "s"], &["pending"], &["key"], &["up", "--port", "0"], &["serve", "--up"]];
        for command in commands {
            let ran = user.run(command);
            assert!(ran.code == 1 && ran.stderr.contains(advice), "{command:?}: {ran:?}");
        }
        assert!(gateway.requests().is_empty() && user.servers() == json!({}));
    }
}

#[test]
fn down_stops_a_gateway_of_any_number() {
    for number in [None, Some(u32::MAX)] {
        let user = User::new();
        let running = Mutex::new(Some(hold_record(&user)));
        let gateway = Mock::raw(move |_, stream| {
            running.lock().unwrap().take();
            reply(stream, 200, "{}")
        });
        write_record(&user, &gateway.url, number);
        assert_has(&user.run(&["down"]).stdout, "Stopped the gateway");
        let head = &gateway.requests()[0].head;
        assert!(head.starts_with("POST /stop ") && head.contains("x-mcpo-tools-control: secret"), "{head}");
        assert!(!head.contains("x-mcpo-tools-client"), "{head}");
    }
}

#[test]
fn down_says_how_to_stop_a_gateway_that_takes_no_commands() {
    let user = User::new();
    let _running = hold_record(&user);
    user.save("home/gateway.json", &json!({ "key": "k", "config": user.config_path() }).to_string());
    assert_has(&user.run(&["down"]).stderr, "Ctrl-C or SIGTERM");
}

#[test]
fn a_refusal_from_a_gateway_at_a_base_url_says_what_to_restart() {
    let unnumbered = json!({ "detail": "x-mcpo-tools-client is not valid: invalid type: integer `1`" });
    let later = json!({ "detail": "", "protocol": u32::MAX });
    for (body, advice) in [(unnumbered, RESTART_GATEWAY), (later, RESTART_CLIENT)] {
        let gateway = Mock::always(400, body);
        assert_has(&handshake_error(&gateway.user()), advice);
        assert_has(&gateway.user().call("s", "t", json!({}))["hint"], advice);
        gateway.requests().iter().for_each(|request| assert_has(&request.head, "x-mcpo-tools-client: 2 {"));
    }
}

#[test]
fn a_gateway_refuses_our_own_clients_of_another_number_and_serves_third_parties() {
    let up = Up::of(json!({ "s": scripted(json!({})) }));
    let record: Value = serde_json::from_slice(&fs::read(up.user.path("home/gateway.json")).unwrap()).unwrap();
    let control = format!("x-mcpo-tools-control: {}", record["control"].as_str().unwrap());
    for (route, header, advice) in [
        ("s/mirror", r#"x-mcpo-tools-client: {"name":"old client"}"#, RESTART_CLIENT),
        ("s/mirror", "x-mcpo-tools-progress: 1", RESTART_CLIENT),
        ("@mcp/s", "x-mcpo-tools-client: 4294967295 {}", RESTART_GATEWAY),
        ("hand-over", &control, RESTART_CLIENT),
    ] {
        let refusal = up.post(route, &[header], "{}");
        assert_eq!(refusal.second_word(), "400", "{header}");
        assert_has(&refusal.body, advice);
    }
    assert_eq!(up.user.run(&["history", "--json"]).stdout, "");
    assert_eq!(up.post("s/mirror", &[], "{}").second_word(), "200");
    assert_eq!(up.post("s/mirror", &["x-mcpo-tools-client: 2 {}"], "{}").second_word(), "200");
    assert_has(&up.user.run(&["down"]).stdout, "Stopped the gateway");
}
