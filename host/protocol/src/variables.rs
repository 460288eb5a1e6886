//! How a gateway gets a caller's variables.
//!
//! A caller that offers its variables puts an id for them in each request. If the gateway lacks any that its config
//! names, it runs nothing, and replies with the names and globs that it wants. The caller repeats the request with those
//! values, which the gateway then keeps under the id. So values cross once, and only those that an entry asks for.

use std::collections::{BTreeMap, BTreeSet};

use http::HeaderValue;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode, utf8_percent_encode};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// In a request: the id of the caller's variables.
pub const OFFER_HEADER: &str = "x-mcpo-tools-environment";
/// In a reply: the [`Wanted`].
pub const WANTED_HEADER: &str = "x-mcpo-tools-variables-wanted";
/// In a repeated request: the [`Variables`].
pub const VALUES_HEADER: &str = "x-mcpo-tools-variables";

/// Names and globs.
pub type Wanted = BTreeSet<String>;

/// A caller's answer. It has no `Debug`, so that no log can show a value.
#[derive(Default, Deserialize, Serialize)]
pub struct Variables {
    /// What the caller was asked for, so that an unset variable can be told from one that was never wanted.
    pub wanted: Wanted,
    pub values: BTreeMap<String, String>,
}

pub fn to_header(content: &impl Serialize) -> Option<HeaderValue> {
    const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
    let json = serde_json::to_string(content).ok()?;
    let mut value = HeaderValue::try_from(utf8_percent_encode(&json, ESCAPED).to_string()).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// Gives no reason for a failure, since the parser's words could quote a value.
pub fn from_header<T: DeserializeOwned>(value: &HeaderValue) -> Option<T> {
    serde_json::from_slice(&Vec::from_iter(percent_decode(value.as_bytes()))).ok()
}
