//! Who a caller is, whether its client is still connected, and how it signs in.

pub mod environments;
pub mod page_auth;
pub mod presence;
pub mod sign_in;
pub mod user;
