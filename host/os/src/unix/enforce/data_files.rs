//! Lets a process keep its data in a single granted file, with none of the rest of that file's folder.
//!
//! Programs save a file by renaming a temporary one over it, and databases keep a journal beside theirs. Landlock could
//! allow that only for the whole folder, so the supervisor opens, renames and removes these files itself.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    fs,
    os::fd::OwnedFd,
    path::{Path, PathBuf},
};

use rustix::{
    fs::{AtFlags, FileType, Mode, OFlags, RenameFlags, fcntl_setfl, fstat, open, openat, renameat_with, unlinkat},
    io::Errno,
};

use super::{
    notification::Notification,
    path_calls::{Done, Outcome, PathCall},
};
use crate::files::{folder_of, is_open_at};

/// What SQLite, DuckDB and others put after a file's name. Such a file may be left from an earlier run.
const ENDINGS: [&str; 7] = ["", "-journal", "-wal", "-shm", ".wal", ".lock", ".tmp"];
const MAX_TEMPORARY_FILES: usize = 1000;

struct DataFile {
    folder_path: PathBuf,
    folder: OwnedFd,
    name: String,
    /// The further files that the process has made beside it.
    temporary: BTreeSet<String>,
}

pub struct DataFiles(Vec<DataFile>);

impl DataFiles {
    /// Takes those of the granted paths that are plain files, or do not exist.
    pub fn among(granted: &[PathBuf]) -> Self {
        let is_file = |path: &&PathBuf| path.symlink_metadata().map_or(true, |found| found.is_file());
        Self(granted.iter().filter(is_file).filter_map(|path| DataFile::new(path)).collect())
    }

    pub fn has(&self, real: &Path) -> bool {
        name_of(real)
            .is_some_and(|name| self.0.iter().any(|file| file.folder_path == folder_of(real) && file.has(name)))
    }

    pub fn carry_out(&mut self, call: &Notification, request: &PathCall) -> Outcome {
        self.0.iter_mut().find_map(|file| file.carry_out(call, request))
    }
}

fn name_of(path: &Path) -> Option<&str> {
    path.file_name().and_then(OsStr::to_str)
}

impl DataFile {
    fn new(path: &Path) -> Option<Self> {
        let folder_path = folder_of(path).to_owned();
        let folder = open(&folder_path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()?;
        let name = name_of(path)?.into();
        is_open_at(&folder, &folder_path).then(|| Self { folder_path, folder, name, temporary: BTreeSet::new() })
    }

    fn has(&self, name: &str) -> bool {
        name.strip_prefix(&self.name).is_some_and(|ending| ENDINGS.contains(&ending)) || self.temporary.contains(name)
    }

    /// Any new name will not do, since a shell or an editor may run a file because of its name.
    fn looks_temporary(&self, name: &str) -> bool {
        let suffix = name.trim_start_matches('.').strip_prefix(&self.name).and_then(|rest| rest.strip_prefix('.'));
        let is_random = suffix.is_some_and(|suffix| suffix.len() >= 6 && !suffix.contains('.'));
        (is_random || name.contains("tmp")) && self.temporary.len() < MAX_TEMPORARY_FILES
    }

    /// The name at the end of `path`, if that is in this file's folder and `is_wanted`.
    fn beside<'a>(&self, path: &'a Path, is_wanted: impl Fn(&str) -> bool) -> Option<&'a str> {
        let is_here = || fs::canonicalize(folder_of(path)).is_ok_and(|folder| folder == self.folder_path);
        name_of(path).filter(|name| is_wanted(name) && is_here())
    }

    fn carry_out(&mut self, call: &Notification, request: &PathCall) -> Outcome {
        let own = |path| self.beside(path, |name| self.has(name) && call.is_waiting());
        Some(match request {
            PathCall::Open { path, flags, mode } => match own(path) {
                Some(name) => self.open(name, *flags, *mode),
                None if flags.contains(OFlags::CREATE) => {
                    let name = self.beside(path, |name| self.looks_temporary(name) && call.is_waiting())?;
                    // A file that is there already is someone else's.
                    let made = self.open(name, *flags | OFlags::EXCL, *mode).ok()?;
                    self.temporary.insert(name.into());
                    Ok(made)
                }
                None => return None,
            },
            PathCall::Remove(path) => {
                let name = own(path)?;
                self.temporary.remove(name);
                unlinkat(&self.folder, name, AtFlags::empty()).map(|()| Done::Changed)
            }
            PathCall::Rename { from, to, flags } => {
                let (from, to) = own(from).zip(own(to))?;
                let flags = RenameFlags::from_bits_retain(*flags) & (RenameFlags::NOREPLACE | RenameFlags::EXCHANGE);
                renameat_with(&self.folder, from, &self.folder, to, flags).map(|()| {
                    self.temporary.remove(from);
                    Done::Changed
                })
            }
            _ => return None,
        })
    }

    /// Another confined server may have put a link or a pipe under that name.
    fn open(&self, name: &str, flags: OFlags, mode: Mode) -> Result<Done, Errno> {
        let careful = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = openat(&self.folder, name, flags | careful, mode)?;
        if !FileType::from_raw_mode(fstat(&file)?.st_mode).is_file() {
            return Err(Errno::ACCESS);
        }
        fcntl_setfl(&file, flags)?;
        Ok(Done::Opened(file))
    }
}
