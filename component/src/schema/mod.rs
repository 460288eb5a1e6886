//! One tool's JSON Schema: made to stand alone, shrunk, written on a line, and held against arguments.

pub mod check;
pub mod inline;
mod keywords;
mod shape;
pub mod shrink;
pub mod signature;
