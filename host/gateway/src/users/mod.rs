//! Who a caller is, whether its client is still connected, and how it signs in.

mod claims;
pub mod environments;
pub mod identities;
pub mod loans;
pub mod page_auth;
pub mod presence;
pub mod recognition;
pub mod registry;
pub mod sign_in;
pub mod user;
