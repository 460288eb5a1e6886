//! The config's `gateway` section, and an `up` that takes over from a gateway that a client started.

use std::{fs, thread};

use serde_json::{Value, json};

use crate::support::{
    Running, User, assert_has, await_text,
    client::Client,
    mcpo::{fixture, free_port, scripted},
    script,
    up::Up,
};

fn write_config(user: &User, gateway: Value, servers: Value) {
    fs::write(user.config_path(), json!({ "gateway": gateway, "mcpServers": servers }).to_string()).unwrap();
}

fn url(user: &User) -> String {
    user.invoke("mcpo_list_servers", json!({ "probe_openapi": false }))["mcpo_base_url"].to_string()
}

fn join(user: &User, flags: &[&str]) -> Client {
    let mut client = Client::start(user, &[&["serve", "--up"], flags].concat());
    client.invoke("mcpo_list_servers", json!({}));
    client
}

#[test]
fn the_sections_port_is_taken_by_whoever_starts_the_gateway_and_a_flag_wins() {
    let user = User::new();
    let port = free_port();
    write_config(&user, json!({ "port": port }), json!({}));
    let client = join(&user, &[]);
    assert_has(&url(&user), &format!(":{port}\""));

    // The detached gateway takes over, on the same port.
    assert_has(&user.run(&["up", "--detach"]).stdout, &format!(":{port} "));
    assert_eq!(user.run(&["down"]).code, 0);
    drop(client);
    assert!(!Up::start(&user).url.ends_with(&format!(":{port}")));
}

#[test]
fn the_sections_settings_hold_unless_a_variable_is_set() {
    let user = User::new();
    write_config(&user, json!({ "lazy": true }), json!({ "s": scripted(json!({})) }));
    let state = |user: &User| Up::start(user).user.get_server("s", 60)["state"].take();
    assert_eq!([state(&user), state(&user), state(&user.with("MCPO_LAZY", "false"))], ["ready", "idle", "ready"]);
}

#[test]
fn its_path_is_searched_first_and_given_to_servers_even_if_it_is_added_later() {
    let user = User::new();
    fs::create_dir(user.path("my-bin")).unwrap();
    let real = scripted(json!({ "also": ["try"] }));
    script(&user.path("my-bin/true"), &format!("exec {} \"$@\"", real["command"]));
    let up = Up::start(&user);
    write_config(
        &user,
        json!({ "path": user.path("my-bin") }),
        json!({ "s": { "command": "true", "args": real["args"] } }),
    );
    let path = up.user.call("s", "try", json!({ "code": "os.environ['PATH']" }))["body"]["gave"].take();
    assert!(path.as_str().unwrap().starts_with(&format!("{}:/", user.path("my-bin").display())), "{path}");
}

#[test]
fn a_section_that_is_not_understood_starts_no_gateway_and_changes_no_running_one() {
    let user = User::new();
    let servers = json!({ "s": scripted(json!({})) });
    write_config(&user, json!({ "pintool": "block" }), servers.clone());
    let refused = user.run(&["up", "--detach", "--port", "0"]);
    assert!(refused.code == 1 && refused.stderr.contains(r#"no setting "pintool""#), "{refused:?}");

    write_config(&user, json!({}), servers.clone());
    let up = Up::start(&user);
    assert_eq!(up.user.get_server("s", 60)["state"], "ready");
    write_config(&user, json!({ "lazy": "perhaps" }), servers);
    assert_has(&user.run(&["doctor"]).stdout, "gateway.lazy must be true or false");
    assert_eq!(up.user.get_server("s", 0)["state"], "ready");
}

#[test]
fn an_up_takes_over_and_no_call_of_a_client_fails() {
    let user = User::new();
    user.write_servers(
        json!({ "fx": scripted(json!({ "log": user.path("received"), "also": ["try"] })), "slow": fixture(&[]) }),
    );
    let mut busy = join(&user, &[]);
    let mut scripting = join(&user, &[]);
    let before = url(&user);
    // A script keeps the address that it began with.
    let source = format!(
        r#"await call("fx", "try", {{code: "__import__('time').sleep(2)"}});
        while ((await call("fx", "try", {{code: "os.path.exists('{}')"}})).gave != "True") {{
            const start = Date.now(); while (Date.now() < start + 50);
        }}
        return "done""#,
        user.path("taken-over").display()
    );
    thread::scope(|scope| {
        let script = scope.spawn(|| scripting.invoke("mcpo_run_script", json!({ "script": source })));
        let calls = scope.spawn(|| {
            let mut calls = 0;
            while !user.path("taken-over").exists() && calls < 20_000 {
                let called = busy.call("mirror", json!({})).1;
                assert_eq!(called["status_code"], 200, "{called}");
                calls += 1;
            }
            calls
        });
        // From then on, the script's slow call is in flight.
        await_text(&user.path("received"), "sleep");
        let up = Up::with_flags(&user, &["--take-over"]);
        assert_ne!(url(&user), before);
        assert_has(&url(&user), &up.url);
        fs::write(user.path("taken-over"), "").unwrap();
        assert_has(&script.join().unwrap(), "done");
        let calls: usize = calls.join().unwrap();
        let received = fs::read_to_string(user.path("received")).unwrap();
        assert_eq!([r#""mirror""#, r#""initialize""#].map(|part| received.matches(part).count()), [calls, 2]);
    });
}

#[test]
fn an_up_keeps_the_restrictions_of_the_gateway_that_it_takes_over_from() {
    let user = User::new();
    user.write_servers(json!({ "fx": scripted(json!({})) }));
    let mut client = join(&user, &["--pin-tools", "block"]);
    assert_eq!(client.call("mirror", json!({})).1["status_code"], 200);
    let _up = Up::with_flags(&user, &["--take-over"]);
    client.call("grow", json!({}));
    assert_eq!(client.call("grown", json!({})).1["error"], "tool_changed");
}

#[test]
fn an_up_that_cannot_serve_those_clients_leaves_their_gateway_alone() {
    let user = User::new();
    let _client = join(&user, &[]);
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let before = url(&user);
    let port = taken.local_addr().unwrap().port().to_string();
    for flags in [["--port", &port, "--lazy", "true"], ["--port", "0", "--config", "other.json"]] {
        let mut up = Running(user.command(&[&["up"], &flags[..]].concat()).spawn().unwrap());
        assert_eq!(up.0.wait().unwrap().code(), Some(1));
    }
    assert_eq!(url(&user), before);
}

#[test]
fn a_call_is_recorded_with_its_client_and_its_project() {
    let user = User::new();
    user.write_servers(json!({ "fx": scripted(json!({})) }));
    let up = Up::start(&user);
    Client::start(&user, &["serve"]).call("mirror", json!({}));
    up.post("fx/mirror", &["Mcpo-Project: /some/where"], "{}");
    assert_eq!(up.post("fx/mirror", &["Mcpo-Project: relative"], "{}").second_word(), "400");
    let activity: Value = serde_json::from_str(&up.post("@page/api", &[], r#"{"ask":"activity"}"#).body).unwrap();
    let calls = &activity["calls"];
    assert_eq!([&calls[0]["project"], &calls[0]["user"], &calls[1]["client"]], ["/some/where", "owner", "test"]);
}
