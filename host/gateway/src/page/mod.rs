//! The gateway's page in the browser. Its files hold no data: the scripts ask `api` for that.

mod api;
mod calls;
mod files;
mod provider_login;
mod render;
mod reports;
mod router;
mod sign_ins;
mod visitor;

pub use self::router::router;
