//! `connect` and `disconnect`: our entries in another client's own config.

mod advice;
mod allow_rules;
mod client_file;
mod commands;
mod entry;
mod moving;
mod revert;
mod search_path;

pub use self::{
    client_file::stale_entries,
    commands::{connect, disconnect, print},
};
