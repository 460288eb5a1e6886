//! Runs the component's tools. This is the only crate that names wasmtime. Code belongs here if it decides what a
//! guest may touch, or does for a tool what a sandbox cannot: locking and committing an edit, or running pip.
//!
//! [`invoke`] takes a call through the audit log, the [`grant`] and the [`sandbox`].

pub mod edit;
pub mod grant;
pub mod internal;
pub mod invoke;
pub mod python;
pub mod sandbox;
pub mod settings;
pub mod target;
pub mod tool;
pub mod variables;
