//! Where mcpo answers.

use http::{Uri, uri::Scheme};
use mcpo_tools_shared::{Code, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BaseUrl<'a> {
    pub secure: bool,
    pub authority: &'a str,
    /// Empty, or a path with no trailing slash.
    pub prefix: &'a str,
}

impl<'a> BaseUrl<'a> {
    /// The error never quotes the URL, which may hold a password.
    pub fn parse(url: &'a str) -> Result<Self> {
        let url = url.trim_end_matches('/');
        if url.contains(['?', '#']) {
            return Err(bad("may have no query or fragment"));
        }
        // `Uri` lets characters through that some wasm hosts refuse.
        if !url.chars().all(|c| c.is_ascii_alphanumeric() || "-._~:/[]@!$&'()*+,;=%".contains(c)) {
            return Err(bad("has a character that needs percent-encoding"));
        }
        let uri: Uri = url.parse().map_err(|_| bad("has no valid host and port"))?;
        let secure = uri.scheme() == Some(&Scheme::HTTPS);
        let (Some(parsed), Some((_, rest))) = (uri.authority(), url.split_once("://")) else {
            return Err(bad("must start with http:// or https://"));
        };
        let (authority, prefix) = rest.split_at(parsed.as_str().len());
        if !secure && uri.scheme() != Some(&Scheme::HTTP) {
            Err(bad("must start with http:// or https://"))
        } else if authority.contains('@') {
            Err(bad("may hold no credentials: set MCPO_API_KEY"))
        } else if parsed.host().is_empty() || (parsed.host() != authority && parsed.port().is_none()) {
            Err(bad("has no valid host and port"))
        } else if prefix.split('/').skip(1).any(climbs) {
            Err(bad("has an empty or dot segment in its path"))
        } else {
            Ok(Self { secure, authority, prefix })
        }
    }
}

fn bad(problem: &str) -> Error {
    Code::BadRequest.because(format!("the base URL {problem}")).hint("It looks like http://127.0.0.1:8000.")
}

fn climbs(segment: &str) -> bool {
    segment.to_lowercase().replace("%2e", "").trim_matches('.').is_empty()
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
