//! The places that any confined server can write, or once could, and so may have filled with links to anywhere.

use std::{
    fs, io,
    path::{Component, Path, PathBuf},
};

/// As in Linux.
const MAX_LINKS: usize = 40;

/// Real paths.
pub struct Writable(Vec<PathBuf>);

pub enum ResolveError {
    Io(io::Error),
    /// The way leads through this link, which a confined server may have made.
    Planted(PathBuf),
}

impl Writable {
    /// `listed` are as the config has them, and may lead through links in each other.
    pub fn new(real: Vec<PathBuf>, mut listed: Vec<PathBuf>) -> Self {
        let mut writable = Self(real);
        listed.sort_by_key(|path| path.components().count());
        for path in listed {
            writable.0.extend(writable.resolve(&path).ok());
        }
        writable
    }

    pub fn holds(&self, real: &Path) -> bool {
        self.0.iter().any(|writable| real.starts_with(writable))
    }

    /// The real path. Nothing may be granted on the word of a link that a confined server could have made.
    pub fn resolve(&self, path: &Path) -> Result<PathBuf, ResolveError> {
        self.walk(PathBuf::new(), path, &mut 0)
    }

    fn walk(&self, mut real: PathBuf, path: &Path, links: &mut usize) -> Result<PathBuf, ResolveError> {
        for part in path.components() {
            let next = real.join(part);
            match part {
                Component::CurDir => {}
                Component::ParentDir => _ = real.pop(),
                _ if !next.symlink_metadata().map_err(ResolveError::Io)?.is_symlink() => real = next,
                _ if self.holds(&real) => return Err(ResolveError::Planted(next)),
                _ if *links == MAX_LINKS => return Err(ResolveError::Io(io::Error::other("it has too many links"))),
                _ => {
                    *links += 1;
                    real = self.walk(real, &fs::read_link(next).map_err(ResolveError::Io)?, links)?;
                }
            }
        }
        Ok(real)
    }
}
