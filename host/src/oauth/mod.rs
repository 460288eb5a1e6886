//! Signing in to remote servers, with rmcp's OAuth.

mod account;
mod callback;
mod login;
mod refresh;

pub use self::{
    account::Account,
    callback::{Callback, PendingLogin},
    refresh::{RefreshError, TokenRefresher},
};
