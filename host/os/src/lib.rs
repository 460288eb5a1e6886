//! Processes, files, locks and confinement. Code belongs here if it has to know which operating system it runs on, and
//! no other crate may. `unix` and `windows` offer the same names, and the modules beside them are built on those.

pub mod addresses;
pub mod atomic;
pub mod child;
pub mod code_memory;
pub mod commit;
pub mod confinement;
pub mod desktop;
pub mod files;
pub mod keeper;
pub mod locks;
pub mod process;
pub mod project;
pub mod sockets;
#[cfg(unix)]
mod unix;
pub mod variables;
#[cfg(windows)]
mod windows;

pub use system::ancestors;
#[cfg(target_os = "linux")]
pub use system::enforce;
pub use system::{limits, signals};
#[cfg(unix)]
use unix as system;
#[cfg(windows)]
use windows as system;

#[cfg(not(target_os = "linux"))]
pub mod enforce {
    use std::{io, path::PathBuf, process::Command};

    use crate::confinement::Confinement;

    pub fn check() -> io::Result<()> {
        Err(io::Error::other("only Linux can enforce it"))
    }

    pub fn check_supervised() -> io::Result<()> {
        check()
    }

    pub fn system_settings() -> Vec<PathBuf> {
        Vec::new()
    }

    pub struct TemporaryFolder;

    pub fn confine(_: Confinement, _: &[(String, String)], _: &mut Command) -> io::Result<TemporaryFolder> {
        check().map(|()| TemporaryFolder)
    }
}
