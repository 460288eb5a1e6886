//! Where mcpo answers.

use crate::error::{Code, Result};

#[derive(Debug, PartialEq)]
pub struct BaseUrl<'a> {
    pub secure: bool,
    pub authority: &'a str,
    /// Empty, or a path with no trailing slash.
    pub prefix: &'a str,
}

impl<'a> BaseUrl<'a> {
    /// The error never quotes the URL, which may hold a password.
    pub fn parse(url: &'a str) -> Result<Self> {
        let bad = |problem: &str| {
            Code::BadRequest.because(format!("the base URL {problem}")).hint("It looks like http://127.0.0.1:8000.")
        };
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let secure = scheme.eq_ignore_ascii_case("https");
        if !secure && !scheme.eq_ignore_ascii_case("http") {
            return Err(bad("must start with http:// or https://"));
        }
        let rest = rest.trim_end_matches('/');
        let (authority, prefix) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (host, port) =
            authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((authority, "0"));
        let climbs = |segment: &str| segment.to_lowercase().replace("%2e", "").trim_matches('.').is_empty();
        if rest.contains(['?', '#']) {
            Err(bad("may have no query or fragment"))
        } else if authority.contains('@') {
            Err(bad("may hold no credentials: set MCPO_API_KEY"))
        } else if !rest.chars().all(|c| c.is_ascii_alphanumeric() || "-._~:/[]@!$&'()*+,;=%".contains(c)) {
            Err(bad("has a character that needs percent-encoding"))
        } else if host.is_empty() || port.parse::<u16>().is_err() {
            Err(bad("has no valid host and port"))
        } else if prefix.split('/').skip(1).any(climbs) {
            Err(bad("has an empty or dot segment in its path"))
        } else {
            Ok(Self { secure, authority, prefix })
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing;

    #[test]
    fn a_prefix_is_kept_and_a_trailing_slash_is_not() {
        let url = BaseUrl::parse("HTTPS://[::1]/a/b//").unwrap();
        assert_eq!(url, BaseUrl { secure: true, authority: "[::1]", prefix: "/a/b" });
    }

    #[test]
    fn a_doubtful_url_is_refused() {
        for url in [
            "localhost:8000",
            "ftp://h",
            "http://",
            "http://h:x",
            "http://u:p@h",
            "http://h?a",
            "http://h/%2E./a",
            "http://h/a b",
        ] {
            assert!(BaseUrl::parse(url).is_err(), "{url}");
        }
    }

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn an_accepted_url_is_its_parts(rest in "[h1:/.@?#%\\[\\] é\n]{0,10}") {
            if let Ok(url) = BaseUrl::parse(&format!("http://{rest}")) {
                prop_assert_eq!(format!("{}{}", url.authority, url.prefix), rest.trim_end_matches('/'));
                prop_assert!(!url.authority.contains(['@', '/']) && !url.prefix.contains(['?', '#', '\n']));
            }
        }
    }
}
