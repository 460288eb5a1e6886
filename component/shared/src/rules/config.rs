//! All that the config says about tools. The component reads this from the file, and the gateway holds it.

use serde::{Deserialize, Serialize};

use super::{Limits, ServerRules, ToolLists};

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct ConfigRules {
    /// What the `gateway` section imposes on every caller.
    pub limits: Limits,
    /// The rules of each global entry.
    pub servers: Vec<ServerRules>,
    pub projects: Vec<ProjectRules>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct ProjectRules {
    /// As the config spells it.
    pub folder: String,
    /// The rules of each entry that is the project's own.
    pub servers: Vec<ServerRules>,
    pub disabled_servers: Vec<String>,
    /// The project's `rules`, by the name of their server.
    pub lists: Vec<(String, ToolLists)>,
}
