//! All that is kept on disk, with one module for each kind of stored data. Code belongs here if it knows a file's place
//! or its format. What a release has stored must open in every later release.
//!
//! A JSON record is a `Versioned` value, which checks the version of its format. Its bytes are in a `Slot`.

mod audit;
mod backups;
mod config_copy;
mod confined;
pub mod connecting;
mod connections;
mod digest;
mod downloads;
mod history;
mod home;
pub mod keys;
mod lease;
mod logs;
mod named_keys;
mod people;
mod pins;
mod record;
mod results;
mod saved_spec;
mod secrets;
mod shapes;
mod slot;
mod tokens;
mod versioned;

pub use self::{
    audit::Audit,
    backups::Backups,
    config_copy::ConfigCopy,
    confined::{ConfinedStore, LocalServer},
    home::Home,
    lease::{ClientWatch, LastCommand, Lease},
    logs::{Log, MAX_FILE_BYTES as MAX_LOG_BYTES},
    record::{Claim, Contact, Published, Record, Takeover},
    results::{Results, StoredResult, Sweeper},
    shapes::Shapes,
};
pub use self::{
    connections::{ConnectFile, Content, Step},
    digest::digest,
    downloads::{DownloadFolder, Installed, Location},
    history::{History, PastCall},
    named_keys::{KeyFile, NamedKey},
    people::{People, PeopleFile, PersonRecord},
    pins::{NOTHING, PinFiles},
    saved_spec::SavedSpec,
    secrets::{SecretFile, Secrets, checked_value},
    tokens::{Binding, Credentials, TokenFile, Tokens},
};
