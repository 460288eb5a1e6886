//! All that is stored, with one module for each kind of data. Code belongs here if it knows a record's place or its
//! format. What a release has stored must open in every later release.
//!
//! A JSON record is a `Versioned` value, which checks the version of its format. Its bytes are in a `Slot`,
//! which is a file, or a row of the `Database` that replicas share.

mod audit;
mod backups;
mod board;
mod config_copy;
mod confined;
pub mod connecting;
mod connections;
mod database;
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
mod transfer;
mod versioned;

pub use self::{
    audit::Audit,
    backups::Backups,
    board::Board,
    config_copy::{ConfigCopy, Content as ConfigContent},
    confined::{ConfinedStore, LocalServer},
    connections::{ConnectFile, Content, Step},
    database::Database,
    digest::digest,
    downloads::{DownloadFolder, Installed, Location},
    history::{History, PastCall},
    home::Home,
    lease::{ClientWatch, LastCommand, Lease},
    logs::{Log, MAX_FILE_BYTES as MAX_LOG_BYTES},
    named_keys::{KeyFile, NamedKey},
    people::{People, PeopleFile, PersonRecord},
    pins::{PinFiles, Places},
    record::{Claim, Contact, Published, Record, Takeover},
    results::{Results, StoredResult, Sweeper},
    saved_spec::SavedSpec,
    secrets::{Secret, SecretFile, Secrets, checked_value},
    shapes::Shapes,
    slot::{Revision, SlotLock},
    tokens::{Binding, Credentials, TokenFile, Tokens},
    transfer::{Copied, Direction, Transfer},
};
