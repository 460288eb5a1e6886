//! All that the config says about tools. The component reads this from the file, and the gateway holds it.

use serde::{Deserialize, Serialize};

use super::{Limits, ServerRules, Source, Team, ToolLists};

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct ConfigRules {
    /// What the `gateway` section imposes on every caller.
    pub limits: Limits,
    pub entries: EntryRules,
    pub projects: Vec<ProjectRules>,
    pub team: Team,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct ProjectRules {
    /// As the config spells it.
    pub folder: String,
    /// The project's own entries.
    pub entries: EntryRules,
    pub disabled_servers: Vec<String>,
    /// The project's `rules`, by the name of their server.
    pub lists: Vec<(String, ToolLists)>,
}

/// The entries of one `mcpServers`.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct EntryRules {
    pub enabled: Vec<ServerRules>,
    /// Only the names, since a config may have any number of these.
    pub disabled: Vec<String>,
}

impl EntryRules {
    pub fn into_servers(self) -> impl Iterator<Item = ServerRules> {
        let disabled = |name| ServerRules { name, disabled_by: Some(Source::Entry), ..ServerRules::default() };
        self.enabled.into_iter().chain(self.disabled.into_iter().map(disabled))
    }
}
