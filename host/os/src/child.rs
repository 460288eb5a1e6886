//! What any child process is given, and how its output is kept.

use std::{
    env,
    ffi::OsString,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use mcpo_tools_shared::text::tail;
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    time::sleep,
};

/// How much of the end of a process's output a result holds.
pub const TAIL_CHARS: usize = 4000;
/// A line that never ends is taken in pieces of this size.
const BATCH_BYTES: usize = 64 << 10;
const BATCH_PAUSE: Duration = Duration::from_millis(2);
/// Variables that hold this program's own secrets.
pub const SECRET_VARIABLES: [&str; 4] = ["MCPO_API_KEY", "MCPO_SERVE_TOKEN", "MCPO_STORE_KEY", "MCPO_STORE_URL"];
/// Set for every child, so that a `serve` can tell that a gateway has started it.
pub const BEHIND_GATEWAY: &str = "STARTED_BY_MCPO_TOOLS";

/// This process's environment without its secrets. `key` may have been copied from another variable.
pub fn without_secrets(key: Option<&str>) -> Vec<(OsString, OsString)> {
    let is_secret = |(name, value): &(OsString, OsString)| {
        SECRET_VARIABLES.iter().any(|secret| name == secret) || key.is_some_and(|key| value == key)
    };
    env::vars_os().filter(|variable| !is_secret(variable)).collect()
}

/// What a child inherits: none of our settings, and so never our privilege.
pub fn environment(key: Option<&str>) -> Vec<(OsString, OsString)> {
    let mut variables = without_secrets(key);
    variables.retain(|(name, _)| !name.as_encoded_bytes().starts_with(b"MCPO_"));
    variables.push((BEHIND_GATEWAY.into(), "1".into()));
    variables
}

/// Hands over whole lines, as many at a time as have arrived. The pause after each batch bounds what a flood costs:
/// its writer has to wait for room in the pipe.
pub async fn each_batch(mut stream: impl AsyncRead + Unpin, mut visit: impl FnMut(&str)) {
    let mut unread = Vec::with_capacity(BATCH_BYTES);
    while stream.read_buf(&mut unread).await.is_ok_and(|read| read > 0) {
        let end = match memchr::memrchr(b'\n', &unread) {
            Some(last) => last + 1,
            None if unread.len() >= BATCH_BYTES => unread.len(),
            None => continue,
        };
        visit(&String::from_utf8_lossy(&unread[..end]));
        unread.drain(..end);
        sleep(BATCH_PAUSE).await;
    }
    if !unread.is_empty() {
        visit(&String::from_utf8_lossy(&unread));
    }
}

pub async fn each_line(stream: impl AsyncRead + Unpin, mut visit: impl FnMut(&str)) {
    each_batch(stream, |lines| lines.split_inclusive('\n').for_each(&mut visit)).await;
}

/// The end of what a process has written. Clones share the text.
#[derive(Clone, Default)]
pub struct Tail(Arc<Mutex<String>>);

impl Tail {
    fn kept(&self) -> MutexGuard<'_, String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn push(&self, line: &str) {
        let mut kept = self.kept();
        kept.push_str(tail(line, TAIL_CHARS));
        if kept.len() > 8 * TAIL_CHARS {
            *kept = tail(&kept, TAIL_CHARS).into();
        }
    }

    pub fn text(&self) -> String {
        tail(&self.kept(), TAIL_CHARS).into()
    }
}
