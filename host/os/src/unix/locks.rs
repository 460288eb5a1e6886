//! Locks by `flock`.

use std::{
    fs::{File, TryLockError},
    io,
    path::Path,
};

/// Says whether the lock was taken.
pub fn request(file: &File, exclusive: bool) -> io::Result<bool> {
    match if exclusive { file.try_lock() } else { file.try_lock_shared() } {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// What is locked to lock a folder. Here that is the folder itself, so that no lock file litters it.
pub fn folder_lock_file(folder: &Path) -> io::Result<File> {
    File::open(folder)
}
