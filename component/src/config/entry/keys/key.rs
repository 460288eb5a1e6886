//! The columns of the table of entry keys.

use mcpo_tools_shared::Result;
use serde_json::Value;

use crate::config::entry::kind::ServerKind;

/// One key of an entry. No column has a default, so a row that leaves one out does not compile.
pub struct Key {
    /// The spelling that is stored.
    pub name: &'static str,
    pub aliases: &'static [Alias],
    pub role: Role,
    pub shape: Shape,
    pub check: Check,
    /// Whether a null or a blank string is removed from the entry, as if the key had not been given.
    pub drops_blank: bool,
    pub variables: Variables,
    pub used_by: UsedBy,
    pub plain_mcpo: PlainMcpo,
    /// Whether an entry that is stored with `CONFINED_EXEC` may have the key.
    pub is_open_to_agents: bool,
}

/// Another client's key for the same thing. Normalising an entry replaces the alias with our key.
#[derive(Clone, Copy)]
pub enum Alias {
    /// The value is the same as ours.
    Renamed(&'static str),
    /// The value is the opposite of our flag.
    Negated(&'static str),
    /// The value names the variables that hold the values of headers.
    HeaderVariables(&'static str),
    /// The value lists the only tools that are on, unless the value has a `*`. Some clients describe tools under the
    /// same key, with an object or a list of objects, and such a value is left alone.
    AllowList(&'static str),
}

/// What a key is for.
#[derive(Clone, Copy)]
pub enum Role {
    /// Names the server, and so makes the entry one of this kind.
    Defines(ServerKind),
    /// Completes the key that names the server.
    Target,
    /// Says what the server is started or reached with.
    Launch,
    /// Limits the server or its callers, so that losing the key would allow more.
    Restriction,
    /// Any other key.
    Setting,
}

/// What a key's value is.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// A flag, a number or a string.
    Scalar,
    /// A path, which may be relative.
    Path,
    /// A part of a command line, as a string or as a list of strings.
    Words,
    /// An object of names and strings. Every value is a secret, and each user may have their own.
    Pairs,
    /// A list of tool names or globs.
    Tools,
    /// An object with keys of its own.
    Section,
}

/// What a normalised entry may have under a key.
#[derive(Clone, Copy)]
pub enum Check {
    Any,
    /// A test, and the words that follow "KEY must be" when a value fails the test.
    MustBe(fn(&Value) -> bool, &'static str),
    /// A function that words its own errors.
    With(fn(&Value) -> Result<()>),
}

/// Whether `${VAR}` is expanded in a key's strings.
#[derive(Clone, Copy, PartialEq)]
pub enum Variables {
    Literal,
    /// Expanded. The value goes to a remote server, so `${workspaceFolder}` is refused.
    Remote,
    /// Expanded, `${workspaceFolder}` included.
    Local,
    /// As `Local`, but the value decides what a confined server may do. A variable is refused if it comes from an
    /// `envFile` that a confined server can write.
    Trusted,
}

/// What acts on a key's value.
#[derive(Clone, Copy, PartialEq)]
pub enum UsedBy {
    /// The server's `Launch`. Editing the key restarts the server.
    Launch,
    /// The gateway's tool rules. Editing the key restarts nothing.
    ToolRules,
    /// A caller, or a reader of the file. The gateway neither checks nor gets the value.
    Caller,
}

/// What plain mcpo does with a key. An edit warns of each variant after `Unneeded`.
#[derive(Clone, Copy, PartialEq)]
pub enum PlainMcpo {
    Honours,
    /// mcpo ignores the key, and nothing is lost.
    Unneeded,
    /// mcpo ignores the key, and the setting has no effect.
    Ignores,
    /// mcpo ignores the key, so we refuse the calls that depend on it.
    CallsRefused,
    RunsUnconfined,
    ServesEveryTool,
    RunsDisabled,
}

impl Alias {
    pub fn spelling(self) -> &'static str {
        match self {
            Self::Renamed(spelling)
            | Self::Negated(spelling)
            | Self::HeaderVariables(spelling)
            | Self::AllowList(spelling) => spelling,
        }
    }
}

impl Key {
    /// The name, and then every alias.
    pub fn spellings(&self) -> impl Iterator<Item = &'static str> + use<> {
        std::iter::once(self.name).chain(self.aliases.iter().map(|alias| alias.spelling()))
    }

    /// The aliases whose value is the same as ours.
    pub fn renames(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.aliases.iter().filter_map(|alias| match alias {
            Alias::Renamed(spelling) => Some(*spelling),
            Alias::Negated(_) | Alias::HeaderVariables(_) | Alias::AllowList(_) => None,
        })
    }

    /// The aliases whose value is the opposite of our flag.
    pub fn negations(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.aliases.iter().filter(|alias| matches!(alias, Alias::Negated(_))).map(|alias| alias.spelling())
    }

    /// The aliases whose value may list the only tools that are on.
    pub fn allow_lists(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.aliases.iter().filter(|alias| matches!(alias, Alias::AllowList(_))).map(|alias| alias.spelling())
    }

    /// The name, and then the aliases whose value is the same as ours.
    pub fn synonyms(&self) -> impl Iterator<Item = &'static str> + use<> {
        std::iter::once(self.name).chain(self.renames())
    }

    /// The kind of server that the key makes of an entry.
    pub fn defines(&self) -> Option<ServerKind> {
        match self.role {
            Role::Defines(kind) => Some(kind),
            Role::Target | Role::Launch | Role::Restriction | Role::Setting => None,
        }
    }

    /// Whether the key says which server the entry is for.
    pub fn identifies_server(&self) -> bool {
        matches!(self.role, Role::Defines(_) | Role::Target)
    }

    /// Whether the key says how the server is started or reached.
    pub fn starts_server(&self) -> bool {
        matches!(self.role, Role::Defines(_) | Role::Target | Role::Launch)
    }

    pub fn restricts(&self) -> bool {
        matches!(self.role, Role::Restriction)
    }

    /// Whether an entry that lacks the key takes the value from the entry that it replaces. Adding a server again
    /// switches the server on, so `disabled` is not kept.
    pub fn is_kept(&self) -> bool {
        self.shape == Shape::Tools || self.used_by == UsedBy::ToolRules || (self.restricts() && self.name != "disabled")
    }

    pub fn expands(&self) -> bool {
        self.variables != Variables::Literal
    }

    /// Whether the value is words or pairs, each of which has to be a string.
    pub fn holds_strings(&self) -> bool {
        matches!(self.shape, Shape::Words | Shape::Pairs)
    }
}
