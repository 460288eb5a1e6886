//! A private `/dev/shm`, for POSIX shared memory and semaphores. The real folder holds other programs' memory.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    os::fd::{AsRawFd, OwnedFd},
    path::Path,
    sync::Arc,
};

use rustix::{
    fs::{MemfdFlags, Mode, OFlags, memfd_create, open},
    io::Errno,
};

use super::path_calls::{Done, Outcome, PathCall};

/// Each name holds one of the keeper's descriptors.
const MAX_NAMES: usize = 512;

#[derive(Default)]
pub struct SharedMemory(BTreeMap<OsString, Arc<OwnedFd>>);

fn name_of(path: &Path) -> Option<OsString> {
    path.file_name().filter(|_| path.parent() == Some("/dev/shm".as_ref())).map(Into::into)
}

impl SharedMemory {
    /// These are the calls that `shm_open` and `sem_open` make.
    pub fn carry_out(&mut self, call: &PathCall) -> Outcome {
        Some(match call {
            PathCall::Open { path, flags, .. } => self.open(name_of(path)?, *flags).map(Done::Opened),
            PathCall::Remove(path) => self.0.remove(&name_of(path)?).map(|_| Done::Changed).ok_or(Errno::NOENT),
            PathCall::Link { from, to } => {
                let name = name_of(to)?;
                let object = self.0.get(&name_of(from)?).cloned().ok_or(Errno::NOENT);
                object.and_then(|object| self.add(name, object)).map(|()| Done::Changed)
            }
            _ => return None,
        })
    }

    fn add(&mut self, name: OsString, object: Arc<OwnedFd>) -> Result<(), Errno> {
        if self.0.contains_key(&name) {
            return Err(Errno::EXIST);
        }
        if self.0.len() == MAX_NAMES {
            return Err(Errno::NOSPC);
        }
        self.0.insert(name, object);
        Ok(())
    }

    fn open(&mut self, name: OsString, flags: OFlags) -> Result<OwnedFd, Errno> {
        if flags.contains(OFlags::CREATE) && (flags.contains(OFlags::EXCL) || !self.0.contains_key(&name)) {
            self.add(name.clone(), memfd_create("shm", MemfdFlags::CLOEXEC)?.into())?;
        }
        let object = self.0.get(&name).ok_or(Errno::NOENT)?;
        // Opened again, it has an offset and an access mode of its own.
        let flags = flags & (OFlags::RWMODE | OFlags::TRUNC | OFlags::APPEND);
        open(format!("/proc/self/fd/{}", object.as_raw_fd()), flags | OFlags::CLOEXEC, Mode::empty())
    }
}
