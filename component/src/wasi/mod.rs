//! The only code that touches WASI: the platform behind the tools, and the exports before them.

mod bindings;
mod clock;
mod exports;
mod files;
#[cfg(feature = "bundled")]
mod host;
mod http;
mod platform;
#[cfg(feature = "bundled")]
mod seam_exports;

/// Unlike the standard library's copy, this one uses the memory that the instance starts with, which
/// spares most calls the system calls of growing it.
#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;
