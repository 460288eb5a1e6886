//! Turns an entry's `confine` into the rules, the variables and the home folder that its server gets.

mod base;
mod download;
mod git;
mod network;
mod program;
pub mod protected;
pub mod refusals;
mod spawn_spec;
pub mod writable;

pub use self::{download::credential_variables, spawn_spec::spawn_spec};
