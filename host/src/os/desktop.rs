//! The user's own browser.

use std::path::PathBuf;
use std::{
    env, io,
    process::{Command, Stdio},
};

use super::files::expand_home;

const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

/// `BROWSER` names the program, if it is set. It is not waited for, since a browser stays open.
pub fn open_in_browser(address: &str) -> io::Result<()> {
    let chosen = env::var_os("BROWSER").filter(|program| !program.is_empty());
    let mut command = Command::new(chosen.unwrap_or_else(|| OPENER.into()));
    command.arg(address).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(drop)
}

/// Where desktop programs keep their settings. `xdg` is the place on Linux.
pub fn settings_folder(xdg: PathBuf) -> PathBuf {
    if cfg!(target_os = "macos") { expand_home("~/Library/Application Support") } else { xdg }
}
