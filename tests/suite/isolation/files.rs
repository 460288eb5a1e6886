//! Files that vanish, change or are left half written while we run.

use std::fs;

use serde_json::json;

use crate::support::{
    BINARY, User, assert_has,
    client::Client,
    eventually,
    mcpo::{fixture, scripted},
    up::Up,
    with_mounts,
};

#[test]
fn a_gateway_whose_state_folder_is_deleted_keeps_its_servers_and_its_clients() {
    let user = User::new();
    user.write_servers(json!({ "fx": scripted(json!({ "log": user.path("received") })) }));
    let mut client = Client::start(&user, &["serve", "--up"]);
    let record = || fs::read_to_string(user.path("home/gateway.json")).ok();
    assert_eq!(client.call("mirror", json!({})).1["status_code"], 200);
    let first = record();

    // Longer in all than a gateway with no clients would stay. In one round, a call comes before the record is back.
    for round in 0..6 {
        fs::rename(user.path("home"), user.path(&format!("old-{round}"))).unwrap();
        fs::remove_dir_all(user.path(&format!("old-{round}"))).unwrap();
        if round == 5 {
            assert_eq!(client.call("mirror", json!({})).1["status_code"], 200);
        }
        eventually("the record is back", || record().is_some());
    }
    assert_eq!(record(), first);
    assert_eq!(fs::read_to_string(user.path("received")).unwrap().matches(r#""initialize""#).count(), 1);
    drop(client);
    eventually("it ends with its last client", || record().is_none());
}

#[test]
fn a_log_that_is_deleted_is_begun_again() {
    let up = Up::of(json!({ "s": scripted(json!({})) }));
    let write_junk = || up.user.call("s", "write", json!({ "hex": "6a756e6b0a", "result": r#"{"content":[]}"# }));
    write_junk();
    eventually("it is logged", || up.user.run(&["logs", "s"]).stdout.contains("junk"));
    fs::remove_dir_all(up.user.path("home/logs")).unwrap();
    write_junk();
    eventually("it is logged again", || up.user.run(&["logs", "s"]).stdout.contains("junk"));
}

#[test]
fn writing_over_compiled_code_does_not_harm_a_running_gateway() {
    let user = User::new();
    user.write_servers(json!({ "s": scripted(json!({})) }));
    user.run(&["servers"]);
    let compiled = user.path("home/compiled");
    let shared = fs::read_link(&compiled).unwrap();
    fs::remove_file(&compiled).unwrap();
    let copied = user.program("cp").arg("-a").args([&shared, &compiled]).output().unwrap();
    assert!(compiled.is_dir(), "{copied:?}");

    let up = Up::start(&user);
    assert_eq!(up.post("s/mirror", &[], "{}").second_word(), "200");
    for file in fs::read_dir(&compiled).unwrap() {
        fs::write(file.unwrap().path(), "").unwrap();
    }
    assert_eq!(up.post("s/mirror", &[], "{}").second_word(), "200");
    assert_eq!(up.post("s/absent", &[], "{}").second_word(), "404");
}

#[test]
fn servers_start_after_the_first_clients_folder_is_deleted() {
    let user = User::new();
    let folder = user.path("first");
    let server = scripted(json!({ "also": ["try"] }));
    fs::create_dir(&folder).unwrap();
    user.write_servers(json!({ "fx": server }));
    let mut first = Client::spawn(user.command(&["serve", "--up"]).current_dir(&folder));
    assert_eq!(first.call("mirror", json!({})).1["status_code"], 200);
    fs::remove_dir(&folder).unwrap();

    user.write_servers(json!({ "later": server }));
    assert_has(&user.call("later", "try", json!({ "code": "os.getcwd()" }))["body"], "gave");
    user.run(&["down"]);
}

#[test]
fn an_env_file_gives_the_same_variables_with_any_line_ends() {
    let user = User::new();
    let server = |name: &str, line_end: &str| {
        fs::write(user.path(name), ["# mine", "GREETING=hello", ""].join(line_end)).unwrap();
        let mut entry = scripted(json!({ "also": ["try"] }));
        entry["envFile"] = name.into();
        entry
    };
    user.write_servers(json!({ "cr": server("cr.env", "\r"), "crlf": server("crlf.env", "\r\n") }));
    let up = Up::start(&user);
    for name in ["cr", "crlf"] {
        assert_eq!(up.user.call(name, "try", json!({ "code": "os.environ['GREETING']" }))["body"]["gave"], "hello");
    }
}

fn copies_of_the_secret(user: &User) -> usize {
    let files = fs::read_dir(user.path("home")).unwrap().map(|file| fs::read_to_string(file.unwrap().path()));
    files.filter(|content| content.as_ref().is_ok_and(|content| content.contains("first-value"))).count()
}

#[test]
#[ignore = "needs strace; .ci/run includes it"]
fn secret_set_syncs_before_it_renames_and_a_killed_one_leaves_no_copy_for_good() {
    let user = User::new();
    let set = |name: &str, strace: &str| {
        let script = format!("echo {name}-value | strace -f -o trace {strace} \"$0\" secret set {name}");
        user.program("sh").args(["-c", &script, BINARY]).output().unwrap();
        fs::read_to_string(user.path("trace")).unwrap()
    };
    user.run(&["secret", "list"]);
    let trace = set("first", "--trace=/^rename,fsync");
    assert!(trace.find("fsync").unwrap() < trace.find("rename").unwrap(), "{trace}");

    set("second", "--inject=/^rename:signal=KILL");
    assert_eq!(copies_of_the_secret(&user), 2);
    assert_eq!(user.run(&["secret", "list"]).stdout, "first\n");
    assert_eq!(copies_of_the_secret(&user), 1);
}

#[test]
#[ignore = "needs Linux user namespaces; .ci/run includes it"]
fn a_detached_up_on_a_full_disk_says_so() {
    let user = User::new();
    let script = r#"mkdir full; mount -t tmpfs -o size=16k tmpfs full; ln -s ../home/compiled full/compiled
        cat /dev/zero >full/filler 2>/dev/null || true; "$0" up --detach --port 0 --home full"#;
    let ran = with_mounts(&user, script);
    assert!(ran.code == 1 && ran.stderr.contains("No space left on device"), "{ran:?}");
}

#[test]
fn a_search_names_a_config_that_does_not_parse() {
    let user = User::new();
    fs::write(user.config_path(), format!(r#"{{"mcpServers": {{"fx": {} "#, fixture(&[]))).unwrap();
    let found = Up::start(&user).user.invoke("mcpo_search_tools", json!({ "query": "anything" }));
    assert_has(&found["hint"], "No server is running, because the config");
}
