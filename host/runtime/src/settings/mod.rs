//! What the operator decides.

mod fields;
mod table;
mod value;

pub use self::{
    fields::{SETTINGS, Scope, Setting, Settings, own_variables, variable},
    value::{Pinning, Value},
};
