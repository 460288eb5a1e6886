//! The secrets in an entry: finding them, masking them, and putting them back.

mod find;
mod masks;
mod named;

pub use self::{
    find::is_secret_name,
    masks::{mask, mask_text, restore},
    named::values_of,
};
