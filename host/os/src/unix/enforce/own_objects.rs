//! Opens what belongs to the confined processes, but lies among the objects of all others: their own folders in `/proc`,
//! and the terminals that they have made. A Landlock rule could grant only all of those, or none.

use std::{
    fs,
    os::fd::OwnedFd,
    path::{Path, PathBuf},
};

use rustix::fs::{self as system, CWD, Mode, OFlags, ResolveFlags, openat2};

use super::{
    notification::Notification,
    path_calls::{Done, Outcome, PathCall, is_for_writing},
};
use crate::unix::ancestors::is_descendant;

/// The files of `/proc` that a process sets for itself.
const WRITABLE: [&str; 2] = ["comm", "oom_score_adj"];

pub fn open(call: &Notification, request: &PathCall) -> Outcome {
    let PathCall::Open { path, flags, .. } = request else { return None };
    let object = match (path.strip_prefix("/proc"), path.strip_prefix("/dev/pts")) {
        (Ok(rest), _) => process_file(call, rest, *flags)?,
        (_, Ok(number)) => terminal(call, number.to_str()?.parse().ok()?, *flags)?,
        _ => return None,
    };
    Some(Ok(Done::Opened(object)))
}

/// `path` starts below `/proc`.
fn process_file(call: &Notification, path: &Path, flags: OFlags) -> Option<OwnedFd> {
    if is_for_writing(flags) && !WRITABLE.iter().any(|name| path.ends_with(name)) {
        return None;
    }
    let mut parts = path.iter();
    let (pid, inner): (i32, PathBuf) = match parts.next()?.to_str()? {
        "self" => (process_of(call.thread)?, parts.collect()),
        "thread-self" => (call.thread as i32, parts.collect()),
        // These two are links into `self`.
        "mounts" | "net" => (call.thread as i32, path.into()),
        number => (number.parse().ok()?, parts.collect()),
    };
    let folder = system::open(format!("/proc/{pid}"), OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()?;
    // The folder stays that of the process which had the id when it was opened, so the check comes after.
    if !is_descendant(pid) {
        return None;
    }
    // `exe`, `cwd` and `fd` lead to other files, on which Landlock decides.
    let within = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS | ResolveFlags::NO_XDEV;
    let flags = flags & (OFlags::RWMODE | OFlags::DIRECTORY | OFlags::NONBLOCK);
    openat2(folder, inner, flags | OFlags::CLOEXEC, Mode::empty(), within).ok()
}

fn process_of(thread: u32) -> Option<i32> {
    let status = fs::read(format!("/proc/{thread}/status")).ok()?;
    String::from_utf8_lossy(&status).lines().find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok())
}

/// A terminal is the caller's if the caller has its other end open.
fn terminal(call: &Notification, number: u32, flags: OFlags) -> Option<OwnedFd> {
    let mark = format!("tty-index:\t{number}");
    let is_own = || {
        let mut descriptors = fs::read_dir(format!("/proc/{}/fdinfo", call.thread)).into_iter().flatten().flatten();
        descriptors
            .any(|about| fs::read_to_string(about.path()).is_ok_and(|text| text.lines().any(|line| line == mark)))
    };
    if !is_own() {
        return None;
    }
    let flags = (flags & (OFlags::RWMODE | OFlags::NONBLOCK)) | OFlags::NOCTTY | OFlags::CLOEXEC;
    let terminal = system::openat(CWD, format!("/dev/pts/{number}"), flags, Mode::empty()).ok()?;
    // The number may have gone to another terminal in between. Now that it is open, it cannot.
    is_own().then_some(terminal)
}
