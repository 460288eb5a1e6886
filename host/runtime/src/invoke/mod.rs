//! The one call that every adapter is built on.

mod consent;
mod invoker;
mod script;

pub use self::invoker::Invoker;
