//! The types and calls of `wit/seam/seam.wit`, as wasmtime generates them.

wasmtime::component::bindgen!({
    path: "wit/seam",
    world: "seam",
    exports: { default: async },
    additional_derives: [PartialEq],
});

pub use self::{
    exports::mcpo::seam::{
        edits::{Commit, Followed, Identity, Survey, Written},
        servers::{Launch, Load, Setup},
    },
    mcpo::seam::{
        host::Host as Imports,
        types::{Facts, Gateway, Host as Types, Image, Reader},
    },
};
