//! Files, with access lists.

use std::{
    fs::{self, File, OpenOptions},
    io,
    os::windows::{
        fs::MetadataExt,
        io::{HandleOrInvalid, OwnedHandle},
    },
    path::{Path, PathBuf},
    ptr::null_mut,
};

use percent_encoding::{AsciiSet, CONTROLS};
use tempfile::TempDir;
use windows_sys::Win32::Storage::FileSystem::{
    CREATE_NEW, CreateDirectoryW, CreateFileW, FILE_ATTRIBUTE_NORMAL, FILE_GENERIC_READ, FILE_GENERIC_WRITE,
    FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, FILE_WRITE_DATA, GetDiskFreeSpaceExW, OPEN_ALWAYS, WRITE_DAC,
};

use super::rights::{Rights, check, wide};

pub const UNFIT_FOR_NAMES: AsciiSet =
    CONTROLS.add(b'/').add(b'\\').add(b':').add(b'*').add(b'?').add(b'"').add(b'<').add(b'>').add(b'|');

pub fn create_folder(path: &Path) -> io::Result<()> {
    if path.as_os_str().is_empty() || path.is_dir() {
        return Ok(());
    }
    path.parent().map_or(Ok(()), create_folder)?;
    let name = wide(path)?;
    let rights = Rights::private()?;
    // SAFETY: the name ends with a NUL, and the rights outlive the call.
    let created = check(unsafe { CreateDirectoryW(name.as_ptr(), &rights.attributes()) });
    // Another process may have been quicker.
    if path.is_dir() { Ok(()) } else { created }
}

/// The folder inherits the rights of its parent, which is ours or the user's own folder for temporary files.
pub fn temporary_folder(parent: &Path, prefix: &str) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(prefix).tempdir_in(parent)
}

pub fn create_new(path: &Path) -> io::Result<File> {
    open(path, FILE_GENERIC_READ | FILE_GENERIC_WRITE | WRITE_DAC, CREATE_NEW)
}

/// A handle that can only append could take no lock.
pub fn open_to_append(path: &Path) -> io::Result<File> {
    open(path, FILE_GENERIC_READ | (FILE_GENERIC_WRITE & !FILE_WRITE_DATA), OPEN_ALWAYS)
}

/// A file that this creates is private from its first moment.
fn open(path: &Path, access: u32, disposition: u32) -> io::Result<File> {
    let name = wide(path)?;
    let rights = Rights::private()?;
    let attributes = rights.attributes();
    let sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    // SAFETY: the name ends with a NUL, the rights outlive the call, and nothing else owns the new handle.
    let handle = unsafe {
        let raw =
            CreateFileW(name.as_ptr(), access, sharing, &attributes, disposition, FILE_ATTRIBUTE_NORMAL, null_mut());
        HandleOrInvalid::from_raw_handle(raw)
    };
    OwnedHandle::try_from(handle).map(File::from).map_err(|_| io::Error::last_os_error())
}

/// Whether this user owns the path. Only its owner can have let others write it.
pub fn is_own(path: &Path) -> io::Result<bool> {
    Ok(Rights::of(path)?.are_ours())
}

pub fn check_writable(path: &Path) -> io::Result<()> {
    OpenOptions::new().write(true).open(path).map(drop)
}

/// Gives a file from `create_new` the access list of the one at `model`.
pub fn copy_rights(model: &Path, file: &File) -> io::Result<()> {
    Rights::of(model)?.give_to(file)
}

/// Changes whenever a file does, but for two writes within one tick of the clock.
#[derive(Clone, Copy, PartialEq)]
pub struct Fingerprint(u64, u64, u64);

/// `None` if there is no such file.
pub fn fingerprint(path: &Path) -> Option<Fingerprint> {
    let file = fs::metadata(path).ok()?;
    Some(Fingerprint(file.creation_time(), file.len(), file.last_write_time()))
}

/// The room that is left on the disk that holds the folder `path`.
pub fn free_bytes(path: &Path) -> io::Result<u64> {
    let name = wide(path)?;
    let mut free = 0;
    // SAFETY: the name ends with a NUL, and the two totals are optional.
    check(unsafe { GetDiskFreeSpaceExW(name.as_ptr(), &mut free, null_mut(), null_mut()) })?;
    Ok(free)
}

/// The path as WASI spells it.
pub fn with_slashes(path: &Path) -> PathBuf {
    path.to_string_lossy().replace('\\', "/").into()
}

/// Only Linux can say, and only a confined server needs to know.
pub fn is_open_at(_object: &std::fs::File, _path: &Path) -> bool {
    false
}
