//! Which tools the operator and the config allow.

use std::{borrow::Cow, collections::BTreeSet};

use mcpo_tools_shared::{Code, Result};
use percent_encoding::percent_decode_str;
use wildmatch::WildMatch;

use crate::{
    catalog::Tool,
    config::{entry::stored::Entry, file::Config},
    context::Context,
    internal::{ToolFilter, ToolPolicy},
    names::matches_exactly,
    text::{head, quote},
};

pub struct Policy<'a> {
    allow: Vec<WildMatch>,
    deny: Vec<WildMatch>,
    read_only: bool,
    config: Option<&'a Config>,
}

/// The policy for one server's tools, with its entry read once for them all.
pub struct ServerPolicy<'a> {
    policy: &'a Policy<'a>,
    server: &'a str,
    is_disabled: bool,
    disabled_tools: BTreeSet<Cow<'a, str>>,
    /// A tool has to be in each of these.
    enabled_tools: Vec<BTreeSet<Cow<'a, str>>>,
    ask_tools: Vec<Cow<'a, str>>,
    read_only_tools: Vec<Cow<'a, str>>,
}

impl<'a> Policy<'a> {
    pub fn new(context: &Context, config: Option<&'a Config>) -> Self {
        let settings = &context.settings;
        Self { read_only: settings.read_only, ..Self::from_globs(&settings.allow_tools, &settings.deny_tools, config) }
    }

    /// A glob with no slash allows a whole server, and denies a server or a tool.
    fn from_globs(allow: &[impl AsRef<str>], deny: &[impl AsRef<str>], config: Option<&'a Config>) -> Self {
        let mut policy = Self { allow: Vec::new(), deny: Vec::new(), read_only: false, config };
        for glob in allow.iter().map(AsRef::as_ref) {
            let glob = if glob.contains('/') { glob.to_owned() } else { format!("{glob}/*") };
            policy.allow.push(WildMatch::new(&glob));
        }
        for glob in deny.iter().map(|glob| fold(glob.as_ref())) {
            if glob.contains('/') {
                policy.deny.push(WildMatch::new(&glob));
            } else {
                policy.deny.push(WildMatch::new(&format!("{glob}/*")));
                policy.deny.push(WildMatch::new(&format!("*/{glob}")));
            }
        }
        policy
    }

    pub fn for_server<'s>(&'s self, server: &'s str) -> ServerPolicy<'s> {
        let entry = self.config.and_then(|config| config.server(server));
        let rules: Vec<_> =
            entry.into_iter().chain(self.config.into_iter().flat_map(|config| config.rules(server))).collect();
        ServerPolicy {
            policy: self,
            server,
            is_disabled: entry.is_some_and(Entry::is_disabled),
            disabled_tools: rules.iter().flat_map(|rule| rule.disabled_tools()).collect(),
            enabled_tools: rules.iter().filter_map(|rule| rule.enabled_tools()).collect(),
            ask_tools: rules.iter().flat_map(|rule| rule.ask_tools()).collect(),
            read_only_tools: entry.map(Entry::read_only_tools).unwrap_or_default(),
        }
    }
}

impl ServerPolicy<'_> {
    pub fn lists(&self, tool: &Tool) -> bool {
        self.shows(&tool.name, tool.is_read_only())
    }

    pub fn shows(&self, tool: &str, is_read_only: bool) -> bool {
        self.check(tool).is_ok() && (!self.policy.read_only || is_read_only)
    }

    pub fn asks(&self, tool: &str) -> bool {
        matches_any(&self.ask_tools, tool)
    }

    pub fn vouches_for(&self, tool: &str) -> bool {
        matches_exactly(&self.read_only_tools, tool)
    }

    pub fn check(&self, tool: &str) -> Result<()> {
        let Policy { allow, deny, .. } = self.policy;
        let target = || format!("{}/{tool}", self.server);
        let reason = if deny.iter().any(|glob| glob.matches(&fold(&target()))) {
            "MCPO_DENY_TOOLS denies it"
        } else if !allow.is_empty() && !allow.iter().any(|glob| glob.matches(&target())) {
            "MCPO_ALLOW_TOOLS does not allow it"
        } else if self.is_disabled {
            "the config disables its server"
        } else if self.disabled_tools.contains(tool) {
            "it is among its server's disabledTools"
        } else if self.enabled_tools.iter().any(|enabled| !enabled.contains(tool)) {
            "it is not among its server's enabledTools"
        } else {
            return Ok(());
        };
        Err(Code::ToolNotAllowed.because(format!("{} may not be called: {reason}", quote(&target()))))
    }
}

/// What the gateway lets one caller have of one server.
pub struct ToolGate<'a> {
    filter: &'a ToolFilter,
    policies: Vec<Policy<'a>>,
}

impl<'a> ToolGate<'a> {
    pub fn new(filter: &'a ToolFilter) -> Self {
        let policy = |ToolPolicy { allow, deny, read_only }: &ToolPolicy| Policy {
            read_only: *read_only,
            ..Policy::from_globs(allow, deny, None)
        };
        Self { filter, policies: filter.policies.iter().map(policy).collect() }
    }

    pub fn shows(&self, tool: &str, claims_read_only: bool) -> bool {
        let ToolFilter { server, rules, read_only_tools, .. } = self.filter;
        let has = |tools: &[String]| tools.iter().any(|listed| listed == tool);
        let is_read_only = claims_read_only || matches_exactly(read_only_tools, tool);
        rules.iter().all(|rule| !has(&rule.disabled_tools) && rule.enabled_tools.as_deref().is_none_or(has))
            && self.policies.iter().all(|policy| policy.for_server(server).shows(tool, is_read_only))
    }
}

/// For globs that restrict, so any spelling of the name counts.
pub fn matches_any(globs: &[impl AsRef<str>], tool: &str) -> bool {
    globs.iter().any(|glob| WildMatch::new(&fold(glob.as_ref())).matches(&fold(tool)))
}

/// One form for every spelling that a proxy on the way might take for the same name.
fn fold(target: &str) -> String {
    // A name past this length cannot be called, and each round of decoding reads all of it.
    let mut text = head(target, 1024).to_owned();
    loop {
        let decoded = percent_decode_str(&text).decode_utf8_lossy().into_owned();
        if decoded == text {
            let parts = text.split('/').map(str::trim).filter(|part| !part.is_empty());
            return parts.collect::<Vec<_>>().join("/").to_lowercase();
        }
        text = decoded;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(allow: &[&str], deny: &[&str]) -> Policy<'static> {
        Policy::from_globs(allow, deny, None)
    }

    impl Policy<'_> {
        fn allows(&self, server: &str, tool: &str) -> bool {
            self.for_server(server).check(tool).is_ok()
        }
    }

    #[test]
    fn a_denial_holds_under_any_spelling() {
        let policy = policy(&["git/*"], &["git/git_reset"]);
        for tool in ["git_reset", "GIT_Reset", "git%5Freset", "git%255freset", "git_reset ", "git_reset%2F"] {
            assert!(!policy.allows("git", tool), "{tool}");
        }
        assert!(policy.allows("git", "git_log"));
    }

    #[test]
    fn an_allowance_is_exact() {
        let policy = policy(&["git/git_log", "time"], &[]);
        assert!(policy.allows("git", "git_log") && policy.allows("time", "now"));
        assert!(!policy.allows("git", "Git_Log") && !policy.allows("files", "time"));
    }

    #[test]
    fn a_bare_denial_covers_a_server_and_a_tool() {
        let policy = policy(&[], &["wipe"]);
        assert!(!policy.allows("wipe", "all") && !policy.allows("disk", "wipe"));
        assert!(policy.allows("disk", "list"));
    }
}
