//! Turns an entry's `confine` into the rules, the variables and the home folder that its server gets.

mod base;
pub mod diagnosis;
mod download;
mod network;
mod program;
pub mod protected;
mod spawn_spec;
pub mod writable;

pub use self::spawn_spec::spawn_spec;
