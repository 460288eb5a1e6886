//! The rules that are in force, and which entry and which rules a server's name means to each caller.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use mcpo_tools_os::project::{real_path, scoped_name};
use mcpo_tools_protocol::client_info::{ClientInfo, Root};
use mcpo_tools_runtime::internal::Plan;
use mcpo_tools_shared::{
    Error,
    rules::{
        Access, CallerRules, ConfigRules, Limits, PersonRules, Policy, Rights, ServerRules, Source, Team, ToolLists,
    },
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Rulebook {
    /// What the config's `gateway` section and the flags of `up` impose on every caller.
    pub limits: Vec<(Source, Limits)>,
    /// The rules of each entry, by its name in the store.
    pub entries: BTreeMap<String, ServerRules>,
    /// The innermost first.
    pub projects: Vec<Project>,
    pub team: Team,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Project {
    /// A real path.
    pub folder: PathBuf,
    /// The project's folder as the config spells it.
    pub source: Source,
    pub disabled_servers: Vec<String>,
    pub lists: Vec<(String, ToolLists)>,
}

/// Who asks, as far as the rules are concerned.
#[derive(Clone, Copy)]
pub struct Asker<'a> {
    /// Their name and rights. `None` for the owner.
    pub person: Option<(&'a str, &'a Rights)>,
    pub client: &'a ClientInfo,
    /// A real path.
    pub project: Option<&'a Path>,
}

impl Rulebook {
    /// `of_up` is what the gateway's own flags impose.
    pub fn new(plan: &Plan, of_up: Limits) -> Result<Self, Error> {
        let ConfigRules { limits, entries, projects, team } =
            serde_json::from_str(&plan.rules).map_err(Error::internal)?;
        let mut rulebook = Self {
            limits: vec![(Source::GatewaySection, limits), (Source::Up, of_up)],
            entries: entries.into_servers().map(|server| (server.name.clone(), server)).collect(),
            projects: Vec::new(),
            team,
        };
        for project in projects {
            let folder = real_path(project.folder.as_ref());
            let own = project.entries.into_servers().map(|server| (scoped_name(&server.name, Some(&folder)), server));
            rulebook.entries.extend(own);
            rulebook.projects.push(Project {
                folder,
                source: Source::Project(project.folder),
                disabled_servers: project.disabled_servers,
                lists: project.lists,
            });
        }
        rulebook.projects.sort_by_key(|project| Reverse(project.folder.components().count()));
        Ok(rulebook)
    }

    /// The names of all servers, in any project.
    pub fn names(&self) -> BTreeSet<&str> {
        self.entries.values().map(|server| server.name.as_str()).collect()
    }

    /// The name in the store of the entry that `name` means to a caller, and the caller's rules there.
    pub fn access(&self, name: &str, asker: Asker) -> Option<(String, Access)> {
        // With a slash, the name could spell that under which another project's server is stored.
        if name.contains('/') {
            return None;
        }
        let around = || self.projects.iter().filter(|project| project.holds(asker.project));
        // The innermost project that has the server, or switches it off, decides which entry is meant.
        let deciding = around().find(|project| project.disables(name) || self.has_own(project, name));
        let own = deciding.filter(|project| self.has_own(project, name));
        let store_name = scoped_name(name, own.map(|project| project.folder.as_path()));
        let mut server = match (self.entries.get(&store_name), deciding) {
            (Some(server), _) => server.clone(),
            (None, None) if !asker.client.awaits_roots => return None,
            // The server may be another project's own.
            (None, _) => ServerRules { name: self.names().get(name)?.to_string(), ..ServerRules::default() },
        };
        // The projects of a client's further roots restrict it too, and give it no server.
        let roots = asker.client.further_roots().filter_map(Root::path);
        let roots = Vec::from_iter(roots.filter(|_| !self.projects.is_empty()).map(|root| real_path(&root)));
        let further = || {
            let has_root = |project: &&Project| roots.iter().any(|root| root.starts_with(&project.folder));
            self.projects.iter().filter(has_root).filter(|project| !project.holds(asker.project))
        };
        if let Some(project) = deciding.into_iter().chain(further()).find(|project| project.disables(name)) {
            server.disabled_by = Some(project.source.clone());
        }
        for project in around().chain(further()) {
            server.lists.extend(project.lists_for(name).map(|lists| (project.source.clone(), lists.clone())));
        }
        server.depends_on_project = asker.client.awaits_roots
            && self.projects.iter().any(|project| {
                project.disables(name) || self.has_own(project, name) || project.lists_for(name).next().is_some()
            });
        Some((store_name, Access { caller: self.caller_rules(asker), server }))
    }

    fn has_own(&self, project: &Project, server: &str) -> bool {
        self.entries.contains_key(&scoped_name(server, Some(&project.folder)))
    }

    fn caller_rules(&self, Asker { person, client, .. }: Asker) -> CallerRules {
        let (of_person, person): (_, Option<PersonRules>) =
            person.map(|(name, rights)| self.team.rules_of(name, rights)).unzip();
        let of_toolset = client.toolset.as_ref().map(|name| {
            let policy = match self.team.toolset(name).map_or(Some(Vec::new()), |toolset| toolset.tools) {
                // To a policy, an empty list means every tool.
                Some(tools) if tools.is_empty() => Policy { deny: vec!["*".into()], ..Policy::default() },
                tools => Policy { allow: tools.unwrap_or_default(), ..Policy::default() },
            };
            (Source::Toolset(name.clone()), policy.into())
        });
        let of_client = (Source::Client, client.limits.clone());
        let limits =
            self.limits.iter().cloned().chain(of_person.into_iter().flatten()).chain(of_toolset).chain([of_client]);
        CallerRules { person, ..CallerRules::new(limits, client.awaits_roots) }
    }

    /// The servers that no person sees, since they are local and not confined.
    pub fn closed_to_people(&self) -> impl Iterator<Item = &str> {
        let global = self.entries.iter().filter(|(store_name, server)| **store_name == server.name);
        global.filter(|(_, server)| server.is_closed_to_people).map(|(name, _)| name.as_str())
    }
}

impl Project {
    fn holds(&self, folder: Option<&Path>) -> bool {
        folder.is_some_and(|folder| folder.starts_with(&self.folder))
    }

    fn disables(&self, server: &str) -> bool {
        self.disabled_servers.iter().any(|disabled| disabled == server)
    }

    fn lists_for(&self, server: &str) -> impl Iterator<Item = &ToolLists> {
        self.lists.iter().filter(move |(name, _)| name == server).map(|(_, lists)| lists)
    }
}
