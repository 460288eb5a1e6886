//! The only code that touches WASI: the platform behind the tools, and the exports before them.

mod bindings;
mod clock;
mod exports;
mod files;
#[cfg(feature = "bundled")]
mod host;
mod http;
mod platform;
#[cfg(feature = "bundled")]
mod seam_exports;
