//! A server's tools: one model, and the ways to read it.

pub mod excerpt;
mod model;
pub mod openapi;

pub use self::model::{Catalog, Tool};
