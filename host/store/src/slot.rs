//! Where the bytes of one record are kept.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::PathBuf,
    time::Duration,
};

use mcpo_tools_os::{atomic, commit::resolve, files, locks};

/// The place of one record, such as a file or a row of a database. A slot knows nothing of formats or versions.
pub trait Slot {
    /// Holds the slot's lock until it is dropped.
    type Guard;

    /// What a message calls the slot.
    fn name(&self) -> String;

    /// `None` if the slot is empty.
    fn load(&self) -> io::Result<Option<Vec<u8>>>;

    /// Replaces the whole content.
    fn store(&self, content: &[u8]) -> io::Result<()>;

    /// Empties the slot, and returns whether it held anything.
    fn delete(&self) -> io::Result<bool>;

    /// Waits up to `limit` for the lock that keeps other processes from editing the slot. Readers need no lock.
    async fn lock(&self, limit: Duration) -> io::Result<Self::Guard>;
}

/// A private file, which is replaced atomically. If its path is a link, each edit is of the file that it leads to.
#[derive(Clone)]
pub struct FileSlot {
    pub path: PathBuf,
    is_durable: bool,
}

impl FileSlot {
    /// A file whose content must outlast a power cut.
    pub fn durable(path: PathBuf) -> Self {
        Self { path, is_durable: true }
    }

    /// A file whose content can be made again, so a write does not wait for the disk.
    pub fn cache(path: PathBuf) -> Self {
        Self { path, is_durable: false }
    }
}

impl Slot for FileSlot {
    type Guard = File;

    fn name(&self) -> String {
        self.path.display().to_string()
    }

    fn load(&self) -> io::Result<Option<Vec<u8>>> {
        match fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            content => content.map(Some),
        }
    }

    fn store(&self, content: &[u8]) -> io::Result<()> {
        let real = resolve(&self.path)?;
        if self.is_durable {
            atomic::replace_durably(&real, content)
        } else {
            atomic::replace(&real, content).map(drop)
        }
    }

    fn delete(&self) -> io::Result<bool> {
        match fs::remove_file(resolve(&self.path)?) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    async fn lock(&self, limit: Duration) -> io::Result<File> {
        locks::lock(files::append(&resolve(&self.path)?.with_extension("lock"))?, limit).await
    }
}
