//! The folder of oversized results, kept private and bounded. Several processes may share it.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Seek, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use mcpo_tools_os::{files, locks::Lock};

use crate::keys::random_hex;

const ID_BYTES: usize = 16;
const MAX_AGE: Duration = Duration::from_hours(24);
/// An empty file that is younger than this may be about to be locked.
const UNLOCKED_TIME: Duration = Duration::from_mins(1);
const MAX_TOTAL_BYTES: u64 = 256 << 20;
/// Making room reads the whole folder, so the count is bounded too.
const MAX_FILES: usize = 1000;

#[derive(Clone)]
pub struct Results(pub PathBuf);

/// A new result. No process deletes it while this is held, so hold it until the id is returned.
#[derive(Debug)]
pub struct StoredResult {
    pub id: String,
    file: File,
}

struct StoredFile {
    path: PathBuf,
    bytes: u64,
    age: Duration,
}

impl Results {
    /// Deletes older results to make room. A failure leaves no file behind.
    pub fn store(&self, body: &[u8]) -> io::Result<StoredResult> {
        let length = body.len() as u64;
        let (mut stored, mut older) = self.reserve(length)?;
        while let Err(error) = stored.file.rewind().and_then(|()| stored.file.write_all(body)) {
            let full = matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
            let emptied = stored.file.set_len(0).is_ok();
            if !(full && emptied && self.free_disk(length, &mut older)) {
                let _ = fs::remove_file(self.path(&stored.id));
                return Err(error);
            }
        }
        Ok(stored)
    }

    /// Deletes the results that are past their age.
    pub fn expire(&self) {
        for old in self.list().iter().filter(|old| old.age > MAX_AGE) {
            evict(&old.path);
        }
    }

    fn path(&self, id: &str) -> PathBuf {
        self.0.join(format!("{id}.json"))
    }

    /// Creates the file within the limits, and returns the results that are left, the newest first.
    fn reserve(&self, length: u64) -> io::Result<(StoredResult, Vec<StoredFile>)> {
        files::create_folder(&self.0)?;
        // The file comes first, so that processes which store at the same time count each other's. They share no
        // lock, which a suspended one could keep.
        let id = random_hex(ID_BYTES)?;
        let path = self.path(&id);
        let file = files::create_new(&path)?;
        // A network folder may have no locks, and does without.
        let _ = Lock::Shared.try_take(&file);
        let _ = file.set_len(length);

        let mut kept = Vec::new();
        let mut total = length;
        for old in self.list().into_iter().filter(|old| old.path != path) {
            total += old.bytes;
            let is_unwanted = match old.bytes {
                0 => old.age > UNLOCKED_TIME,
                _ => old.age > MAX_AGE || kept.len() + 1 >= MAX_FILES || total > MAX_TOTAL_BYTES,
            };
            if !(is_unwanted && evict(&old.path)) {
                kept.push(old);
            }
        }
        kept.retain(|old| old.bytes > 0);
        Ok((StoredResult { id, file }, kept))
    }

    /// Deletes the oldest of `older` until the disk has room, and says whether any went. If all of
    /// them would not be enough, they all stay.
    fn free_disk(&self, needed: u64, older: &mut Vec<StoredFile>) -> bool {
        let free = || files::free_bytes(&self.0).unwrap_or(u64::MAX);
        if free().saturating_add(older.iter().map(|old| old.bytes).sum()) < needed {
            return false;
        }
        let mut evicted = false;
        while (!evicted || free() < needed)
            && let Some(oldest) = older.pop()
        {
            evicted |= evict(&oldest.path);
        }
        evicted
    }

    /// The newest first. The folder may be the user's own, so only files named like results count.
    fn list(&self) -> Vec<StoredFile> {
        let mut results = Vec::new();
        for entry in fs::read_dir(&self.0).into_iter().flatten().flatten() {
            if entry.file_name().to_str().is_some_and(is_result)
                && let Ok(metadata) = entry.metadata()
                && metadata.is_file()
            {
                results.push(StoredFile { path: entry.path(), bytes: metadata.len(), age: files::age(&metadata) });
            }
        }
        results.sort_by_key(|old| old.age);
        results
    }
}

fn is_result(name: &str) -> bool {
    let id = name.strip_suffix(".json").unwrap_or_default();
    id.len() == 2 * ID_BYTES && id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Deletes a result unless its call is still running, and says whether it did.
fn evict(path: &Path) -> bool {
    !File::open(path).is_ok_and(|file| Lock::Exclusive.is_refused(&file)) && fs::remove_file(path).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_is_evicted_only_once_its_call_has_let_go() {
        let folder = tempfile::tempdir().unwrap();
        let results = Results(folder.path().into());
        let held = results.store(b"1").unwrap();
        let path = results.path(&held.id);
        held.file.set_len(MAX_TOTAL_BYTES).unwrap();
        results.store(b"2").unwrap();
        assert!(path.exists());

        held.file.unlock().unwrap();
        results.store(b"3").unwrap();
        assert!(!path.exists());
    }
}
