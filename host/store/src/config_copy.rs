//! A private copy of the config. Granting the real folder would show the guest its neighbours, such
//! as a Compose `.env`, and would let a trap leave the file half written.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use mcpo_tools_os::{
    files,
    locks::{Lock, folder_lock_file},
};
use mcpo_tools_shared::{Error, limits};
use tempfile::TempDir;

/// One byte past the component's limit, so that it is the one to refuse.
const MAX_READ_BYTES: u64 = limits::INPUT_BYTES as u64 + 1;

const PREFIX: &str = "mcpo-tools-";
/// A copy this young may not be locked yet.
const SWEEP_AGE: Duration = Duration::from_secs(10);

/// A file as it was read: `None` if there is none, or the reason that it could not be.
pub type Content = Result<Option<Version>, Error>;

#[derive(PartialEq)]
pub struct Version {
    pub bytes: Vec<u8>,
    pub modified: SystemTime,
}

pub struct ConfigCopy {
    real: PathBuf,
    pub original: Arc<Content>,
    /// Only a copy that a guest may write is on the disk.
    staged: Option<Staged>,
}

struct Staged {
    copy: PathBuf,
    _in_use: File,
    folder: TempDir,
}

impl ConfigCopy {
    pub fn read(path: &Path) -> Content {
        let read = || {
            // Opening a pipe would block.
            let metadata = fs::metadata(path)?;
            if !metadata.is_file() {
                return Err(io::Error::other("it is not a file"));
            }
            let mut bytes = Vec::with_capacity(metadata.len().min(MAX_READ_BYTES) as usize + 1);
            File::open(path)?.take(MAX_READ_BYTES).read_to_end(&mut bytes)?;
            Ok(Version { bytes, modified: metadata.modified()? })
        };
        match read() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            outcome => outcome.map(Some).map_err(Error::io("read", path)),
        }
    }

    pub fn in_memory(real: &Path, original: Content) -> Self {
        Self { real: real.into(), original: original.into(), staged: None }
    }

    /// The copy goes under `cache`, or among temporary files if that cannot be written.
    pub fn new(real: &Path, original: Content, cache: &Path) -> Result<Self, Error> {
        let copy_into = |parent: &Path| {
            let folder = files::temporary_folder(parent, PREFIX)?;
            let in_use = folder_lock_file(folder.path())?;
            Lock::Exclusive.try_take(&in_use)?;
            let copy = folder.path().join(real.file_name().unwrap_or_default());
            if let Ok(Some(version)) = &original {
                let mut file = File::create(&copy)?;
                file.write_all(&version.bytes)?;
                // The component judges by its age whether a server may still be connecting.
                file.set_modified(version.modified)?;
            }
            Ok((folder, in_use, copy))
        };
        let parent = cache.join("staged");
        let copied = sweep(&parent).and_then(|()| copy_into(&parent)).or_else(|_| copy_into(&std::env::temp_dir()));
        let (folder, _in_use, copy) = copied.map_err(Error::io("copy the config into", &parent))?;
        Ok(Self { staged: Some(Staged { copy, _in_use, folder }), ..Self::in_memory(real, original) })
    }

    pub fn holds(&self, real: &Path, content: &Content) -> bool {
        self.real == real && *self.original == *content
    }

    pub fn original(&self) -> Option<&[u8]> {
        Some(&(*self.original).as_ref().ok()?.as_ref()?.bytes)
    }

    pub fn unreadable(&self) -> Option<Error> {
        (*self.original).as_ref().err().cloned()
    }

    /// The folder that holds the copy, and the one that it stands for. `None` for a copy in memory, and if the file
    /// could not be read.
    pub fn folders(&self) -> Option<(&Path, &Path)> {
        let staged = self.staged.as_ref().filter(|_| self.original.is_ok())?;
        Some((staged.folder.path(), files::folder_of(&self.real)))
    }

    /// What the guest wrote, if that differs from the original.
    pub fn changed(&self) -> Result<Option<Vec<u8>>, Error> {
        let Some(Staged { copy, .. }) = &self.staged else { return Ok(None) };
        // A link would lead the host to a file that the guest cannot reach itself.
        if copy.is_symlink() {
            return Err(Error::internal("the component left a link in place of the config"));
        }
        let written = Self::read(copy)?;
        Ok(written.map(|version| version.bytes).filter(|bytes| Some(&bytes[..]) != self.original()))
    }
}

/// Removes the copies, with their secrets, that killed processes left in `parent`, or creates it.
fn sweep(parent: &Path) -> io::Result<()> {
    let Ok(entries) = fs::read_dir(parent) else { return files::create_folder(parent) };
    for entry in entries.flatten().filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
        let old = entry.metadata().is_ok_and(|metadata| files::age(&metadata) > SWEEP_AGE);
        if old && !folder_lock_file(&entry.path()).is_ok_and(|latch| Lock::Exclusive.is_refused(&latch)) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    Ok(())
}
