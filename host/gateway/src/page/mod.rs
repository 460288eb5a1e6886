//! The gateway's page in the browser. Its files hold no data: the scripts ask `api` for that.

mod activity;
mod api;
mod calls;
mod credentials;
mod files;
mod provider_login;
mod render;
mod reports;
mod router;
mod sign_ins;
mod visitor;
mod wording;

pub use self::router::router;
