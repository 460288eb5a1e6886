//! Files that only their user may read.

use std::{
    env,
    fs::{self, File, Metadata},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use crate::system::files::open_to_append;

pub use crate::system::files::{
    Fingerprint, UNFIT_FOR_NAMES, create_folder, create_new, fingerprint, free_bytes, is_open_at, is_own,
    temporary_folder, with_slashes,
};

/// An MCP client passes `~/mcpo.json` on with no shell to expand it.
pub fn expand_home(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// The time since it was written; zero if that is unknown.
pub fn age(metadata: &Metadata) -> Duration {
    metadata.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

/// Removes a folder with all that it holds, if it is there.
pub fn remove_folder(path: &Path) -> io::Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

/// Makes a folder in which nothing can be put.
pub fn create_read_only_folder(path: &Path) -> io::Result<()> {
    create_folder(path)?;
    let mut permissions = fs::metadata(path)?.permissions();
    permissions.set_readonly(true);
    fs::set_permissions(path, permissions)
}

pub fn same_file(a: &Path, b: &Path) -> bool {
    a == b || matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}

/// Opens a file to append to, creating it and its folders if needed.
pub fn append(path: &Path) -> io::Result<File> {
    create_folder(folder_of(path))?;
    open_to_append(path)
}

/// Between the folders of a `PATH`.
pub const PATH_SEPARATOR: char = if cfg!(windows) { ';' } else { ':' };
/// What is put after a command's name to find its file.
pub const PROGRAM_ENDINGS: &[&str] = if cfg!(windows) { &[".exe", ".cmd", ".bat", ""] } else { &[""] };
