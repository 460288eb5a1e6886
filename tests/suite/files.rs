//! The config file survives whatever happens around an edit.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::fs::{MetadataExt, PermissionsExt, symlink},
    path::Path,
    sync::Once,
    time::SystemTime,
};

use serde_json::json;

use crate::support::{
    BINARY, Ran, User, assert_has,
    mock::{Mock, reply},
    mode, with_mounts,
};

#[test]
fn thirty_processes_at_once_leave_thirty_entries() {
    let user = User::new().granted().with("MCPO_CONFIG_PATH", "new/folder/config.json");
    user.run(&["servers"]);
    let adding: Vec<_> =
        (0..30).map(|index| user.command(&["add", &format!("s{index}"), "--", "x"]).spawn().unwrap()).collect();
    for child in adding {
        assert_eq!(Ran::from(child.wait_with_output().unwrap()).code, 0);
    }
    assert_eq!(user.invoke("mcpo_list_servers", json!({}))["servers"].as_array().unwrap().len(), 30);
    assert_eq!(mode(user.path("new/folder/config.json")), 0o600);
}

/// Sets the command of the server `s` under strace, and returns the trace.
fn traced_edit(user: &User, options: &[&str], command: &str) -> String {
    let trace = user.path("home/trace");
    let mut strace = user.program("strace");
    strace.args(["-f", "-o"]).arg(&trace).args(options).args([BINARY, "add", "s", "--", command]);
    strace.output().expect("this test needs strace");
    fs::read_to_string(trace).unwrap()
}

#[test]
#[ignore = "needs strace; .ci/run includes it"]
fn kill_9_at_any_moment_leaves_the_old_file_or_the_new_one() {
    let user = User::new().granted();
    user.write_servers(json!({ "large": { "command": "x".repeat(500_000) } }));
    user.run(&["servers"]);

    // Two rehearsals find the files that an edit touches beside the config, and its system calls on them.
    let trace = traced_edit(&user, &["--trace=%file"], "first");
    let folder = user.path("");
    let beside = |path: &&str| Path::new(path).starts_with(&folder) && !Path::new(path).starts_with(user.path("home"));
    let paths: BTreeSet<_> = trace.split('"').filter(beside).collect();
    let on_paths: Vec<_> = paths.iter().flat_map(|path| ["-P", path]).collect();
    let trace = traced_edit(&user, &on_paths, "second");
    let calls: BTreeSet<_> =
        trace.lines().filter_map(|line| line.split_once('(')?.0.split_whitespace().nth(1)).collect();
    assert!(calls.contains("write") && calls.iter().any(|call| call.starts_with("rename")), "{trace}");

    let mut written_when_killed = BTreeSet::new();
    for call in calls.iter().filter(|call| call.starts_with(char::is_alphabetic)) {
        for nth in 1.. {
            let before = user.servers();
            let command = format!("{call}{nth}");
            let kill = format!("--inject={call}:signal=KILL:when={nth}");
            let trace = traced_edit(&user, &[on_paths.as_slice(), &[&kill]].concat(), &command);
            let after = user.servers();
            assert!(
                after["large"] == before["large"] && (after["s"] == before["s"] || after["s"]["command"] == command)
            );
            if !trace.contains("killed by SIGKILL") {
                break;
            }
            written_when_killed.insert(after["s"] != before["s"]);
        }
    }
    assert_eq!(written_when_killed, [false, true].into());
    user.run(&["add", "s", "--", "last"]);
    let mut left: Vec<_> = fs::read_dir(user.path("")).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    left.sort();
    assert_eq!(left, ["config.json", "home"]);
}

#[test]
fn symlinks_mode_and_owner_survive_and_the_old_version_is_kept() {
    let user = User::new();
    let old = r#"{"mcpServers": {}}"#;
    let real = user.path("home/real.json");
    fs::write(&real, old).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    // Only root can give a file away; for anyone else the owner to keep is their own.
    std::os::unix::fs::chown(&real, Some(1234), Some(1234)).unwrap_or_default();
    let owner = |path| fs::metadata(path).map(|file| (file.uid(), file.gid())).unwrap();
    let original_owner = owner(real.clone());
    symlink("home/real.json", user.config_path()).unwrap();

    assert_eq!(user.upsert("a", json!({ "command": "x" }))["ok"], true);
    assert!(user.config_path().is_symlink() && user.servers()["a"].is_object());
    assert_eq!((mode(&real), owner(real)), (0o640, original_owner));
    assert_eq!(user.backups(), [old]);
}

#[test]
fn a_write_that_changes_nothing_touches_nothing() {
    let user = User::new();
    user.write_servers(json!({ "a": { "args": [], "command": "x" } }));
    let identity = || fs::metadata(user.config_path()).map(|file| (file.ino(), file.modified().unwrap())).unwrap();
    let before = identity();
    let result = user.upsert("a", json!({ "command": "x", "args": [] }));
    assert_eq!(
        (&result["action"], &result["restart_required"], identity()),
        (&json!("unchanged"), &json!(false), before)
    );
    assert!(user.backups().is_empty());

    let nowhere = user.with("MCPO_CONFIG_PATH", "new/config.json");
    assert!(nowhere.upsert("a", json!({}))["ok"] == false && !user.path("new").exists());
}

#[test]
#[ignore = "needs Linux user namespaces; .ci/run includes it"]
fn a_single_file_bind_mount_is_written_in_place_with_a_warning() {
    let user = User::new();
    user.write_servers(json!({ "old": { "command": "x".repeat(200) } }));
    let script = r#"touch inside.json; mount --bind config.json inside.json; export MCPO_CONFIG_PATH=inside.json
                    "$0" add new --json -- x; "$0" remove old"#;
    let ran = with_mounts(&user, script);
    assert_has(&format!("{ran:?}"), "will not reload");
    assert_has(&ran.stdout, r#""restart_required":true"#);
    assert_eq!(user.servers(), json!({ "new": { "command": "x" } }));
}

#[test]
#[ignore = "needs Linux user namespaces; .ci/run includes it"]
fn a_full_disk_leaves_the_old_file() {
    let user = User::new();
    user.write_servers(json!({ "old": { "command": "x" } }));
    let script = r#"mkdir small; mount -t tmpfs -o size=16k none small; cp config.json small; cat /dev/zero >small/rest || true
                    "$0" --config-path small/config.json add new -- x || true; cmp config.json small/config.json; ls -A small"#;
    let ran = with_mounts(&user, script);
    assert_has(&ran.stderr, "error: cannot write");
    assert_eq!((ran.code, ran.stdout.as_str()), (0, "config.json\nrest\n"));
}

#[test]
fn an_editors_save_during_an_edit_is_kept() {
    let user = User::new().with("MCPO_EDIT_WAIT_SECONDS", 0);
    user.write_servers(json!({}));
    let editor = user.clone();
    let once = Once::new();
    // The gateway is asked about each server between the edit's reading and its writing.
    let mock = Mock::raw(move |request, stream| {
        if request.second_word().starts_with("/added/") {
            once.call_once(|| editor.write_servers(json!({ "typed": { "command": "x" } })));
        }
        reply(stream, 404, "")
    });
    user.with("MCPO_BASE_URL", &mock.url).upsert("added", json!({ "command": "y" }));
    assert_eq!(user.servers(), json!({ "typed": { "command": "x" }, "added": { "command": "y" } }));
}

#[test]
fn a_copy_that_a_killed_process_left_is_swept_away() {
    let user = User::new();
    let left = user.path("home/staged/mcpo-tools-killed");
    fs::create_dir_all(&left).unwrap();
    fs::File::open(&left).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(user.with("TMPDIR", "/no/such/folder").upsert("a", json!({ "command": "x" }))["ok"], true);
    assert_eq!(fs::read_dir(user.path("home/staged")).unwrap().count(), 0);
}
