//! Reads the system calls that name a path.

use std::{fs, os::fd::OwnedFd, path::PathBuf};

use rustix::{
    fs::{Mode, OFlags},
    io::Errno,
};

use super::notification::Notification;

pub const CALLS: &[i64] = &[
    libc::SYS_openat,
    libc::SYS_openat2,
    libc::SYS_execve,
    libc::SYS_truncate,
    libc::SYS_mkdirat,
    libc::SYS_mknodat,
    libc::SYS_symlinkat,
    libc::SYS_unlinkat,
    libc::SYS_linkat,
    libc::SYS_renameat2,
    #[cfg(not(target_arch = "riscv64"))]
    libc::SYS_renameat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_open,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_creat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_mkdir,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_mknod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_symlink,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_unlink,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_rmdir,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_link,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_rename,
];

/// The paths are absolute, and may still lead through links.
pub enum PathCall {
    Open {
        path: PathBuf,
        flags: OFlags,
        mode: Mode,
    },
    Run(PathBuf),
    Truncate(PathBuf),
    MakeFolder(PathBuf),
    /// Makes a symbolic link, a pipe or the like.
    MakeNode(PathBuf),
    Remove(PathBuf),
    Link {
        from: PathBuf,
        to: PathBuf,
    },
    Rename {
        from: PathBuf,
        to: PathBuf,
        flags: u32,
    },
}

/// A call that the supervisor has carried out.
pub enum Done {
    Opened(OwnedFd),
    Changed,
}

/// `None` if the call is not the supervisor's to carry out.
pub type Outcome = Option<Result<Done, Errno>>;

impl PathCall {
    /// `None` if its arguments cannot be read, or if Landlock does not govern it.
    pub fn read(call: &Notification) -> Option<Self> {
        let absolute = |folder: Option<usize>, place: usize| match call.text(place)? {
            path if path.is_absolute() => Some(path),
            path => Some(fs::read_link(call.start_path(folder)).ok()?.join(path)),
        };
        let path = |place| absolute(None, place);
        // A folder's descriptor comes before the path.
        let path_at = |place: usize| absolute(Some(place - 1), place);
        let open = |path: PathBuf, flags: i32, mode: i32| {
            let flags = OFlags::from_bits_retain(flags as u32);
            (!flags.contains(OFlags::PATH)).then(|| Self::Open { path, flags, mode: Mode::from_raw_mode(mode as u32) })
        };
        Some(match call.number {
            libc::SYS_openat => open(path_at(1)?, call.integer(2), call.integer(3))?,
            libc::SYS_openat2 => {
                // Its `open_how` starts with the flags and the mode.
                let how = call.read(2, 16)?;
                let field = |at: usize| Some(u64::from_ne_bytes(*how.get(at..)?.first_chunk()?) as i32);
                open(path_at(1)?, field(0)?, field(8)?)?
            }
            libc::SYS_execve => Self::Run(path(0)?),
            libc::SYS_truncate => Self::Truncate(path(0)?),
            libc::SYS_mkdirat => Self::MakeFolder(path_at(1)?),
            libc::SYS_mknodat => Self::MakeNode(path_at(1)?),
            libc::SYS_symlinkat => Self::MakeNode(path_at(2)?),
            libc::SYS_unlinkat => Self::Remove(path_at(1)?),
            libc::SYS_linkat => Self::Link { from: path_at(1)?, to: path_at(3)? },
            libc::SYS_renameat2 => Self::Rename { from: path_at(1)?, to: path_at(3)?, flags: call.integer(4) as u32 },
            #[cfg(not(target_arch = "riscv64"))]
            libc::SYS_renameat => Self::Rename { from: path_at(1)?, to: path_at(3)?, flags: 0 },
            #[cfg(target_arch = "x86_64")]
            libc::SYS_open => open(path(0)?, call.integer(1), call.integer(2))?,
            #[cfg(target_arch = "x86_64")]
            libc::SYS_creat => open(path(0)?, libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC, call.integer(1))?,
            #[cfg(target_arch = "x86_64")]
            libc::SYS_mkdir => Self::MakeFolder(path(0)?),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_mknod => Self::MakeNode(path(0)?),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_symlink => Self::MakeNode(path(1)?),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_unlink | libc::SYS_rmdir => Self::Remove(path(0)?),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_link => Self::Link { from: path(0)?, to: path(1)? },
            #[cfg(target_arch = "x86_64")]
            libc::SYS_rename => Self::Rename { from: path(0)?, to: path(1)?, flags: 0 },
            _ => return None,
        })
    }

    pub fn closes_on_exec(&self) -> bool {
        matches!(self, Self::Open { flags, .. } if flags.contains(OFlags::CLOEXEC))
    }
}

pub fn is_for_writing(flags: OFlags) -> bool {
    flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::TRUNC)
}
