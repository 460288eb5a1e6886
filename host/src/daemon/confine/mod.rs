//! Turns an entry's `confine` into the cell, the variables and the home folder that its server gets.

mod base;
mod download;
mod order;
mod program;
mod writable;

pub use self::order::order;
