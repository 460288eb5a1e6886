//! All that is kept on disk.

mod audit;
pub mod connecting;
#[cfg(feature = "cli")]
mod digest;
mod home;
pub mod keys;
mod lease;
mod logs;
#[cfg(feature = "cli")]
mod memory;
mod record;
mod results;
mod stage;
#[cfg(feature = "cli")]
mod tokens;

pub use self::{
    audit::Audit,
    home::Home,
    lease::Lease,
    logs::Log,
    record::{Claim, Published, Record},
    results::{Results, Stored},
    stage::Stage,
};
#[cfg(feature = "cli")]
pub use self::{
    memory::Memory,
    tokens::{TokenFile, Tokens},
};
