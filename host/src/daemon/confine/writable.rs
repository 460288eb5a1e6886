//! The places that a server can write, and so could fill with links to anywhere before its next start.

use std::{
    fs,
    path::{Path, PathBuf},
};

pub struct Writable(Vec<PathBuf>);

impl Writable {
    pub fn new(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        Self(paths.into_iter().filter_map(|path| fs::canonicalize(path).ok()).collect())
    }

    /// Whether the server decides where `path` leads. Nothing may be granted on the word of such a path.
    pub fn steers(&self, path: &Path) -> bool {
        path.ancestors().skip(1).any(|folder| self.holds(folder))
    }

    pub fn holds(&self, path: &Path) -> bool {
        fs::canonicalize(path).is_ok_and(|real| self.0.iter().any(|writable| real.starts_with(writable)))
    }
}
