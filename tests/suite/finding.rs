//! Which gateway a client joins, and how it learns what kind that is.

use std::{fs, io::Read};

use serde_json::{Value, json};

use crate::support::{Running, User, assert_has, eventually, mcpo::fixture, mock::request, up::Up};

fn start() -> Up {
    let user = User::new();
    user.write_servers(json!({ "fx": fixture(&["--tag", "old"]) }));
    Up::start(&user)
}

/// A client of the same home folder, whose config is another file with the same servers.
fn with_another_config(up: &Up) -> User {
    fs::copy(up.user.config_path(), up.user.path("other.json")).unwrap();
    up.user.with("MCPO_CONFIG_PATH", up.user.path("other.json").display())
}

#[test]
fn the_root_document_of_up_names_its_config() {
    let up = Up::start(&User::new());
    let root = request(&up.url, "GET /openapi.json", &[&up.authorization()], "").body;
    let root: Value = serde_json::from_str(&root).unwrap();
    assert_eq!(root["x-mcpo-tools"], json!({ "config": up.user.config_path(), "engine": "builtin" }));
}

#[test]
fn a_client_with_another_config_does_not_join_the_gateway() {
    let up = start();
    let client = with_another_config(&up);
    let served = up.user.config_path().display().to_string();
    let refused = client.call("fx", "about", json!({}));
    assert_eq!(refused["error"], "mcpo_base_url_not_configured");
    assert_has(&refused, &served);

    for name in ["added", "fx"] {
        let edited = client.upsert(name, json!({ "command": "x" }));
        assert_eq!((&edited["ok"], &edited["restart_required"]), (&json!(true), &json!(false)), "{edited}");
        assert_has(&edited["hint"], &served);
    }
    assert_eq!(up.about("fx")["tag"], "old");
}

#[test]
fn serve_up_refuses_to_share_a_gateway_that_has_another_config() {
    let up = start();
    // The stdin of `serve` stays open, so only the refusal can end the process.
    let mut serve = Running(with_another_config(&up).command(&["serve", "--up"]).spawn().unwrap());
    eventually("it exits", || serve.0.try_wait().unwrap().is_some());
    let mut stderr = String::new();
    serve.0.stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
    assert_eq!(serve.0.wait().unwrap().code(), Some(1), "{stderr}");
    assert_has(&stderr, &up.user.config_path().display().to_string());
}

#[test]
fn an_up_of_another_home_needs_no_restart() {
    let up = start();
    assert_eq!(up.about("fx")["tag"], "old");
    let client = User::of(&up.url)
        .with("MCPO_API_KEY", up.user.run(&["key"]).stdout.trim())
        .with("MCPO_CONFIG_PATH", up.user.config_path().display());

    let updated = client.upsert("fx", fixture(&["--tag", "new"]));
    assert_eq!((&updated["state"], &updated["restart_required"]), (&json!("ready"), &json!(false)), "{updated}");
    assert_eq!(client.call("fx", "about", json!({}))["body"]["tag"], "new");
    assert_eq!(client.remove("fx")["restart_required"], false);
}
