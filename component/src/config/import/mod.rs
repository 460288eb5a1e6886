//! Carries servers over from another client's config, with all that it meant by them.

mod carry;
mod credentials;
mod places;
mod restrictions;

pub use self::carry::{ImportedServer, servers};
