//! The kinds of server that an entry can describe.

/// The table of keys says which key makes an entry of which kind, and `keys::kind_of` reads the kind from an entry.
///
/// Code that depends on the kind uses a `match` that names every variant, so that the compiler lists the places that a
/// new kind needs. For that reason the type has no `PartialEq`, and no method such as `is_local`.
#[derive(Clone, Copy, Debug)]
pub enum ServerKind {
    /// A program that the gateway starts, and talks to over stdio.
    Local,
    /// An MCP server at a URL.
    Remote,
    /// A REST service that has an OpenAPI document.
    Rest,
}
