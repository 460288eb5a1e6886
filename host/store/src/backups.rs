//! The version of a config from before our last edit of it. A config may hold tokens, so its backup is private, and is not
//! in the config's own folder, which may be a repository.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use mcpo_tools_os::{atomic, files};

use crate::{digest::digest, home::Home};

/// Each edited file has one backup. The oldest make way.
const MAX_FILES: usize = 50;
const DIGEST_CHARS: usize = 12;
/// Keeps a backup's name within the 255 bytes of a file name.
const MAX_LABEL_CHARS: usize = 60;

pub struct Backups {
    pub folder: PathBuf,
}

impl Backups {
    pub fn new(home: &Home) -> Self {
        Self { folder: home.state.join("backups") }
    }

    /// Where the backup of `file` is kept. The name ends with those of the file's folder and of the file, for a reader.
    pub fn path_for(&self, file: &Path) -> PathBuf {
        let folder = files::folder_of(file);
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.into());
        let name = file.file_name().unwrap_or_default();
        let label = format!("{}-{}", folder.file_name().unwrap_or_default().display(), name.display());
        let label = &label[label.char_indices().nth_back(MAX_LABEL_CHARS - 1).map_or(0, |(start, _)| start)..];
        self.folder.join(format!("{}-{label}", &digest(&folder.join(name).to_string_lossy())[..DIGEST_CHARS]))
    }

    /// Replaces the backup of `file`.
    pub fn keep(&self, file: &Path, content: &[u8]) -> io::Result<()> {
        let backup = self.path_for(file);
        atomic::replace_durably(&backup, content)
            .map_err(|error| io::Error::new(error.kind(), format!("the backup {}: {error}", backup.display())))?;
        let others = fs::read_dir(&self.folder).into_iter().flatten().flatten().filter(|other| other.path() != backup);
        let mut others =
            Vec::from_iter(others.filter_map(|other| Some((files::age(&other.metadata().ok()?), other.path()))));
        others.sort();
        for (_, oldest) in others.iter().skip(MAX_FILES - 1) {
            let _ = fs::remove_file(oldest);
        }
        Ok(())
    }

    /// A warning if there is a `NAME.bak` beside `file`. It is never deleted, since it may be the user's own.
    pub fn warning_of_stray(&self, file: &Path) -> Option<String> {
        let stray = file.with_added_extension("bak");
        stray.is_file().then(|| {
            format!(
                "{} is an old backup, and may hold tokens that the file no longer has. Delete it unless you need it. \
                 Backups are now kept in {}.",
                stray.display(),
                self.folder.display()
            )
        })
    }
}
