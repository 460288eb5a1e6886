//! Writes private files so that a reader finds the old content or the new, and never a part.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
    time::Duration,
};

use tempfile::NamedTempFile;

use crate::{
    files::{age, create_folder, create_new, folder_of},
    locks::Lock,
};

const PREFIX: &str = ".mcpo-tools-new-";
/// An empty draft that is younger than this may be about to be locked.
const UNLOCKED_TIME: Duration = Duration::from_mins(1);

/// The new content, beside `path`. Its lock tells it from the draft of a process that was killed.
pub fn draft(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    create_folder(folder_of(path))?;
    let mut draft = tempfile::Builder::new().prefix(PREFIX).make_in(folder_of(path), create_new)?;
    // A network folder may have no locks, and does without.
    let _ = Lock::Exclusive.try_take(draft.as_file());
    draft.write_all(bytes)?;
    Ok(draft)
}

/// Replaces a file, creating its folders if needed. The file is locked for as long as the result is held.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<File> {
    install(draft(path, bytes)?, path)
}

/// As [`replace`], for what must outlast a power cut.
pub fn replace_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    remove_leftovers(folder_of(path));
    let draft = draft(path, bytes)?;
    draft.as_file().sync_all()?;
    install(draft, path)?;
    // The rename has happened, and some file systems cannot sync a folder.
    let _ = File::open(folder_of(path)).and_then(|folder| folder.sync_all());
    Ok(())
}

fn install(draft: NamedTempFile, path: &Path) -> io::Result<File> {
    // On Windows, `persist` would fail while any process is reading the old file.
    fs::rename(draft.path(), path)?;
    Ok(draft.into_file())
}

/// Deletes the drafts that killed processes have left in `folder`, which may hold secrets.
pub fn remove_leftovers(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.metadata().is_ok_and(|metadata| metadata.len() > 0 || age(&metadata) > UNLOCKED_TIME)
            && File::open(entry.path()).is_ok_and(|file| !Lock::Shared.is_refused(&file))
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}
