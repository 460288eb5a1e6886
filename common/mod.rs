//! What the host and the component must agree on. Both compile these files, since a package of their own would have
//! to be published beside the host's.
#![allow(dead_code, reason = "each side uses a part")]

pub mod code;
pub mod defaults;
mod facts;
pub mod limits;
pub mod secrets;
pub mod status;
pub mod summary;

/// The key under which the root document, a refusal of the API key and a saved spec say that this is not plain mcpo.
pub const IDENTITY_KEY: &str = "x-mcpo-tools";
/// The header with which the gateway says that a server's question got no answer from a person, and its two values.
pub const UNANSWERED_HEADER: &str = "x-mcpo-tools-unanswered";
pub const NO_PERSON: &str = "no-person";
pub const AMBIGUOUS: &str = "ambiguous";
/// The header that names a host which a confined server was refused during a call.
pub const REFUSED_HEADER: &str = "x-mcpo-tools-refused";
/// The key of a refused edit that lists what a person would have to allow first.
pub const APPROVALS_KEY: &str = "needs_approval";

/// The variable that holds the folder of an instance's project, and how an entry names it.
pub const PROJECT_VARIABLE: &str = "workspaceFolder";
pub const PROJECT_PLACEHOLDER: &str = "${workspaceFolder}";
