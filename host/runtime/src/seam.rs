//! The types and calls of `wit/seam/seam.wit`, as wasmtime generates them.

use std::path::PathBuf;

use mcpo_tools_os::project::real_path;
use mcpo_tools_shared::Error;
use mcpo_tools_store::LocalServer;

wasmtime::component::bindgen!({
    path: "../../wit/seam",
    world: "seam",
    imports: { "mcpo:seam/host.search-indexes": async },
    exports: { default: async },
    additional_derives: [PartialEq],
});

mod per_call {
    wasmtime::component::bindgen!({
        path: "../../wit/seam",
        world: "per-call",
        with: { "mcpo:seam/types": super::mcpo::seam::types },
        exports: { default: async },
        additional_derives: [PartialEq],
    });
}

pub use self::{
    exports::mcpo::seam::{
        bridge::{About, Change, Listing, Pages, Pins},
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
        host::{Host as Imports, add_to_linker as add_imports_to_linker},
        types::{
            Action, Facts, Form, Gateway, Image, Origin, Reader, Reply, Route, RuleFile, State as ServerState,
            ToolFilter, ToolPolicy, ToolRule,
        },
    },
    per_call::{
        PerCallPre,
        exports::mcpo::seam::call::{Guest as PerCallExports, InputRequest, NextRound, Rendered, Request as Rpc},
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

impl Default for Facts {
    /// All that can be assumed of a call that the host says nothing about.
    fn default() -> Self {
        Self {
            gateway: None,
            connecting: Vec::new(),
            reader: Reader::Model,
            shows_images: false,
            wants_raw: false,
            runs_scripts: false,
            applies_rules: None,
            origin: None,
            can_confine: false,
            approvals: Vec::new(),
            asks_for_writes: false,
        }
    }
}

impl Launch {
    /// The real path of the project whose own server it is.
    pub fn project_path(&self) -> Option<PathBuf> {
        self.project.as_deref().map(|folder| real_path(folder.as_ref()))
    }
}

impl Plan {
    pub fn local_servers(&self) -> Vec<LocalServer> {
        self.local_entries.iter().map(Into::into).collect()
    }
}

impl From<&LocalEntry> for LocalServer {
    fn from(entry: &LocalEntry) -> Self {
        Self {
            name: entry.name.clone(),
            project: entry.project.clone(),
            program: entry.program.clone(),
            is_confined: entry.is_confined,
            is_from_agent: entry.is_from_agent,
        }
    }
}

impl From<Error> for CallError {
    fn from(error: Error) -> Self {
        Self::Internal(serde_json::to_string(&error).unwrap_or_default())
    }
}
