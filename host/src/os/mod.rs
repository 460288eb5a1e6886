//! The only code that knows which operating system it runs on. `unix` and `windows` offer the same
//! names, and the modules beside them hold what is built on those.

pub mod addresses;
pub mod atomic;
pub mod code_memory;
pub mod commit;
#[cfg(feature = "cli")]
pub mod confinement;
pub mod desktop;
pub mod files;
#[cfg(feature = "cli")]
pub mod keeper;
pub mod locks;
pub mod process;
pub mod sockets;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(feature = "cli")]
pub use system::ancestors;
#[cfg(all(feature = "cli", target_os = "linux"))]
pub use system::enforce;
pub use system::{limits, signals};
#[cfg(unix)]
use unix as system;
#[cfg(windows)]
use windows as system;

#[cfg(all(feature = "cli", not(target_os = "linux")))]
pub mod enforce {
    use std::{io, process::Command};

    pub fn check() -> io::Result<()> {
        Err(io::Error::other("only Linux can enforce it"))
    }

    pub fn confine(_: &super::confinement::Confinement, _: &mut Command) -> io::Result<()> {
        check()
    }
}
