//! The types and calls of `wit/seam/seam.wit`, as wasmtime generates them.

wasmtime::component::bindgen!({
    path: "wit/seam",
    world: "seam",
    imports: { "mcpo:seam/host.search-indexes": async },
    exports: { default: async },
    additional_derives: [PartialEq],
});

pub use self::{
    exports::mcpo::seam::{
        bridge::{
            About, Action, Change, Form, InputRequest, Listing, NextRound, Pages, Pins, Rendered, Reply,
            Request as Rpc, Route,
        },
        direct::DirectTool,
        doctor::{Check, CheckStatus, GatewayChecks},
        edits::{Amendment, ClientEdit, ClientFormat, Commit, ConnectStep, Followed, Identity, Survey, Written},
        offers::{Offer, OfferEntry},
        output::FileContent,
        questions::FormField,
        replies::{CallError, Failure, Login, RemoteRefusal, RootFacts, SpecAddress},
        scripts::ScriptEnd,
        servers::{
            AskMode, Confinement, Engine, EnvFile, GatewaySettings, HeaderForwarding, HostRule, Launch, Load,
            LocalEntry, McpoSetup, Oauth, Package, Per, Person, PinMode, PlanOfConfig as Plan, Program, ProjectRules,
            Refusal, Remote, Resource, Runner, Setup, Start, Widened,
        },
    },
    mcpo::seam::{
        host::Host as Imports,
        types::{
            Facts, Gateway, Host as Types, Image, Origin, Reader, RuleFile, State as ServerState, ToolFilter,
            ToolPolicy, ToolRule,
        },
    },
};

macro_rules! interfaces {
    ($($name:ident),*) => {
        /// Where each exported interface is.
        pub struct SeamInterfaces {
            $(pub $name: exports::mcpo::seam::$name::GuestIndices),*
        }

        impl SeamInterfaces {
            pub fn new<T>(component: &wasmtime::component::InstancePre<T>) -> wasmtime::Result<Self> {
                Ok(Self { $($name: exports::mcpo::seam::$name::GuestIndices::new(component)?),* })
            }
        }
    };
}

interfaces!(servers, bridge, replies, questions, direct, edits, offers, doctor, output, scripts, search);

impl Engine {
    pub fn name(self) -> &'static str {
        match self {
            Self::Builtin => "builtin",
            Self::Mcpo => "mcpo",
        }
    }
}
