//! `outdated` and `update`, with a local `npm` and `npx`. `scripts/check-interop` has them ask the real ones.

use serde_json::json;

use crate::support::{ROOT, User, assert_has, mcpo::python, script, up::Up};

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
}
