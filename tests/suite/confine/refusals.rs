//! What is said of a refused path, and the command `confine`.

use serde_json::{Value, json};

use super::{prober, works};
use crate::{
    asking::terminal::at_terminal,
    support::{User, assert_has, each, script, up::Up},
};

#[test]
fn a_failed_call_names_the_command_that_mends_it() {
    let user = User::new();
    let notes = user.save("my notes/a;b.txt", "text");
    user.write_servers(json!({ "s": prober(true.into()) }));
    let up = Up::start(&user);
    let code = format!("open({}).read()", json!(notes));
    let hints = [(); 2].map(|()| up.user.call("s", "do", json!({ "code": code }))["hint"].take());
    assert_eq!(hints[0], hints[1]);
    let command = hints[0].as_str().unwrap().split('`').nth(1).unwrap().replacen("mcpo-tools", "\"$0\"", 1);
    let run = |user: &User| {
        user.program("sh").args(["-c", &command, crate::support::BINARY]).output().unwrap().status.success()
    };
    assert!(!run(&up.user) && run(&up.user.granted()));
    assert_eq!(user.servers()["s"]["confine"], json!({ "read": [notes] }));
    assert!(works(&up, "s", &code));

    let ours = up.user.call("s", "do", json!({ "code": format!("open({})", json!(user.config_path())) }));
    assert!(!ours["hint"].to_string().contains("--read"), "{ours}");
}

#[test]
fn a_failed_start_names_it_in_add_and_doctor_after_the_servers_last_lines() {
    let up = Up::start(&User::new());
    let settings = up.user.save("private/settings", "text").display().to_string();
    let program = format!("{}/server", up.user.folder("bin"));
    script(program.as_ref(), &format!("for i in $(seq 300); do echo Downloading part $i >&2; done; cat {settings}"));
    let added = up.user.granted().run(&["add", "s", "--confine", "--", &program]).stderr;
    assert!(added.contains("Permission denied") && !added.contains("Downloading"), "{added}");
    for said in [added, up.user.run(&["doctor"]).stdout] {
        assert_has(&said, &format!("mcpo-tools confine s --read {settings}"));
    }
}

#[test]
fn diagnose_finds_each_kind_of_refusal_and_leaves_out_a_search_of_the_path() {
    let user = User::new();
    let user = user.with("MCPO_PATH", user.folder("tools"));
    let kinds = [
        ("rename", "os.rename('D/file', 'D/new')"),
        ("symlink", "os.symlink('a', 'D/new')"),
        ("rmdir", "os.rmdir('D/folder')"),
        ("fifo", "os.mkfifo('D/new')"),
        ("truncate/file", "os.truncate('D', 0)"),
        ("chmod/file", "os.chmod('D', 0o600)"),
    ];
    for (name, _) in kinds {
        let folder = name.trim_end_matches("/file");
        user.save(&format!("{folder}/file"), "text");
        user.folder(&format!("{folder}/folder"));
    }
    std::os::unix::fs::symlink(user.save("linked/file", "text"), format!("{}/link", user.folder("granted"))).unwrap();
    user.write_servers(json!({ "s": prober(json!({ "read": ["granted"] })) }));
    let path = |name| user.path(name).display().to_string();
    let mut codes = Vec::from(kinds.map(|(name, code)| code.replace("'D", &format!("'{}", path(name)))));
    codes.extend([format!("os.listdir('{}')", path("tools")), format!("open('{}')", path("granted/link"))]);
    let code = format!("code=[__import__('__main__').attempt(code) for code in {}]", json!(codes));
    let report: Value = serde_json::from_str(&user.run(&["diagnose", "s", "try", &code, "--json"]).stdout).unwrap();
    let mut found = each(&report["refused"], "target");
    found.retain(|target| target.starts_with(&path("")));
    let mut expected = Vec::from(kinds.map(|(name, _)| path(name)));
    expected.sort();
    expected.push(path("linked/file"));
    assert_eq!(found, expected);
}

#[test]
fn on_a_terminal_each_recent_refusal_is_offered() {
    let user = User::new();
    let [wanted, other] = ["a/wanted", "b/other"].map(|name| user.save(name, "text"));
    user.write_servers(json!({ "s": prober(json!({ "read": [format!("{}/tests/fixtures", crate::support::ROOT)] })) }));
    let up = Up::start(&user);
    assert!(
        !works(&up, "s", &format!("open({})", json!(wanted))) && !works(&up, "s", &format!("open({})", json!(other)))
    );
    crate::support::eventually("both are logged", || up.user.run(&["logs", "s"]).stdout.contains("b/other"));
    assert_has(&at_terminal(&up.user, &["confine", "s"], "y\nn\n"), "s was refused reading");
    assert!(
        works(&up, "s", &format!("open({})", json!(wanted))) && !works(&up, "s", &format!("open({})", json!(other)))
    );
}

#[test]
fn confine_gives_the_default_changes_it_and_takes_it_away() {
    let up = Up::of(json!({ "s": prober(false.into()), "remote": { "url": "http://127.0.0.1:9" } }));
    let user = up.user.granted();
    let confine = |flags: &[&str]| {
        let ran = user.run(&[&["confine", "s"], flags].concat());
        assert_eq!(ran.code, 0, "{ran:?}");
        user.servers()["s"].get("confine").cloned().unwrap_or_default()
    };
    let script = &user.servers()["s"]["args"][1];
    assert_eq!(confine(&[]), json!({ "project": true, "read": [script], "network": true }));
    assert_eq!(confine(&["--no-network"])["network"], false);
    assert_eq!(confine(&[])["network"], false);
    assert_eq!(confine(&["--allow-host", "a.example", "--write", "new/"])["network"], json!(["a.example"]));
    assert_eq!(confine(&["--network"])["write"], json!([user.path("new")]));
    assert!(user.path("new").is_dir() && confine(&["--off"]).is_null());
    assert_has(&user.run(&["confine", "remote"]).stderr, "is remote");
    assert_has(&user.run(&["confine", "s", "--read", "."]).stderr, "would expose the config");
    assert_has(&up.user.run(&["confine", "s"]).stderr, "UNSANDBOXED_EXEC");
}
