//! What the operator decides.

mod fields;
mod table;
mod value;

pub use self::{
    fields::{SETTINGS, Scope, Setting, Settings, variable},
    value::{Pinning, Value},
};
pub(crate) use table::with_settings_table;
