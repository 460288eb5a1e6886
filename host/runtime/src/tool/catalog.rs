//! The tools, as `wit/world.wit` describes them.

use serde_json::{Map, Value, json};

use super::options::Privilege;

/// The kind of work that a tool does, from which the host decides what to grant it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    /// Computes from its parameters alone.
    Nothing,
    /// Asks the gateway how servers are doing.
    Probe,
    /// Reads the gateway's specs.
    Gateway,
    /// Calls one tool of a server.
    Call,
    /// Calls one tool that its server says is read-only.
    ReadOnlyCall,
    /// Reads a stored result.
    Results,
    /// Runs a script, whose own calls are each granted afresh.
    Script,
    /// Reads the registry of servers.
    Registry,
    /// Edits the config.
    Edit,
    /// Installs a package.
    Install,
}

/// A parameter's WIT type.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    String,
    Bool,
    U32,
    F64,
}

impl Kind {
    pub fn json_type(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Bool => "boolean",
            Self::U32 => "integer",
            Self::F64 => "number",
        }
    }
}

#[derive(Debug)]
pub struct Parameter {
    pub name: &'static str,
    pub description: &'static str,
    pub kind: Kind,
    pub required: bool,
}

/// The definition of a tool, for offering it to a model.
#[derive(Debug)]
pub struct Tool {
    pub name: &'static str,
    pub export: &'static str,
    pub description: &'static str,
    pub access: Access,
    pub parameters: &'static [Parameter],
}

/// Every tool, the gated ones too.
pub fn tools() -> &'static [Tool] {
    include!(concat!(env!("OUT_DIR"), "/tools.rs"))
}

pub fn find(name: &str) -> Option<&'static Tool> {
    tools().iter().find(|tool| tool.name == name)
}

/// The tools that a caller with this privilege can use.
pub fn offered(privilege: Privilege, scripts: bool) -> impl Iterator<Item = &'static Tool> {
    let tools = tools().iter().filter(move |tool| scripts || tool.access != Access::Script);
    tools.filter(move |tool| match privilege {
        Privilege::UnsandboxedExec => true,
        Privilege::ConfinedExec if tool.access == Access::Registry => true,
        // An import names no one server, and could not be put to a person piece by piece.
        Privilege::ConfinedExec if tool.access == Access::Edit => {
            tool.parameters.iter().any(|parameter| parameter.name == "server_name")
        }
        Privilege::ConfinedExec | Privilege::None => !tool.is_gated(),
    })
}

impl Tool {
    /// Whether the tool needs [`Privilege::UnsandboxedExec`].
    pub fn is_gated(&self) -> bool {
        matches!(self.access, Access::Registry | Access::Edit | Access::Install)
    }

    /// The JSON Schema of its parameters.
    pub fn input_schema(&self) -> Map<String, Value> {
        let property = |p: &Parameter| (p.name, json!({ "type": p.kind.json_type(), "description": p.description }));
        let required = self.parameters.iter().filter(|p| p.required).map(|p| p.name);
        Map::from_iter([
            ("type".into(), "object".into()),
            ("properties".into(), self.parameters.iter().map(property).collect()),
            ("required".into(), required.collect()),
        ])
    }
}
