//! The only code that knows which operating system it runs on.

pub mod commit;
pub mod desktop;
pub mod files;
#[cfg(feature = "cli")]
pub mod keeper;
pub mod limits;
pub mod process;
pub mod signals;
pub mod sockets;
