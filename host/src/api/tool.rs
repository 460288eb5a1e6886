//! The tools' definitions.

use std::sync::LazyLock;

use mcpo_tools_runtime::tool;
use serde_json::{Map, Value};

/// The definition of a tool, for offering it to a model.
#[derive(Debug)]
pub struct Tool(&'static tool::Tool);

/// Every tool, the gated ones too.
pub fn tools() -> &'static [Tool] {
    static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| tool::tools().iter().map(Tool).collect());
    &TOOLS
}

impl Tool {
    /// The name that [`McpoTools::invoke`](crate::McpoTools::invoke) takes.
    pub fn name(&self) -> &'static str {
        self.0.name
    }

    /// What the tool does, written for a model.
    pub fn description(&self) -> &'static str {
        self.0.description
    }

    /// Whether the tool needs [`Privilege::UnsandboxedExec`](crate::Privilege::UnsandboxedExec).
    pub fn is_gated(&self) -> bool {
        self.0.is_gated()
    }

    /// The JSON Schema of the tool's parameters.
    pub fn input_schema(&self) -> Map<String, Value> {
        self.0.input_schema()
    }
}
