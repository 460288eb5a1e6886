//! `CONFINED_EXEC`. Its entries run a local `npx` that only fails.

use serde_json::{Value, json};

use crate::support::{
    User, assert_has, each,
    questioning::person,
    script,
    up::{Engine, Up},
};

fn agent() -> User {
    let user = User::new().with("MCPO_PRIVILEGES", "CONFINED_EXEC").with("MCPO_EDIT_WAIT_SECONDS", 0);
    script(&user.path(&format!("{}/npx", user.folder("bin"))), "exit 1");
    user.write_servers(json!({ "operators": { "command": "false" } }));
    user.with("MCPO_PATH", user.folder("bin")).with("npm_config_registry", "http://127.0.0.1:9")
}

fn entry(keys: Value) -> Value {
    let mut entry = json!({ "command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory@1.0.0"] });
    entry.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    entry
}

fn upsert(user: &User, name: &str, keys: Value) -> Value {
    user.invoke("mcpo_upsert_server", json!({ "server_name": name, "server_config_json": entry(keys) }))
}

#[test]
fn only_what_cannot_harm_is_stored_and_only_that_can_be_changed() {
    let up = Up::start(&agent());
    let user = &up.user;
    let harmful = [
        json!({ "command": "sh" }),
        json!({ "command": "/tmp/npx" }),
        json!({ "args": ["--registry=http://127.0.0.1:9", "a"] }),
        json!({ "args": ["-y", "-c", "id"] }),
        json!({ "args": ["./a"] }),
        json!({ "args": ["owner/repository"] }),
        json!({ "args": ["a@npm:b"] }),
        json!({ "args": ["a.tgz"] }),
        json!({ "args": ["a", "${HOME}"] }),
        json!({ "command": "uvx", "args": ["python", "-c", ""] }),
        json!({ "env": { "KEY": "{env:HOME}" } }),
        json!({ "env": { "SSL_CERT_DIR": "/" } }),
        json!({ "env": { "npm_config_script_shell": "a" } }),
        json!({ "cwd": "/" }),
        json!({ "envFile": ".env" }),
        json!({ "readOnlyTools": ["*"] }),
        json!({ "confine": true }),
        json!({ "confine": { "network": true } }),
        json!({ "confine": { "read": ["/srv"] } }),
        json!({ "confine": { "network": ["127.0.0.1:9"] } }),
    ];
    for keys in harmful {
        assert_eq!(upsert(user, "new", keys.clone())["error"], "forbidden", "{keys}");
    }
    let remove = |name| user.invoke("mcpo_remove_server", json!({ "server_name": name }));
    let import = user.invoke("mcpo_import_servers", json!({ "config_text": "{}" }));
    for result in [
        upsert(user, "operators", json!({})),
        remove("operators"),
        import,
        user.invoke("mcpo_install_runtime", json!({})),
    ] {
        assert_eq!(result["error"], "forbidden", "{result}");
    }
    assert_has(&user.run(&["disable", "operators"]).stderr, "UNSANDBOXED_EXEC");

    assert_eq!(upsert(user, "new", json!({}))["action"], "added");
    assert_eq!(user.servers()["new"]["confine"], json!({ "network": false }));
    assert_eq!(upsert(user, "new", json!({ "env": { "API_KEY": "a" } }))["action"], "updated");
    assert_eq!(remove("new")["removed"], "new");
}

#[test]
fn each_path_and_host_is_put_to_the_person() {
    let up = Up::start(&agent());
    let mut client = person(&up.user, &["serve"]);
    let notes = up.user.folder("notes");
    let tools = client.tools();
    let gated: Vec<_> =
        each(&tools, "name").into_iter().filter(|name| name.contains("registry") || name.contains("_server")).collect();
    assert_eq!(gated[2..], ["mcpo_search_registry", "mcpo_upsert_server", "mcpo_remove_server"]);
    let confine = json!({ "write": [notes], "network": ["127.0.0.1:9"] });
    for (last, error) in [("decline", json!("declined")), ("accept", Value::Null)] {
        let arguments = json!({ "server_name": "new", "server_config_json": entry(json!({ "confine": confine })) });
        client.send(json!({ "id": 5, "method": "tools/call", "params": { "name": "mcpo_upsert_server", "arguments": arguments } }));
        for (target, action) in [(notes.as_str(), "accept"), ("127.0.0.1:9", last)] {
            let question = client.question();
            assert_has(&question["params"]["message"], target);
            assert!(up.user.servers().get("new").is_none());
            client.answer(&question, action, Value::Null);
        }
        assert_eq!(client.result(5).1["error"], error);
    }
    assert_eq!(up.user.servers()["new"]["confine"], confine);
}

#[test]
fn the_question_about_a_path_shows_where_its_links_lead() {
    let up = Up::start(&agent());
    let private = up.user.folder("private");
    std::os::unix::fs::symlink(&private, up.user.path("notes")).unwrap();
    let confine = json!({ "project": true, "read": [up.user.path("notes/new")] });
    let questions = upsert(&up.user, "new", json!({ "confine": confine }))["needs_approval"].take();
    assert_has(&questions[0], &format!("which leads to {private}/new"));
    assert_has(&questions[1], "the project of each of its callers");
}

#[test]
fn it_edits_nothing_unless_a_gateway_that_can_confine_serves_the_config() {
    let user = agent();
    assert_has(&upsert(&user, "new", json!({}))["message"], "gateway that can confine");
    assert_eq!(upsert(&Engine::Mcpo.up(&user).user, "new", json!({}))["error"], "forbidden");
    let up = Up::start(&user);
    let elsewhere = up.user.with("MCPO_CONFIG_PATH", user.path("other.json").display());
    assert_eq!(upsert(&elsewhere, "new", json!({}))["error"], "forbidden");
}
