//! What the operator decides.

mod fields;
mod table;
mod value;

pub use self::{
    fields::{SETTINGS, Scope, Setting, Settings, variable},
    value::{Pinning, Value},
};
