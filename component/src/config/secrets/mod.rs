//! The secrets in an entry: finding them, masking them, and putting them back.

mod find;
mod masks;

pub use self::{
    find::is_secret_name,
    masks::{mask, mask_text, restore, secrets_of},
};
