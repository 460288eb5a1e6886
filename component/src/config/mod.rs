//! mcpo's config: the file, which holds entries, which hold secrets.

pub mod entry;
pub mod file;
pub mod secrets;
mod strings;
