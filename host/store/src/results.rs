//! The folder of oversized results, kept private and bounded. Several processes may share it.
//! With a database, that has every result too, and the folder is this replica's cache.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Seek, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

use mcpo_tools_os::{atomic, files, locks::Lock};

use crate::{database::Database, home::Home, keys::random_hex};

const ID_BYTES: usize = 16;
const MAX_AGE: Duration = Duration::from_hours(24);
/// An empty file that is younger than this may be about to be locked.
const UNLOCKED_TIME: Duration = Duration::from_mins(1);
pub const MAX_TOTAL_BYTES: u64 = 256 << 20;
/// Making room reads the whole folder, so the count is bounded too.
pub const MAX_FILES: usize = 1000;
/// What the name of a person's folder starts with.
const PERSON_PREFIX: &str = "user-";
const MIN_SWEEP_PAUSE: Duration = Duration::from_secs(1);
/// The pause after a sweep is this many times as long as the sweep, so that full folders are read less often.
const SWEEP_PAUSE_FACTOR: u32 = 1000;
const MAX_SWEEP_PAUSE: Duration = Duration::from_mins(1);

#[derive(Clone)]
pub struct Results {
    pub folder: PathBuf,
    /// A store name, or empty for the owner.
    person: String,
    database: Option<Arc<Database>>,
}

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

/// Deletes the owner's and every person's expired results, on a thread of its own so that no call waits for it.
pub struct Sweeper {
    results: Results,
    next_sweep: Arc<Mutex<Instant>>,
}

impl Sweeper {
    pub fn new(results: Results) -> Self {
        Self { results, next_sweep: Mutex::new(Instant::now()).into() }
    }

    pub fn sweep_if_due(&self) {
        let started = Instant::now();
        let mut next_sweep = self.next_sweep.lock().unwrap_or_else(PoisonError::into_inner);
        if started < *next_sweep {
            return;
        }
        *next_sweep = started + MAX_SWEEP_PAUSE;
        let results = self.results.clone();
        let schedule = self.next_sweep.clone();
        // If there is no thread to be had, the next sweep does the work.
        let _ = thread::Builder::new().spawn(move || {
            results.expire();
            results.of_each_person().for_each(|results| results.expire());
            let pause = (started.elapsed() * SWEEP_PAUSE_FACTOR).clamp(MIN_SWEEP_PAUSE, MAX_SWEEP_PAUSE);
            *schedule.lock().unwrap_or_else(PoisonError::into_inner) = started + pause;
        });
    }
}

impl Results {
    /// The owner's results, in the home's cache unless a `folder` is given.
    pub fn new(home: &Home, folder: Option<PathBuf>) -> Self {
        let folder = folder.unwrap_or_else(|| home.cache.join("results"));
        Self { folder, person: String::new(), database: home.database.clone() }
    }

    /// A person's results are in a folder within the owner's. An empty name is the owner's.
    pub fn of_person(&self, name: &str) -> Self {
        let folder =
            if name.is_empty() { self.folder.clone() } else { self.folder.join(format!("{PERSON_PREFIX}{name}")) };
        Self { folder, person: name.into(), database: self.database.clone() }
    }

    fn of_each_person(&self) -> impl Iterator<Item = Self> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .filter_map(|entry| Some(self.of_person(entry.file_name().to_str()?.strip_prefix(PERSON_PREFIX)?)))
    }

    /// The person and id of each result in the owner's folder and those within it, each person's oldest first.
    pub(crate) fn ids(&self) -> Vec<(String, String)> {
        let of_one = |results: Self| {
            let live = results.list().into_iter().rev().filter(|file| file.age <= MAX_AGE && file.bytes > 0);
            live.filter_map(move |file| Some((results.person.clone(), file.path.file_stem()?.to_str()?.into())))
        };
        self.of_each_person().chain([self.clone()]).flat_map(of_one).collect()
    }

    /// Gives a result of the folder to the database, if there is one.
    pub async fn share(&self, id: &str) -> io::Result<()> {
        let Some(database) = &self.database else { return Ok(()) };
        database.store_result(&self.person, id, &fs::read(self.path(id))?).await
    }

    /// Brings a result into the folder, if only the database has it.
    pub async fn fetch(&self, id: &str) -> io::Result<()> {
        if let Some(database) = &self.database
            && is_result(&format!("{id}.json"))
            && !self.path(id).exists()
            && let Some(body) = database.result(&self.person, id).await?
        {
            let (room, _) = self.reserve(body.len() as u64)?;
            fs::remove_file(self.path(&room.id))?;
            atomic::replace(&self.path(id), &body)?;
        }
        Ok(())
    }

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
        self.folder.join(format!("{id}.json"))
    }

    /// Creates the file within the limits, and returns the results that are left, the newest first.
    fn reserve(&self, length: u64) -> io::Result<(StoredResult, Vec<StoredFile>)> {
        files::create_folder(&self.folder)?;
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
        let free = || files::free_bytes(&self.folder).unwrap_or(u64::MAX);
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
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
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
        let results = Results::new(&Home::new(Some(folder.path())).unwrap(), None);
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
