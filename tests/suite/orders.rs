//! `restart`, `enable` and `disable`, an entry's `envFile`, and a gateway behind a proxy.

use std::fs;

use serde_json::json;

use crate::support::{
    User, assert_has,
    mcpo::{fixture, scripted},
    mock::request,
    up::{Engine, Up, on_both_engines},
};

on_both_engines!(an_env_file_is_read_at_each_start, a_root_path_is_in_every_link_and_is_optional_in_requests);

fn an_env_file_is_read_at_each_start(engine: Engine) {
    let user = User::new().with("A", "from the shell");
    let mut entry = fixture(&["--tag", "${TAG}"]);
    entry["envFile"] = ".env".into();
    entry["env"] = json!({ "B": "from env" });
    user.write_servers(json!({ "fx": entry }));
    let up = engine.up(&user);
    assert_has(&user.get_server("fx", 60)["reason"], "cannot read its envFile");

    fs::write(user.path(".env"), "A=1").unwrap();
    let unset = user.run(&["restart", "fx"]);
    assert!(unset.code == 1 && unset.stderr.contains("\"TAG\"") && unset.stderr.contains("envFile"), "{unset:?}");

    fs::write(user.path(".env"), "\u{feff}TAG=one\r\nA=pa$word\r\nB=from the file\r\n").unwrap();
    assert_has(&user.run(&["restart", "fx"]).stdout, "fx: ready");
    fs::write(user.path(".env"), "TAG=two").unwrap();
    let about = up.about("fx");
    assert_eq!([&about["tag"], &about["env"]["A"], &about["env"]["B"]], ["one", "pa$word", "from env"]);
    assert_eq!(user.run(&["restart", "fx"]).code, 0);
    assert_eq!(up.about("fx")["tag"], "two");
    assert_has(&user.run(&["restart", "xf"]).stderr, "there is no server");
}

#[test]
fn enable_and_disable_are_gated_and_change_only_that_key() {
    let mut entry = scripted(json!({}));
    entry["mine"] = "kept".into();
    let up = Up::of(json!({ "s": entry }));
    let user = &up.user;
    let granted = up.user.granted();
    assert_has(&user.run(&["disable", "s"]).stderr, "UNSANDBOXED_EXEC");
    assert_has(&granted.run(&["disable", "s"]).stdout, "Disabled s in");
    assert_eq!((&user.servers()["s"]["disabled"], up.post("s/mirror", &[], "").second_word()), (&json!(true), "404"));
    assert_has(&granted.run(&["enable", "s"]).stdout, ": ready");
    assert_eq!(user.servers()["s"], entry);
    assert_has(&granted.run(&["enable", "z"]).stderr, "there is no server");
}

#[test]
fn the_key_alone_gives_no_orders() {
    let up = Up::of(json!({}));
    assert_eq!(up.post("stop", &[], "").second_word(), "404");
    assert_eq!(up.post("stop", &["X-Mcpo-Tools-Control: guessed"], "").second_word(), "403");
    assert_eq!(request(&up.url, "GET /health", &[], "").second_word(), "200");
}

fn a_root_path_is_in_every_link_and_is_optional_in_requests(engine: Engine) {
    let user = engine.of(&User::new());
    user.write_servers(json!({ "fx": fixture(&[]) }));
    let up = Up::with_flags(&user, &["--root-path", "/my/tools/"]);
    assert_eq!(user.call("fx", "echo", json!({ "text": "x" }))["body"], "x");
    let origin = up.url.strip_suffix("/my/tools").unwrap();
    for prefix in ["", "/my/tools"] {
        let get = |path| request(origin, &format!("GET {prefix}{path}"), &[&up.authorization()], "").body;
        assert_has(&get("/openapi.json"), "[fx](/my/tools/fx/docs)");
        assert_has(&get("/fx/openapi.json"), r#""servers":[{"url":"/my/tools/fx"}]"#);
    }
    assert_eq!(user.run(&["down"]).code, 0);
}
