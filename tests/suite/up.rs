//! The managed gateway applies every change, and keeps its keys.

use std::{fs, os::unix::fs::symlink, thread};

use serde_json::json;

use crate::support::{
    User, assert_has, eventually,
    mcpo::{fixture, free_port, remote_fixture},
    mock::request,
    mode,
    up::{Engine, is_alive, on_both_engines},
};

on_both_engines!(
    add_update_and_remove_take_effect_and_disturb_no_other_server,
    an_editors_changes_take_effect_unless_they_do_not_parse,
    a_config_maps_swap_of_symlinks_takes_effect,
    a_call_in_flight_gets_a_bounded_time_to_finish,
    variables_and_cwd_are_honoured,
    remote_servers_work_and_come_back_after_a_restart,
    there_is_always_a_key_and_no_server_sees_one,
    logs_are_private_bounded_and_free_of_secrets_and_arguments,
);

fn add_update_and_remove_take_effect_and_disturb_no_other_server(engine: Engine) {
    let up = engine.up(&User::bare());
    let user = &up.user;
    assert_eq!(user.invoke("mcpo_list_servers", json!({}))["mcpo_base_url"], up.url);
    user.upsert("other", fixture(&[]));
    let other = up.about("other")["pid"].take();

    let mut pids = Vec::new();
    for tag in ["one", "two"] {
        let result = user.upsert("fx", fixture(&["--tag", tag]));
        assert!(result["state"] == "ready" && result["restart_required"] == false, "{result}");
        let about = up.about("fx");
        assert_eq!(about["tag"], tag);
        pids.push(about["pid"].as_u64().unwrap());
    }
    assert_eq!(user.remove("fx")["restart_required"], false);
    assert_eq!(request(&up.url, "POST /fx/about", &[&up.authorization()], "").second_word(), "404");
    eventually("both processes end", || !pids.iter().copied().any(is_alive));
    assert_eq!(up.about("other")["pid"], other);
    assert_eq!(user.remove("other")["warnings"], json!([]));
    eventually("nothing is left", || up.descendants().is_empty());
}

fn an_editors_changes_take_effect_unless_they_do_not_parse(engine: Engine) {
    let user = User::new();
    user.write_servers(json!({ "fx": fixture(&["--tag", "one"]) }));
    let up = engine.up(&user);
    let first = up.about("fx");

    fs::write(user.config_path(), "{ oops").unwrap();
    eventually("it is reported", || up.stderr().contains("line 1, column 3. The servers stay as they are."));
    assert_eq!(up.about("fx")["pid"], first["pid"]);
    assert_has(&up.user.run(&["doctor"]).stdout, "failed   config: the config is not valid JSON");

    let mut entry = fixture(&["--tag", "one"]);
    entry["autoApprove"] = json!(["echo"]);
    user.write_servers(json!({ "fx": entry }));
    assert_eq!(up.about("fx")["pid"], first["pid"]);
    fs::write(
        user.config_path(),
        format!("// mine\n{}", json!({ "mcpServers": { "fx": fixture(&["--tag", "two"]) } })),
    )
    .unwrap();
    assert_eq!(up.about("fx")["tag"], "two");

    entry["disabled"] = true.into();
    user.write_servers(json!({ "fx": entry }));
    eventually("it stops unasked", || up.descendants().is_empty());
}

/// Kubernetes writes each version into a new folder, and renames a link to that over `..data`.
fn a_config_maps_swap_of_symlinks_takes_effect(engine: Engine) {
    let user = User::new();
    let publish = |tag: &str| {
        let servers = json!({ "fx": fixture(&["--tag", tag]), "other": fixture(&[]) });
        fs::create_dir(user.path(tag)).unwrap();
        fs::write(user.path(tag).join("config.json"), json!({ "mcpServers": servers }).to_string()).unwrap();
        symlink(tag, user.path("..data_tmp")).unwrap();
        fs::rename(user.path("..data_tmp"), user.path("..data")).unwrap();
    };
    publish("one");
    symlink("..data/config.json", user.config_path()).unwrap();
    let up = engine.up(&user);
    let other = up.about("other")["pid"].take();
    assert_eq!(up.about("fx")["tag"], "one");

    publish("two");
    fs::remove_dir_all(user.path("one")).unwrap();
    assert_eq!(up.about("fx")["tag"], "two");
    assert_eq!(up.about("other")["pid"], other);
}

fn a_call_in_flight_gets_a_bounded_time_to_finish(engine: Engine) {
    let up = engine.up(&User::new());
    let user = &up.user;
    user.upsert("fx", fixture(&["--tag", "old"]));
    thread::scope(|scope| {
        let [short, endless] = [2, 600].map(|seconds| {
            let marker = user.path(&format!("begun{seconds}"));
            let arguments = json!({ "seconds": seconds, "marker": marker });
            (marker, scope.spawn(move || user.call("fx", "sleep", arguments)))
        });
        eventually("both run", || short.0.exists() && endless.0.exists());
        assert_eq!(user.upsert("fx", fixture(&["--tag", "new"]))["state"], "ready");
        assert_eq!(short.1.join().unwrap()["body"]["tag"], "old");
        assert_eq!(endless.1.join().unwrap()["status_code"], 502);
        assert_eq!(fs::read_to_string(endless.0).unwrap(), "begun\n");
    });
}

fn variables_and_cwd_are_honoured(engine: Engine) {
    let up = engine.up(&User::new().with("FROM_SHELL", "a \"secret\""));
    let mut entry = fixture(&["--tag", "${UNSET:-fallback}"]);
    entry["env"] = json!({ "A": "${FROM_SHELL}", "B": "<${env:FROM_SHELL}>" });
    entry["cwd"] = "home".into();
    assert_eq!(up.user.upsert("fx", entry.clone())["warnings"], json!([]));
    let about = up.about("fx");
    assert_eq!([&about["tag"], &about["env"]["A"], &about["env"]["B"]], ["fallback", "a \"secret\"", "<a \"secret\">"]);
    assert_eq!(about["cwd"], json!(up.user.path("home").canonicalize().unwrap()));
    assert_eq!(up.user.servers()["fx"], entry);

    entry["env"]["A"] = "${NOT_SET}".into();
    let failed = up.user.upsert("fx", entry);
    assert_eq!(failed["state"], "failed");
    assert_has(&failed["reason"], "NOT_SET");
}

fn remote_servers_work_and_come_back_after_a_restart(engine: Engine) {
    let up = engine.up(&User::new());
    for (transport, path) in [("sse", "sse"), ("streamable-http", "mcp")] {
        let port = free_port();
        let entry = json!({ "url": format!("http://127.0.0.1:{port}/{path}") });
        assert_eq!(up.user.upsert(path, entry)["state"], "failed");
        for _ in 0..2 {
            let remote = remote_fixture(transport, port);
            let about = json!({ "server_name": path, "tool_name": "about", "timeout_seconds": 3 });
            eventually(transport, || up.user.invoke("mcpo_call_tool", about.clone())["body"]["pid"] == remote.0.id());
        }
    }
}

fn there_is_always_a_key_and_no_server_sees_one(engine: Engine) {
    let generated = engine.up(&User::new());
    let key = fs::read_to_string(generated.user.path("home/api-key")).unwrap();
    assert_eq!((generated.user.run(&["key"]).stdout, mode(generated.user.path("home/api-key"))), (key, 0o600));
    let second = generated.user.run(&["up", "--port", "0"]);
    assert!(second.code == 1 && second.stderr.contains("already running"), "{second:?}");

    let up = engine.up(&User::new().with("MCPO_API_KEY", "the-users-key").with("COPY", "the-users-key"));
    up.user.upsert("fx", fixture(&[]));
    let status = |url: &str, line, headers: &[&str]| request(url, line, headers, "").second_word().to_owned();
    assert_eq!(status(&up.url, "GET /fx/openapi.json", &[]), "401");
    assert_eq!(status(&up.url, "POST /fx/about", &[&generated.authorization()]), "403");
    assert_eq!(status(&up.url, "OPTIONS /fx/about", &["Origin: http://webui.example"]), "200");
    let about = request(&up.url, "POST /fx/about", &["Authorization: Bearer the-users-key"], "");
    assert!(
        about.body.contains("\"env\"") && !format!("{} {:?}", about.body, up.descendants()).contains("the-users-key")
    );
    assert_has(&request(&up.url, "GET /openapi.json", &[&up.authorization()], "").body, "[fx](/fx/docs)");
    assert_eq!(
        User::of(&up.url).with("MCPO_API_KEY", "the-users-key").call("fx", "echo", json!({ "text": "x" }))["body"],
        "x"
    );

    assert_eq!(request(&up.url, "GET /health", &[], "").body, r#"{"status":"ok"}"#);
    assert_eq!(status(&up.url, "GET /fx/docs", &[&up.authorization()]), "200");
    assert_eq!(status(&up.url, "GET /fx/about", &[&up.authorization()]), "405");
    if engine == Engine::Mcpo {
        let log = up.user.run(&["logs", "fx"]).stdout;
        let inner = log.split([' ', ']']).find(|word| word.starts_with("http://")).unwrap();
        assert_eq!(
            [status(inner, "POST /fx/about", &[]), status(inner, "POST /fx/about", &[&up.authorization()])],
            ["401", "403"]
        );
    }
    assert_eq!(up.user.run(&["doctor"]).stdout.contains("mcpo loses enums"), engine == Engine::Mcpo);
    assert_eq!(up.user.run(&["doctor"]).code, 0);
}

fn logs_are_private_bounded_and_free_of_secrets_and_arguments(engine: Engine) {
    let up = engine.up(&User::new());
    let mut entry = fixture(&[]);
    entry["env"] = json!({ "TOKEN": "hunter2" });
    up.user.upsert("fx", entry);
    up.user.call("fx", "shout", json!({ "text": "x".repeat(999), "times": 3000 }));
    up.user.call("fx", "echo", json!({ "text": "an argument" }));
    up.user.call("fx", "shout", json!({ "text": "\u{1b}token hunter2" }));
    let log = || up.user.run(&["logs", "fx"]).stdout;
    eventually("the log has it", || log().ends_with("\\u001btoken ***\n"));
    assert!(log().len() <= 1 << 20 && !log().contains("an argument"));
    assert_eq!(["fx.log", "fx.log.1"].map(|name| mode(up.user.path("home/logs").join(name))), [0o600; 2]);
    assert_eq!(up.user.run(&["logs", "../api-key"]).code, 1);
}
