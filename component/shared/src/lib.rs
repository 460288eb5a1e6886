//! What the host and the component must agree on: the error type and its codes, defaults, limits, the protocol number,
//! the table of clients, the rules about tools, and the handling of untrusted text and of secrets. Code belongs here
//! if both sides need it and it does no I/O.
//!
//! This crate is compiled into the wasm, so a change to it needs `scripts/build-wasm`.

pub mod clients;
mod code;
pub mod defaults;
pub mod encoding;
mod error;
pub mod escapes;
pub mod limits;
pub mod mask;
pub mod people;
pub mod protocol;
pub mod rules;
pub mod secrets;
pub mod summary;
pub mod text;

pub use self::{
    code::Code,
    error::{Error, Result},
};

/// The word vectors of the search, which `scripts/word_table.py` makes.
pub static WORD_TABLE: &[u8] = include_bytes!("../words.bin");

/// The key under which the root document, a refusal of the API key and a saved spec say that this is not plain mcpo.
pub const IDENTITY_KEY: &str = "x-mcpo-tools";
/// The header with which the gateway says that a server's question got no answer from a person, and its two values.
pub const UNANSWERED_HEADER: &str = "x-mcpo-tools-unanswered";
pub const NO_PERSON: &str = "no-person";
pub const AMBIGUOUS: &str = "ambiguous";
/// The header that names a host which a confined server was refused during a call.
pub const REFUSED_HEADER: &str = "x-mcpo-tools-refused";
/// The header that says all that a confined server was refused, and how to allow it, percent-encoded.
pub const REFUSAL_HINT_HEADER: &str = "x-mcpo-tools-refusal-hint";
/// The key of a refused edit that lists what a person would have to allow first.
pub const APPROVALS_KEY: &str = "needs_approval";

/// The variable that holds the folder of an instance's project, and how an entry names it.
pub const PROJECT_VARIABLE: &str = "workspaceFolder";
pub const PROJECT_PLACEHOLDER: &str = "${workspaceFolder}";
