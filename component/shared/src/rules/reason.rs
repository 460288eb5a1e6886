//! Which rule made a decision, and where that rule is written.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Source {
    /// The server's entry in the config.
    Entry,
    /// The config's rules for the project in this folder.
    Project(String),
    /// The config's `gateway` section.
    GatewaySection,
    /// The flags and variables of an explicit `up`.
    Up,
    /// The named key of this user.
    Key(String),
    Group(String),
    /// The config's groups as a whole.
    Groups,
    Toolset(String),
    /// The flags and variables of the calling client or command.
    Client,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Rule {
    ServerDisabled,
    /// The project is not known, and some project has rules for the server.
    UnknownProject,
    /// This glob of a policy's `deny`, or of `disabledTools`, matches.
    Denied(String),
    /// No glob of a policy's `allow`, or of `enabledTools`, matches.
    NotAllowed,
    /// The source hides this tool, whose data a resource, a prompt or another method might give away.
    HidesTool(String),
    NotReadOnly,
    NoGroupAllows,
    /// A local server that is not confined could read everyone's secrets.
    Unconfined,
    /// The tool differs from its pin.
    Changed,
    /// This glob of `askTools` matches.
    AskTools(String),
    AskForWrites,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Reason {
    pub source: Source,
    pub rule: Rule,
}

impl Source {
    pub(super) fn because(&self, rule: Rule) -> Reason {
        Reason { source: self.clone(), rule }
    }

    /// What the list that denies, and the list that allows, are called in this source.
    pub fn list_names(&self) -> (&'static str, &'static str) {
        match self {
            Self::Entry | Self::Project(_) | Self::GatewaySection => ("disabledTools", "enabledTools"),
            Self::Up | Self::Key(_) => ("--deny-tools", "--allow-tools"),
            Self::Group(_) | Self::Groups => ("denyTools", "allowTools"),
            Self::Toolset(_) => ("tools", "tools"),
            Self::Client => ("MCPO_DENY_TOOLS", "MCPO_ALLOW_TOOLS"),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Entry => write!(formatter, "the config's entry"),
            Self::Project(folder) => write!(formatter, "the rule of the project {folder}"),
            Self::GatewaySection => write!(formatter, "the config's gateway section"),
            Self::Up => write!(formatter, "the gateway's `up` command"),
            Self::Key(name) => write!(formatter, "the key {name}"),
            Self::Group(name) => write!(formatter, "the group {name}"),
            Self::Groups => write!(formatter, "the config's groups"),
            Self::Toolset(name) => write!(formatter, "the toolset {name}"),
            Self::Client => write!(formatter, "this client"),
        }
    }
}

/// A clause about the tool, such as `it is not among the enabledTools of the config's entry`.
impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { source, rule } = self;
        let (denying, allowing) = source.list_names();
        match rule {
            Rule::ServerDisabled => write!(formatter, "{source} disables its server"),
            Rule::UnknownProject => {
                write!(formatter, "a project has rules for its server, and the client has not sent its roots yet")
            }
            Rule::Denied(glob) => write!(formatter, "it matches {glob:?} in the {denying} of {source}"),
            Rule::NotAllowed => write!(formatter, "it is not among the {allowing} of {source}"),
            Rule::HidesTool(tool) => {
                write!(formatter, "{source} hides the tool {tool:?}, and with that the resources and prompts")
            }
            Rule::NotReadOnly => write!(formatter, "it is not read-only, and {source} allows only read-only tools"),
            Rule::NoGroupAllows => write!(formatter, "the person is in none of {source} that allows it"),
            Rule::Unconfined => write!(formatter, "its server is a local one, and {source} does not confine it"),
            Rule::Changed => write!(formatter, "it has changed since it was approved, and {source} blocks changes"),
            Rule::AskTools(glob) => write!(formatter, "it matches {glob:?} in the askTools of {source}"),
            Rule::AskForWrites => write!(formatter, "it is not read-only, and {source} asks before writes"),
        }
    }
}
