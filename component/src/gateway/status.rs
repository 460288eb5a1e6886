//! What was seen of one server.

use crate::{catalog::Catalog, internal::State, policy::ServerPolicy, text::shorten};

const MAX_LABEL_CHARS: usize = 200;
const MAX_INSTRUCTIONS_CHARS: usize = 8000;

pub struct Status {
    pub state: State,
    /// The tools that the policy allows.
    pub tool_count: Option<usize>,
    /// How many of those are new or have changed.
    pub changed_tools: usize,
    /// Whether the server has any tools, allowed or not.
    pub has_tools: bool,
    pub http_status: Option<u16>,
    pub title: Option<String>,
    pub version: Option<String>,
    pub instructions: Option<String>,
    /// Why the server is not ready.
    pub problem: Option<String>,
    pub stderr_tail: Option<String>,
    /// What the gateway suggests for a server that has failed.
    pub advice: Option<String>,
}

impl Status {
    pub fn bare(state: State) -> Self {
        Self {
            state,
            tool_count: None,
            changed_tools: 0,
            has_tools: false,
            http_status: None,
            title: None,
            version: None,
            instructions: None,
            problem: None,
            stderr_tail: None,
            advice: None,
        }
    }

    pub fn because(state: State, problem: impl Into<String>) -> Self {
        Self { problem: Some(problem.into()), ..Self::bare(state) }
    }

    pub fn of_catalog(state: State, catalog: &Catalog, policy: &ServerPolicy) -> Self {
        Self {
            tool_count: Some(catalog.tools.iter().filter(|tool| policy.lists(tool)).count()),
            changed_tools: catalog.tools.iter().filter(|tool| tool.is_changed && policy.lists(tool)).count(),
            has_tools: !catalog.tools.is_empty(),
            title: catalog.about.title.as_ref().map(|text| shorten(text, MAX_LABEL_CHARS)),
            version: catalog.about.version.as_ref().map(|text| shorten(text, MAX_LABEL_CHARS)),
            instructions: catalog.instructions().map(|text| shorten(text, MAX_INSTRUCTIONS_CHARS)),
            ..Self::bare(state)
        }
    }
}
