//! A server's tools: one model, the ways to read it, and the spec that is written from MCP's own list.

pub mod comparison;
pub mod excerpt;
mod model;
pub mod openapi;
pub mod pins;
pub mod publish;

pub use self::model::{Catalog, Tool};
