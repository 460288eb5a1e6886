//! Stored files that are links.

use std::{fs, os::unix::fs::symlink};

use serde_json::json;

use crate::{
    support::{User, assert_has, eventually, up::Up},
    team::{
        add_key,
        personal::{per_user, set_secret},
        send,
    },
};

#[test]
fn an_edit_follows_a_link_so_a_removed_key_stops_working_on_both() {
    let admin = User::new();
    admin.write_servers(json!({ "s": per_user() }));
    let key = add_key(&admin, "a", &[]);
    set_secret(&admin, &["--user", "a"], "first-value");
    let replica = User::bare().with("MCPO_CONFIG_PATH", admin.config_path().display());
    let files = ["home/keys.json", "home/secrets.json"];
    for file in files {
        symlink(admin.path(file), replica.path(file)).unwrap();
    }
    let gateways = [&admin, &replica].map(Up::start);
    let statuses =
        || gateways.each_ref().map(|up| send(up, &key, "GET /s/openapi.json", json!({})).second_word().to_owned());
    assert_eq!(statuses(), ["200"; 2]);

    set_secret(&replica, &[], "second-value");
    assert_has(&fs::read_to_string(admin.path("home/secrets.json")).unwrap(), "second-value");
    assert_eq!(replica.granted().run(&["key", "remove", "a"]).code, 0);
    eventually("both refuse the key", || statuses() == ["403"; 2]);
    assert!(files.iter().all(|file| replica.path(file).is_symlink()));
}
