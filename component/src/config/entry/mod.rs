//! One server's entry, in any client's dialect.

pub mod command;
mod dialect;
mod draft;
pub mod foreign;
pub mod keys;
pub mod normalise;
pub mod stored;
mod transport;
pub mod validate;
pub mod variables;
