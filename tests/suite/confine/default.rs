//! What `add` gives a package, and `confine.project`. The runner here is a local `npx` that is the prober itself.

use std::{fs, os::unix::fs::symlink, process::Command};

use serde_json::{Value, json};

use super::{lacking, prober};
use crate::{
    asking::terminal::at_terminal,
    support::{
        ROOT, User, assert_has,
        mcpo::python,
        up::{Engine, Up},
    },
};

const PACKAGE: &str = "@modelcontextprotocol/server-memory";

fn with_runner() -> User {
    let user = User::new();
    let options = json!({ "tools": [{ "name": "try" }, { "name": "do" }] });
    let server = fs::read_to_string(format!("{ROOT}/tests/fixtures/scripted.py")).unwrap();
    let source = user.save("source", &format!("#!{} -S\nimport sys; sys.argv[1:] = ['{options}']\n{server}", python()));
    let bin = user.folder("runner/bin");
    assert!(Command::new("install").arg(source).arg(format!("{bin}/npx")).status().unwrap().success());
    user.with("MCPO_PATH", bin).with("HOME", user.folder("me"))
}

/// The entry that is stored.
fn add(user: &User, name: &str, flags: &[&str], args: &[&str]) -> Value {
    let ran = user.granted().run(&[&["add", name], flags, &["--", "npx", "-y", PACKAGE], args].concat());
    assert_eq!(ran.code, 0, "{ran:?}");
    user.servers()[name].take()
}

fn in_project(user: &User, project: &str, tool: &str, code: &str) -> Value {
    user.with("MCPO_PROJECT", project).call("s", tool, json!({ "code": code }))
}

#[test]
fn a_package_gets_its_callers_project_the_network_and_one_home() {
    let up = Up::start(&with_runner());
    let user = &up.user;
    let ran = user.granted().run(&["add", "s", "--", "npx", "-y", PACKAGE]);
    assert_has(&ran.stderr, "the project that it is called from");
    assert_eq!(user.servers()["s"]["confine"], json!({ "project": true, "network": true }));
    assert_eq!(user.servers()["s"]["per"], "folder");

    let [a, b] = ["a", "b"].map(|name| user.folder(name));
    let canary = json!(user.save("me/canary", "text"));
    let run = |project, code: &str| in_project(user, project, "try", code)["body"].take();
    run(&a, "open('note', 'w').write('a'), open(os.environ['HOME'] + '/state', 'w').write('shared')");
    assert_eq!(fs::read_to_string(user.path("a/note")).unwrap(), "a");
    assert_eq!(run(&b, "open(os.environ['HOME'] + '/state').read()")["gave"], "shared");
    for closed in [canary, json!(user.path("a/note"))] {
        assert_eq!(run(&b, &format!("open({closed})"))["raised"], "PermissionError");
    }
}

#[test]
fn with_no_project_a_relative_write_fails_and_says_why() {
    let user = User::new();
    user.write_servers(json!({ "s": prober(json!({ "project": true })) }));
    let up = Up::start(&user);
    // This folder holds the config.
    let result = in_project(&up.user, &user.folder(""), "do", "open('note', 'w')");
    assert_has(&result["hint"], "this caller has none");
    assert!(!user.path("note").exists());
}

#[test]
fn a_package_that_is_given_paths_gets_those_in_place_of_the_project() {
    let up = Up::start(&with_runner());
    let user = &up.user.with("DATA", up.user.folder("data"));
    let path = |name| user.path(name).display().to_string();
    let [notes, database, credentials] = [user.folder("notes"), path("new/app.db"), path("credentials.json")];
    user.save("credentials.json", "{}");
    let entry = add(
        user,
        "s",
        &["--env", &format!("ACCOUNT={credentials}")],
        &[&notes, &format!("--db=sqlite:///{database}"), "/v1/mcp"],
    );
    assert_eq!(entry["confine"], json!({ "write": [notes, database], "read": [credentials], "network": true }));
    assert_eq!(entry["per"], "all");
    let written = user.call("s", "try", json!({ "code": format!("open('{database}', 'w').write('a')") }));
    assert_eq!(written["body"]["gave"], "1");

    let entry = add(user, "program", &[], &["--browser", "/bin/sh"]);
    assert_eq!(
        (&entry["confine"], &entry["per"]),
        (&json!({ "project": true, "read": ["/bin/sh"], "network": true }), &json!("folder"))
    );
    let entry = add(user, "variable", &[], &["${DATA}/out"]);
    assert_eq!((&entry["confine"]["write"], &entry["per"]), (&json!(["${DATA}/out"]), &json!("folder")));
    assert!(user.path("data/out").is_dir());

    symlink(user.path("home"), user.path("innocent")).unwrap();
    for exposing in [path(""), path("innocent")] {
        assert_has(
            &user.granted().run(&["add", "t", "--", "npx", PACKAGE, &exposing]).stderr,
            exposing.trim_end_matches('/'),
        );
        assert!(user.servers().get("t").is_none());
    }
}

#[test]
fn only_a_new_package_that_add_writes_gets_the_default() {
    let up = Up::start(&with_runner());
    let user = &up.user;
    assert!(add(user, "free", &["--no-confine"], &[]).get("confine").is_none());
    assert!(add(user, "free", &[], &["a"]).get("confine").is_none());
    assert_eq!(add(user, "flag", &["--no-network"], &[])["confine"], json!({ "network": false }));
    assert!(add(user, "flag", &["--no-confine"], &[]).get("confine").is_none());
    user.upsert("tool", json!({ "command": "npx", "args": [PACKAGE] }));
    user.granted().run(&["add", "own", "--", "true"]);
    assert!(["tool", "own"].iter().all(|name| user.servers()[name].get("confine").is_none()));
    assert_has(&user.granted().run(&["add", "t", "--", "npx", "--unheard-of", "a", PACKAGE]).stderr, "--unheard-of");
}

#[test]
fn where_it_cannot_be_enforced_add_says_so_and_stores_none() {
    let ups = [Up::start(&lacking(&with_runner(), &["NO_LISTENER"])), Engine::Mcpo.up(&with_runner())];
    for user in ups.iter().map(|up| up.user.clone()).chain([with_runner()]) {
        let ran = user.granted().with("MCPO_EDIT_WAIT_SECONDS", 0).run(&["add", "s", "--", "npx", PACKAGE]);
        assert_has(&ran.stderr, "not confined");
        assert!(user.servers()["s"].get("confine").is_none());
    }
}

#[test]
fn on_a_terminal_add_says_what_the_server_may_touch_and_asks() {
    let up = Up::start(&with_runner());
    let notes = up.user.folder("notes");
    symlink(&notes, up.user.path("link")).unwrap();
    let link = up.user.path("link").display().to_string();
    let words = ["add", "s", "--", "npx", PACKAGE, &link];
    let shown = at_terminal(&up.user, &words, "\n");
    assert_has(&shown, &format!("read and write {link} (a link to {notes})"));
    assert!(!up.user.config_path().exists());
    assert_has(&up.user.run(&words).stderr, "UNSANDBOXED_EXEC");
    assert_has(&at_terminal(&up.user, &words, "y\n"), "Added s");
}
