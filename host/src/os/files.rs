//! Files that only their user may read.

use std::{
    env,
    fs::{self, File, Metadata},
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use super::system::files::open_to_append;
pub use super::system::files::{
    Fingerprint, UNFIT_FOR_NAMES, create_folder, create_new, fingerprint, free_bytes, is_own, temporary_folder,
    with_slashes,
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

pub fn same_file(a: &Path, b: &Path) -> bool {
    a == b || matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}

/// Opens a file to append to, creating it and its folders if needed.
pub fn append(path: &Path) -> io::Result<File> {
    create_folder(folder_of(path))?;
    open_to_append(path)
}

/// Replaces a file at one stroke, creating its folders if needed.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<File> {
    create_folder(folder_of(path))?;
    let mut file = tempfile::Builder::new().make_in(folder_of(path), create_new)?;
    file.write_all(bytes)?;
    // On Windows, `persist` would fail while any process is reading the old file.
    fs::rename(file.path(), path)?;
    Ok(file.into_file())
}
