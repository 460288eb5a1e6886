//! Signing in to remote servers with OAuth, and recognising our own users by OpenID. Code belongs here if it talks to an authorization server.
//!
//! rmcp finds the provider. The requests for tokens are our own, since rmcp's always send
//! `resource`, lack the device grant, and drop a token that comes in an answer which they cannot parse.

mod account;
mod callback;
mod device;
mod examine;
mod issuer;
mod login;
mod openid;
mod provider;
mod refresh;
mod settings;
mod token_endpoint;

pub use self::{
    account::Account,
    callback::{Callback, LOGIN_TIME, PendingLogin},
    device::DeviceLogin,
    examine::Finding,
    issuer::{Issuer, claimed_issuer},
    login::Login,
    openid::OpenIdLogin,
    refresh::{RefreshError, TokenRefresher, finish_renewals},
    settings::{OauthSettings, RemoteServer, Resource},
};
