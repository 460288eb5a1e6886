//! Finds tools from a few words.

mod query;
mod rank;
mod tokens;

pub use self::rank::{Document, rank};
