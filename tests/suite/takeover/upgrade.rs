//! The binary is replaced while a client and its gateway run.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::json;

use super::{Down, gateway_of, server_pid};
use crate::support::{BINARY, User, client::Client, questioning::user_with, up::processes};

/// Through a child, because a file that this process has had open may still be busy in a fork.
fn install(user: &User, folder: &str) -> PathBuf {
    let path = Path::new(&user.folder(folder)).join("mcpo-tools");
    assert!(Command::new("cp").arg("--remove-destination").arg(BINARY).arg(&path).status().unwrap().success());
    path
}

/// Linux adds " (deleted)" to the path of a file that has been replaced.
fn program_of(pid: u64) -> PathBuf {
    fs::read_link(format!("/proc/{pid}/exe")).unwrap()
}

#[test]
fn a_gateway_keeps_its_release_for_its_keepers_and_the_next_gateway_is_the_installed_one() {
    let user = user_with(json!({}));
    let _down = Down(&user);
    let installed = install(&user, "bin");
    let mut client = Client::spawn(user.program(installed.to_str().unwrap()).args(["serve", "--up"]));
    let first = server_pid(&mut client);

    install(&user, "bin");
    user.run(&["restart", "fx"]);
    let restarted = server_pid(&mut client);
    assert_ne!(restarted, first);
    let keeper = processes().into_iter().find(|process| process.0 == restarted).unwrap().1;
    assert_eq!(program_of(keeper), Path::new(&format!("{} (deleted)", installed.display())));

    assert_eq!(user.run(&["down"]).code, 0);
    assert_eq!(program_of(gateway_of(server_pid(&mut client))), installed);

    // With no release installed, the client's own is better than none.
    fs::remove_file(&installed).unwrap();
    assert_eq!(user.run(&["down"]).code, 0);
    server_pid(&mut client);
}

#[test]
fn a_link_on_the_search_path_is_followed_to_the_new_release() {
    let user = user_with(json!({}));
    let _down = Down(&user);
    let folder = user.folder("bin");
    let link = Path::new(&folder).join("mcpo-tools");
    symlink(install(&user, "old"), &link).unwrap();
    let searching = user.with("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
    let mut client = Client::spawn(searching.program("mcpo-tools").args(["serve", "--up"]));
    server_pid(&mut client);

    let new = install(&user, "new");
    fs::remove_file(&link).unwrap();
    symlink(&new, &link).unwrap();
    assert_eq!(user.run(&["down"]).code, 0);
    assert_eq!(program_of(gateway_of(server_pid(&mut client))), new);
}
