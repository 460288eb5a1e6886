//! What this host tells the gateway about the client that a request is made for. It travels in a header that the host
//! adds, as it adds the key, so no guest and no model can name another client.

use http::{HeaderMap, HeaderValue};
use percent_encoding::{CONTROLS, percent_decode, utf8_percent_encode};
use serde::{Deserialize, Serialize};

pub const HEADER: &str = "x-mcpo-tools-client";

/// The default is a caller that says nothing of itself.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct ClientInfo {
    /// Tells one `serve` on stdio from all others. Callers without one count as one client.
    pub id: Option<String>,
    /// What the client calls itself, such as `claude-code`.
    pub name: Option<String>,
    pub abilities: Abilities,
    pub project: Option<String>,
    /// Whether the operator has named the project, which is otherwise a root or the working folder.
    pub names_project: bool,
    /// The working folder, even if that is no project.
    pub folder: Option<String>,
    pub roots: Vec<Root>,
}

/// As in MCP's `roots/list`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Root {
    pub uri: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

/// The kinds of question that a client can answer.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Abilities {
    pub forms: bool,
    pub urls: bool,
    pub sampling: bool,
    pub roots: bool,
}

impl ClientInfo {
    /// JSON, with all that a header cannot hold percent-encoded. `None` if there is nothing to say.
    pub fn to_header(&self) -> Option<HeaderValue> {
        const ESCAPED: &percent_encoding::AsciiSet = &CONTROLS.add(b'%');
        let json = serde_json::to_string(Some(self).filter(|client| **client != Self::default())?).ok()?;
        utf8_percent_encode(&json, ESCAPED).to_string().try_into().ok()
    }

    pub fn from_headers(headers: &HeaderMap) -> serde_json::Result<Self> {
        match headers.get(HEADER) {
            Some(value) => serde_json::from_slice(&Vec::from_iter(percent_decode(value.as_bytes()))),
            None => Ok(Self::default()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_crosses_in_a_header() {
        let client = ClientInfo { name: Some("é\r\n%41 \"\u{7f}".into()), ..ClientInfo::default() };
        let headers = HeaderMap::from_iter([(HEADER.try_into().unwrap(), client.to_header().unwrap())]);
        assert_eq!(ClientInfo::from_headers(&headers).unwrap(), client);
    }
}
