//! The promised Rust API. Each type here wraps an internal one, so that what the internal crates make public for each
//! other does not join the promise.

mod error;
mod handle;
mod outcome;
mod settings;
mod tool;

pub use self::{
    error::Error,
    handle::{McpoTools, Privilege},
    outcome::Outcome,
    settings::Settings,
    tool::{Tool, tools},
};
