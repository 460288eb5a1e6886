//! Remembered tools, lazy starts and idle stops.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    User, each, eventually,
    mcpo::{fixture, scripted},
    mock::request,
    up::{Engine, Up, on_both_engines},
};

on_both_engines!(a_lazy_server_is_searched_from_memory_started_by_a_call_and_stopped_when_idle);

fn search(user: &User) -> Value {
    user.invoke("mcpo_search_tools", json!({ "query": "echo" }))
}

fn a_lazy_server_is_searched_from_memory_started_by_a_call_and_stopped_when_idle(engine: Engine) {
    let user = engine.of(&User::new());
    let mut entry = fixture(&[]);
    user.write_servers(json!({ "fx": entry }));
    // With nothing remembered, it has to start.
    assert_eq!(Up::with_flags(&user, &["--lazy"]).user.get_server("fx", 60)["state"], "ready");

    entry["idleSeconds"] = 1.into();
    user.write_servers(json!({ "fx": entry }));
    let up = Up::with_flags(&user, &["--lazy"]);
    assert_eq!(search(&user)["results"][0]["tool"], "echo");
    let server = user.get_server("fx", 60);
    assert_eq!((&server["state"], &server["tool_count"]), (&json!("idle"), &json!(11)));
    assert_eq!(user.call("fx", "echo", json!({ "txet": "x" }))["error"], "unknown_arguments");
    assert!(up.descendants().is_empty());

    // A call that lasts longer than the idle time is not cut.
    assert_eq!(user.call("fx", "sleep", json!({ "seconds": 2.5 }))["status_code"], 200);
    eventually("it stops", || up.descendants().is_empty());
    assert_eq!(each(&user.invoke("mcpo_list_servers", json!({}))["servers"], "state"), ["idle"]);
    assert_eq!(user.call("fx", "echo", json!({ "text": "x" }))["body"], "x");
    assert!(!up.stderr().contains("failed"));
}

#[test]
fn a_starting_server_is_searched_from_memory_unless_its_entry_has_changed() {
    let user = User::new();
    let gate = user.path("gate");
    let entry = |tag| json!({ "fx": fixture(&["--gate", gate.to_str().unwrap(), "--tag", tag]) });
    fs::write(&gate, "").unwrap();
    user.write_servers(entry("one"));
    assert_eq!(Up::start(&user).about("fx")["tag"], "one");

    fs::remove_file(&gate).unwrap();
    let up = Up::start(&user);
    assert_eq!(
        (&search(&user)["results"][0]["tool"], &user.get_server("fx", 0)["state"]),
        (&json!("echo"), &json!("starting"))
    );
    assert_eq!(
        request(&up.url, "GET /fx/openapi.json", &[&up.authorization(), "Prefer: wait=0"], "").second_word(),
        "503"
    );
    user.write_servers(entry("two"));
    assert_eq!(search(&user)["unavailable"], json!(["fx"]));
}

#[test]
fn a_damaged_memory_costs_a_start_and_an_entry_can_opt_out_of_idling() {
    let user = User::new().with("MCPO_LAZY", "true").with("MCPO_IDLE_SECONDS", 0.2);
    let mut steady = scripted(json!({}));
    steady["idleSeconds"] = 0.into();
    user.write_servers(json!({ "brief": scripted(json!({})), "steady": steady }));
    let states = || each(&user.invoke("mcpo_list_servers", json!({}))["servers"], "state").join(" ");
    for _ in 0..2 {
        let _up = Up::start(&user);
        eventually("one of them goes idle", || states() == "idle ready");
        for file in fs::read_dir(user.path("home/tools")).unwrap() {
            fs::write(file.unwrap().path(), r#"{"version":1,"spec":"#).unwrap();
        }
    }
}
