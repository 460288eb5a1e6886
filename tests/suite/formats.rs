//! What an earlier release stored still opens. `tests/fixtures/version-1` was written by 0.1.0, and is never edited.

use std::{fs, path::Path};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{
    support::{ROOT, User, assert_has, client::Client, each, files_in, mcpo::python, script, up::Up},
    team::{add_key, personal::set_secret, send},
};

const FIXTURE: &str = "tests/fixtures/version-1";

fn original(name: &str) -> String {
    fs::read_to_string(format!("{ROOT}/{FIXTURE}/{name}")).unwrap()
}

/// The home folder is a fresh copy, since results expire by the age of their files.
fn user() -> User {
    let user = User::bare();
    fs::create_dir(user.path("home/results")).unwrap();
    for file in files_in(FIXTURE) {
        let name = &file[FIXTURE.len() + 1..];
        fs::write(user.path("home").join(name), original(name)).unwrap();
    }
    user
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn a_version_1_config_opens_and_an_edit_keeps_all_of_it() {
    let user = user();
    assert_eq!(each(&user.invoke("mcpo_list_servers", json!({}))["servers"], "name"), ["notes", "off", "wiki"]);
    assert_eq!(user.get_server("off", 0)["state"], "disabled");

    assert_eq!(user.upsert("new", json!({ "command": "x" }))["ok"], true);
    let mut expected = parse(&original("config.json"));
    expected["mcpServers"]["new"] = json!({ "command": "x" });
    assert_eq!(parse(&fs::read_to_string(user.path("home/config.json")).unwrap()), expected);
}

#[test]
fn a_version_1_key_is_still_the_key() {
    assert_eq!(user().run(&["key"]).stdout, original("api-key"));
}

#[test]
fn a_version_1_result_reads_whole() {
    let [file] = &files_in(&format!("{FIXTURE}/results"))[..] else { panic!("there should be one result") };
    let id = Path::new(file).file_stem().unwrap().to_str().unwrap();
    let page = user().invoke("mcpo_read_result", json!({ "result_id": id }));
    assert_eq!(page["value"], parse(&original(&format!("results/{id}.json"))));
}

#[test]
fn a_version_1_audit_log_is_continued_with_the_same_keys() {
    let user = user();
    let old = original("audit.log");
    let log = user.path("home/audit.log");
    user.with("MCPO_AUDIT_LOG", log.display()).invoke("mcpo_remove_server", json!({ "server_name": "wiki" }));
    let added = parse(fs::read_to_string(log).unwrap().strip_prefix(&old).unwrap());

    // The last line of the old log is of the same call.
    let mut expected = parse(old.lines().last().unwrap());
    for varying in ["time", "duration_ms"] {
        assert!(!added[varying].is_null());
        expected[varying] = added[varying].clone();
    }
    assert_eq!(added, expected);
}

/// `tests/fixtures/version-1-gateway` was written by the second release. Its tokens are read in `remote/sign_in.rs`.
#[test]
fn secrets_pins_and_saved_tools_still_count() {
    let user = User::bare();
    let fixture = "tests/fixtures/version-1-gateway";
    for file in files_in(fixture) {
        user.save(
            &format!("home/{}", &file[fixture.len() + 1..]),
            &fs::read_to_string(format!("{ROOT}/{file}")).unwrap(),
        );
    }
    let tools = json!({ "tools": [{ "name": "try", "description": "Changed" }] });
    let server = format!("exec {} {ROOT}/tests/fixtures/scripted.py '{tools}'", python());
    script(&user.path(&format!("{}/notes-server", user.folder("bin"))), &server);
    let up = Up::start(&user.with("MCPO_PATH", user.folder("bin")).with("MCPO_LAZY", true));
    assert_eq!(up.user.get_server("notes", 0)["state"], "idle");
    let has_secret = json!({ "code": "os.environ['TOKEN'] == 'stored-value'" });
    assert_eq!(up.user.call("notes", "try", has_secret)["body"]["gave"], "True");
    assert_eq!(up.user.get_server("notes", 0)["changed_tools"], 1);
}

/// Written by release 0.2.0, and never edited.
const TEAM: &str = "tests/fixtures/version-1-team";
/// The folder in which that release ran, with the home folder `home` and the user's own `me`.
const TEAM_ROOT: &str = "/tmp/fixture";

fn team_file(name: &str) -> String {
    fs::read_to_string(format!("{ROOT}/{TEAM}/{name}")).unwrap()
}

/// The record of what `connect` did to Cursor's file, which is named for that file's path.
fn connection_record(root: &str) -> String {
    record_named("connections", &format!("{root}/me/.cursor/mcp.json"))
}

/// The record of the shape of `boxed/try`, which is named for the config's path.
fn shape_record(root: &str) -> String {
    let caller = json!([format!("{root}/home/config.json"), null, null]).to_string();
    record_named("shapes", &json!([caller, null, "boxed/try"]).to_string())
}

fn record_named(folder: &str, key: &str) -> String {
    format!("home/{folder}/{}.json", &format!("{:x}", Sha256::digest(key))[..32])
}

/// The team's files, moved to a folder of the test's own, and the server that their config names.
fn team() -> User {
    let user = User::bare();
    let root = user.folder("");
    for file in files_in(&format!("{TEAM}/home")) {
        let name = &file[TEAM.len() + 1..];
        user.save(name, &team_file(name).replace(TEAM_ROOT, &root));
    }
    for record in [connection_record, shape_record] {
        fs::rename(user.path(&record(TEAM_ROOT)), user.path(&record(&root))).unwrap();
    }
    user.save("me/.cursor/mcp.json", &team_file("cursor-connected.json"));
    user.folder("shared");
    let server = format!("{}/scripted.py", user.folder("bin"));
    fs::copy(format!("{ROOT}/tests/fixtures/scripted.py"), &server).unwrap();
    let tools = json!({ "tools": [{ "name": "try" }] });
    // A confined script can run only the system's programs.
    script(
        &user.path("bin/notes-server"),
        &format!("PATH=/usr/local/bin:/usr/bin; exec python3 -S {server} '{tools}'"),
    );
    user.with("MCPO_TOOLS_HOME", user.folder("home")).with("HOME", user.folder("me"))
}

#[test]
fn named_keys_keep_their_limits_and_their_users_secrets() {
    let user = team();
    // The upgrade step for a local server that people use though it is not confined.
    let config = fs::read_to_string(user.path("home/config.json")).unwrap();
    user.save("home/config.json", &config.replace(r#""per": "user","#, r#""per": "user", "confine": false,"#));
    let up = Up::start(&user);
    let listed = parse(&up.user.run(&["key", "list", "--json"]).stdout);
    let key = |name, deny: &[&str], read_only, max_calls| {
        json!({
            "name": name, "allow_tools": [], "deny_tools": deny, "read_only": read_only, "max_calls": max_calls,
            "created": "2026-12-31T09:37:00Z",
        })
    };
    assert_eq!(listed["keys"], json!([key("ada", &["boxed/*"], false, 3), key("bob", &[], true, 32)]));

    let token_of = |key: &str| {
        // The value itself would be masked, so the server gives it backwards.
        let code = json!({ "code": "os.environ['TOKEN'][::-1]" });
        let reply = parse(&send(&up, key.trim(), "POST /personal/try", code).body);
        reply["gave"].as_str().unwrap().chars().rev().collect::<String>()
    };
    assert_eq!(token_of(&team_file("ada.key")), "ada-value");
    assert_eq!(token_of(&up.user.run(&["key"]).stdout), "owner-value");
    assert_eq!(send(&up, team_file("bob.key").trim(), "GET /openapi.json", json!({})).second_word(), "200");
}

#[test]
fn an_edit_that_is_undone_leaves_keys_and_secrets_byte_for_byte() {
    let user = team().granted();
    add_key(&user, "eve", &[]);
    assert_eq!(user.run(&["key", "remove", "eve"]).code, 0);
    set_secret(&user, &["--user", "eve"], "eve-value");
    assert_eq!(user.run(&["secret", "remove", "TOKEN", "--user", "eve"]).code, 0);
    for name in ["home/keys.json", "home/secrets.json"] {
        assert_eq!(fs::read_to_string(user.path(name)).unwrap(), team_file(name));
    }
}

#[test]
fn the_history_reads_whole() {
    let calls = |text: String| Vec::from_iter(text.trim().lines().map(parse));
    let stored = calls(team_file("home/history/v1/current.jsonl"));
    assert_eq!(stored.len(), 3);
    assert_eq!(calls(team().run(&["history", "--json"]).stdout), stored);
}

#[test]
fn a_confined_server_keeps_its_folder_and_a_tool_its_shape() {
    let up = Up::start(&team());
    assert_eq!(up.user.get_server("boxed", 60)["state"], "ready");
    let found = up.user.invoke("mcpo_search_tools", json!({ "query": "try", "server_name": "boxed" }));
    assert_has(&found["results"][0]["signature"], "-> {gave: string}");

    let code = json!({ "code": "open(os.environ['HOME'] + '/token').read()" });
    assert_eq!(up.user.call("boxed", "try", code)["body"]["gave"], "mine");
    for file in files_in(&format!("{TEAM}/home/confined")) {
        let name = &file[TEAM.len() + 1..];
        let expected = team_file(name).replace(TEAM_ROOT, &up.user.folder(""));
        assert_eq!(fs::read_to_string(up.user.path(name)).unwrap(), expected);
    }
}

#[test]
fn the_entry_that_connect_wrote_still_serves_and_disconnect_restores_the_clients_file() {
    let up = Up::start(&team());
    let user = &up.user;
    let connected = team_file("cursor-connected.json").replace("// my servers", "");
    let entry = parse(&connected.replace(TEAM_ROOT, &user.folder("")))["mcpServers"]["mcpo"].take();
    let arguments = Vec::from_iter(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
    let mut client = Client::start(user, &arguments);
    let params = json!({ "name": "mcpo_list_servers", "arguments": {} });
    client.send(json!({ "id": 1, "method": "tools/call", "params": params }));
    assert_has(&client.reply(1)["result"], "personal");

    assert_has(&user.run(&["disconnect", "cursor"]).stdout, "Put back notes");
    assert_eq!(fs::read_to_string(user.path("me/.cursor/mcp.json")).unwrap(), team_file("cursor-before.json"));
}

/// Makes a record one of a later release, and gives its new content.
fn raise_version(user: &User, name: &str) -> String {
    let newer = fs::read_to_string(user.path(name)).unwrap().replace(r#""version":1"#, r#""version":2"#);
    user.save(name, &newer);
    newer
}

#[test]
fn a_command_refuses_a_record_of_a_later_release_and_leaves_it() {
    let user = team().granted();
    let cases: [(&str, &[&str]); 3] = [
        ("home/keys.json", &["key", "add", "eve"]),
        ("home/secrets.json", &["secret", "remove", "TOKEN"]),
        (&connection_record(&user.folder("")), &["disconnect", "cursor"]),
    ];
    for (name, command) in cases {
        let newer = raise_version(&user, name);
        assert_has(&user.run(command).stderr, "is of a later release");
        assert_eq!(fs::read_to_string(user.path(name)).unwrap(), newer);
    }
}

#[test]
fn a_confined_server_does_not_start_with_a_record_of_a_later_release() {
    let records = files_in(&format!("{TEAM}/home/confined")).into_iter().filter(|file| file.ends_with(".json"));
    let records = Vec::from_iter(records);
    assert_eq!(records.len(), 2);
    for file in records {
        let user = team();
        let name = &file[TEAM.len() + 1..];
        let newer = raise_version(&user, name);
        assert_has(&Up::start(&user).user.get_server("boxed", 60)["reason"], "is of a later release");
        assert_eq!(fs::read_to_string(user.path(name)).unwrap(), newer);
    }
}
