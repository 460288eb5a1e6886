//! The config file, and other texts that hold entries.

mod decode;
mod edit;
mod lenient;
pub mod pasted;
mod read;
mod tree;

pub use self::{
    decode::SERVERS,
    edit::Document,
    read::{Config, server_not_found},
};
