//! How other commands find the running gateway, and its key.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind},
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use crate::{files, handle::Host, home::Home, outcome::Fault, runtime::new_key};

/// The content of `gateway.json`. It counts only while its writer holds a lock on it, so one left by
/// a killed gateway never sends the key to whatever has that port now.
#[derive(Deserialize, Serialize)]
pub struct Record {
    pub url: String,
    pub key: String,
    pub config: PathBuf,
}

fn path(home: &Home) -> PathBuf {
    home.state.join("gateway.json")
}

impl Record {
    pub fn of_running(home: &Home) -> Option<Self> {
        let file = File::open(path(home)).ok()?;
        matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
            .then(|| serde_json::from_reader(io::BufReader::new(file)).ok())?
    }

    pub fn publish(&self, home: &Home) -> Result<Published, Fault> {
        let path = path(home);
        let write = || {
            let file = files::replace(&path, &serde_json::to_vec(self)?)?;
            file.lock().map(|()| file)
        };
        Ok(Published { _lock: write().map_err(Fault::io("write", &path))?, path })
    }
}

pub struct Published {
    path: PathBuf,
    _lock: File,
}

impl Drop for Published {
    fn drop(&mut self) {
        fs::remove_file(&self.path).unwrap_or_default();
    }
}

/// The user's key, or the one that is generated once for this home folder.
pub fn key(host: &Host) -> Result<String, Fault> {
    if let Some(key) = &host.settings.api_key {
        return Ok(key.clone());
    }
    let path = host.home.state.join("api-key");
    let read_or_make = || {
        // The lock keeps two first runs from making two keys.
        let mut file = files::append(&path)?;
        file.lock()?;
        if fs::read_to_string(&path)?.trim().is_empty() {
            io::Write::write_all(&mut file, format!("{}\n", new_key()?).as_bytes())?;
        }
        let key = fs::read_to_string(&path)?.trim().to_owned();
        if key.chars().all(|c| c.is_ascii_graphic()) { Ok(key) } else { Err(ErrorKind::InvalidData.into()) }
    };
    read_or_make().map_err(Fault::io("keep a key in", &path))
}
