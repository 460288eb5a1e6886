//! Lets a confined process signal only what its keeper has started, on a kernel whose Landlock cannot.

use std::path::Path;

use rustix::io::Errno;

use super::notification::{Notification, Verdict};
use crate::unix::ancestors::is_descendant;

/// Each has its target as its first argument, which no thread can change once the call is made.
pub const CALLS: [i64; 5] =
    [libc::SYS_kill, libc::SYS_tkill, libc::SYS_tgkill, libc::SYS_rt_sigqueueinfo, libc::SYS_rt_tgsigqueueinfo];

/// A group counts as its leader. The caller's own group, 0, has the keeper in it.
pub fn check(call: Notification) {
    let target = call.integer(0).saturating_abs();
    call.answer(match is_descendant(target) {
        true => Verdict::Continue,
        false if target == 0 || Path::new(&format!("/proc/{target}")).exists() => Verdict::Fail(Errno::PERM),
        false => Verdict::Fail(Errno::SRCH),
    });
}
