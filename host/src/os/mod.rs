//! The only code that knows which operating system it runs on.

#[cfg(feature = "cli")]
pub mod ancestors;
#[cfg(feature = "cli")]
pub mod cell;
pub mod commit;
pub mod desktop;
#[cfg(all(feature = "cli", target_os = "linux"))]
pub mod enforce;
pub mod files;
#[cfg(feature = "cli")]
pub mod keeper;
pub mod limits;
pub mod process;
pub mod signals;
pub mod sockets;

#[cfg(all(feature = "cli", not(target_os = "linux")))]
pub mod enforce {
    use std::{io, process::Command};

    pub fn check() -> io::Result<()> {
        Err(io::Error::other("only Linux can enforce it"))
    }

    pub fn enclose(_: &super::cell::Cell, _: &mut Command) -> io::Result<()> {
        check()
    }
}
