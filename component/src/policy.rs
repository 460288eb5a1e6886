//! Reads a caller's rules from the config and the settings, and asks the one decision about them.
//!
//! The built-in gateway asks the same decision again, and has the last word. In front of a plain mcpo, this is the only
//! check.

use std::borrow::Cow;

use mcpo_tools_shared::{
    Code, Result,
    rules::{
        self, CallerRules, ConfigRules, Decision, EntryRules, Glob, Limits, Operation, ProjectRules, Rule, ServerRules,
        Source, ToolLists, decide,
    },
};

use crate::{
    catalog::Tool,
    config::{entry::stored::Entry, file::Config, gateway_section, projects, team},
    context::Context,
    internal::{AskMode, GatewaySettings, PinMode},
    text::quote,
};

pub struct Policy<'a> {
    caller: CallerRules,
    config: Option<&'a Config>,
}

/// The policy for one server's tools, with its entry read once for them all.
pub struct ServerPolicy<'a> {
    caller: &'a CallerRules,
    server: ServerRules,
}

impl<'a> Policy<'a> {
    pub fn new(context: &Context, config: Option<&'a Config>) -> Self {
        let mut caller = context.caller_rules.clone();
        // A key is the gateway's to apply, which does not tell its holder what it hides.
        caller.limits.retain(|(source, _)| !matches!(source, Source::Key(_)));
        if config.is_some_and(gateway_section::asks_for_writes) {
            caller.limits.push((Source::GatewaySection, Limits { asks_for_writes: true, ..Limits::default() }));
        }
        Self { caller, config }
    }

    pub fn for_server(&self, name: &str) -> ServerPolicy<'_> {
        let entry = self.config.and_then(|config| config.server(name));
        let unlisted = || ServerRules { name: name.into(), ..ServerRules::default() };
        let mut server = entry.map_or_else(unlisted, |entry| rules_of(name, entry));
        if let Some(config) = self.config {
            let of_project = |(folder, rule): (Cow<str>, Entry)| (Source::Project(folder.into()), lists_of(rule));
            server.lists.extend(config.rules(name).map(of_project));
            server.depends_on_project =
                self.caller.awaits_roots && projects::all(config.root()).any(|project| project.mentions(name));
        }
        ServerPolicy { caller: &self.caller, server }
    }
}

impl ServerPolicy<'_> {
    fn decide(&self, tool: rules::Tool) -> Decision {
        decide(self.caller, &self.server, Operation::Call(tool))
    }

    /// A tool that the gateway withholds stays in a listing, so that its reader learns what to approve.
    pub fn lists(&self, tool: &Tool) -> bool {
        let decision = self.decide(tool.for_rules());
        !decision.is_hidden() || decision.is_withheld()
    }

    pub fn shows(&self, name: &str, claims_read_only: bool) -> bool {
        !self.decide(rules::Tool { name, claims_read_only, has_changed: false }).is_hidden()
    }

    /// Whether a call needs approval on a gateway that passes no `readOnlyHint` on.
    pub fn asks(&self, name: &str) -> bool {
        matches!(self.decide(rules::Tool { name, claims_read_only: false, has_changed: false }), Decision::Ask(_))
    }

    pub fn blocks_changes(&self) -> bool {
        self.caller.blocks_changes()
    }

    pub fn is_read_only(&self, tool: &Tool) -> bool {
        self.server.is_read_only(tool.for_rules())
    }

    /// Refuses a tool that is hidden whatever its definition says.
    pub fn check(&self, name: &str) -> Result<()> {
        let Decision::Hidden(reason) = self.decide(rules::Tool::at_best(name)) else { return Ok(()) };
        let code = if reason.rule == Rule::UnknownProject { Code::NoProject } else { Code::ToolNotAllowed };
        Err(code.because(format!("{} may not be called: {reason}", quote(&format!("{}/{name}", self.server.name)))))
    }
}

/// The rules of the whole config, for a gateway.
pub fn config_rules(config: &Config, section: &GatewaySettings) -> Result<ConfigRules> {
    let of_project = |project: projects::Project| ProjectRules {
        folder: project.folder().into(),
        entries: entry_rules(config.servers_of(project)),
        disabled_servers: project.disabled_servers().map(String::from).collect(),
        lists: project.rules().map(|(server, rule)| (server.into(), lists_of(rule))).collect(),
    };
    let limits = Limits {
        asks_for_writes: section.ask == Some(AskMode::Writes),
        blocks_changes: section.pin_tools == Some(PinMode::Block),
        ..Limits::default()
    };
    Ok(ConfigRules {
        team: team::read(config)?,
        limits,
        entries: entry_rules(config.servers()),
        projects: projects::all(config.root()).map(of_project).collect(),
    })
}

fn entry_rules<'a>(entries: impl Iterator<Item = (Cow<'a, str>, Entry<'a>)>) -> EntryRules {
    let mut rules = EntryRules::default();
    for (name, entry) in entries {
        if entry.is_disabled() {
            rules.disabled.push(name.into())
        } else {
            rules
                .enabled
                .push(ServerRules { is_closed_to_people: entry.is_closed_to_people(), ..rules_of(&name, entry) })
        }
    }
    rules
}

fn rules_of(name: &str, entry: Entry) -> ServerRules {
    let lists = Some(lists_of(entry)).filter(|lists| *lists != ToolLists::default());
    ServerRules {
        name: name.into(),
        disabled_by: entry.is_disabled().then_some(Source::Entry),
        lists: Vec::from_iter(lists.map(|lists| (Source::Entry, lists))),
        read_only_tools: globs(entry.read_only_tools()),
        keeps_resources: entry.keeps_resources(),
        ..ServerRules::default()
    }
}

fn lists_of(entry: Entry) -> ToolLists {
    ToolLists {
        disabled: globs(entry.disabled_tools()),
        enabled: entry.enabled_tools().map(globs),
        ask: globs(entry.ask_tools()),
    }
}

fn globs<'a>(texts: impl IntoIterator<Item = Cow<'a, str>>) -> Vec<Glob> {
    texts.into_iter().map(|text| text.into_owned().into()).collect()
}
