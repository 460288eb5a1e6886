//! The entries of the config that is applied, and which of them a name means to each caller.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::entry::Entry;
use crate::{
    project::{real_path, scoped_name},
    seam::{ProjectRules, ToolRule},
};

#[derive(Default)]
pub struct Directory {
    /// By their names in the store.
    pub entries: BTreeMap<String, Arc<Entry>>,
    /// Likewise, what each entry itself says of its tools.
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
    pub project_rules: Vec<Arc<ToolRule>>,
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

    pub fn allows(&self, tool: &String) -> bool {
        self.rules().all(|rule| {
            !rule.disabled_tools.contains(tool)
                && rule.enabled_tools.as_ref().is_none_or(|enabled| enabled.contains(tool))
        })
    }

    pub fn ask_tools(&self) -> Vec<String> {
        self.rules().flat_map(|rule| rule.ask_tools.clone()).collect()
    }
}
