//! W3C trace context, which MCP carries in `_meta` and HTTP in headers of the same names.

use http::{HeaderMap, HeaderName, HeaderValue};

pub const NAMES: [&str; 2] = ["traceparent", "tracestate"];
/// What the standard has a vendor pass on at least.
const MAX_BYTES: usize = 512;

/// The context of a request, as headers. One in its `_meta`, which `in_meta` reads, wins over one in its headers.
pub fn context(headers: &HeaderMap, in_meta: impl Fn(&str) -> Option<String>) -> HeaderMap {
    let in_headers = |name: &str| Some(headers.get(name)?.to_str().ok()?.to_owned());
    let values = if in_meta(NAMES[0]).is_some() { NAMES.map(in_meta) } else { NAMES.map(in_headers) };
    if !values[0].as_deref().is_some_and(is_parent) {
        return HeaderMap::new();
    }
    let header = |(name, value): (_, Option<String>)| {
        let value = HeaderValue::try_from(value.filter(|value| value.len() <= MAX_BYTES)?).ok()?;
        Some((HeaderName::from_static(name), value))
    };
    NAMES.into_iter().zip(values).filter_map(header).collect()
}

/// A version, a trace's id, a parent's id and flags. A later version may add fields.
fn is_parent(value: &str) -> bool {
    let mut fields = value.split('-');
    let is_hex = |field: &str| field.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    [2, 32, 16, 2].into_iter().all(|length| fields.next().is_some_and(|field| field.len() == length && is_hex(field)))
}
