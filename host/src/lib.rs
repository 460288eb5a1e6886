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
//! # Features
//!
//! The default feature `cli` builds the command line, the MCP server and the gateway. It also turns on
//! serde_json's `preserve_order`, which Cargo then turns on for your own use of that crate. With
//! `default-features = false` you get the same API with fewer dependencies, your serde_json behaves
//! as it did, and the keys of [`Tool::input_schema`] come in the order that it gives them.
//!
//! Diagnostics are [tracing](https://docs.rs/tracing) events, which hold no argument and no key.
//!
//! [mcpo]: https://github.com/open-webui/mcpo
#![warn(missing_docs)]

mod api;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "cli")]
mod serve;

pub use self::api::{Error, McpoTools, Outcome, Privilege, Settings, Tool, tools};

/// The WebAssembly component, for loading into another host.
pub const COMPONENT: &[u8] = include_bytes!("../wasm/mcpo-tools.wasm");
