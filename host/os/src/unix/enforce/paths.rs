//! Reports the paths that Landlock is about to refuse. seccomp does not see that verdict, so each path is compared with
//! the grants. Nothing is allowed or refused on the word of this.

use std::{
    collections::BTreeSet,
    ffi::{CStr, OsStr},
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use super::notification::{Notification, report};
use crate::confinement::{Confinement, Denial};

const MAX_REPORTS: usize = 1000;

#[derive(Clone, Copy)]
enum Use {
    /// With flags in the argument after the path.
    Open,
    Run,
    Create,
    /// Takes a name out of its folder.
    Remove,
}

pub struct PathCall {
    pub number: i64,
    /// The place of the path. A folder's descriptor comes before it, unless it is the first.
    place: usize,
    usage: Use,
}

const fn call(number: i64, place: usize, usage: Use) -> PathCall {
    PathCall { number, place, usage }
}

pub const CALLS: &[PathCall] = &[
    call(libc::SYS_openat, 1, Use::Open),
    call(libc::SYS_execve, 0, Use::Run),
    call(libc::SYS_mkdirat, 1, Use::Create),
    call(libc::SYS_unlinkat, 1, Use::Remove),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_open, 0, Use::Open),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_mkdir, 0, Use::Create),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_unlink, 0, Use::Remove),
];

pub struct PathWatch {
    confinement: Confinement,
    reported: BTreeSet<(&'static str, PathBuf)>,
}

impl PathWatch {
    pub fn new(confinement: &Confinement) -> Self {
        Self { confinement: confinement.clone(), reported: BTreeSet::new() }
    }

    pub fn note(&mut self, call: &Notification) {
        let Some((key, path)) = wanted(call) else { return };
        let Confinement { read, write, .. } = &self.confinement;
        let mut grants = write.iter().chain(read.iter().filter(|_| key == Denial::READ));
        if !grants.any(|granted| path.starts_with(granted))
            && self.reported.len() < MAX_REPORTS
            && self.reported.insert((key, path.clone()))
        {
            report(key, path.to_string_lossy().into());
        }
    }
}

/// The real path that the call needs, and what for. `None` if it would fail unconfined too.
fn wanted(call: &Notification) -> Option<(&'static str, PathBuf)> {
    let PathCall { place, usage, .. } = *CALLS.iter().find(|known| known.number == call.number)?;
    let bytes = call.read(place, libc::PATH_MAX as usize)?;
    let given = Path::new(OsStr::from_bytes(CStr::from_bytes_until_nul(&bytes).ok()?.to_bytes()));
    let starts_at_cwd = place == 0 || call.integer(0) == libc::AT_FDCWD;
    let start = if starts_at_cwd { format!("/proc/{}/cwd", call.thread) } else { call.descriptor_path(0) };
    let path = fs::read_link(start).unwrap_or_default().join(given);
    // These name another object in each process.
    if ["/proc/self", "/proc/thread-self", "/dev/fd", "/dev/tty"].iter().any(|own| path.starts_with(own)) {
        return None;
    }
    let has = |flags| call.integer(place + 1) & flags != 0;
    let real = fs::canonicalize(&path).ok();
    let folder = || fs::canonicalize(path.parent()?).ok();
    match (usage, real) {
        (Use::Open, _) if has(libc::O_PATH) => None,
        (Use::Open, None) if has(libc::O_CREAT) => Some((Denial::WRITE, folder()?)),
        (Use::Open, Some(real)) if has(libc::O_WRONLY | libc::O_RDWR) => Some((Denial::WRITE, real)),
        (Use::Open | Use::Run, Some(real)) => Some((Denial::READ, real)),
        (Use::Create, None) | (Use::Remove, Some(_)) => Some((Denial::WRITE, folder()?)),
        _ => None,
    }
}
