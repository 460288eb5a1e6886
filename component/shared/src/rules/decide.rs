//! The one decision.

use serde::{Deserialize, Serialize};

use super::{
    CallerRules, Glob, Limits, Policy, ServerRules, ToolLists,
    glob::Folded,
    methods,
    reason::{Reason, Rule, Source},
};

#[derive(Clone, Copy, Debug)]
pub enum Operation<'a> {
    /// Knowing that the server exists, opening a session with it, and listing its tools.
    See,
    Call(Tool<'a>),
    /// Any other request, such as `resources/read` or a method of the server's own.
    Method(&'a str),
}

#[derive(Clone, Copy, Debug)]
pub struct Tool<'a> {
    pub name: &'a str,
    /// Whether the tool's definition has `readOnlyHint`.
    pub claims_read_only: bool,
    /// Whether the definition differs from its pin.
    pub has_changed: bool,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Decision {
    Hidden(Reason),
    Ask(Reason),
    Allowed,
}

impl<'a> Tool<'a> {
    /// The tool at its most harmless. What hides this hides the tool whatever its definition turns out to be.
    pub fn at_best(name: &'a str) -> Self {
        Self { name, claims_read_only: true, has_changed: false }
    }
}

impl ServerRules {
    /// Neither the server's claim nor the entry's `readOnlyTools` was made about a definition that has changed since.
    pub fn is_read_only(&self, tool: Tool) -> bool {
        let is_vouched_for = || self.read_only_tools.iter().any(|glob| glob.allows(tool.name));
        !tool.has_changed && (tool.claims_read_only || is_vouched_for())
    }
}

impl Decision {
    pub fn is_hidden(&self) -> bool {
        matches!(self, Self::Hidden(_))
    }

    /// Whether a listing shows the tool's name and nothing else, since the tool waits for `approve`.
    pub fn is_withheld(&self) -> bool {
        matches!(self, Self::Hidden(Reason { rule: Rule::Changed, .. }))
    }
}

/// Whether an operation is hidden from a caller, needs approval, or is allowed.
pub fn decide(caller: &CallerRules, server: &ServerRules, operation: Operation) -> Decision {
    if let Some(reason) = hides_server(caller, server) {
        return Decision::Hidden(reason);
    }
    let request = match operation {
        Operation::See => return Decision::Allowed,
        // A search asks about thousands of tools, and most have no rules.
        _ if caller.limits.is_empty() && caller.allowances().is_none() && server.lists.is_empty() => {
            return Decision::Allowed;
        }
        Operation::Call(tool) => Request::for_tool(server, tool),
        Operation::Method(method) => Request::for_method(method),
    };
    let hidden = filters(caller, server)
        .find_map(|(source, filter)| Some(source.because(filter.hides(server, &request)?)))
        .or_else(|| {
            let allows = |policy: &Policy| {
                Filter::Policy(policy).hides(server, &request).is_none() && (!policy.read_only || request.is_read_only)
            };
            outside_groups(caller, allows)
        })
        .or_else(|| imposed(caller, Rule::NotReadOnly, |limits| limits.policy.read_only && !request.is_read_only))
        .or_else(|| imposed(caller, Rule::Changed, |limits| limits.blocks_changes && request.has_changed));
    if let Some(reason) = hidden {
        return Decision::Hidden(reason);
    }
    listed_for_approval(server, &request)
        .or_else(|| imposed(caller, Rule::AskForWrites, |limits| limits.asks_for_writes && !request.is_read_only))
        .map_or(Decision::Allowed, Decision::Ask)
}

/// Of the policies, only those of keys, groups and toolsets hide a whole server. The owner's flags leave servers in view, so that they can be managed.
fn hides_server(caller: &CallerRules, server: &ServerRules) -> Option<Reason> {
    if let Some(source) = &server.disabled_by {
        return Some(source.because(Rule::ServerDisabled));
    }
    if caller.awaits_roots && server.depends_on_project {
        return Some(Source::Client.because(Rule::UnknownProject));
    }
    if caller.person.is_some() && server.is_closed_to_people {
        return Some(Source::Entry.because(Rule::Unconfined));
    }
    let allows =
        |policy: &Policy| policy.allow.is_empty() || policy.allow.iter().any(|glob| glob.allows_server(&server.name));
    let mut hiding = caller
        .limits
        .iter()
        .filter(|(source, _)| matches!(source, Source::Key(_) | Source::Group(_) | Source::Toolset(_)));
    hiding
        .find_map(|(source, Limits { policy, .. })| {
            if let Some(glob) = policy.deny.iter().find(|glob| glob.denies_server(&server.name)) {
                return Some(source.because(Rule::Denied(glob.as_str().into())));
            }
            (!allows(policy)).then(|| source.because(Rule::NotAllowed))
        })
        .or_else(|| outside_groups(caller, allows))
}

fn outside_groups(caller: &CallerRules, allows: impl Fn(&Policy) -> bool) -> Option<Reason> {
    (!caller.allowances()?.iter().any(allows)).then(|| Source::Groups.because(Rule::NoGroupAllows))
}

/// The first source whose limits impose `rule`.
fn imposed(caller: &CallerRules, rule: Rule, applies: impl Fn(&Limits) -> bool) -> Option<Reason> {
    caller.limits.iter().find(|(_, limits)| applies(limits)).map(|(source, _)| source.because(rule))
}

fn listed_for_approval(server: &ServerRules, request: &Request) -> Option<Reason> {
    server.lists.iter().find_map(|(source, lists)| {
        let glob = request.names().find_map(|name| restricting(&lists.ask, name))?;
        Some(source.because(Rule::AskTools(glob.as_str().into())))
    })
}

fn restricting<'a>(globs: &'a [Glob], name: &str) -> Option<&'a Glob> {
    if globs.is_empty() {
        return None;
    }
    let name = Folded::new(name);
    globs.iter().find(|glob| glob.restricts(&name))
}

/// A call or a method, in the terms that the rules use for both.
struct Request<'a> {
    name: &'a str,
    /// For a method that reads resources or prompts: the method whose rules it follows too.
    principal: Option<&'static str>,
    /// Whether the request might give away what a hidden tool would.
    bypasses_tools: bool,
    is_read_only: bool,
    has_changed: bool,
}

impl<'a> Request<'a> {
    /// mcpo's routes offer resources and prompts as tools, under the names of their methods.
    fn for_tool(server: &ServerRules, tool: Tool<'a>) -> Self {
        let Tool { name, has_changed, .. } = tool;
        let principal = methods::principal(name);
        let is_read_only = server.is_read_only(tool);
        Self { name, principal, bypasses_tools: principal.is_some(), is_read_only, has_changed }
    }

    /// Nothing is known of a method of the server's own, so it counts as a write.
    fn for_method(name: &'a str) -> Self {
        let principal = methods::principal(name);
        Self { name, principal, bypasses_tools: true, is_read_only: principal.is_some(), has_changed: false }
    }

    fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        [self.name].into_iter().chain(self.principal)
    }
}

/// One source's list that denies, and its list that allows.
enum Filter<'a> {
    Policy(&'a Policy),
    Lists(&'a ToolLists),
}

fn filters<'a>(caller: &'a CallerRules, server: &'a ServerRules) -> impl Iterator<Item = (&'a Source, Filter<'a>)> {
    let policies = caller.limits.iter().map(|(source, limits)| (source, Filter::Policy(&limits.policy)));
    server.lists.iter().map(|(source, lists)| (source, Filter::Lists(lists))).chain(policies)
}

impl Filter<'_> {
    fn hides(&self, server: &ServerRules, request: &Request) -> Option<Rule> {
        if let Some(rule) = request.names().find_map(|name| self.denies(server, name)) {
            return Some(rule);
        }
        let is_kept = request.principal.is_some() && server.keeps_resources;
        // `resources: true` is written beside the entry's own lists, and does not widen what a key or a flag allows.
        let needs_allowance = !(is_kept && matches!(self, Self::Lists(_)));
        if needs_allowance && !request.names().any(|name| self.allows(server, name)) {
            return Some(Rule::NotAllowed);
        }
        if !request.bypasses_tools || is_kept || request.names().any(|name| self.names_method(server, name)) {
            return None;
        }
        let is_hidden = |tool: &&String| self.denies(server, tool).is_some() || !self.allows(server, tool);
        server
            .tools
            .iter()
            .filter(|tool| methods::principal(tool).is_none())
            .find(is_hidden)
            .cloned()
            .map(Rule::HidesTool)
    }

    fn denies(&self, server: &ServerRules, name: &str) -> Option<Rule> {
        let glob = match self {
            Self::Policy(policy) => policy.deny.iter().find(|glob| glob.denies_tool_of(&server.name, name)),
            Self::Lists(lists) => restricting(&lists.disabled, name),
        };
        glob.map(|glob| Rule::Denied(glob.as_str().into()))
    }

    fn allows(&self, server: &ServerRules, name: &str) -> bool {
        match self {
            Self::Policy(Policy { allow, .. }) => {
                allow.is_empty() || allow.iter().any(|glob| glob.allows_tool_of(&server.name, name))
            }
            Self::Lists(ToolLists { enabled, .. }) => {
                enabled.as_ref().is_none_or(|enabled| enabled.iter().any(|glob| glob.allows(name)))
            }
        }
    }

    /// Whether the list that allows has a glob such as `resources/*`, and not just one such as `*` that fits anything.
    fn names_method(&self, server: &ServerRules, method: &str) -> bool {
        let family = method.split('/').next().unwrap_or(method);
        match self {
            Self::Policy(policy) => policy.allow.iter().any(|glob| {
                glob.parts().is_some_and(|(_, tools)| tools.starts_with(family))
                    && glob.allows_tool_of(&server.name, method)
            }),
            Self::Lists(lists) => {
                lists.enabled.iter().flatten().any(|glob| glob.as_str().starts_with(family) && glob.allows(method))
            }
        }
    }
}
