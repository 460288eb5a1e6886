//! Remote servers and their providers, as the documents and bug reports of real ones describe them.

mod http;
pub mod provider;
mod sign_in;
mod transports;
