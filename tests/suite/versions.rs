//! `outdated` and `update`, with a local `npm` and `npx`. `scripts/check-interop` has them ask the real ones.

use serde_json::json;

use crate::support::{ROOT, Running, User, assert_has, await_text, mcpo::python, script, up::Up};

const PACKAGE: &str = "@modelcontextprotocol/server-memory";

#[test]
fn a_newer_version_is_listed_and_taken_only_if_it_starts() {
    let user = User::new();
    let bin = user.folder("bin");
    let server = format!("exec {} {ROOT}/tests/fixtures/scripted.py", python());
    let tools = |names: [&str; 2]| json!({ "tools": names.map(|name| json!({ "name": name })) });
    script(&user.path("bin/npm"), "echo 1.10.0");
    let old = tools(["kept", "old"]);
    let new = tools(["kept", "new"]);
    script(
        &user.path("bin/npx"),
        &format!("case $2 in *@1.10.0) {server} '{new}';; *@3.0.0) exit 1;; *) {server} '{old}';; esac"),
    );
    let entry = |version: &str| json!({ "command": "npx", "args": ["-y", format!("{PACKAGE}{version}")] });
    user.write_servers(json!({ "s": entry("@1.9.0"), "floating": entry(""), "current": entry("@1.10.0") }));
    let up = Up::start(&user.with("MCPO_PATH", bin));

    let expected = format!(
        "s: {PACKAGE} 1.9.0, and 1.10.0 is the latest\nfloating: {PACKAGE} is not pinned, and 1.10.0 is the latest\n"
    );
    assert_eq!(up.user.run(&["outdated"]).stdout, expected);
    assert_has(&up.user.run(&["update", "s"]).stderr, "UNSANDBOXED_EXEC");
    assert_has(&up.user.granted().run(&["update", "s", "--to", "3.0.0"]).stderr, "the old entry stays");
    assert_eq!(user.servers()["s"], entry("@1.9.0"));
    let updated = up.user.granted().run(&["update", "s"]).stdout;
    assert!(
        updated.contains("new (new)") && updated.contains("old (removed)") && !updated.contains("kept"),
        "{updated}"
    );
    assert_eq!(user.servers()["s"], entry("@1.10.0"));
    assert_has(&up.user.granted().run(&["approve", "s"]).stdout, "No tool of s has changed");
    assert!(up.user.get_server("s", 60).get("changed_tools").is_none());
}

#[test]
fn an_update_that_is_killed_leaves_the_old_version() {
    let user = User::new();
    let user = user.with("MCPO_PATH", user.folder("bin")).granted();
    let began = user.path("began");
    let waiting = format!("echo yes >{}; exec cat >/dev/null", began.display());
    script(&user.path("bin/npx"), &format!("case $1 in *@2.0.0) {waiting};; *) exit 1;; esac"));
    let servers = json!({ "s": { "command": "npx", "args": [format!("{PACKAGE}@1.0.0")] } });
    user.write_servers(servers.clone());
    let update = Running(user.command(&["update", "s", "--to", "2.0.0"]).spawn().unwrap());
    await_text(&began, "yes");
    drop(update);
    assert_eq!(user.servers(), servers);
}

#[test]
fn versions_are_ordered_as_their_own_index_orders_them() {
    let cases = [
        ("npx", "1.0.0-beta.1", "1.0.0-beta.9", true),
        ("npx", "1.0.0-beta.10", "1.0.0-beta.9", false),
        ("npx", "1.0.0-next.1", "1.0.0", true),
        ("uvx", "1.0rc1", "1.0rc2", true),
        ("uvx", "1.0.post1", "1.0", false),
        ("uvx", "1.0", "1.0.0", false),
        ("uvx", "2026.1", "1!0.1", true),
    ];
    for (runner, own, latest, is_outdated) in cases {
        let user = User::new();
        let user = user.with("MCPO_PATH", user.folder("bin"));
        script(&user.path("bin/npm"), &format!("echo '{latest}'"));
        script(&user.path("bin/uv"), &format!("echo 'mcp-server-time=={latest}'"));
        let package = if runner == "npx" { PACKAGE } else { "mcp-server-time" };
        user.write_servers(json!({ "s": { "command": runner, "args": [format!("{package}@{own}")] } }));
        assert_eq!(user.run(&["outdated"]).stdout.contains("is the latest"), is_outdated, "{own} against {latest}");
    }
}
