//! Names that are safe to put in a URL.

use mcpo_tools_shared::{Code, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::text::quote;

const MAX_SERVER_CHARS: usize = 128;
const MAX_TOOL_CHARS: usize = 256;

/// Slashes stay, since they separate the parts of a tool's name.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');

pub fn encode(name: &str) -> String {
    utf8_percent_encode(name, ESCAPED).to_string()
}

/// True of the empty string too.
fn only_dots(part: &str) -> bool {
    part.bytes().all(|byte| byte == b'.')
}

fn plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || "._-".contains(c)
}

/// One path segment.
#[derive(Clone, Copy, Debug)]
pub struct ServerName<'a>(&'a str);

impl<'a> ServerName<'a> {
    /// The name of a server that may exist. Real configs have spaces and accents in them.
    pub fn existing(name: &'a str, code: Code) -> Result<Self> {
        let forbidden = |c: char| c.is_control() || "/\\?#%".contains(c);
        if only_dots(name) || name.chars().count() > MAX_SERVER_CHARS || name.contains(forbidden) {
            return Err(code.because(format!(
                "{} is not a server name: it takes 1 to {MAX_SERVER_CHARS} characters, not only \
                 dots, with no / \\ ? # % or control character",
                quote(name)
            )));
        }
        Ok(Self(name))
    }

    /// The name of a server to be written.
    pub fn new(name: &'a str) -> Result<Self> {
        if Self::repair(name).as_deref() == Some(name) {
            return Ok(Self(name));
        }
        let error = Code::InvalidServerName.because(format!(
            "{} is not a name for a new server: it takes 1 to {MAX_SERVER_CHARS} letters, digits, \
             dots, underscores and hyphens, and starts with no dot or hyphen",
            quote(name)
        ));
        Err(match Self::repair(name) {
            Some(repaired) => error.hint(format!("Try {repaired}.")),
            None => error,
        })
    }

    /// The nearest name that a new server may have.
    pub fn repair(name: &str) -> Option<String> {
        let parts: Vec<_> = name.split(|c| !plain(c)).filter(|part| !part.is_empty()).collect();
        let mut repaired = parts.join("-").trim_start_matches(['.', '-']).to_owned();
        repaired.truncate(MAX_SERVER_CHARS);
        Some(repaired).filter(|name| !name.is_empty())
    }

    pub fn as_str(self) -> &'a str {
        self.0
    }
}

/// One or more path segments, none of which can climb.
#[derive(Clone, Copy, Debug)]
pub struct ToolName<'a>(&'a str);

impl<'a> ToolName<'a> {
    pub fn parse(name: &'a str) -> Result<Self> {
        let forbidden = |c: char| c.is_control() || c == '\\';
        let too_long = name.chars().count() > MAX_TOOL_CHARS;
        if too_long || name.contains(forbidden) || name.split('/').any(only_dots) {
            return Err(Code::InvalidName.because(format!(
                "{} is not a tool name: it takes 1 to {MAX_TOOL_CHARS} characters, with no \\ or \
                 control character, and no part between slashes that is empty or only dots",
                quote(name)
            )));
        }
        Ok(Self(name))
    }

    pub fn as_str(self) -> &'a str {
        self.0
    }
}

/// For globs that allow, so no other spelling of the name counts.
pub fn matches_exactly(globs: &[impl AsRef<str>], name: &str) -> bool {
    globs.iter().any(|glob| wildmatch::WildMatch::new(glob.as_ref()).matches(name))
}

#[cfg(test)]
mod tests {
    use percent_encoding::percent_decode_str;
    use proptest::prelude::*;

    use super::*;
    use crate::testing;

    #[test]
    fn new_names_are_stricter_than_existing_ones() {
        for name in ["Team Wiki", "-x", ".x", "é"] {
            assert!(ServerName::new(name).is_err(), "{name}");
            assert!(ServerName::existing(name, Code::InvalidName).is_ok(), "{name}");
        }
        for name in ["", "..", "a/b", "a%2fb", "a?b", "a\n", &"a".repeat(129)] {
            assert!(ServerName::existing(name, Code::InvalidName).is_err(), "{name}");
            assert!(ServerName::new(name).is_err(), "{name}");
        }
        assert!(ServerName::new("_a--b.c-").is_ok());
    }

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn a_tool_name_stays_inside_its_server(name in "[./%2eE?#a \\\\é\n]{0,9}") {
            if ToolName::parse(&name).is_ok() {
                let path = encode(&name);
                prop_assert!(!path.contains(['?', '#', ' ', '\\']));
                prop_assert!(!path.split('/').any(only_dots));
                prop_assert_eq!(percent_decode_str(&path).decode_utf8_lossy(), name);
            }
        }
    }
}
