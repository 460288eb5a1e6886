//! Which tools the operator and the config allow.

use percent_encoding::percent_decode_str;
use wildmatch::WildMatch;

use crate::{
    config::{Config, Entry},
    context::Context,
    error::{Code, Result},
    text::{head, quote},
};

pub struct Policy<'a> {
    allow: Vec<WildMatch>,
    deny: Vec<WildMatch>,
    config: Option<&'a Config>,
}

impl<'a> Policy<'a> {
    pub fn new(context: &Context, config: Option<&'a Config>) -> Self {
        Self::from_globs(context.list("MCPO_ALLOW_TOOLS"), context.list("MCPO_DENY_TOOLS"), config)
    }

    fn from_globs<'g>(
        allow: impl Iterator<Item = &'g str>,
        deny: impl Iterator<Item = &'g str>,
        config: Option<&'a Config>,
    ) -> Self {
        // A glob with no slash allows a whole server, and denies a server or a tool.
        let allow = allow.map(|glob| if glob.contains('/') { glob.into() } else { format!("{glob}/*") });
        let deny = deny.map(fold).flat_map(|glob| match glob.contains('/') {
            true => vec![glob],
            false => vec![format!("{glob}/*"), format!("*/{glob}")],
        });
        Self {
            allow: allow.map(|glob| WildMatch::new(&glob)).collect(),
            deny: deny.map(|glob| WildMatch::new(&glob)).collect(),
            config,
        }
    }

    pub fn allows(&self, server: &str, tool: &str) -> bool {
        self.check(server, tool).is_ok()
    }

    pub fn check(&self, server: &str, tool: &str) -> Result<()> {
        let target = format!("{server}/{tool}");
        let entry = self.config.and_then(|config| config.server(server));
        let reason = if self.deny.iter().any(|glob| glob.matches(&fold(&target))) {
            "MCPO_DENY_TOOLS denies it"
        } else if !self.allow.is_empty() && !self.allow.iter().any(|glob| glob.matches(&target)) {
            "MCPO_ALLOW_TOOLS does not allow it"
        } else if entry.is_some_and(Entry::disabled) {
            "the config disables its server"
        } else if entry.is_some_and(|entry| entry.disabled_tools().any(|name| name == tool)) {
            "it is among its server's disabledTools"
        } else {
            return Ok(());
        };
        Err(Code::ToolNotAllowed.because(format!("{} may not be called: {reason}", quote(&target))))
    }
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
        Policy::from_globs(allow.iter().copied(), deny.iter().copied(), None)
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
