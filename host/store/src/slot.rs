//! Where the bytes of one record are kept.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::PathBuf,
    time::Duration,
};

use mcpo_tools_os::{
    atomic,
    commit::resolve,
    files::{self, Fingerprint},
    locks,
};

use crate::{
    database::{RowLock, RowSlot},
    home::Home,
};

/// Differs after each write of a record.
#[derive(Clone, Copy, PartialEq)]
pub enum Revision {
    File(Fingerprint),
    Row(i64),
}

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

    /// Costs far less than loading. `None` if the slot is empty.
    fn revision(&self) -> Option<Revision>;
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

    fn revision(&self) -> Option<Revision> {
        files::fingerprint(&self.path).map(Revision::File)
    }
}

/// The place of a record that replicas share: a row if the home has a database, and otherwise a file.
#[derive(Clone)]
pub enum SharedSlot {
    File(FileSlot),
    Row(RowSlot),
}

/// Holds a record's lock until it is dropped.
pub enum SlotLock {
    File { _file: File },
    Row { _row: RowLock },
}

impl SharedSlot {
    /// `name` is the file's path below the home folder, with `/`.
    pub fn new(home: &Home, name: &str) -> Self {
        match &home.database {
            Some(database) => Self::Row(RowSlot { database: database.clone(), name: name.into() }),
            None => Self::File(FileSlot::durable(home.state.join(name))),
        }
    }
}

impl Slot for SharedSlot {
    type Guard = SlotLock;

    fn name(&self) -> String {
        match self {
            Self::File(file) => file.name(),
            Self::Row(row) => row.name(),
        }
    }

    fn load(&self) -> io::Result<Option<Vec<u8>>> {
        match self {
            Self::File(file) => file.load(),
            Self::Row(row) => row.load(),
        }
    }

    fn store(&self, content: &[u8]) -> io::Result<()> {
        match self {
            Self::File(file) => file.store(content),
            Self::Row(row) => row.store(content),
        }
    }

    fn delete(&self) -> io::Result<bool> {
        match self {
            Self::File(file) => file.delete(),
            Self::Row(row) => row.delete(),
        }
    }

    async fn lock(&self, limit: Duration) -> io::Result<SlotLock> {
        Ok(match self {
            Self::File(file) => SlotLock::File { _file: file.lock(limit).await? },
            Self::Row(row) => SlotLock::Row { _row: row.lock(limit).await? },
        })
    }

    fn revision(&self) -> Option<Revision> {
        match self {
            Self::File(file) => file.revision(),
            Self::Row(row) => row.revision(),
        }
    }
}
