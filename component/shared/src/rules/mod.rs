//! The rules that stand between a caller and a server's tools, and the one function that applies them.
//!
//! Every route, listing, search and report asks [`decide`]. The gateway calls it natively, and the component calls it
//! for what it shows and for a plain mcpo, which applies no rules of ours.

mod config;
mod decide;
mod glob;
pub mod methods;
mod reason;
mod team;
mod unmatched;

use serde::{Deserialize, Serialize};

pub use self::{
    config::{ConfigRules, EntryRules, ProjectRules},
    decide::{Decision, Operation, Tool, decide},
    glob::Glob,
    reason::{Reason, Rule, Source},
    team::{Approver, Group, Identity, PersonRules, Rights, Team, Toolset},
    unmatched::KnownServer,
};

/// Limits on the tools of all servers. The globs are over `server/tool`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Policy {
    /// If there are any, nothing else may be used. A glob with no slash names a server.
    pub allow: Vec<Glob>,
    /// A glob with no slash names a server or a tool.
    pub deny: Vec<Glob>,
    pub read_only: bool,
}

/// What one source imposes on a caller. Each source can only tighten what the others allow.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Limits {
    pub policy: Policy,
    /// Whether a tool that is not read-only needs approval.
    pub asks_for_writes: bool,
    /// Whether a tool that differs from its pin is withheld.
    pub blocks_changes: bool,
}

/// A caller, as far as the rules are concerned.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct CallerRules {
    pub limits: Vec<(Source, Limits)>,
    /// Whether the caller's client has roots and has not sent them, so that its project is not known.
    pub awaits_roots: bool,
    /// `None` for the owner.
    pub person: Option<PersonRules>,
}

/// The lists of an entry, or of a project's rule for a server. The globs are over the names of tools and methods.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct ToolLists {
    pub disabled: Vec<Glob>,
    pub enabled: Option<Vec<Glob>>,
    pub ask: Vec<Glob>,
}

/// What a server's entry, and the projects of one caller, say about the server.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct ServerRules {
    pub name: String,
    pub disabled_by: Option<Source>,
    pub lists: Vec<(Source, ToolLists)>,
    /// The entry's `readOnlyTools`.
    pub read_only_tools: Vec<Glob>,
    /// The entry's `resources`, which keeps resources and prompts on offer beside hidden tools.
    pub keeps_resources: bool,
    /// Whether the server is a local one that the entry neither confines nor says `"confine": false` of.
    pub is_closed_to_people: bool,
    /// Whether any project has a rule for the server, switches it off, or has its own server of that name.
    pub depends_on_project: bool,
    /// The names of the server's own tools. Only a decision on a method reads them.
    pub tools: Vec<String>,
}

impl CallerRules {
    /// Leaves out the sources that impose nothing.
    pub fn new(limits: impl IntoIterator<Item = (Source, Limits)>, awaits_roots: bool) -> Self {
        let limits = limits.into_iter().filter(|(_, limits)| *limits != Limits::default()).collect();
        Self { limits, awaits_roots, person: None }
    }

    /// `None` unless the caller may use only what some group allows.
    fn allowances(&self) -> Option<&[Policy]> {
        self.person.as_ref()?.allowances.as_deref()
    }

    pub fn approver(&self) -> Approver {
        self.person.as_ref().map(|person| person.approver).unwrap_or_default()
    }

    pub fn blocks_changes(&self) -> bool {
        self.limits.iter().any(|(_, limits)| limits.blocks_changes)
    }
}

/// One caller's rules at one server, as they travel from the gateway to the component.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Access {
    pub caller: CallerRules,
    pub server: ServerRules,
}

impl Access {
    pub fn decide(&self, operation: Operation) -> Decision {
        decide(&self.caller, &self.server, operation)
    }

    /// Whether some tool may be hidden or withheld, so that a listing has to be filtered.
    pub fn may_hide(&self) -> bool {
        let hides_by_list = |(_, lists): &(Source, ToolLists)| !lists.disabled.is_empty() || lists.enabled.is_some();
        let hides_by_limits = |(_, limits): &(Source, Limits)| limits.policy != Policy::default();
        self.server.lists.iter().any(hides_by_list)
            || self.caller.limits.iter().any(hides_by_limits)
            || self.caller.blocks_changes()
            || self.caller.allowances().is_some()
    }

    /// Whether any rule applies at all.
    pub fn restricts(&self) -> bool {
        !self.caller.limits.is_empty()
            || self.caller.allowances().is_some()
            || self.server.lists.iter().any(|(_, lists)| *lists != ToolLists::default())
    }

    /// Whether a decision may turn on a tool's definition, and not only on its name.
    pub fn reads_definitions(&self) -> bool {
        let by_limits =
            |(_, limits): &(Source, Limits)| limits.policy.read_only || limits.asks_for_writes || limits.blocks_changes;
        self.caller.limits.iter().any(by_limits)
            || self.caller.allowances().into_iter().flatten().any(|policy| policy.read_only)
    }
}

impl Policy {
    /// From lists as they are typed, in which a blank item means nothing.
    pub fn new(allow: &[String], deny: &[String], read_only: bool) -> Self {
        let globs = |texts: &[String]| {
            texts.iter().map(|text| text.trim()).filter(|text| !text.is_empty()).map(Glob::from).collect()
        };
        Self { allow: globs(allow), deny: globs(deny), read_only }
    }
}

impl From<Policy> for Limits {
    fn from(policy: Policy) -> Self {
        Self { policy, ..Self::default() }
    }
}
