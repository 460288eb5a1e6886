//! The types of `wit/internal`, which the bundled host generates from the same file.

use serde::{Serialize, Serializer};

pub use self::bindings::{
    exports::mcpo::internal::{
        doctor::{Check, CheckStatus, GatewayChecks},
        edits::{
            Amendment, ClientEdit, Commit, ConnectMode, ConnectStep, EntryChange, Followed, Identity, OwnEntry, Survey,
            Written,
        },
        elicitation::FormField,
        listed_tools::{KnownTool, ListedTool},
        offers::{Need as OfferNeed, Offer as ChosenOffer, OfferEntry},
        output::FileContent,
        packages::{Download, EntrySurvey, IndexSettings, IndexSources, NamedPath},
        replies::{CallError, Decliner, Failure, RootInfo, SpecAddress},
        rest::Service,
        scripts::ScriptEnd,
        servers::{
            AskMode, Confinement, Engine, GatewaySettings, HeaderForwarding, HostRule, Launch, Load, LocalEntry,
            McpoSetup, Oauth, Package, Per, Person, PinMode, PlanOfConfig as Plan, Program, Refusal, Remote, Resource,
            RestService, Runner, SecretValues, Setup, Start, Widened,
        },
        translate::{About, Change, Listing, Pages},
    },
    mcpo::internal::types::{
        Action as RouteAction, CallContext, Form, Gateway as Kind, Image, Origin, Reader, Reply as Response, Route,
        RuleFile, State,
    },
};
pub use self::per_call::exports::mcpo::internal::call::{
    HttpRequest, KeyedInputRequest, NextRound, Rendered, Request as Rpc,
};

/// Only the bundled build calls the imports and adds the exports. The other keeps no trace of them.
#[allow(unsafe_code, missing_docs, unused, clippy::all, reason = "generated")]
pub mod bindings {
    // With a public macro, the world's exports are declared only where that macro is used.
    wit_bindgen::generate!({
        path: "../wit/internal",
        world: "internal",
        additional_derives: [PartialEq],
        pub_export_macro: true,
    });
}

#[allow(unsafe_code, missing_docs, unused, clippy::all, reason = "generated")]
pub mod per_call {
    wit_bindgen::generate!({
        path: "../wit/internal",
        world: "per-call",
        with: { "mcpo:internal/types": crate::internal::bindings::mcpo::internal::types },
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

impl Default for CallContext {
    /// All that can be assumed of a call that the host says nothing about.
    fn default() -> Self {
        Self {
            gateway: None,
            connecting: Vec::new(),
            reader: Reader::Model,
            shows_images: false,
            wants_raw: false,
            fills_defaults: false,
            body_form: Form::WithText,
            runs_scripts: false,
            origin: None,
            can_confine: false,
            has_named_key: false,
            approvals: Vec::new(),
            caller_rules: None,
        }
    }
}
