//! One tool's JSON Schema: made to stand alone, shrunk, written on a line, and held against arguments.

mod branch;
pub mod check;
mod convert;
pub mod fit;
pub mod infer;
pub mod inline;
pub mod keywords;
pub mod objections;
mod path;
pub mod relocate;
mod shape;
pub mod shrink;
pub mod signature;
