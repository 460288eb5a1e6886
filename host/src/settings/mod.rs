//! What the operator decides.

mod table;
mod value;

pub use self::table::{SETTINGS, Scope, Setting, Settings, variable};
pub use self::value::{Pinning, Value};
