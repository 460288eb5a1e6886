//! Locks between processes. Each ends when its file is closed, and none keeps anyone from reading or writing.
//! Nothing here blocks, since the process that has a lock may be suspended.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use crate::{
    files::{self, Fingerprint},
    system::locks::request,
};

pub use crate::system::locks::folder_lock_file;

const POLL: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, PartialEq)]
pub enum Lock {
    Shared,
    Exclusive,
}

impl Lock {
    /// Whether another process is in the way. If none is, this takes the lock.
    pub fn is_refused(self, file: &File) -> bool {
        self.try_take(file).is_ok_and(|is_taken| !is_taken)
    }

    /// Says whether the lock was taken.
    pub fn try_take(self, file: &File) -> io::Result<bool> {
        request(file, self == Self::Exclusive)
    }
}

/// An open file and where it was. A lock on a file that has been deleted keeps no one else from that path.
pub struct LockedPath {
    pub path: PathBuf,
    pub file: File,
    fingerprint: Option<Fingerprint>,
}

impl LockedPath {
    pub fn new(path: PathBuf, file: File) -> Self {
        Self { fingerprint: files::fingerprint(&path), path, file }
    }

    /// Opens or creates a file, and locks it unless another process is in the way.
    pub fn try_take(path: &Path, lock: Lock) -> io::Result<Option<Self>> {
        let file = files::append(path)?;
        Ok(lock.try_take(&file)?.then(|| Self::new(path.into(), file)))
    }

    /// Whether the file is still at its path.
    pub fn is_intact(&self) -> bool {
        self.fingerprint.is_some() && files::fingerprint(&self.path) == self.fingerprint
    }
}

/// Takes an exclusive lock, waiting for at most `wait`.
pub async fn lock(file: File, wait: Duration) -> io::Result<File> {
    let deadline = Instant::now() + wait;
    while !Lock::Exclusive.try_take(&file)? {
        if Instant::now() >= deadline {
            let problem = format!("another process has had the lock for {} s, and may be suspended", wait.as_secs());
            return Err(io::Error::new(io::ErrorKind::TimedOut, problem));
        }
        tokio::time::sleep(POLL).await;
    }
    Ok(file)
}
