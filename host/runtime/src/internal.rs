//! The types and calls of `wit/internal`, as wasmtime generates them.

use std::path::PathBuf;

use mcpo_tools_os::project::real_path;
use mcpo_tools_shared::Error;
use mcpo_tools_store::LocalServer;

wasmtime::component::bindgen!({
    path: "../../wit/internal",
    world: "internal",
    imports: { "mcpo:internal/host.search-indexes": async },
    exports: { default: async },
    additional_derives: [PartialEq],
});

mod per_call {
    wasmtime::component::bindgen!({
        path: "../../wit/internal",
        world: "per-call",
        with: { "mcpo:internal/types": super::mcpo::internal::types },
        exports: { default: async },
        additional_derives: [PartialEq],
    });
}

pub use self::{
    exports::mcpo::internal::{
        doctor::{Check, CheckStatus, GatewayChecks},
        edits::{
            Amendment, ClientEdit, Commit, ConnectMode, ConnectStep, EntryChange, Followed, Identity, MovedServer,
            OwnEntry, Survey, Written,
        },
        elicitation::FormField,
        listed_tools::{KnownTool, ListedTool},
        offers::{Offer, OfferEntry},
        output::FileContent,
        packages::{Download, EntrySurvey, IndexSettings, IndexSources, NamedPath},
        replies::{CallError, Decliner, Failure, Login, RemoteRefusal, RootInfo, SpecAddress},
        rest::Service,
        scripts::ScriptEnd,
        servers::{
            AskMode, Confinement, Engine, EnvFile, GatewaySettings, HeaderForwarding, HostRule, Launch, Load,
            LocalEntry, McpoSetup, Oauth, Package, Per, Person, PinMode, PlanOfConfig as Plan, Program, Refusal,
            Remote, Resource, RestService, Runner, SecretValues, Setup, Start, Widened,
        },
        translate::{About, Change, Listing, Pages},
    },
    mcpo::internal::{
        host::{ConfigFile, Host as Imports, add_to_linker as add_imports_to_linker},
        types::{
            Action, CallContext, Form, Gateway, Image, Origin, Reader, Reply, Route, RuleFile, State as ServerState,
        },
    },
    per_call::{
        PerCall, PerCallPre,
        exports::mcpo::internal::call::{
            Guest as PerCallExports, HttpRequest, KeyedInputRequest, NextRound, Rendered, Request as Rpc,
        },
    },
};

macro_rules! interfaces {
    ($($name:ident),*) => {
        /// Where each exported interface is.
        pub struct InternalInterfaces {
            $(pub $name: exports::mcpo::internal::$name::GuestIndices),*
        }

        impl InternalInterfaces {
            pub fn new<T>(component: &wasmtime::component::InstancePre<T>) -> wasmtime::Result<Self> {
                Ok(Self { $($name: exports::mcpo::internal::$name::GuestIndices::new(component)?),* })
            }
        }
    };
}

interfaces!(
    servers,
    packages,
    translate,
    rest,
    replies,
    elicitation,
    listed_tools,
    edits,
    offers,
    doctor,
    output,
    scripts,
    search
);

impl Engine {
    pub fn name(self) -> &'static str {
        match self {
            Self::Builtin => "builtin",
            Self::Mcpo => "mcpo",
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
