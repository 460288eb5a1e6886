//! The values of a request that HTTP also carries in headers, since the 2026-07-28 revision.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderName, HeaderValue};

const MARKS: (&str, &str) = ("=?base64?", "?=");

/// A value that a header cannot hold as it is goes in Base64, between the specification's marks.
pub fn header(name: &str, value: &str) -> Option<(HeaderName, HeaderValue)> {
    let is_plain = value.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && value.trim() == value
        && !(value.starts_with(MARKS.0) && value.ends_with(MARKS.1));
    let value =
        if is_plain { value.into() } else { format!("{}{}{}", MARKS.0, BASE64_STANDARD.encode(value), MARKS.1) };
    Some((name.try_into().ok()?, value.try_into().ok()?))
}

pub fn matches(headers: &HeaderMap, name: &str, value: &str) -> bool {
    let Some(given) = headers.get(name).and_then(|given| given.to_str().ok()) else { return false };
    match given.strip_prefix(MARKS.0).and_then(|rest| rest.strip_suffix(MARKS.1)) {
        Some(encoded) => BASE64_STANDARD.decode(encoded).is_ok_and(|decoded| decoded == value.as_bytes()),
        None => given == value,
    }
}
