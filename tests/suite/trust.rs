//! Read-only calls, lists of enabled tools, stored secrets, and mcpo-tools behind itself.

use std::{fs, io::Write};

use serde_json::{Value, json};

use crate::support::{
    BINARY, Ran, User, assert_has,
    client::Client,
    each,
    mcpo::{Mcpo, fixture, scripted},
    mode,
    up::{Engine, Up, on_both_engines},
};

on_both_engines!(enabled_tools_bind_every_client, a_secret_reaches_only_its_server_and_a_new_value_restarts_that);

fn read_only(user: &User, server: &str, tool: &str) -> Value {
    user.invoke("mcpo_call_read_only_tool", json!({ "server_name": server, "tool_name": tool }))
}

#[test]
fn only_a_tool_that_claims_to_be_read_only_is_called_as_one() {
    let tool = |name, hint| json!({ "name": name, "annotations": { "readOnlyHint": hint } });
    let tools =
        json!([tool("look", json!(true)), tool("wipe", json!(false)), tool("sly", json!("true")), { "name": "bare" }]);
    let user = User::new();
    user.write_servers(json!({ "s": scripted(json!({ "tools": tools, "log": user.path("log") })) }));
    let up = Up::start(&user);
    let strict = up.user.with("MCPO_READ_ONLY", true).with("MCPO_CHECK_ARGUMENTS", false);
    assert_eq!(read_only(&up.user, "s", "look")["status_code"], 200);
    for tool in ["wipe", "sly", "bare", "missing"] {
        assert_eq!(read_only(&up.user, "s", tool)["error"], "tool_not_read_only");
        assert_eq!(strict.call("s", tool, json!({}))["error"], "tool_not_read_only");
    }
    let script = json!({ "script": "await call('s', 'look'); return call('s', 'wipe').catch(error => error.code)" });
    assert_eq!(strict.invoke("mcpo_run_script", script)["value"], "tool_not_read_only");
    assert_eq!(each(&strict.invoke("mcpo_search_tools", json!({ "query": "" }))["results"], "tool"), ["look"]);
    assert_eq!(fs::read_to_string(user.path("log")).unwrap().matches("tools/call").count(), 2);

    let offered = Client::start(&up.user, &["serve"]).tools();
    let definition = offered.as_array().unwrap().iter().find(|tool| tool["name"] == "mcpo_call_read_only_tool");
    assert_eq!(definition.unwrap()["annotations"]["readOnlyHint"], true);
}

#[test]
fn on_plain_mcpo_no_tool_is_known_to_be_read_only() {
    assert_has(&read_only(&Mcpo::standard().user, "fx", "about")["message"], "mcpo drops");
}

fn enabled_tools_bind_every_client(engine: Engine) {
    let user = User::new();
    let mut entry = fixture(&[]);
    entry["enabledTools"] = json!(["about", "rows"]);
    entry["disabledTools"] = json!(["rows"]);
    user.write_servers(json!({ "fx": entry }));
    let up = engine.up(&user);
    assert_eq!(up.user.get_server("fx", 60)["tool_count"], 1);
    for (tool, status) in [("about", "200"), ("rows", "404"), ("echo", "404"), ("%65cho", "404")] {
        assert_eq!(up.post(&format!("fx/{tool}"), &[], "{}").second_word(), status, "{tool}");
    }
    assert_eq!(up.user.call("fx", "echo", json!({}))["error"], "tool_not_allowed");
}

fn set_secret(user: &User, name: &str, value: &str) -> Ran {
    let mut child = user.command(&["secret", "set", name]).spawn().unwrap();
    child.stdin.take().unwrap().write_all(value.as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

fn a_secret_reaches_only_its_server_and_a_new_value_restarts_that(engine: Engine) {
    let user = User::new().with("MCPO_EDIT_WAIT_SECONDS", 60);
    let mut entry = fixture(&[]);
    entry["env"] = json!({ "PLAIN": "a ${secret:wiki.1}" });
    entry["showSecrets"] = true.into();
    user.write_servers(json!({ "fx": entry, "other": fixture(&[]) }));
    let up = engine.up(&user);
    assert_has(&up.user.get_server("fx", 60)["reason"], "mcpo-tools secret set wiki.1");
    let other = up.about("other");
    assert!(other["env"].as_object().unwrap().keys().all(|name| !name.starts_with("MCPO_")), "{other}");

    for value in ["first-v4lue", "second-${v4lue}"] {
        assert_eq!(set_secret(&user, "wiki.1", &format!("\u{feff}{value}\r\n")).code, 0);
        assert_eq!(up.about("fx")["env"]["PLAIN"], format!("a {value}"));
    }
    assert_eq!(up.about("other")["pid"], other["pid"]);
    up.user.call("fx", "shout", json!({ "text": "second-${v4lue}" }));
    let failed = up.user.call("fx", "fail", json!({ "message": "no second-${v4lue}" }));
    assert_has(&failed["message"], "no [secret wiki.1]");
    for command in [&["secret", "list"][..], &["logs", "fx"], &["show", "fx"], &["doctor"]] {
        let ran = up.user.granted().run(command);
        assert!(!format!("{ran:?}{failed}").contains("v4lue"), "{ran:?}");
    }
    assert_eq!(user.run(&["secret", "remove", "wiki.1"]).code, 0);
    assert_eq!(up.user.get_server("fx", 60)["state"], "failed");
}

#[test]
fn secrets_are_private_and_bad_input_loses_and_shows_none() {
    let user = User::new();
    let value = "v4lue";
    set_secret(&user, "A", value);
    let file = user.path("home/secrets.json");
    assert_eq!((mode(&file), user.run(&["secret", "list"]).stdout.as_str()), (0o600, "A\n"));
    for words in [&["secret", "set", "B", value][..], &["secret", "set", "B=v4lue"], &["secret", "set", "B"]] {
        let ran = user.run(words);
        assert!(ran.code == 2 && !ran.stderr.contains(value), "{ran:?}");
    }
    let damaged = fs::read_to_string(&file).unwrap().replace('}', "");
    fs::write(&file, &damaged).unwrap();
    assert_has(&set_secret(&user, "B", "b").stderr, "is damaged");
    assert_eq!(fs::read_to_string(&file).unwrap(), damaged);
}

#[test]
fn our_own_entry_is_not_imported_and_behind_a_gateway_has_no_gated_tool() {
    let ours = json!({ "command": BINARY, "args": ["serve", "--up", "--grant", "unsandboxed-exec"] });
    let up = Up::start(&User::new().granted());
    let text = json!({ "mcpServers": { "mcpo": ours } }).to_string();
    let imported = up.user.granted().invoke("mcpo_import_servers", json!({ "config_text": text }));
    assert_eq!(imported["skipped"], json!([{ "name": "mcpo", "reason": "it is mcpo-tools itself" }]));

    let home = up.user.path("home");
    let disguised =
        json!({ "command": "env", "args": ["-i", BINARY, "serve", "--grant", "unsandboxed-exec", "--home", home] });
    up.user.granted().upsert("inner", disguised);
    let listing = up.user.invoke("mcpo_list_tools", json!({ "server_name": "inner" }));
    let names = each(&listing["tools"], "name");
    assert!(names.contains(&"mcpo_call_tool") && !names.contains(&"mcpo_upsert_server"), "{names:?}");
}
