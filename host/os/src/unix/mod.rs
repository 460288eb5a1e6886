//! Linux and macOS.

pub mod ancestors;
mod descriptors;
#[cfg(target_os = "linux")]
pub mod enforce;
pub mod files;
mod fork_server;
pub mod keeper;
pub mod limits;
pub mod locks;
pub mod process;
pub mod signals;
