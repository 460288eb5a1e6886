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
#[cfg(feature = "cli")]
mod pins;
mod record;
mod results;
#[cfg(feature = "cli")]
mod secrets;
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
    digest::{digest, private_folder},
    memory::Memory,
    pins::{NOTHING, PinFiles},
    secrets::{SecretFile, Secrets},
    tokens::{TokenFile, Tokens},
};
