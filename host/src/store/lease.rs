//! How a shared gateway knows that it has clients. Each holds a lock on one file, which the system
//! releases however that client ends.

use std::fs::{File, TryLockError};

use super::home::Home;
use crate::{error::Fault, os::files};

pub struct Lease {
    _lock: File,
}

impl Lease {
    /// A client's. `None` while a gateway that has found no clients is ending.
    pub fn share(home: &Home) -> Result<Option<Self>, Fault> {
        Self::take(home, File::try_lock_shared)
    }

    /// The gateway's, which keeps new clients waiting. `None` while it has any.
    pub fn close(home: &Home) -> Result<Option<Self>, Fault> {
        Self::take(home, File::try_lock)
    }

    fn take(home: &Home, lock: fn(&File) -> Result<(), TryLockError>) -> Result<Option<Self>, Fault> {
        let path = home.state.join("clients.lock");
        let file = files::try_lock(&path, lock).map_err(Fault::io("lock", &path))?;
        Ok(file.map(|file| Self { _lock: file }))
    }
}
