//! The bounds on files that the host reads and the component parses.

/// Bytes of a tool's arguments, a server entry or a config file.
pub const INPUT_BYTES: usize = 16 << 20;
pub const ENV_FILE_BYTES: usize = 1 << 20;
/// Bytes of a REST service's OpenAPI document. GitHub's has 13 MB.
pub const SERVICE_DOCUMENT_BYTES: usize = 64 << 20;
