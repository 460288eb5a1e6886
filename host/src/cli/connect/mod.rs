//! `connect` and `disconnect`: our one entry in another client's own config.

mod client_file;
mod commands;
mod entry;
mod moving;
mod revert;
mod search_path;

pub use self::commands::{connect, disconnect, print};
