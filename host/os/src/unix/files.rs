//! Files, with modes and owners.

use std::{
    fs::{self, DirBuilder, File, OpenOptions, Permissions},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown},
    path::{Path, PathBuf},
};

use percent_encoding::{AsciiSet, CONTROLS};
use tempfile::TempDir;

pub const UNFIT_FOR_NAMES: AsciiSet = CONTROLS.add(b'/').add(b'\\');

pub fn create_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn temporary_folder(parent: &Path, prefix: &str) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(prefix).permissions(Permissions::from_mode(0o700)).tempdir_in(parent)
}

pub fn create_new(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).create_new(true).mode(0o600).open(path)
}

pub fn open_to_append(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).mode(0o600).open(path)
}

/// Whether this user owns the path, and no one else can write it.
pub fn is_own(path: &Path) -> io::Result<bool> {
    let metadata = fs::metadata(path)?;
    Ok(metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0)
}

pub fn check_writable(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::access(path, rustix::fs::Access::WRITE_OK)?)
}

/// Gives an open file the mode and owner of the one at `model`.
pub fn copy_rights(model: &Path, file: &File) -> io::Result<()> {
    let model = fs::metadata(model)?;
    let own = file.metadata()?;
    if (own.uid(), own.gid()) != (model.uid(), model.gid()) {
        fchown(file, Some(model.uid()), Some(model.gid()))?;
    }
    file.set_permissions(model.permissions())
}

/// Changes whenever a file does, but for two writes within one tick of the clock.
#[derive(Clone, Copy, PartialEq)]
pub struct Fingerprint(u64, u64, i64, i64);

/// `None` if there is no such file.
pub fn fingerprint(path: &Path) -> Option<Fingerprint> {
    let file = fs::metadata(path).ok()?;
    Some(Fingerprint(file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

/// The room that is left on the disk that holds `path`.
pub fn free_bytes(path: &Path) -> io::Result<u64> {
    let disk = rustix::fs::statvfs(path)?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// The path as WASI spells it.
pub fn with_slashes(path: &Path) -> PathBuf {
    path.into()
}

/// Whether `object` is the file at `path` itself, and not one that a link there leads to. Only Linux can say.
pub fn is_open_at(object: &impl std::os::fd::AsRawFd, path: &Path) -> bool {
    std::fs::read_link(format!("/proc/self/fd/{}", object.as_raw_fd())).is_ok_and(|real| real == path)
}
