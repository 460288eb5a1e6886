//! A chosen set of tools from several servers, offered as one server.

mod mcp;
mod toolset;

pub use self::toolset::Toolset;

/// Before a set's name, in its routes and wherever it stands for a server. No server's name has a slash.
pub const PREFIX: &str = "@tools/";
