//! Which of a caller's headers a remote server gets, under `client_header_forwarding`.

use http::HeaderMap;
use mcpo_tools_runtime::internal::HeaderForwarding;

/// Headers that are never forwarded, because they describe the caller's own connection, session or credentials.
const NEVER: &str = "authorization proxy-* cookie host connection keep-alive te trailer transfer-encoding upgrade expect \
    content-* accept* origin prefer last-event-id mcp-* mcpo-* x-mcpo-tools-*";

/// As in mcpo, a `*` at the end stands for any rest.
fn matches(pattern: &str, name: &str) -> bool {
    let pattern = pattern.to_ascii_lowercase();
    pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
}

/// All that any entry could ask for.
pub fn forwardable(headers: &HeaderMap) -> HeaderMap {
    forwarded(&HeaderForwarding { whitelist: Vec::new(), blacklist: Vec::new() }, headers)
}

pub fn forwarded(HeaderForwarding { whitelist, blacklist }: &HeaderForwarding, headers: &HeaderMap) -> HeaderMap {
    let key = mcpo_tools_http::server::bearer(headers).unwrap_or("\0");
    let is_wanted = |name: &str| {
        (whitelist.is_empty() || whitelist.iter().any(|pattern| matches(pattern, name)))
            && !blacklist
                .iter()
                .map(String::as_str)
                .chain(NEVER.split_whitespace())
                .any(|pattern| matches(pattern, name))
    };
    let kept = headers.iter().filter(|(name, value)| {
        is_wanted(name.as_str()) && memchr::memmem::find(value.as_bytes(), key.as_bytes()).is_none()
    });
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}
