//! How a shared gateway knows that it has clients. Each holds a lock on one file, which the system
//! releases however that client ends.

use std::{
    fs::File,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use mcpo_tools_os::{
    files,
    locks::{Lock, LockedPath},
};
use mcpo_tools_shared::Error;

use crate::home::Home;

fn path(home: &Home) -> PathBuf {
    home.state.join("clients.lock")
}

pub struct Lease(LockedPath);

impl Lease {
    /// A client's. `None` while a gateway that has found no clients is ending.
    pub fn share(home: &Home) -> Result<Option<Self>, Error> {
        Self::take(home, Lock::Shared)
    }

    /// The gateway's, which keeps new clients waiting. `None` while it has any.
    pub fn close(home: &Home) -> Result<Option<Self>, Error> {
        Self::take(home, Lock::Exclusive)
    }

    fn take(home: &Home, lock: Lock) -> Result<Option<Self>, Error> {
        let path = path(home);
        Ok(LockedPath::try_take(&path, lock).map_err(Error::io("lock", &path))?.map(Self))
    }

    pub fn is_intact(&self) -> bool {
        self.0.is_intact()
    }
}

/// When a command last used the shared gateway. A command is over too soon for its lease to keep servers running.
pub struct LastCommand;

impl LastCommand {
    const FILE: &str = "last-command";
    /// How long the gateway stays after that.
    const STAY_TIME: Duration = Duration::from_mins(10);

    pub fn note(home: &Home) {
        let _ = files::append(&home.state.join(Self::FILE)).and_then(|file| file.set_modified(SystemTime::now()));
    }

    pub fn is_recent(home: &Home) -> bool {
        home.state.join(Self::FILE).metadata().is_ok_and(|file| files::age(&file) < Self::STAY_TIME)
    }
}

/// The gateway's view of the leases. It keeps the file open, so that it still sees the locks on one that is deleted.
#[derive(Default)]
pub struct ClientWatch {
    files: Vec<LockedPath>,
}

impl ClientWatch {
    pub fn has_clients(&mut self, home: &Home) -> bool {
        if !self.files.iter().any(LockedPath::is_intact) {
            let path = path(home);
            self.files.extend(File::open(&path).map(|file| LockedPath::new(path, file)));
        }
        // A file on which the lock is granted has no clients. Closing it gives that lock up.
        self.files.retain(|file| Lock::Exclusive.is_refused(&file.file));
        !self.files.is_empty()
    }
}
