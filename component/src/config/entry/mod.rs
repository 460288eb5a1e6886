//! One server's entry, in any client's dialect.

pub mod command;
pub mod confine;
mod dialect;
mod download;
mod draft;
pub mod foreign;
pub mod keys;
pub mod normalise;
pub mod own;
pub mod stored;
mod transport;
pub mod validate;
pub mod variables;
