//! Linux and macOS.

#[cfg(feature = "cli")]
pub mod ancestors;
#[cfg(all(feature = "cli", target_os = "linux"))]
pub mod enforce;
pub mod files;
#[cfg(feature = "cli")]
pub mod keeper;
pub mod limits;
pub mod locks;
pub mod process;
pub mod signals;
