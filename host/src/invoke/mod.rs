//! The one call that every adapter is built on.

mod invoker;
mod library;

pub use self::{invoker::Invoker, library::McpoTools};
