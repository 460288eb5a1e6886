//! Signing in to remote servers, with rmcp's OAuth.

mod account;
mod login;
mod signer;
mod visit;

pub use self::{
    account::Account,
    signer::{Denied, Signer},
    visit::{Inbox, Visit},
};
