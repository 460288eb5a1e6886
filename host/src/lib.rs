//! Install, configure, search and call MCP servers through [mcpo], with a few small tools whose
//! logic runs in a WebAssembly sandbox.
//!
//! [`tools`] describes the tools to a model, and [`McpoTools::invoke`] runs the one that it picks.
//!
//! ```no_run
//! use mcpo_tools::{McpoTools, Privilege, Settings};
//!
//! # async fn example() -> Result<(), mcpo_tools::Error> {
//! let mut settings = Settings::default();
//! settings.base_url = Some("http://127.0.0.1:8000".into());
//! let mcpo = McpoTools::new(settings).await?;
//!
//! let found = mcpo.invoke("mcpo_search_tools", r#"{"query": "current time"}"#, Privilege::None).await;
//! println!("{}", found.as_json());
//! # Ok(())
//! # }
//! ```
//!
//! [mcpo]: https://github.com/open-webui/mcpo

mod audit;
mod catalog;
#[doc(hidden)]
pub mod cli;
mod edit;
mod files;
mod gateway;
mod handle;
mod home;
mod http_server;
mod mcp;
mod outcome;
mod parameters;
mod results;
mod runtime;
mod sandbox;
mod settings;
mod target;
mod terminal;

pub use catalog::{Tool, tools};
pub use handle::McpoTools;
pub use outcome::Outcome;
pub use settings::{Error, Privilege, Settings};

/// The WebAssembly component, for loading into another host.
pub const COMPONENT: &[u8] = include_bytes!("../mcpo-tools.wasm");
