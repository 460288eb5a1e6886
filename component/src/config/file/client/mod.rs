//! Writes our entries into another client's own config, and takes them out again.

mod client_file;
mod connect;
mod disconnect;
mod inspect;
mod own_entry;
mod wrapper;

pub use self::{
    connect::{connect, edit_allowed},
    disconnect::disconnect,
    inspect::{differ_at, own_entries},
};

/// If one of these lists exists, Gemini CLI starts only the servers that the list names.
const ALLOW_LISTS: [&str; 2] = ["/mcp/allowed", "/allowMCPServers"];
