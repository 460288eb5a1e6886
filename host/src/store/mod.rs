//! All that is kept on disk.

mod audit;
mod config_copy;
mod confined;
pub mod connecting;
#[cfg(feature = "cli")]
mod connections;
mod digest;
#[cfg(feature = "cli")]
mod history;
mod home;
pub mod keys;
mod lease;
mod logs;
#[cfg(feature = "cli")]
mod named_keys;
#[cfg(feature = "cli")]
mod pins;
mod record;
mod results;
#[cfg(feature = "cli")]
mod saved_spec;
#[cfg(feature = "cli")]
mod secrets;
mod shapes;
#[cfg(feature = "cli")]
mod tokens;

pub use self::{
    audit::Audit,
    config_copy::ConfigCopy,
    confined::{ConfinedStore, LocalServer},
    home::Home,
    lease::{ClientWatch, Lease},
    logs::{Log, MAX_FILE_BYTES as MAX_LOG_BYTES},
    record::{Claim, Published, Record, Takeover},
    results::{Results, StoredResult},
    shapes::Shapes,
};
#[cfg(feature = "cli")]
pub use self::{
    connections::{ConnectFile, Content, Step},
    digest::digest,
    history::{History, PastCall},
    named_keys::{KeyFile, NamedKey},
    pins::{NOTHING, PinFiles},
    saved_spec::SavedSpec,
    secrets::{SecretFile, Secrets, checked_value},
    tokens::{Binding, Credentials, TokenFile, Tokens},
};
