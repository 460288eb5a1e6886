//! The protocol number, on which a gateway and our own clients must agree. It covers all that they exchange beyond the
//! documented routes: the gateway's record, control commands, the client header and the events within a reply.
//!
//! A client puts its number first in the client header, and a gateway refuses any other. Third-party callers send no
//! such header, and need no number.

use serde::Deserialize;

use crate::{Code, Error};

/// Raise this with any change that the other side would misread or ignore, such as a new restriction.
pub const NUMBER: u32 = 2;
/// The header whose value is the client's protocol number, a space, and JSON that describes the client.
pub const CLIENT_HEADER: &str = "x-mcpo-tools-client";
/// The key under which a mismatch gives the number of the side that found it.
const KEY: &str = "protocol";

/// The error for a gateway and a client whose numbers differ. `None` is for a side that has no number.
pub fn mismatch(gateway: Option<u32>, client: Option<u32>) -> Error {
    let shown = |number: Option<u32>| number.map_or("none".into(), |number| number.to_string());
    let message = format!(
        "the gateway and this client are of different releases of mcpo-tools: the gateway's protocol number is {}, and \
         the client's is {}",
        shown(gateway),
        shown(client)
    );
    let hint = if gateway < client {
        "Restart the gateway with this release: where it runs, stop it with `mcpo-tools down`, and start it again. \
         If MCP clients started it, restart those too."
    } else {
        "Restart the MCP client or the command with the gateway's release of mcpo-tools."
    };
    Code::HttpError.because(message).hint(hint).with(KEY, NUMBER)
}

pub fn is_mismatch(error: &Error) -> bool {
    error.details.contains_key(KEY)
}

/// The mismatch that a gateway's reply reports, if any.
pub fn mismatch_in(status: u16, body: &[u8]) -> Option<Error> {
    #[derive(Deserialize)]
    struct Refusal {
        detail: String,
        protocol: Option<u32>,
    }

    if status != 400 {
        return None;
    }
    let Refusal { detail, protocol } = serde_json::from_slice(body).ok()?;
    // A gateway with no number fails to parse a header that starts with one, and so refuses by itself.
    let is_unnumbered = detail.starts_with(&format!("{CLIENT_HEADER} is not valid"));
    (protocol.is_some_and(|number| number != NUMBER) || (protocol.is_none() && is_unnumbered))
        .then(|| mismatch(protocol, Some(NUMBER)))
}
