//! The types and calls of `wit/seam/seam.wit`, as wasmtime generates them.

wasmtime::component::bindgen!({
    path: "wit/seam",
    world: "seam",
    exports: { default: async },
    additional_derives: [PartialEq],
});

pub use self::{
    exports::mcpo::seam::{
        bridge::{About, Action, Change, Form, Listing, Pages, Pins, Rendered, Reply, Request as Rpc, Route},
        edits::{Commit, Connection, Followed, Identity, Survey, Written},
        scripts::Finished,
        servers::{Confinement, Engine, Launch, Load, McpoSetup, Oauth, Program, Remote, Runner, Setup},
    },
    mcpo::seam::{
        host::Host as Imports,
        types::{Facts, Gateway, Host as Types, Image, Origin, Reader},
    },
};

impl Engine {
    pub fn name(self) -> &'static str {
        match self {
            Self::Builtin => "builtin",
            Self::Mcpo => "mcpo",
        }
    }
}
