//! Lets compiled code run where it lies in the binary, so that only the pages in use are ever read.

use std::sync::Arc;

use wasmtime::CustomCodeMemory;

/// `None` where code must be copied: macOS signs a binary's pages, and ARM needs more than a change of rights.
pub fn in_place() -> Option<Arc<dyn CustomCodeMemory>> {
    cfg_select! {
        all(target_os = "linux", target_arch = "x86_64") => Some(Arc::new(linux::InPlace)),
        _ => None,
    }
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod linux {
    use rustix::mm::{MprotectFlags, mprotect};

    pub struct InPlace;

    impl wasmtime::CustomCodeMemory for InPlace {
        fn required_alignment(&self) -> usize {
            rustix::param::page_size()
        }

        #[expect(unsafe_code, reason = "wasmtime gives whole pages of code, which nothing writes to any more")]
        fn publish_executable(&self, code: *const u8, length: usize) -> wasmtime::Result<()> {
            Ok(unsafe { mprotect(code.cast_mut().cast(), length, MprotectFlags::READ | MprotectFlags::EXEC) }?)
        }

        /// The pages are either part of the binary, or about to be unmapped.
        fn unpublish_executable(&self, _: *const u8, _: usize) -> wasmtime::Result<()> {
            Ok(())
        }
    }
}
