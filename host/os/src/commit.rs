//! Replaces the config so that a crash or a full disk leaves the old file or the new one.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, ErrorKind, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use tempfile::TempPath;

use crate::{
    files::{create_new, folder_of},
    system::files::{check_writable, copy_rights},
};

const MAX_LINKS: usize = 40;

#[derive(Default)]
pub struct Committed {
    /// Why no backup was kept.
    pub backup_failure: Option<String>,
    /// The file is mounted by itself, so it was overwritten in place.
    pub bind_mount: bool,
}

/// Follows symlinks, even to a file that does not exist yet.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        if !path.is_symlink() {
            return Ok(path);
        }
        path = folder_of(&path).join(path.read_link()?);
    }
    Err(io::Error::other("its symlinks form a loop"))
}

/// The caller holds the folder's lock. `back_up` gets the old content just before that is replaced.
pub fn commit(
    path: &Path,
    old: Option<&[u8]>,
    new: &[u8],
    back_up: impl FnOnce(&[u8]) -> io::Result<()>,
) -> io::Result<Committed> {
    let mut committed = Committed::default();
    let Some(old) = old else {
        install(prepare(path, new, None)?, path)?;
        return Ok(committed);
    };
    // A rename would replace even a file that this user may not write.
    check_writable(path)?;
    let forbidden =
        |error: &io::Error| matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem);

    let replacement = match prepare(path, new, Some(path)) {
        Err(error) if !forbidden(&error) => return Err(error),
        // A folder that is not ours to write, or an owner that we cannot give, leaves writing in place.
        prepared => prepared.ok(),
    };
    match back_up(old) {
        Err(error) if forbidden(&error) => committed.backup_failure = Some(error.to_string()),
        outcome => outcome?,
    }
    match replacement.map(|replacement| install(replacement, path)) {
        Some(Err(error)) if error.kind() == ErrorKind::ResourceBusy => {
            overwrite(path, old.len(), new)?;
            committed.bind_mount = true;
        }
        Some(outcome) => outcome?,
        None => overwrite(path, old.len(), new)?,
    }
    Ok(committed)
}

/// Writes `bytes` beside `path`, with the rights of the file at `like`, or private.
fn prepare(path: &Path, bytes: &[u8], like: Option<&Path>) -> io::Result<TempPath> {
    // A fixed name, so that the next edit clears away what a killed one left.
    let name = path.with_file_name(format!(".mcpo-tools-{:08x}", crc32fast::hash(path.as_os_str().as_encoded_bytes())));
    let _ = fs::remove_file(&name);
    let mut file = create_new(&name)?;
    let temporary = TempPath::try_from_path(name)?;
    if let Some(like) = like {
        copy_rights(like, &file)?;
    }
    file.write_all(bytes)?;
    file.sync_all()?;
    Ok(temporary)
}

fn install(prepared: TempPath, path: &Path) -> io::Result<()> {
    fs::rename(&prepared, path)?;
    // The rename has happened; some file systems cannot sync a folder.
    let _ = File::open(folder_of(path)).and_then(|folder| folder.sync_all());
    Ok(())
}

/// Takes any new space first, as trailing blanks, and then changes the content in one write.
fn overwrite(path: &Path, old_length: usize, new: &[u8]) -> io::Result<()> {
    let file = OpenOptions::new().write(true).open(path)?;
    let write_at = |offset, bytes: &[u8]| (&file).seek(SeekFrom::Start(offset)).and_then(|_| (&file).write_all(bytes));
    if let Err(error) = write_at(old_length as u64, &b" ".repeat(new.len().saturating_sub(old_length))) {
        file.set_len(old_length as u64)?;
        return Err(error);
    }
    let mut padded = new.to_vec();
    padded.resize(new.len().max(old_length), b' ');
    write_at(0, &padded)?;
    file.set_len(new.len() as u64)?;
    file.sync_all()
}
