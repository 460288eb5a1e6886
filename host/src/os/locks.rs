//! Locks between processes. Each ends when its file is closed, and none keeps anyone from reading or writing.

use std::{fs::File, io, path::Path, time::Duration};

pub use super::system::locks::latch_of;
use super::{files, system::locks::request};

#[derive(Clone, Copy, PartialEq)]
pub enum Lock {
    Shared,
    Exclusive,
}

impl Lock {
    /// Blocks the thread until it has the lock.
    pub fn take(self, file: &File) -> io::Result<()> {
        request(file, self == Self::Exclusive, true).map(drop)
    }

    /// Opens or creates a file, and locks it unless another process is in the way.
    pub fn try_at(self, path: &Path) -> io::Result<Option<File>> {
        let file = files::append(path)?;
        Ok(self.try_take(&file)?.then_some(file))
    }

    /// Whether another process is in the way. If none is, this takes the lock.
    pub fn is_refused(self, file: &File) -> bool {
        self.try_take(file).is_ok_and(|is_taken| !is_taken)
    }

    fn try_take(self, file: &File) -> io::Result<bool> {
        request(file, self == Self::Exclusive, false)
    }
}

/// Takes an exclusive lock. Polling keeps the wait cancellable.
pub async fn lock(file: File) -> io::Result<File> {
    while !Lock::Exclusive.try_take(&file)? {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    Ok(file)
}
