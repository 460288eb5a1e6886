//! The types of `wit/seam`, which the bundled host generates from the same file.

use serde::{Serialize, Serializer};

pub use self::bindings::{
    exports::mcpo::seam::{
        bridge::{
            About, Action as RouteAction, Change, Form, InputRequest, Listing, NextRound, Pages, Pins, Rendered,
            Reply as Response, Request as Rpc, Route,
        },
        direct::DirectTool,
        doctor::{Check, CheckStatus, GatewayChecks},
        edits::{Amendment, ClientEdit, ClientFormat, Commit, ConnectStep, Followed, Identity, Survey, Written},
        offers::{Need as OfferNeed, Offer as ChosenOffer, OfferEntry},
        output::FileContent,
        questions::FormField,
        replies::{CallError, RootFacts, SpecAddress},
        scripts::ScriptEnd,
        servers::{
            AskMode, Confinement, Engine, GatewaySettings, HeaderForwarding, HostRule, Launch, Load, LocalEntry,
            McpoSetup, Oauth, Package, Per, Person, PinMode, PlanOfConfig as Plan, Program, ProjectRules, Refusal,
            Remote, Resource, Runner, Setup, Start, Widened,
        },
    },
    mcpo::seam::types::{
        Facts, Gateway as Kind, Image, Origin, Reader, RuleFile, State, ToolFilter, ToolPolicy, ToolRule,
    },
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

impl Serialize for State {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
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
        }
    }
}
