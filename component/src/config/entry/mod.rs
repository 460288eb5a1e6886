//! One server's entry, in any client's dialect.

pub mod agent_entry_policy;
pub mod command;
pub mod confine;
pub mod dialect;
pub mod draft;
pub mod foreign;
pub mod keys;
pub mod kind;
pub mod normalise;
pub mod own;
pub mod program;
mod replacement;
pub mod runner;
pub mod sharing;
pub mod stored;
mod transport;
pub mod validate;
pub mod variables;
