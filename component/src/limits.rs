//! Bounds on input. Past one, the answer is `too_large`.

use std::time::Duration;

use mcpo_tools_shared::{Code, Error, Result};

pub use mcpo_tools_shared::limits::{ENV_FILE_BYTES, INPUT_BYTES};

const MIB: usize = 1 << 20;

/// Bytes of one HTTP reply.
pub const REPLY_BYTES: usize = 64 * MIB;
/// Levels of arrays and objects.
pub const NESTING: usize = 128;
/// Characters of a search query. Ranking takes time and memory for each of its words and each tool.
const QUERY_CHARS: usize = 2000;
/// Servers that a config may ask to have started. Each takes memory to plan, however short its entry.
pub const SERVERS: usize = 100_000;
/// Values and words in the part of one entry that says how to start it, for the same reason.
pub const ENTRY_PIECES: usize = 100_000;

/// A wait that a caller gave in seconds. One that is negative or no number is no wait.
pub fn wait_of(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX)
}

pub fn too_many_bytes(what: &str, limit: usize) -> Error {
    Code::TooLarge.because(format!("{what} is over the limit of {} MiB", limit / MIB))
}

pub fn too_deep(what: &str) -> Error {
    Code::TooLarge.because(format!("{what} is nested deeper than the limit of {NESTING} levels"))
}

pub fn check_input(what: &str, text: &str) -> Result<()> {
    if text.len() > INPUT_BYTES {
        return Err(too_many_bytes(what, INPUT_BYTES));
    }
    Ok(())
}

pub fn check_query(query: &str) -> Result<()> {
    if query.chars().nth(QUERY_CHARS).is_some() {
        return Err(Code::TooLarge
            .because(format!("the query is over the limit of {QUERY_CHARS} characters"))
            .hint("Search with a few words about one step of the task."));
    }
    Ok(())
}
