//! The bounds that the system puts on this process.

use rustix::process::{Resource, getrlimit, setrlimit};

/// Each call in flight holds a socket and a folder, and many systems allow only 256 or 1024.
const OPEN_FILES: u64 = 10_240;

/// Whether generated code has to have tables for unwinding.
pub const NEEDS_UNWIND_INFO: bool = false;
/// Whether compiled code is mapped from its file, and not copied.
pub const MAPS_CODE: bool = true;

/// Whether this process runs under `ulimit -v`.
pub fn address_space_is_limited() -> bool {
    getrlimit(Resource::As).current.is_some()
}

/// Raises the bound as far as is needed and allowed.
pub fn allow_many_open_files() {
    let mut limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(OPEN_FILES).min(OPEN_FILES);
    if limit.current.is_some_and(|current| current < wanted) {
        limit.current = Some(wanted);
        let _ = setrlimit(Resource::Nofile, limit);
    }
}
