//! The values of `${secret:NAME}`, in one private file.

use std::{collections::BTreeMap, fs, io::ErrorKind, path::PathBuf, time::Duration};

use mcpo_tools_os::{
    atomic,
    files::{self, Fingerprint},
    locks,
};
use mcpo_tools_shared::{Code, Error};
use serde::{Deserialize, Serialize};

use crate::home::Home;

const MAX_VALUE_BYTES: usize = 64 << 10;
const VERSION: u32 = 1;
const LOCK_TIME: Duration = Duration::from_secs(10);

pub type Secrets = BTreeMap<String, String>;

#[derive(Deserialize, Serialize)]
struct SecretsFormat {
    version: u32,
    secrets: Secrets,
}

pub struct SecretFile(PathBuf);

impl SecretFile {
    pub fn new(home: &Home) -> Self {
        Self(home.state.join("secrets.json"))
    }

    pub fn read(&self) -> Result<Secrets, Error> {
        let content = match fs::read(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Secrets::new()),
            content => content.map_err(Error::io("read", &self.0))?,
        };
        // The parser's own message could quote a secret.
        match serde_json::from_slice(&content) {
            Ok(SecretsFormat { version: VERSION, secrets }) => Ok(secrets),
            _ => Err(Code::IoError.because(format!("{} is damaged, or is of a later release", self.0.display()))),
        }
    }

    /// A file that cannot be read is never written over.
    pub async fn edit<T>(&self, change: impl FnOnce(&mut Secrets) -> T) -> Result<T, Error> {
        let locking = async { locks::lock(files::append(&self.0.with_extension("lock"))?, LOCK_TIME).await };
        let _lock = locking.await.map_err(Error::io("lock", &self.0))?;
        let mut secrets = self.read()?;
        let outcome = change(&mut secrets);
        let content = serde_json::to_vec(&SecretsFormat { version: VERSION, secrets }).map_err(Error::internal)?;
        atomic::replace_durably(&self.0, &content).map_err(Error::io("write", &self.0))?;
        Ok(outcome)
    }

    /// Deletes the copies that a killed `secret set` has left.
    pub fn remove_leftovers(&self) {
        let folder = files::folder_of(&self.0);
        atomic::remove_leftovers(folder);
        // An earlier release gave its drafts the name that any program's have, so these are told by their content.
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(".tmp")
                && entry.file_type().is_ok_and(|kind| kind.is_file())
                && fs::read(entry.path()).is_ok_and(|content| content.starts_with(br#"{"version":1,"secrets":"#))
            {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    pub fn fingerprint(&self) -> Option<Fingerprint> {
        files::fingerprint(&self.0)
    }
}

/// The line break that `echo` or an editor adds is no part of it.
pub fn checked_value(input: &str) -> Result<&str, Error> {
    match input.trim_end_matches(['\r', '\n']) {
        "" => Err(Error::usage("the value is empty")),
        value if value.contains('\0') => Err(Error::usage("the value has a NUL character")),
        value if value.len() > MAX_VALUE_BYTES => {
            Err(Code::TooLarge.because(format!("the value is over {} KiB", MAX_VALUE_BYTES >> 10)))
        }
        value => Ok(value),
    }
}
