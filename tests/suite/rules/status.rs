//! Reports say what the gateway runs, and say so when the config file has not been applied.

use std::fs;

use serde_json::{Value, json};

use crate::{
    support::{User, assert_has, each, mcpo::scripted, up::Up},
    team::{add_key, for_people, page},
};

const NOT_APPLIED: &str = "has not been applied";

fn server() -> Value {
    for_people(scripted(json!({ "tools": [{ "name": "one" }, { "name": "two" }] })))
}

fn server_with(key: &str, value: Value) -> Value {
    let mut entry = server();
    entry[key] = value;
    entry
}

fn started(servers: Value) -> Up {
    let up = Up::of(servers.clone());
    for name in servers.as_object().unwrap().keys() {
        assert_eq!(up.user.get_server(name, 60)["state"], "ready");
    }
    up
}

fn write_refused(user: &User, servers: Value) {
    user.write_config(json!({ "gateway": { "nonsense": true }, "mcpServers": servers }));
}

fn listing(user: &User) -> Value {
    user.invoke("mcpo_list_servers", json!({}))
}

/// Each report says that the file has not been applied and why, and whether `s` is confined.
#[track_caller]
fn assert_reports(up: &Up, cause: &str, is_confined: bool) {
    let key = up.user.run(&["key"]).stdout;
    let listed = listing(&up.user);
    let shown = up.user.get_server("s", 0);
    let on_page = page(up, key.trim(), json!({ "ask": "servers" }));
    let card = page(up, key.trim(), json!({ "ask": "server", "server": "s" }));
    for server in [&listed["servers"][0], &shown, &on_page["servers"][0], &card] {
        assert_eq!(server["state"], "ready", "{server}");
        assert_eq!(server["tool_count"], 2, "{server}");
        assert_eq!(server["confined"] == true, is_confined, "{server}");
    }
    for said in [&listed["not_applied"], &shown["not_applied"], &on_page["warnings"][0]] {
        assert_has(said, NOT_APPLIED);
        assert_has(said, cause);
    }
    for (command, code) in [(&["servers"][..], 0), (&["show", "s"], 0), (&["doctor"], 1), (&["doctor", "s"], 1)] {
        let ran = up.user.run(command);
        assert_eq!(ran.code, code, "{ran:?}");
        assert_eq!(ran.stdout.contains(", confined"), is_confined, "{ran:?}");
        let said = ran.stdout + &ran.stderr;
        assert_has(&said, NOT_APPLIED);
        assert_has(&said, cause);
    }
}

#[test]
fn a_refused_file_that_adds_confine_does_not_make_a_server_look_confined() {
    let up = started(json!({ "s": server() }));
    let mut entry = server_with("confine", json!(true));
    entry["disabledTools"] = json!(["two"]);
    write_refused(&up.user, json!({ "s": entry }));
    assert_reports(&up, "nonsense", false);

    up.user.write_servers(json!({ "s": server() }));
    assert_eq!(listing(&up.user).get("not_applied"), None);
    assert_eq!(up.user.run(&["doctor"]).code, 0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_confined_server_is_reported_as_one_whatever_a_refused_file_says() {
    let up = started(json!({ "s": server_with("confine", json!(true)) }));
    fs::write(up.user.config_path(), "{ oops").unwrap();
    assert_reports(&up, "not valid JSON", true);
    write_refused(&up.user, json!({ "s": server() }));
    assert_reports(&up, "nonsense", true);
}

#[test]
fn the_servers_that_run_are_listed_and_those_that_wait_are_not_mounted() {
    let up = started(json!({ "off": server(), "removed": server(), "shared": server() }));
    let servers = json!({
        "added": server(),
        "off": server_with("disabled", json!(true)),
        "shared": server_with("per", json!("client")),
    });
    write_refused(&up.user, servers);
    let listed = listing(&up.user)["servers"].take();
    assert_eq!(each(&listed, "name"), ["added", "off", "removed", "shared"]);
    assert_eq!(each(&listed, "state"), ["not_mounted", "ready", "ready", "ready"]);
    assert_eq!(listed[3].get("per"), None);
    for (name, state) in [("added", "not_mounted"), ("off", "ready"), ("removed", "ready")] {
        assert_eq!(up.user.get_server(name, 0)["state"], state);
    }
    assert_eq!(up.user.get_server("absent", 0)["error"], "server_not_found");
}

#[test]
fn a_refusal_that_only_the_gateway_can_know_of_is_reported() {
    let user = User::new();
    user.write_servers(json!({}));
    let up = Up::start(&user.with("MCPO_ENGINE", "mcpo"));
    user.write_config(json!({ "gateway": { "pinTools": "block" }, "mcpServers": {} }));
    let key = user.run(&["key"]).stdout;
    for caller in [user.clone(), User::of(&up.url).with("MCPO_API_KEY", key.trim())] {
        assert_has(&listing(&caller)["not_applied"], "only the built-in engine");
        let ran = caller.run(&["doctor"]);
        assert!(ran.code == 1 && ran.stdout.contains("failed   reload: "), "{ran:?}");
    }
}

#[test]
fn an_edit_that_is_not_applied_is_an_error_and_takes_effect_with_the_correction() {
    let up = started(json!({ "s": server(), "other": server() }));
    write_refused(&up.user, up.user.servers());
    let import = json!({ "config_text": json!({ "mcpServers": { "imported": server() } }).to_string() });
    for result in [
        up.user.upsert("s", server_with("disabledTools", json!(["two"]))),
        up.user.upsert("added", server()),
        up.user.granted().invoke("mcpo_import_servers", import),
        up.user.remove("other"),
    ] {
        assert!(result["ok"] == false && result["error"] == "config_not_applied", "{result}");
        assert!(result["path"].is_string() && result.get("state").is_none(), "{result}");
        assert_has(&result["message"], "nonsense");
    }
    let disabled = up.user.granted().run(&["disable", "added"]);
    assert!(disabled.code == 1 && disabled.stdout.is_empty() && disabled.stderr.contains(NOT_APPLIED), "{disabled:?}");

    up.user.write_servers(up.user.servers());
    assert_eq!(up.user.get_server("s", 60)["tool_count"], 1);
    assert_eq!(each(&listing(&up.user)["servers"], "name"), ["added", "imported", "s"]);
}

#[test]
fn a_named_key_is_told_nothing_of_servers_that_it_may_not_use() {
    let servers = json!({ "s": server(), "payroll": server(), "payroll-old": server_with("disabled", json!(true)) });
    let up = Up::of(servers.clone());
    let key = add_key(&up.user, "ann", &["--allow-tools", "s/*"]);
    let ann = up.user.with("MCPO_BASE_URL", &up.url).with("MCPO_API_KEY", &key);
    let assert_hidden = || {
        for listed in [listing(&ann), page(&up, &key, json!({ "ask": "servers" }))] {
            assert_eq!(each(&listed["servers"], "name"), ["s"]);
            assert!(!listed.to_string().contains("payroll"), "{listed}");
        }
        for name in ["payroll", "payroll-old", "payrol"] {
            let result = ann.get_server(name, 0);
            assert!(result["error"] == "server_not_found" && result["candidates"] == json!([]), "{result}");
        }
    };
    assert_hidden();

    up.user.write_config(json!({ "gateway": { "payroll": true }, "mcpServers": servers }));
    assert_hidden();
    assert_has(&listing(&ann)["not_applied"], NOT_APPLIED);
}
