//! How a shared gateway knows that it has clients. Each holds a lock on one file, which the system
//! releases however that client ends.

use std::fs::File;

use super::home::Home;
use crate::{error::Fault, os::locks::Lock};

pub struct Lease {
    _lock: File,
}

impl Lease {
    /// A client's. `None` while a gateway that has found no clients is ending.
    pub fn share(home: &Home) -> Result<Option<Self>, Fault> {
        Self::take(home, Lock::Shared)
    }

    /// The gateway's, which keeps new clients waiting. `None` while it has any.
    pub fn close(home: &Home) -> Result<Option<Self>, Fault> {
        Self::take(home, Lock::Exclusive)
    }

    fn take(home: &Home, lock: Lock) -> Result<Option<Self>, Fault> {
        let path = home.state.join("clients.lock");
        let file = lock.try_at(&path).map_err(Fault::io("lock", &path))?;
        Ok(file.map(|file| Self { _lock: file }))
    }
}
