//! The one type of stored record: a JSON object whose first member is the version of its format.

use std::{io, marker::PhantomData, time::Duration};

use mcpo_tools_shared::{Code, Error};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::slot::{FileSlot, Slot};

/// The members of a record, apart from `version`.
pub trait Format: Serialize + DeserializeOwned {
    /// Raise this when an earlier release would misread the record, or lose a part of it in an edit.
    const VERSION: u32;
}

#[derive(Deserialize)]
struct Header {
    version: u32,
}

#[derive(Serialize)]
struct WithHeader<'a, T> {
    version: u32,
    #[serde(flatten)]
    content: &'a T,
}

/// Why a record cannot be used. Each kind of record decides which faults it can do without.
#[derive(Debug)]
pub enum Fault {
    Io {
        action: &'static str,
        slot: String,
        error: io::Error,
    },
    /// The parser's own message is left out, since it could quote a secret.
    Damaged {
        slot: String,
    },
    Newer {
        slot: String,
        version: u32,
    },
}

impl Fault {
    /// Logs the fault, for a reader that goes on without the record.
    pub fn warn(self) {
        tracing::warn!("{}", Error::from(self));
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Io { action, slot, error } => Self::io(action, slot)(error),
            Fault::Damaged { slot } => Code::IoError.because(format!("{slot} is damaged")),
            Fault::Newer { slot, version } => Code::IoError
                .because(format!("{slot} is of a later release of mcpo-tools, with format version {version}"))
                .hint("Upgrade mcpo-tools. The record is left as it is."),
        }
    }
}

impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Io { error, .. } => error,
            fault => Self::new(io::ErrorKind::InvalidData, Error::from(fault)),
        }
    }
}

/// A record of the format `T`. A record of a newer version is never read, replaced or deleted.
#[derive(Clone)]
pub struct Versioned<T, S = FileSlot> {
    pub slot: S,
    format: PhantomData<fn() -> T>,
}

impl<T: Format, S: Slot> Versioned<T, S> {
    pub fn new(slot: S) -> Self {
        Self { slot, format: PhantomData }
    }

    /// `None` if there is no record.
    pub fn read(&self) -> Result<Option<T>, Fault> {
        let Some(bytes) = self.slot.load().map_err(self.failed("read"))? else { return Ok(None) };
        let is_current = self.version_in(&bytes)? == Some(T::VERSION);
        match serde_json::from_slice(&bytes) {
            Ok(content) if is_current => Ok(Some(content)),
            _ => Err(Fault::Damaged { slot: self.slot.name() }),
        }
    }

    /// Replaces the record, even a damaged one.
    pub fn write(&self, content: &T) -> Result<(), Fault> {
        self.refuse_newer()?;
        let bytes = serde_json::to_vec(&WithHeader { version: T::VERSION, content }).map_err(io::Error::from);
        bytes.and_then(|bytes| self.slot.store(&bytes)).map_err(self.failed("write"))
    }

    /// Returns whether there was a record.
    pub fn delete(&self) -> Result<bool, Fault> {
        self.refuse_newer()?;
        self.slot.delete().map_err(self.failed("delete"))
    }

    pub async fn lock(&self, limit: Duration) -> Result<S::Guard, Fault> {
        self.slot.lock(limit).await.map_err(self.failed("lock"))
    }

    /// Changes the record under its lock. Nothing is written if the record cannot be read, or if `change` fails.
    pub async fn edit<R>(&self, limit: Duration, change: impl FnOnce(&mut T) -> Result<R, Error>) -> Result<R, Error>
    where
        T: Default,
    {
        let _guard = self.lock(limit).await?;
        let mut content = self.read()?.unwrap_or_default();
        let outcome = change(&mut content)?;
        self.write(&content)?;
        Ok(outcome)
    }

    pub fn refuse_newer(&self) -> Result<(), Fault> {
        self.slot.load().ok().flatten().map_or(Ok(()), |bytes| self.version_in(&bytes).map(drop))
    }

    /// Fails for a newer version. `None` if the bytes name no version.
    fn version_in(&self, bytes: &[u8]) -> Result<Option<u32>, Fault> {
        match serde_json::from_slice(bytes).ok().map(|header: Header| header.version) {
            Some(version) if version > T::VERSION => Err(Fault::Newer { slot: self.slot.name(), version }),
            version => Ok(version),
        }
    }

    fn failed(&self, action: &'static str) -> impl FnOnce(io::Error) -> Fault {
        move |error| Fault::Io { action, slot: self.slot.name(), error }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::value::RawValue;

    use super::*;

    #[derive(Debug, Deserialize, Serialize)]
    struct Note {
        body: Box<RawValue>,
    }

    impl Format for Note {
        const VERSION: u32 = 1;
    }

    fn note(json: &str) -> Note {
        Note { body: RawValue::from_string(json.into()).unwrap() }
    }

    fn record_in(folder: &tempfile::TempDir) -> Versioned<Note> {
        Versioned::new(FileSlot::durable(folder.path().join("note.json")))
    }

    #[test]
    fn the_version_comes_first_and_raw_json_keeps_its_text() {
        let folder = tempfile::tempdir().unwrap();
        let record = record_in(&folder);
        assert!(record.read().unwrap().is_none());
        record.write(&note("[1.0, 2]")).unwrap();
        assert_eq!(fs::read_to_string(&record.slot.path).unwrap(), r#"{"version":1,"body":[1.0, 2]}"#);
        assert_eq!(record.read().unwrap().unwrap().body.get(), "[1.0, 2]");
        assert_eq!([record.delete().unwrap(), record.delete().unwrap()], [true, false]);
    }

    #[test]
    fn a_newer_record_is_not_read_replaced_or_deleted() {
        let folder = tempfile::tempdir().unwrap();
        let record = record_in(&folder);
        for newer in [r#"{"version":2,"body":1}"#, r#"{"other":[],"version":2}"#] {
            fs::write(&record.slot.path, newer).unwrap();
            for fault in [record.read().err(), record.write(&note("1")).err(), record.delete().err()] {
                assert!(matches!(fault, Some(Fault::Newer { version: 2, .. })), "{fault:?}");
            }
            assert_eq!(fs::read_to_string(&record.slot.path).unwrap(), newer);
        }
    }

    #[test]
    fn a_damaged_record_is_not_read_and_can_be_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let record = record_in(&folder);
        for damaged in ["", r#"{"version":1,"bo"#, r#"{"version":1}"#, r#"{"body":1}"#, r#"{"version":0,"body":1}"#] {
            fs::write(&record.slot.path, damaged).unwrap();
            assert!(matches!(record.read(), Err(Fault::Damaged { .. })), "{damaged}");
            record.write(&note("1")).unwrap();
        }
    }
}
