//! A rule that names no server or tool is stored with a warning.

use serde_json::json;

use super::fixture::{entry, user_with};
use crate::support::{Ran, up::Up};

/// Exactly one warning quotes each glob.
#[track_caller]
fn assert_warns_of(ran: &Ran, globs: &[&str]) {
    let printed = format!("{}\n{}", ran.stdout, ran.stderr);
    let warnings = Vec::from_iter(printed.lines().filter(|line| line.contains("matches no")));
    assert_eq!((ran.code, printed.matches("matches no").count()), (0, globs.len()), "{ran:?}");
    for glob in globs {
        assert!(warnings.iter().any(|line| line.contains(glob)), "{glob}: {ran:?}");
    }
}

fn gateway() -> Up {
    let up = Up::start(&user_with(json!({ "time": { "askTools": ["PUT_*", "resources/*"] } })).granted());
    assert_eq!(up.user.get_server("time", 60)["state"], "ready");
    up
}

#[test]
fn key_add_and_doctor_warn_of_a_keys_glob() {
    let up = gateway();
    let add = |name, flag, globs| up.user.run(&["key", "add", name, flag, globs]);
    assert_warns_of(&add("ann", "--allow-tools", "time/*,*/get_note"), &[]);
    assert_warns_of(&up.user.run(&["doctor"]), &[]);

    let mistyped = add("bob", "--allow-tools", "tiem/*,time/get_*");
    assert_warns_of(&mistyped, &["tiem/*"]);
    assert_eq!(mistyped.stdout.lines().count(), 1, "only the key goes to stdout");
    assert_warns_of(&add("cy", "--deny-tools", "time/delte_*"), &["time/delte_*"]);
    assert_warns_of(&up.user.run(&["doctor"]), &["tiem/*", "time/delte_*"]);
}

#[test]
fn add_and_doctor_warn_of_an_entrys_glob() {
    let up = gateway();
    let keys = json!({ "disabledTools": ["delte_*", "put_note"], "askTools": ["lst_notes"] });
    let notes = entry(&up.user, "notes", keys);
    up.user.write_servers(json!({ "notes": notes }));
    // `add` has no flag for a list, and keeps those of the entry that it replaces.
    let program = [&notes["command"]].into_iter().chain(notes["args"].as_array().unwrap());
    let words = ["add", "notes", "--env", "NEW=1", "--"].into_iter().chain(program.map(|word| word.as_str().unwrap()));
    let added = up.user.run(&Vec::from_iter(words));
    assert_warns_of(&added, &["delte_*", "lst_notes"]);
    assert_eq!(up.user.servers()["notes"]["disabledTools"], json!(["delte_*", "put_note"]));
    assert_warns_of(&up.user.run(&["doctor"]), &["delte_*", "lst_notes"]);
}

#[test]
fn doctor_warns_of_a_projects_glob() {
    let up = gateway();
    let shop = json!({ "rules": { "time": { "disabledTools": ["delte_*"] } } });
    up.user.write_config(json!({ "mcpServers": up.user.servers(), "projects": { up.user.folder("shop"): shop } }));
    assert_warns_of(&up.user.with("MCPO_PROJECT", up.user.folder("shop")).run(&["doctor"]), &["delte_*"]);
}
