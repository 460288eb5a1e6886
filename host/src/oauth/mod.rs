//! Signing in to remote servers, with rmcp's OAuth.

mod account;
mod login;
mod signer;

pub use self::{
    account::Account,
    login::Login,
    signer::{Denied, Signer},
};
