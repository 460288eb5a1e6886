//! What a local server inherits.

use serde_json::{Value, json};

use super::{client_in, eval_in, gave, server, user_with};
use crate::support::{
    User, assert_has,
    mcpo::fixture,
    up::{Engine, Up, on_both_engines},
};

on_both_engines!(
    a_server_gets_the_base_list_and_what_it_is_given_and_nothing_else,
    a_config_that_ran_on_mcpo_gets_its_tokens_after_one_step,
);

fn with_keys(keys: Value) -> Value {
    let mut entry = fixture(&[]);
    entry.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    entry
}

/// The variables of a server, as a plain HTTP caller's instance has them.
fn variables(up: &Up, server: &str) -> Value {
    up.user.get_server(server, 60);
    let reply = up.post(&format!("{server}/about"), &[], "{}");
    assert_eq!(reply.second_word(), "200", "{}", reply.body);
    serde_json::from_str::<Value>(&reply.body).unwrap()["env"].take()
}

fn a_server_gets_the_base_list_and_what_it_is_given_and_nothing_else(engine: Engine) {
    let user = User::new().with("TZ", "UTC").with("AMBIENT", "a").with("TEAM_NAME", "t").with("BOTH", "shell");
    let user = engine.of(&user.with("UV_PUBLISH_TOKEN", "u").with("UV_OFFLINE", "1"));
    let own = with_keys(json!({ "env": { "OWN": "o" } }));
    let listing = with_keys(json!({ "inheritEnv": ["TEAM_*"], "per": "all" }));
    user.write_servers(json!({ "own": own, "listing": listing }));
    let file = user.save("more.env", "FILED=f\nBOTH=file");
    let up = Up::with_flags(&user, &["--env", "FLAG=g", "--env-path", file.to_str().unwrap()]);

    let own = variables(&up, "own");
    let given = ["TZ", "UV_OFFLINE", "OWN", "FLAG", "FILED", "BOTH"].map(|name| own[name].clone());
    assert_eq!(given, ["UTC", "1", "o", "g", "f", "shell"]);
    for name in ["AMBIENT", "TEAM_NAME", "UV_PUBLISH_TOKEN", "MCPO_TOOLS_HOME"] {
        assert_eq!(own.get(name), None, "{name}");
    }
    let listing = variables(&up, "listing");
    assert_eq!((&listing["TEAM_NAME"], listing.get("AMBIENT")), (&json!("t"), None));
}

fn a_config_that_ran_on_mcpo_gets_its_tokens_after_one_step(engine: Engine) {
    let user = User::new().with("WIKI_TOKEN", "t0ken");
    let servers = json!({ "wiki": fixture(&[]), "apart": with_keys(json!({ "inheritEnv": false })) });
    user.write_servers(servers.clone());
    let up = engine.up(&user);
    assert_eq!(variables(&up, "wiki").get("WIKI_TOKEN"), None);

    user.write_config(json!({ "gateway": { "inheritEnv": true }, "mcpServers": servers }));
    let inherited = variables(&up, "wiki");
    assert_eq!((&inherited["WIKI_TOKEN"], inherited.get("MCPO_TOOLS_HOME")), (&json!("t0ken"), None));
    assert_eq!(variables(&up, "apart").get("WIKI_TOKEN"), None);
}

#[test]
fn a_caller_passes_only_its_own_variables_and_each_client_has_its_own_instance() {
    let user = user_with(json!({ "inheritEnv": true }));
    let up = Up::start(&user.with("OF_UP", "up"));
    let code = "[os.environ.get(name) for name in ('OF_UP', 'MINE')]";
    let mut first = client_in(&user.with("MINE", "one"), "a");
    let mut second = client_in(&user.with("MINE", "one"), "a");
    assert_eq!(gave(&mut first, code), "[None, 'one']");
    assert_ne!(gave(&mut first, "os.getpid()"), gave(&mut second, "os.getpid()"));

    for value in ["two", "three"] {
        assert_eq!(eval_in(&user.with("MINE", value), "a", code), format!("[None, '{value}']"));
    }
    assert_eq!(eval_in(&user.with("SHLVL", 7), "a", "os.getpid()"), eval_in(&user, "b", "os.getpid()"));
    assert_has(&up.post("fx/try", &[], &json!({ "code": code }).to_string()).body, "['up', None]");
}

#[cfg(target_os = "linux")]
#[test]
fn a_confined_server_inherits_only_by_its_own_entry() {
    let user = User::new().with("TEAM", "t");
    let confine = json!({ "read": [crate::support::ROOT], "network": false });
    let _up = Up::start(&user);
    for (keys, expected) in
        [(json!({ "confine": confine }), "None"), (json!({ "confine": confine, "inheritEnv": ["TEAM"] }), "t")]
    {
        user.write_config(json!({ "gateway": { "inheritEnv": true }, "mcpServers": { "fx": server(keys) } }));
        assert_eq!(eval_in(&user, "a", "os.environ.get('TEAM')"), expected);
    }
}

#[test]
fn the_hint_for_a_failed_server_says_how_to_pass_a_variable_if_some_were_withheld() {
    let picky = json!({ "command": "sh", "args": ["-c", "echo TEAM is not set >&2; exit 1"] });
    let up = Up::of(json!({ "picky": picky, "open": { "command": "false", "inheritEnv": true } }));
    assert_has(&up.user.get_server("picky", 60)["hint"], "inheritEnv");
    assert_has(&up.user.call("picky", "any", json!({}))["hint"], "inheritEnv");
    let open = up.user.get_server("open", 60);
    assert!(open["state"] == "failed" && !open["hint"].to_string().contains("inheritEnv"), "{open}");
}

#[test]
fn a_value_that_is_no_flag_and_no_list_is_refused() {
    let user = User::new();
    assert_has(&user.upsert("s", json!({ "command": "x", "inheritEnv": 3 }))["message"], "inheritEnv must be");
    user.write_config(json!({ "gateway": { "inheritEnv": [1] }, "mcpServers": { "fx": server(json!({})) } }));
    assert_has(&user.run(&["up", "--detach", "--port", "0"]).stderr, "gateway.inheritEnv must be");
}
