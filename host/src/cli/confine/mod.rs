//! What a confined server is granted: the command `confine`, and the default that `add` gives a package.

mod command;
mod description;
mod draft;
mod named_paths;

pub use self::{command::confine, description::describe, draft::Draft};
