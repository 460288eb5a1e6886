//! Python, pip and mcpo processes: all that runs outside the sandbox.

mod install;
mod process;
mod python;

use std::{
    env,
    ffi::{OsStr, OsString},
    io,
};

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

pub use self::{
    install::{install, prove},
    process::{Launch, Process},
    python::Python,
};

/// Variables that hold this program's own secrets, which no child gets.
const SECRET_VARIABLES: [&str; 2] = ["MCPO_API_KEY", "MCPO_SERVE_TOKEN"];

/// The environment that children get.
pub fn child_environment(key: Option<&str>) -> Vec<(OsString, OsString)> {
    // The key may have been copied from another variable.
    let secret = |name: &OsStr, value: &OsStr| {
        SECRET_VARIABLES.iter().any(|secret| name == *secret) || key.is_some_and(|key| value == key)
    };
    env::vars_os().filter(|(name, value)| !secret(name, value)).collect()
}

/// The last `chars` characters.
pub fn tail(text: &str, chars: usize) -> &str {
    text.char_indices().rev().take(chars).last().map_or("", |(start, _)| &text[start..])
}

pub fn new_key() -> io::Result<String> {
    let random = || getrandom::u64().map_err(|error| io::Error::other(error.to_string()));
    Ok(format!("{:016x}{:016x}{:016x}", random()?, random()?, random()?))
}

/// Calls `visit` with each line, or each 64 KiB of an endless one.
pub async fn each_line(stream: impl AsyncRead + Unpin, mut visit: impl FnMut(&str)) {
    let (mut reader, mut line) = (BufReader::new(stream), Vec::new());
    while (&mut reader).take(64 << 10).read_until(b'\n', &mut line).await.is_ok_and(|read| read > 0) {
        visit(&String::from_utf8_lossy(&line));
        line.clear();
    }
}
