//! The entries of the config that is applied, and which of them a name means to each caller.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use mcpo_tools_os::project::{real_path, scoped_name};
use mcpo_tools_runtime::internal::{ProjectRules, ToolFilter, ToolRule};

use super::entry::Entry;
use crate::calls::request::{Caller, ToolCall};

#[derive(Default)]
pub struct Directory {
    /// By their names in the store.
    pub entries: BTreeMap<String, Arc<Entry>>,
    /// Each entry's own tool rules, by the entry's name in the store.
    pub entry_rules: BTreeMap<String, Arc<ToolRule>>,
    /// The innermost first.
    projects: Vec<Project>,
}

struct Project {
    folder: PathBuf,
    disabled_servers: Vec<String>,
    rules: Vec<Arc<ToolRule>>,
}

/// A server as one caller has it.
pub struct Resolved {
    pub entry: Arc<Entry>,
    own_rule: Option<Arc<ToolRule>>,
    /// What the caller's projects add.
    project_rules: Vec<Arc<ToolRule>>,
}

impl Directory {
    pub fn set_projects(&mut self, projects: Vec<ProjectRules>) {
        let project = |ProjectRules { folder, disabled_servers, rules }| Project {
            folder: real_path(folder.as_ref()),
            disabled_servers,
            rules: rules.into_iter().map(Arc::new).collect(),
        };
        self.projects = projects.into_iter().map(project).collect();
        self.projects.sort_by_key(|project| Reverse(project.folder.components().count()));
    }

    fn around(&self, folder: Option<&Path>) -> impl Iterator<Item = &Project> {
        self.projects.iter().filter(move |project| folder.is_some_and(|folder| folder.starts_with(&project.folder)))
    }

    /// The innermost project that has the server, or switches it off, decides.
    pub fn resolve(&self, name: &str, folder: Option<&Path>) -> Option<Resolved> {
        // With a slash, it could spell the name under which another project's server is stored.
        let mut store_name = Some(name.to_owned()).filter(|name| !name.contains('/'))?;
        for project in self.around(folder) {
            if project.disabled_servers.iter().any(|disabled| disabled == name) {
                return None;
            }
            let own = scoped_name(name, Some(&project.folder));
            if self.entries.contains_key(&own) {
                store_name = own;
                break;
            }
        }
        let rules = self.around(folder).flat_map(|project| &project.rules);
        Some(Resolved {
            entry: self.entries.get(&store_name)?.clone(),
            own_rule: self.entry_rules.get(&store_name).cloned(),
            project_rules: rules.filter(|rule| rule.server == name).cloned().collect(),
        })
    }

    /// The servers that a caller in this folder has.
    pub fn visible(&self, folder: Option<&Path>) -> Vec<Arc<Entry>> {
        let names: BTreeSet<_> = self.entries.values().map(|entry| &entry.definition.launch.name).collect();
        names.into_iter().filter_map(|name| Some(self.resolve(name, folder)?.entry)).collect()
    }
}

impl Resolved {
    fn rules(&self) -> impl Iterator<Item = &ToolRule> {
        self.own_rule.iter().chain(&self.project_rules).map(Arc::as_ref)
    }

    /// Whether the rules allow this call. `enabledTools` applies only to tools, not to other MCP methods.
    pub fn allows(&self, call: &ToolCall) -> bool {
        let is_enabled = |enabled: &Vec<String>| !call.is_for_tool() || enabled.contains(&call.tool);
        self.rules()
            .all(|rule| !rule.disabled_tools.contains(&call.tool) && rule.enabled_tools.as_ref().is_none_or(is_enabled))
    }

    /// The `askTools` globs that apply to this call. A method that is not a tool call must be named exactly.
    pub fn ask_tools(&self, call: &ToolCall) -> Vec<String> {
        let globs = self.rules().flat_map(|rule| &rule.ask_tools);
        globs.filter(|glob| call.is_for_tool() || **glob == call.tool).cloned().collect()
    }

    /// What hides tools from this caller, if anything does. A spec lacks those that the entry itself hides already.
    pub fn filter(&self, caller: &Caller, is_for_spec: bool) -> Option<ToolFilter> {
        let rules = self.own_rule.iter().filter(|_| !is_for_spec).chain(&self.project_rules);
        let hiding = rules.filter(|rule| !rule.disabled_tools.is_empty() || rule.enabled_tools.is_some());
        let rules: Vec<_> = hiding.map(|rule| ToolRule::clone(rule)).collect();
        let policies = caller.policies();
        let launch = &self.entry.definition.launch;
        (!rules.is_empty() || !policies.is_empty()).then(|| ToolFilter {
            server: launch.name.clone(),
            rules,
            policies,
            read_only_tools: launch.read_only_tools.clone(),
        })
    }
}
