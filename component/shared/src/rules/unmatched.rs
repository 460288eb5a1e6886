//! Finds the globs that match nothing, which are most likely typing slips.

use super::{Glob, Policy, ToolLists, methods};

/// A server that exists.
pub struct KnownServer {
    pub name: String,
    /// The names of its tools. `None` if it has not listed them yet.
    pub tools: Option<Vec<String>>,
}

/// Whether `matches` holds for one of the server's tools, or for a method that a glob may name.
fn has_match(tools: &[String], matches: impl Fn(&str) -> bool) -> bool {
    tools.iter().any(|tool| matches(tool)) || methods::for_data().any(matches)
}

impl Policy {
    /// A glob that may match a tool of a server whose tools are not known counts as matching.
    pub fn unmatched<'a>(&'a self, servers: &'a [KnownServer]) -> impl Iterator<Item = &'a Glob> {
        let allows = |glob: &Glob, KnownServer { name, tools }: &KnownServer| match tools {
            Some(tools) => has_match(tools, |tool| glob.allows_tool_of(name, tool)),
            None => glob.allows_server(name),
        };
        let denies = |glob: &Glob, KnownServer { name, tools }: &KnownServer| match tools {
            Some(tools) => has_match(tools, |tool| glob.denies_tool_of(name, tool)),
            None => glob.parts().is_none_or(|(servers, _)| Glob::from(servers).restricts_name(name)),
        };
        let allowing = self.allow.iter().filter(move |glob| !servers.iter().any(|server| allows(glob, server)));
        allowing.chain(self.deny.iter().filter(move |glob| !servers.iter().any(|server| denies(glob, server))))
    }
}

impl ToolLists {
    /// Each glob that matches none of `tools`, with the name of its list.
    pub fn unmatched<'a>(&'a self, tools: &'a [String]) -> impl Iterator<Item = (&'static str, &'a Glob)> {
        let restricting = [("disabledTools", &self.disabled), ("askTools", &self.ask)]
            .into_iter()
            .flat_map(|(list, globs)| globs.iter().map(move |glob| (list, glob)))
            .filter(|(_, glob)| !has_match(tools, |tool| glob.restricts_name(tool)));
        let allowing = self.enabled.iter().flatten().filter(|glob| !has_match(tools, |tool| glob.allows(tool)));
        restricting.chain(allowing.map(|glob| ("enabledTools", glob)))
    }
}
