//! The rules that are in force, for the commands that explain them or warn of a rule that matches nothing.

use std::path::PathBuf;

use mcpo_tools_gateway::{
    control::{self, ControlCommand},
    rulebook::Rulebook,
};
use mcpo_tools_os::project::scoped_name;
use mcpo_tools_runtime::internal::KnownTool;
use mcpo_tools_shared::{
    Code, Error,
    rules::{Glob, KnownServer, Limits, Policy, Source, ToolLists},
};
use mcpo_tools_store::{KeyFile, SavedSpec};

use super::{control::own_gateway, output, session::Session};

pub struct RulesInForce<'a> {
    session: &'a Session,
    pub rulebook: Rulebook,
    pub config: PathBuf,
    /// False if no gateway of this home folder runs the config, so that the rules are read from the file.
    pub is_running: bool,
    /// The mcpo engine leaves the tools of an entry's `disabledTools` out of its specs.
    has_whole_specs: bool,
}

impl<'a> RulesInForce<'a> {
    pub async fn find(session: &'a Session) -> Result<Self, Error> {
        let no_config = || Code::NoConfig.because("no config path is set, so the rules are not known here");
        let config = session.invoker.target().config.ok_or_else(no_config)?;
        if let Some(gateway) = own_gateway(session) {
            let rulebook = control::query(&gateway, ControlCommand::Rules).await?.unwrap_or_default();
            return Ok(Self { session, rulebook, config, is_running: true, has_whole_specs: gateway.builtin });
        }
        let unusable = || {
            Code::ConfigInvalidJson
                .because(format!("{} is missing, or cannot be used", config.display()))
                .hint("`mcpo-tools doctor` says why.")
        };
        let rulebook = Rulebook::new(&session.invoker.plan().await.ok_or_else(unusable)?, Limits::default())?;
        Ok(Self { session, rulebook, config, is_running: false, has_whole_specs: false })
    }

    /// The tools that a server listed last. `None` if it never has, or if an outside gateway runs it.
    pub async fn tools_of(&self, store_name: &str) -> Option<Vec<KnownTool>> {
        let invoker = &self.session.invoker;
        if !self.is_running && invoker.settings.base_url.is_some() {
            return None;
        }
        invoker.component.tools_in(&SavedSpec::latest(&invoker.home, store_name)?).await.ok()?
    }

    async fn tool_names(&self, store_name: &str) -> Option<Vec<String>> {
        Some(self.tools_of(store_name).await?.into_iter().map(|tool| tool.name).collect())
    }

    /// A warning for each glob of these policies that matches no server or no tool.
    pub async fn check_policies(&self, policies: &[(Source, Policy)]) -> Vec<String> {
        if policies.iter().all(|(_, policy)| policy.allow.is_empty() && policy.deny.is_empty()) {
            return Vec::new();
        }
        let mut servers = Vec::new();
        for (store_name, server) in &self.rulebook.entries {
            servers.push(KnownServer { name: server.name.clone(), tools: self.tool_names(store_name).await });
        }
        let mut warnings = Vec::new();
        for (source, policy) in policies {
            let unmatched = policy.unmatched(&servers);
            warnings.extend(unmatched.map(|glob| format!("{glob:?} of {source} matches no server's tool")));
        }
        warnings
    }

    /// A warning for each glob that matches no tool, in the entries that `is_wanted` picks by their servers' names.
    pub async fn check_entries(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let mut warnings = Vec::new();
        for (store_name, server) in self.rulebook.entries.iter().filter(|(_, server)| is_wanted(&server.name)) {
            for (source, lists) in &server.lists {
                let disabled = if self.has_whole_specs { lists.disabled.clone() } else { Vec::new() };
                let lists = ToolLists { disabled, ..lists.clone() };
                warnings.extend(self.check_lists(&server.name, store_name, source, &lists).await);
            }
        }
        warnings
    }

    async fn check_lists(&self, server: &str, store_name: &str, source: &Source, lists: &ToolLists) -> Vec<String> {
        let Some(tools) = self.tool_names(store_name).await else { return Vec::new() };
        let warning = |(list, glob)| format!("{glob:?} in the {list} of {source} matches no tool of {server}");
        lists.unmatched(&tools).map(warning).collect()
    }

    async fn check_projects(&self) -> Vec<String> {
        let names = self.rulebook.names();
        let mut warnings = Vec::new();
        for project in &self.rulebook.projects {
            let named = project.lists.iter().map(|(server, _)| server).chain(&project.disabled_servers);
            let unknown = named.filter(|server| !names.contains(server.as_str()));
            warnings.extend(unknown.map(|server| format!("{server:?} in {} matches no server", project.source)));
            for (server, lists) in &project.lists {
                let own = scoped_name(server, Some(&project.folder));
                let store_name = if self.rulebook.entries.contains_key(&own) { &own } else { server };
                warnings.extend(self.check_lists(server, store_name, &project.source, lists).await);
            }
        }
        warnings
    }

    /// A warning for each rule, of any source, that matches nothing.
    /// Names the servers that no person can use, if there are any.
    pub fn closed_servers(&self) -> Option<String> {
        let names = Vec::from_iter(self.rulebook.closed_to_people()).join(", ");
        (!names.is_empty()).then(|| {
            format!("no person can use these, since they are not confined and could read everyone's secrets: {names}")
        })
    }

    pub async fn check_all(&self) -> Vec<String> {
        let invoker = &self.session.invoker;
        let keys = KeyFile::new(&invoker.home).read().unwrap_or_default();
        let of_gateway = self.rulebook.limits.iter().map(|(source, limits)| (source.clone(), limits.policy.clone()));
        let of_keys = keys.into_iter().filter(|key| !key.is_for_metrics).map(|key| (Source::Key(key.name), key.policy));
        let team = &self.rulebook.team;
        let policy = |allow: &Option<Vec<Glob>>, deny: &[Glob]| Policy {
            allow: allow.clone().unwrap_or_default(),
            deny: deny.into(),
            read_only: false,
        };
        let of_groups = team
            .groups
            .iter()
            .map(|(name, group)| (Source::Group(name.clone()), policy(&group.allow_tools, &group.deny_tools)));
        let of_toolsets =
            team.toolsets.iter().map(|(name, set)| (Source::Toolset(name.clone()), policy(&set.tools, &[])));
        let policies = Vec::from_iter(
            of_gateway
                .chain(of_keys)
                .chain(of_groups)
                .chain(of_toolsets)
                .chain([(Source::Client, invoker.settings.limits().policy)]),
        );
        [self.check_entries(|_| true).await, self.check_projects().await, self.check_policies(&policies).await].concat()
    }
}

/// For a command that has stored entries, and has seen these servers start.
pub async fn warn_of_entries(session: &Session, servers: &[&str]) {
    if !servers.is_empty()
        && let Ok(rules) = RulesInForce::find(session).await
    {
        warn(rules.check_entries(|name| servers.contains(&name)).await);
    }
}

pub const OPENING_ADVICE: &str =
    "Run `mcpo-tools confine SERVER`. Or, if you trust every person with your own rights, write \"confine\": false.";

pub async fn warn_of_closed_servers(session: &Session) {
    if let Some(warning) = RulesInForce::find(session).await.ok().and_then(|rules| rules.closed_servers()) {
        output::remark("warning", &warning);
        output::hint(OPENING_ADVICE);
    }
}

/// For a command that has stored a policy.
pub async fn warn_of_policy(session: &Session, source: Source, policy: Policy) {
    if let Ok(rules) = RulesInForce::find(session).await {
        warn(rules.check_policies(&[(source, policy)]).await);
    }
}

fn warn(warnings: Vec<String>) {
    warnings.iter().for_each(|warning| output::remark("warning", warning));
}
