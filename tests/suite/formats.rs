//! What an earlier release stored still opens. `tests/fixtures/version-1` was written by 0.1.0, and is never edited.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::support::{ROOT, User, each, files_in};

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
    let server = format!("exec {} {ROOT}/tests/fixtures/scripted.py '{tools}'", crate::support::mcpo::python());
    crate::support::script(&user.path(&format!("{}/notes-server", user.folder("bin"))), &server);
    let up = crate::support::up::Up::start(&user.with("MCPO_PATH", user.folder("bin")).with("MCPO_LAZY", true));
    assert_eq!(up.user.get_server("notes", 0)["state"], "idle");
    assert_eq!(up.user.call("notes", "try", json!({ "code": "os.environ['TOKEN']" }))["body"]["gave"], "stored-value");
    assert_eq!(up.user.get_server("notes", 0)["changed_tools"], 1);
}
