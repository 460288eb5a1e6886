//! Locks by `LockFileEx`. They keep others out of the bytes that they cover, so each covers one byte that no file has.

use std::{
    fs::{File, OpenOptions},
    io,
    os::windows::{fs::OpenOptionsExt, io::AsRawHandle},
    path::Path,
};

use windows_sys::Win32::{
    Foundation::ERROR_LOCK_VIOLATION,
    Storage::FileSystem::{FILE_ATTRIBUTE_HIDDEN, LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx},
    System::IO::OVERLAPPED,
};

use super::rights::check;

/// The upper half of that byte's offset.
const FAR_OUT: u32 = 1 << 30;

/// Says whether the lock was taken.
pub fn request(file: &File, exclusive: bool) -> io::Result<bool> {
    let flags = if exclusive { LOCKFILE_EXCLUSIVE_LOCK } else { 0 } | LOCKFILE_FAIL_IMMEDIATELY;
    let mut place = OVERLAPPED::default();
    place.Anonymous.Anonymous.OffsetHigh = FAR_OUT;
    // SAFETY: the handle is open and synchronous, so `place` is not used after the call.
    match check(unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &mut place) }) {
        Err(error) if error.raw_os_error() == Some(ERROR_LOCK_VIOLATION as i32) => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

/// What is locked to lock a folder. Windows cannot lock the folder itself, so it is a hidden file there.
pub fn folder_lock_file(folder: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(false).attributes(FILE_ATTRIBUTE_HIDDEN);
    options.open(folder.join(".mcpo-tools.lock"))
}
