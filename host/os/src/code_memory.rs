//! Lets compiled code run where it lies in the binary, so that only the pages in use are ever read.

use std::io;

/// Elsewhere code must be copied: macOS signs a binary's pages, and ARM needs more than a change of rights.
pub const RUNS_IN_PLACE: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));
/// The size of a page, where code runs in place.
pub const PAGE_BYTES: usize = 4096;

/// # Safety
///
/// The range must be whole pages that nothing writes to any more.
#[expect(unsafe_code, reason = "the caller vouches for the pages")]
pub unsafe fn make_executable(code: *const u8, length: usize) -> io::Result<()> {
    cfg_select! {
        target_os = "linux" => {
            use rustix::mm::{MprotectFlags, mprotect};
            Ok(unsafe { mprotect(code.cast_mut().cast(), length, MprotectFlags::READ | MprotectFlags::EXEC) }?)
        }
        _ => {
            let _ = (code, length);
            Err(io::ErrorKind::Unsupported.into())
        }
    }
}
