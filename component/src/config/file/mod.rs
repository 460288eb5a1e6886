//! The config file, and other texts that hold entries.

pub mod client;
mod decode;
mod edit;
mod layout;
mod lenient;
pub mod pasted;
mod read;
mod toml_layout;
mod tree;

pub use self::{
    decode::SERVERS,
    edit::Document,
    read::{Config, server_not_found},
};
