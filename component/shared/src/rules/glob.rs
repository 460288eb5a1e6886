//! A pattern over names, in which `*` stands for any text and `?` for one character.

use std::{fmt, sync::Arc};

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

/// No longer name can be called, and each round of decoding reads all of a name.
const MAX_FOLDED_CHARS: usize = 1024;

#[derive(Clone, Deserialize, Serialize)]
#[serde(from = "String", into = "String")]
pub struct Glob(Arc<Patterns>);

struct Patterns {
    text: String,
    exact: WildMatch,
    folded: WildMatch,
}

/// A name in one form for every spelling that a server, or a proxy on the way, might take for the same name.
pub struct Folded(String);

impl Folded {
    pub fn new(name: &str) -> Self {
        let mut text: String = name.chars().take(MAX_FOLDED_CHARS).collect();
        loop {
            let decoded = percent_decode_str(&text).decode_utf8_lossy().into_owned();
            if decoded == text {
                let parts: Vec<_> = text.split('/').map(str::trim).filter(|part| !part.is_empty()).collect();
                return Self(parts.join("/").to_lowercase());
            }
            text = decoded;
        }
    }
}

impl Glob {
    pub fn as_str(&self) -> &str {
        &self.0.text
    }

    /// For a list that allows, in which no other spelling of a name counts.
    pub fn allows(&self, name: &str) -> bool {
        self.0.exact.matches(name)
    }

    /// For a list that restricts, in which any spelling of a name counts.
    pub(super) fn restricts(&self, name: &Folded) -> bool {
        self.0.folded.matches(&name.0)
    }

    /// For a policy's `allow`.
    pub fn allows_tool_of(&self, server: &str, tool: &str) -> bool {
        match self.parts() {
            Some(_) => self.allows(&format!("{server}/{tool}")),
            None => self.allows(server),
        }
    }

    /// Whether a policy's `allow` can match any tool of this server.
    pub fn allows_server(&self, server: &str) -> bool {
        WildMatch::new(self.parts().map_or(self.as_str(), |(servers, _)| servers)).matches(server)
    }

    /// For a policy's `deny`.
    pub fn denies_tool_of(&self, server: &str, tool: &str) -> bool {
        let Folded(whole) = Folded::new(&format!("{server}/{tool}"));
        if self.0.folded.pattern_chars().contains(&'/') {
            return self.0.folded.matches(&whole);
        }
        let mut endings = whole.match_indices('/').map(|(slash, _)| &whole[slash + 1..]);
        self.restricts(&Folded::new(server)) || endings.any(|ending| self.0.folded.matches(ending))
    }

    /// Whether a policy's `deny` matches every tool of this server.
    pub fn denies_server(&self, server: &str) -> bool {
        let (servers, tools) = self.parts().unwrap_or((self.as_str(), "*"));
        tools.bytes().all(|byte| byte == b'*') && Self::from(servers).restricts(&Folded::new(server))
    }

    /// For an entry's `disabledTools` or `askTools`.
    pub fn restricts_name(&self, name: &str) -> bool {
        self.restricts(&Folded::new(name))
    }

    /// The two halves of a glob over `server/tool`. `None` if it has no slash.
    pub fn parts(&self) -> Option<(&str, &str)> {
        self.as_str().split_once('/')
    }
}

impl From<String> for Glob {
    fn from(text: String) -> Self {
        let exact = WildMatch::new(&text);
        let folded = WildMatch::new(&Folded::new(&text).0);
        Self(Patterns { text, exact, folded }.into())
    }
}

impl From<&str> for Glob {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Glob> for String {
    fn from(glob: Glob) -> Self {
        glob.as_str().into()
    }
}

impl PartialEq for Glob {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl fmt::Debug for Glob {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.as_str().fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_denial_holds_under_any_spelling() {
        let glob = Glob::from("git/git_reset");
        for tool in ["git_reset", "GIT_Reset", "git%5Freset", "git%255freset", "git_reset ", "git_reset%2F"] {
            assert!(glob.denies_tool_of("git", tool), "{tool}");
        }
        assert!(!glob.denies_tool_of("git", "git_log"));
    }

    #[test]
    fn an_allowance_is_exact() {
        assert!(Glob::from("git/git_log").allows_tool_of("git", "git_log"));
        assert!(Glob::from("time").allows_tool_of("time", "now"));
        assert!(!Glob::from("git/git_log").allows_tool_of("git", "Git_Log"));
        assert!(!Glob::from("time").allows_tool_of("files", "time"));
    }

    #[test]
    fn a_bare_denial_covers_a_server_and_a_tool() {
        let glob = Glob::from("wipe");
        assert!(glob.denies_tool_of("wipe", "all") && glob.denies_tool_of("disk", "wipe"));
        assert!(!glob.denies_tool_of("disk", "list"));
        assert!(glob.denies_server("wipe") && !glob.denies_server("disk"));
    }
}
