//! The version of a file from before an edit is kept privately, and never beside the file.

use std::{
    fs::{self, File},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use serde_json::json;

use crate::{
    connect::person,
    support::{User, assert_has, mode},
};

fn files_in(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect()
}

#[test]
fn a_token_that_an_edit_removes_is_left_only_in_a_private_backup() {
    let user = User::new().with("MCPO_CONFIG_PATH", "repository/mcp.json");
    let old = json!({ "mcpServers": { "a": { "command": "x", "env": { "TOKEN": "canary" } } } }).to_string();
    let config = user.save("repository/mcp.json", &old);
    fs::set_permissions(&config, fs::Permissions::from_mode(0o644)).unwrap();

    assert_eq!(user.remove("a")["ok"], true);
    assert_eq!(files_in(&user.path("repository")), [config]);
    assert_eq!(user.backups(), [old]);
    let folder = user.path("home/backups");
    assert_eq!([mode(&folder), mode(&files_in(&folder)[0])], [0o700, 0o600]);

    // A file has one backup, so the next edit takes the token out of that too.
    assert_eq!(user.upsert("b", json!({ "command": "x" }))["ok"], true);
    assert!(matches!(&user.backups()[..], [only] if !only.contains("canary")));
}

#[test]
fn connect_and_disconnect_leave_nothing_beside_the_clients_file() {
    let user = person();
    let file = user.save("me/.cursor/mcp.json", r#"{"mcpServers": {}}"#);
    for command in ["connect", "disconnect"] {
        let before = fs::read_to_string(&file).unwrap();
        assert_eq!(user.run(&[command, "cursor"]).code, 0);
        assert_eq!(files_in(&user.path("me/.cursor")), [file.as_path()]);
        assert!(user.backups().contains(&before), "{command}");
    }
}

#[test]
fn files_of_one_name_have_a_backup_each_and_the_oldest_backups_make_way() {
    let user = User::new();
    for age in 1..=60 {
        let file = File::open(user.save(&format!("home/backups/{age}"), &format!("{age} hours old"))).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_hours(age)).unwrap();
    }
    let configs = ["one", "two"].map(|name| {
        let old = json!({ "mcpServers": { name: { "command": "x" } } }).to_string();
        let config = user.save(&format!("{name}/same/config.json"), &old);
        assert_eq!(user.with("MCPO_CONFIG_PATH", config.display()).remove(name)["ok"], true);
        old
    });
    let backups = user.backups();
    assert_eq!(backups.len(), 50);
    assert!(configs.iter().all(|old| backups.contains(old)) && backups.contains(&"48 hours old".into()));
}

#[test]
fn a_backup_that_lies_beside_the_file_is_named_and_left_alone() {
    let user = User::new();
    user.write_servers(json!({}));
    let stray = user.save("config.json.bak", "canary");
    let warnings = user.upsert("a", json!({ "command": "x" }))["warnings"].take();
    assert_has(&warnings, "config.json.bak is an old backup");
    assert_has(&warnings, "home/backups");
    assert_eq!(fs::read_to_string(stray).unwrap(), "canary");

    let user = person();
    user.save("me/.cursor/mcp.json", "{}");
    let stray = user.save("me/.cursor/mcp.json.bak", "canary");
    assert_has(&user.run(&["connect", "cursor"]).stderr, "mcp.json.bak is an old backup");
    assert_eq!(fs::read_to_string(stray).unwrap(), "canary");
}

#[test]
fn doctor_names_the_backup_of_a_broken_config() {
    let user = User::new();
    user.write_servers(json!({}));
    user.upsert("a", json!({ "command": "x" }));
    fs::write(user.config_path(), "{").unwrap();
    assert_has(&user.run(&["doctor"]).stdout, files_in(&user.path("home/backups"))[0].to_str().unwrap());
}

#[cfg(target_os = "linux")]
#[test]
fn a_confined_server_can_neither_read_a_backup_nor_be_granted_the_folder() {
    use crate::support::{mcpo::scripted, up::Up};

    let user = User::new();
    let server = |confine| {
        let mut entry = scripted(json!({ "tools": [{ "name": "try" }] }));
        entry["confine"] = confine;
        entry
    };
    let greedy = server(json!({ "read": [user.path("home/backups")] }));
    user.write_servers(json!({ "s": server(true.into()), "greedy": greedy, "old": { "command": "x" } }));
    assert_eq!(user.remove("old")["ok"], true);

    let up = Up::start(&user);
    let code = format!("open({})", json!(files_in(&user.path("home/backups"))[0]));
    assert_eq!(up.user.call("s", "try", json!({ "code": code }))["body"]["raised"], "PermissionError");
    assert_has(&up.user.get_server("greedy", 60)["reason"], "would expose");
}
