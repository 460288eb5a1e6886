//! The processes above this one.

use std::{fs, os::unix::process::parent_id};

/// Each one's command line, the nearest first. There are none where there is no `/proc`.
pub fn command_lines() -> impl Iterator<Item = Vec<String>> {
    let words = |pid| {
        let line = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        String::from_utf8_lossy(&line).split('\0').map(Into::into).collect()
    };
    std::iter::successors(Some(parent_id() as i32), |pid| parent_of(*pid)).map(words)
}

/// Whether this process has started that one, at any remove.
#[cfg(target_os = "linux")]
pub fn is_descendant(pid: i32) -> bool {
    const MAX_GENERATIONS: usize = 1000;
    let mut ancestors = std::iter::successors(parent_of(pid), |pid| parent_of(*pid)).take(MAX_GENERATIONS);
    ancestors.any(|pid| pid as u32 == std::process::id())
}

pub fn parent_of(pid: i32) -> Option<i32> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The parent is the second field after the name, which may hold any character.
    String::from_utf8_lossy(stat.rsplit(|byte| *byte == b')').next()?).split_whitespace().nth(1)?.parse().ok()
}
