//! The types of `wit/seam`, which the bundled host generates from the same file.

use serde::{Serialize, Serializer};

pub use self::bindings::{
    exports::mcpo::seam::{
        bridge::{
            About, Action as RouteAction, Change, Form, Listing, Pages, Pins, Rendered, Reply as Response,
            Request as Rpc, Route,
        },
        edits::{Commit, Connection, Followed, Identity, Survey, Written},
        scripts::Finished,
        servers::{Confinement, Engine, Launch, Load, McpoSetup, Oauth, Program, Remote, Runner, Setup},
    },
    mcpo::seam::types::{Facts, Gateway as Kind, Image, Origin, Reader, State},
};

/// Only the bundled build calls the imports and adds the exports. The other keeps no trace of them.
#[allow(unsafe_code, missing_docs, unused, clippy::all, reason = "generated")]
pub mod bindings {
    // With a public macro, the world's exports are declared only where that macro is used.
    wit_bindgen::generate!({
        path: "../wit/seam",
        world: "seam",
        additional_derives: [PartialEq],
        pub_export_macro: true,
    });
}

impl Default for Facts {
    /// All that can be assumed under another host.
    fn default() -> Self {
        Self {
            gateway: None,
            connecting: Vec::new(),
            reader: Reader::Model,
            shows_images: false,
            wants_raw: false,
            runs_scripts: false,
            origin: None,
        }
    }
}

impl Serialize for State {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(match self {
            Self::Ready => "ready",
            Self::Starting => "starting",
            Self::Failed => "failed",
            Self::NotMounted => "not_mounted",
            Self::Unauthorized => "unauthorized",
            Self::Unreachable => "unreachable",
            Self::Disabled => "disabled",
            Self::Unknown => "unknown",
            Self::Idle => "idle",
            Self::NeedsLogin => "needs_login",
        })
    }
}
