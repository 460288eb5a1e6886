//! The only code that touches WASI: the platform behind the tools, and the exports before them.

mod bindings;
mod clock;
mod exports;
mod files;
#[cfg(feature = "bundled")]
mod host;
mod http;
#[cfg(feature = "bundled")]
mod internal_exports;
mod platform;
