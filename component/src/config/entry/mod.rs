//! One server's entry, in any client's dialect.

pub mod command;
pub mod confine;
pub mod dialect;
mod download;
pub mod draft;
pub mod foreign;
pub mod keys;
pub mod normalise;
pub mod own;
pub mod sharing;
pub mod stored;
mod transport;
pub mod validate;
pub mod variables;
