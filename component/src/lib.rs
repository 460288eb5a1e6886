//! The sandboxed half of mcpo-tools: everything that parses, validates, shrinks or ranks.
//!
//! [`tools`] holds one function for each tool of `wit/world.wit`, and each other public module holds
//! one interface of `wit/internal`. They reach the outside only through [`Platform`], which the `wasi` module
//! implements, so all else also runs natively.
//!
//! The modules form layers. Each uses only those that come before it here:
//!
//! 1. `internal`, `text`, `words`, `limits`, `json`, `names`: plain values.
//! 2. `platform`, `settings`, `context`, `results`: one call's surroundings.
//! 3. `schema`, `catalog`, `search`, `rest`: a server's tools.
//! 4. `config`, `policy`: the config file, and what it allows.
//! 5. `gateway`, `registry`: requests, states, and what each kind of gateway makes of an edit.
//! 6. `tools`, `launch`, `packages`, `translate`, `replies`, `elicitation`, `listed_tools`, `edits`, `offers`, `doctor`, `output`: what is exported.
//! 7. `wasi`, `per_call`: the bindings.

mod catalog;
mod config;
mod context;
pub mod doctor;
pub mod edits;
pub mod elicitation;
pub mod filter;
mod gateway;
mod internal;
mod json;
pub mod launch;
mod limits;
pub mod listed_tools;
mod names;
pub mod offers;
pub mod output;
mod overview;
pub mod packages;
#[cfg(feature = "per-call")]
mod per_call;
mod platform;
mod policy;
mod registry;
pub mod replies;
pub mod rest;
mod results;
mod schema;
mod search;
mod settings;
mod shapes;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod text;
pub mod tools;
pub mod toolset_spec;
pub mod translate;
#[cfg(all(target_family = "wasm", not(feature = "per-call")))]
mod wasi;
mod words;

pub use context::Context;
pub use platform::{BundledHost, File, Platform, Reply, Request, Transport};

/// Unlike the standard library's copy, this one uses the memory that the instance starts with, which
/// spares most calls the system calls of growing it.
#[cfg(target_family = "wasm")]
#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;
