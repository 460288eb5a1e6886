//! JSON handled as text. A large input is never built into a tree, and its numbers, escapes and
//! key order pass through as they came.

mod compare;
mod cursor;
pub mod page;
pub mod shrink;
mod splice;
mod value;

pub use self::{
    cursor::Cursor,
    splice::Splice,
    value::{Compact, Json, Span, fitting, size, to_string, to_string_of_about},
};
