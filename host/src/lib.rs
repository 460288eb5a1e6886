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
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports, reason = "the lower layers also serve `cli`"))]

// The layers, from the bottom up. A module uses only those in the groups above its own.

mod api;

mod clock;

#[cfg(feature = "cli")]
mod indent;
#[cfg(feature = "cli")]
mod lines;
mod seam;

mod raw_object;

mod client_info;
mod event;

#[cfg(feature = "cli")]
mod rpc;

mod child;
mod os;

mod project;

mod settings;
mod tool;

mod http;
mod store;

#[cfg(feature = "cli")]
mod attended;
mod target;

mod grant;

mod sandbox;

#[cfg(feature = "cli")]
mod oauth;
mod python;

#[cfg(feature = "cli")]
mod daemon;
#[cfg(feature = "cli")]
mod diff;
mod edit;
#[cfg(feature = "cli")]
mod review;

mod invoke;

#[cfg(feature = "cli")]
mod mcp;
#[cfg(feature = "cli")]
mod page;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

pub use self::api::{Error, McpoTools, Outcome, Privilege, Settings, Tool, tools};

/// The WebAssembly component, for loading into another host.
pub const COMPONENT: &[u8] = include_bytes!("../mcpo-tools.wasm");
