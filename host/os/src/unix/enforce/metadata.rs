//! Changes of a file's mode, owner, times and extended attributes, which Landlock does not govern.
//!
//! The supervisor opens the file, checks where it really is, and makes the change on that very object. So the process
//! cannot swap the path afterwards.

use std::{
    fs,
    os::fd::{AsRawFd, OwnedFd},
    path::{Path, PathBuf},
};

use rustix::{
    fs::{
        AtFlags, CWD, FileType, Gid, Mode, OFlags, Timespec, Timestamps, UTIME_NOW, Uid, XattrFlags, chmod, chownat,
        fstat, open, removexattr, setxattr, utimensat,
    },
    io::Errno,
};

use super::notification::Notification;

/// libc does not name this call on every target. From 424 on, a call has one number on all of them.
const FCHMODAT2: i64 = 452;
/// `setxattrat`, `removexattrat` and `file_setattr`. Programs do without them, as they must before Linux 6.13.
pub const NEWER_CALLS: &[i64] = &[463, 466, 469];
/// `FS_IOC_SETFLAGS`, `FS_IOC_SETVERSION` with ext4's own number, `FS_IOC_FSSETXATTR`, `FS_IOC_ENABLE_VERITY` and
/// `FS_IOC_SET_ENCRYPTION_POLICY`. They work on a file that is open only for reading, so they are always refused.
pub const IOCTLS: [u32; 6] = [0x4008_6602, 0x4008_7602, 0x4008_6604, 0x401c_5820, 0x4080_6685, 0x800c_6613];
const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;

pub const CALLS: &[i64] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utime,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utimes,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_futimesat,
];

/// How a call names its file, from its first argument on.
enum Target {
    Descriptor,
    Path,
    /// A path whose last link is not followed.
    Link,
    /// A folder's descriptor and a path, with these `AT_` flags.
    At(i32),
}

/// What a call changes, with the place of the first argument that says how.
enum Change {
    Mode(usize),
    Owner(usize),
    /// With the nanoseconds in each unit of a time's second field, or `None` if it has only seconds.
    Times(usize, Option<i64>),
    SetAttribute,
    RemoveAttribute,
}

fn describe(call: &Notification) -> Option<(Target, Change)> {
    Some(match call.number {
        libc::SYS_fchmod => (Target::Descriptor, Change::Mode(1)),
        libc::SYS_fchmodat => (Target::At(0), Change::Mode(2)),
        FCHMODAT2 => (Target::At(call.integer(3)), Change::Mode(2)),
        libc::SYS_fchown => (Target::Descriptor, Change::Owner(1)),
        libc::SYS_fchownat => (Target::At(call.integer(4)), Change::Owner(2)),
        libc::SYS_utimensat => (Target::At(call.integer(3)), Change::Times(2, Some(1))),
        libc::SYS_setxattr => (Target::Path, Change::SetAttribute),
        libc::SYS_lsetxattr => (Target::Link, Change::SetAttribute),
        libc::SYS_fsetxattr => (Target::Descriptor, Change::SetAttribute),
        libc::SYS_removexattr => (Target::Path, Change::RemoveAttribute),
        libc::SYS_lremovexattr => (Target::Link, Change::RemoveAttribute),
        libc::SYS_fremovexattr => (Target::Descriptor, Change::RemoveAttribute),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chmod => (Target::Path, Change::Mode(1)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chown => (Target::Path, Change::Owner(1)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_lchown => (Target::Link, Change::Owner(1)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_utime => (Target::Path, Change::Times(1, None)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_utimes => (Target::Path, Change::Times(1, Some(1000))),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_futimesat => (Target::At(0), Change::Times(2, Some(1000))),
        _ => return None,
    })
}

/// Makes the change if `is_granted` says so of the file's real path.
pub fn change(call: &Notification, is_granted: impl FnOnce(&Path) -> bool) -> Result<(), Errno> {
    let (target, change) = describe(call).ok_or(Errno::NOSYS)?;
    let object = open_target(call, target)?;
    let handle = PathBuf::from(format!("/proc/self/fd/{}", object.as_raw_fd()));
    let real = fs::read_link(&handle).map_err(|_| Errno::ACCESS)?;
    let about = fstat(&object)?;
    // A pipe, or a file that has no name any more, is of no concern to anyone else.
    let is_nameless = about.st_nlink == 0 || !real.is_absolute();
    // The process may write `/dev/null`, which is not its own for that.
    let is_device = matches!(FileType::from_raw_mode(about.st_mode), FileType::CharacterDevice | FileType::BlockDevice);
    if !call.is_waiting() || is_device || !(is_nameless || is_granted(&real)) {
        return Err(Errno::ACCESS);
    }
    let attribute = || call.text(1).ok_or(Errno::FAULT);
    match change {
        Change::Mode(place) => chmod(&handle, Mode::from_raw_mode(call.integer(place) as u32)),
        Change::Owner(place) => {
            let id = |place| Some(call.integer(place) as u32).filter(|id| *id != u32::MAX);
            chownat(&object, "", id(place).map(Uid::from_raw), id(place + 1).map(Gid::from_raw), AtFlags::EMPTY_PATH)
        }
        Change::Times(place, unit) => {
            utimensat(CWD, &handle, &times(call, place, unit).ok_or(Errno::FAULT)?, AtFlags::empty())
        }
        Change::SetAttribute => {
            let length = usize::try_from(call.arguments[3]).ok().filter(|length| *length <= MAX_ATTRIBUTE_BYTES);
            let value = call.read(2, length.ok_or(Errno::TOOBIG)?).ok_or(Errno::FAULT)?;
            setxattr(&handle, attribute()?, &value, XattrFlags::from_bits_retain(call.integer(4) as u32))
        }
        Change::RemoveAttribute => removexattr(&handle, attribute()?),
    }
}

fn open_target(call: &Notification, target: Target) -> Result<OwnedFd, Errno> {
    let opened = |path: PathBuf, flags| open(path, OFlags::PATH | OFlags::CLOEXEC | flags, Mode::empty());
    let (folder, place, flags) = match target {
        Target::Descriptor => return opened(call.descriptor_path(0).into(), OFlags::empty()).map_err(|_| Errno::BADF),
        Target::Path => (None, 0, 0),
        Target::Link => (None, 0, libc::AT_SYMLINK_NOFOLLOW),
        // `futimens` gives no path.
        Target::At(_) if call.arguments[1] == 0 => return open_target(call, Target::Descriptor),
        Target::At(flags) => (Some(0), 1, flags),
    };
    let path = call.text(place).ok_or(Errno::ACCESS)?;
    if path.as_os_str().is_empty() {
        let is_meant = flags & libc::AT_EMPTY_PATH != 0;
        return if is_meant { opened(call.start_path(folder), OFlags::empty()) } else { Err(Errno::NOENT) };
    }
    let path = match path.strip_prefix("/proc/self") {
        Ok(own) => Path::new("/proc").join(call.thread.to_string()).join(own),
        Err(_) => call.start_path(folder).join(path),
    };
    opened(path, if flags & libc::AT_SYMLINK_NOFOLLOW == 0 { OFlags::empty() } else { OFlags::NOFOLLOW })
}

/// Reads the times of last access and last change. With no pointer, both are now.
fn times(call: &Notification, place: usize, unit: Option<i64>) -> Option<Timestamps> {
    let fields = if unit.is_some() { 2 } else { 1 };
    let time = |which: usize| {
        if call.arguments[place] == 0 {
            return Some(Timespec { tv_sec: 0, tv_nsec: UTIME_NOW });
        }
        let bytes = call.read(place, 2 * fields * size_of::<i64>())?;
        let field = |at: usize| {
            Some(i64::from_ne_bytes(*bytes.get((which * fields + at) * size_of::<i64>()..)?.first_chunk()?))
        };
        let tv_nsec = if let Some(unit) = unit { field(1)?.checked_mul(unit)? } else { 0 };
        Some(Timespec { tv_sec: field(0)?, tv_nsec })
    };
    Some(Timestamps { last_access: time(0)?, last_modification: time(1)? })
}
