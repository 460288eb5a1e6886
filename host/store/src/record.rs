//! How one process comes to run a home folder's gateway, and how others find it.

use std::sync::{Mutex, PoisonError};
use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    path::PathBuf,
    time::{Duration, Instant},
};

use mcpo_tools_os::{
    atomic,
    files::{self, Fingerprint},
    locks::{Lock, LockedPath},
};
use mcpo_tools_shared::{Code, Error, protocol};
use serde::{Deserialize, Serialize};

use crate::home::Home;

/// Longer than a gateway takes to stop its servers, and the next to start.
const SUCCESSOR_TIME: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(5);

fn lock(home: &Home, name: &str) -> Result<Option<LockedPath>, Error> {
    let path = home.state.join(name);
    LockedPath::try_take(&path, Lock::Exclusive).map_err(Error::io("lock", &path))
}

/// The right to run the gateway.
pub struct Claim(LockedPath);

impl Claim {
    /// `None` if another process has it.
    pub fn take(home: &Home) -> Result<Option<Self>, Error> {
        Ok(lock(home, "gateway.lock")?.map(Self))
    }

    pub fn is_intact(&self) -> bool {
        self.0.is_intact()
    }
}

/// An `up` holds this while it takes over from a shared gateway, so that no client starts another in between.
pub struct Takeover {
    _lock: LockedPath,
}

impl Takeover {
    const FILE: &str = "takeover.lock";

    /// `None` if another process has it.
    pub fn begin(home: &Home) -> Result<Option<Self>, Error> {
        Ok(lock(home, Self::FILE)?.map(|lock| Self { _lock: lock }))
    }

    pub fn is_under_way(home: &Home) -> bool {
        File::open(home.state.join(Self::FILE)).is_ok_and(|file| Lock::Shared.is_refused(&file))
    }
}

/// The content of `gateway.json`. It counts only while its writer holds a lock on it, so one left by
/// a killed gateway never sends the key to whatever has that port now.
#[derive(Clone, Deserialize, Serialize)]
pub struct Record {
    pub protocol: u32,
    pub url: String,
    /// Where others reach it, if `url` is only for our own commands.
    pub public_url: Option<String>,
    pub key: String,
    pub config: PathBuf,
    /// Whether the gateway runs the built-in engine.
    pub builtin: bool,
    /// The secret that control commands need, since the gateway's clients hold the key.
    pub control: String,
    /// Whether the gateway can confine a server, with all that CONFINED_EXEC relies on.
    pub confines: bool,
    /// The name of the database that it uses, if any.
    pub database: Option<String>,
    /// For a gateway that a client started: the variables that an `up` which takes over from it inherits.
    pub shared: Option<BTreeMap<String, String>>,
}

/// The members of the record that every protocol number keeps, so that `down` can stop a gateway of any number.
#[derive(Deserialize, PartialEq)]
pub struct Contact {
    pub url: String,
    pub key: String,
    pub control: String,
}

impl Contact {
    pub fn of_running(home: &Home) -> Result<Option<Self>, Error> {
        let unusable = |_| {
            Code::HttpError
                .because(format!("{} does not say how to stop its gateway", path(home).display()))
                .hint("End its `mcpo-tools up` with Ctrl-C or SIGTERM, or close the MCP client that started it.")
        };
        read_running(home).map(|(_, content)| serde_json::from_str(&content).map_err(unusable)).transpose()
    }
}

#[derive(Deserialize)]
struct Numbered {
    protocol: u32,
}

/// Each call looks for its gateway, and opens no file while that stays the same.
static LAST_READ: Mutex<Option<ReadRecord>> = Mutex::new(None);

struct ReadRecord {
    path: PathBuf,
    fingerprint: Fingerprint,
    file: File,
    record: Record,
}

fn read_running(home: &Home) -> Option<(File, String)> {
    let file = Record::open(home)?;
    io::read_to_string(&file).ok().map(|content| (file, content))
}

fn path(home: &Home) -> PathBuf {
    home.state.join("gateway.json")
}

impl Record {
    pub fn shown_url(&self) -> &str {
        self.public_url.as_ref().unwrap_or(&self.url)
    }

    pub fn contact(&self) -> Contact {
        Contact { url: self.url.clone(), key: self.key.clone(), control: self.control.clone() }
    }

    /// Fails if the running gateway has another protocol number, or none.
    pub fn of_running(home: &Home) -> Result<Option<Self>, Error> {
        let path = path(home);
        let Some(fingerprint) = files::fingerprint(&path) else { return Ok(None) };
        let mut last = LAST_READ.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|last| {
            last.path != path || last.fingerprint != fingerprint || !Lock::Shared.is_refused(&last.file)
        });
        if let Some(last) = &*last {
            return Ok(Some(last.record.clone()));
        }
        let Some((file, content)) = read_running(home) else { return Ok(None) };
        let record: Option<Self> = match serde_json::from_str(&content).ok().map(|record: Numbered| record.protocol) {
            Some(protocol::NUMBER) => serde_json::from_str(&content).ok(),
            other => return Err(protocol::mismatch(other, Some(protocol::NUMBER))),
        };
        *last = record.clone().map(|record| ReadRecord { path, fingerprint, file, record });
        Ok(record)
    }

    /// The file of the running gateway. Its lock shows that this one runs, even once the file is deleted.
    pub fn open(home: &Home) -> Option<File> {
        File::open(path(home)).ok().filter(|file| Lock::Shared.is_refused(file))
    }

    /// As [`Self::of_running`], but it waits out the gap between two gateways.
    pub async fn after_takeover(home: &Home) -> Result<Option<Self>, Error> {
        let deadline = Instant::now() + SUCCESSOR_TIME;
        loop {
            let is_coming = Takeover::is_under_way(home) && Instant::now() < deadline;
            match Self::of_running(home) {
                Ok(None) if is_coming => tokio::time::sleep(POLL).await,
                record => return record,
            }
        }
    }

    pub fn publish(&self, home: &Home) -> Result<Published, Error> {
        let path = path(home);
        let write = || -> io::Result<File> { atomic::replace(&path, &serde_json::to_vec(self)?) };
        let file = write().map_err(Error::io("write", &path))?;
        Ok(Published(LockedPath::new(path, file)))
    }
}

/// Withdraws the record when it is dropped.
pub struct Published(LockedPath);

impl Published {
    pub fn is_intact(&self) -> bool {
        self.0.is_intact()
    }
}

impl Drop for Published {
    fn drop(&mut self) {
        // Any other file there is another gateway's.
        if self.is_intact() {
            let _ = fs::remove_file(&self.0.path);
        }
    }
}
