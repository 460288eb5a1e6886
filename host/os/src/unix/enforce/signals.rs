//! Lets a confined process signal only what its keeper has started, on a kernel whose Landlock cannot.

use std::{iter, path::Path, process};

use rustix::io::Errno;

use super::notification::{Notification, Verdict};
use crate::unix::ancestors::parent_of;

/// Each has its target as its first argument, which no thread can change once the call is made.
pub const CALLS: [i64; 5] =
    [libc::SYS_kill, libc::SYS_tkill, libc::SYS_tgkill, libc::SYS_rt_sigqueueinfo, libc::SYS_rt_tgsigqueueinfo];
const MAX_GENERATIONS: usize = 1000;

/// A group counts as its leader. The caller's own group, 0, has the keeper in it.
pub fn check(call: Notification) {
    let target = call.integer(0).saturating_abs();
    let mut ancestors = iter::successors(parent_of(target), |pid| parent_of(*pid)).take(MAX_GENERATIONS);
    call.answer(match ancestors.any(|pid| pid as u32 == process::id()) {
        true => Verdict::Continue,
        false if target == 0 || Path::new(&format!("/proc/{target}")).exists() => Verdict::Fail(Errno::PERM),
        false => Verdict::Fail(Errno::SRCH),
    });
}
