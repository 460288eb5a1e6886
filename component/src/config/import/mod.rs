//! Carries servers over from another client's config, with all that it meant by them.

pub mod adoption;
mod allow_rules;
mod bundle;
mod carry;
mod credentials;
mod other_keys;
mod places;
mod restrictions;
mod sandbox;
mod sources;
mod tool_rules;

pub use self::{
    carry::{Candidate, ImportedServer, carry_pasted, servers},
    restrictions::Restriction,
};
