//! Turns an entry's `confine` into the rules, the variables and the home folder that its server gets.

mod base;
mod download;
mod network;
mod program;
mod spawn_spec;

pub use self::spawn_spec::spawn_spec;
