//! The sandboxed half of mcpo-tools: everything that parses, validates, shrinks or ranks.
//!
//! [`tools`] holds one function for each export of `wit/world.wit`. They reach the outside only
//! through [`Platform`], which the `wasi` module implements, so all else also runs natively.

mod config;
mod context;
mod error;
mod gateway;
mod json;
mod limits;
mod names;
mod openapi;
mod platform;
mod policy;
mod results;
mod search;
#[cfg(test)]
mod testing;
mod text;
pub mod tools;
#[cfg(target_family = "wasm")]
mod wasi;

pub use config::launch::plan;
pub use context::Context;
pub use platform::{File, Platform, Reply, Request, Transport};
