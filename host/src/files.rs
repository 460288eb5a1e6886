//! Files that only their user may read.

use std::{
    fs::{DirBuilder, DirEntry, File, OpenOptions, TryLockError},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::Path,
    time::Duration,
};

use tempfile::NamedTempFile;

pub fn create_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// The time since it was written; zero if that is unknown.
pub fn age(entry: &DirEntry) -> Duration {
    let modified = entry.metadata().and_then(|metadata| metadata.modified());
    modified.ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

/// Opens a file to append to, creating it and its folders if needed.
pub fn append(path: &Path) -> io::Result<File> {
    create_folder(folder_of(path))?;
    OpenOptions::new().append(true).create(true).mode(0o600).open(path)
}

/// Replaces a file at one stroke, creating its folders if needed.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<File> {
    create_folder(folder_of(path))?;
    let mut file = NamedTempFile::new_in(folder_of(path))?;
    file.write_all(bytes)?;
    Ok(file.persist(path)?)
}

/// Takes an exclusive lock, which ends when the file is closed. Polling keeps the wait cancellable.
pub async fn lock(file: File) -> io::Result<File> {
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(10)).await,
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}
