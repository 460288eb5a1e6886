//! How one process comes to run a home folder's gateway, and how others find it.

use std::{
    fs::{self, File},
    io::{self, BufReader},
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use super::home::Home;
use crate::{
    error::Fault,
    os::{files, locks::Lock},
};

/// The right to run the gateway.
pub struct Claim {
    _lock: File,
}

impl Claim {
    /// `None` if another process has it.
    pub fn take(home: &Home) -> Result<Option<Self>, Fault> {
        let path = home.state.join("gateway.lock");
        let file = Lock::Exclusive.try_at(&path).map_err(Fault::io("lock", &path))?;
        Ok(file.map(|file| Self { _lock: file }))
    }
}

/// The content of `gateway.json`. It counts only while its writer holds a lock on it, so one left by
/// a killed gateway never sends the key to whatever has that port now.
#[derive(Deserialize, Serialize)]
pub struct Record {
    pub url: String,
    pub key: String,
    pub config: PathBuf,
    /// Whether it runs the built-in engine. Release 0.1.0 had none.
    #[serde(default)]
    pub builtin: bool,
    /// The secret that orders to the gateway need, since its clients hold the key. Release 0.1.0 takes none.
    pub control: Option<String>,
}

fn path(home: &Home) -> PathBuf {
    home.state.join("gateway.json")
}

impl Record {
    pub fn of_running(home: &Home) -> Option<Self> {
        let file = File::open(path(home)).ok().filter(|file| Lock::Shared.is_refused(file))?;
        serde_json::from_reader(BufReader::new(file)).ok()
    }

    pub fn publish(&self, home: &Home) -> Result<Published, Fault> {
        let path = path(home);
        let write = || -> io::Result<File> {
            let file = files::replace(&path, &serde_json::to_vec(self)?)?;
            Lock::Exclusive.take(&file)?;
            Ok(file)
        };
        Ok(Published { _lock: write().map_err(Fault::io("write", &path))?, path })
    }
}

/// Withdraws the record when it is dropped.
pub struct Published {
    path: PathBuf,
    _lock: File,
}

impl Drop for Published {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
