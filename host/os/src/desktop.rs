//! The user's own browser.

use std::{
    env, io,
    path::PathBuf,
    process::{Command, Stdio},
};

use crate::files::expand_home;

/// A program and its first arguments. None of them is a shell.
const OPENER: &[&str] = match (cfg!(windows), cfg!(target_os = "macos")) {
    (true, _) => &["rundll32", "url.dll,FileProtocolHandler"],
    (_, true) => &["open"],
    _ => &["xdg-open"],
};

/// Whether a browser would open where this process's user can see it.
pub fn has_browser() -> bool {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    let has_desktop = by_system(is_set("DISPLAY") || is_set("WAYLAND_DISPLAY"), !is_set("SSH_CONNECTION"), true);
    has_desktop || is_set("BROWSER")
}

/// `BROWSER` names the program, if it is set. It is not waited for, since a browser stays open.
pub fn open_in_browser(address: &str) -> io::Result<()> {
    let (program, arguments) = match env::var_os("BROWSER").filter(|program| !program.is_empty()) {
        Some(chosen) => (chosen, &[][..]),
        None => (OPENER[0].into(), &OPENER[1..]),
    };
    let mut command = Command::new(program);
    command.args(arguments).arg(address);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(drop)
}

/// Where desktop programs keep their settings. `xdg` is the place on Linux.
pub fn settings_folder(xdg: PathBuf) -> PathBuf {
    if cfg!(target_os = "macos") { expand_home("~/Library/Application Support") } else { unless_windows(xdg) }
}

/// As `settings_folder`, for a program that uses the Linux location on macOS too.
pub fn unless_windows(xdg: PathBuf) -> PathBuf {
    env::var_os("APPDATA").filter(|_| cfg!(windows)).map_or(xdg, PathBuf::from)
}

/// The first of these on Linux, the second on macOS, and the third on Windows.
pub fn by_system<T>(linux: T, macos: T, windows: T) -> T {
    match (cfg!(windows), cfg!(target_os = "macos")) {
        (true, _) => windows,
        (_, true) => macos,
        _ => linux,
    }
}
