//! What this host tells the gateway about the client that a request is made for. It travels in a header that the host
//! adds, as it adds the key, so no guest and no model can name another client.

use std::path::PathBuf;

use http::{HeaderMap, HeaderValue};
use mcpo_tools_shared::{protocol, rules::Limits};
use percent_encoding::{CONTROLS, percent_decode, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use url::Url;

use crate::raw_object::RawObject;

pub const HEADER: &str = protocol::CLIENT_HEADER;
const MAX_ABILITIES_BYTES: usize = 4096;

/// The default is a caller that says nothing of itself.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct ClientInfo {
    /// Tells one `serve` on stdio from all others. Callers without one count as one client.
    pub id: Option<String>,
    /// What the client calls itself, such as `claude-code`.
    pub name: Option<String>,
    pub abilities: Abilities,
    /// The protocol version that it has asked for in `initialize`.
    pub protocol_version: Option<String>,
    /// The folder whose rules apply: the named project, the first root, or the working folder.
    pub project: Option<String>,
    /// Set while `project` is only the working folder, which may be a part of a project.
    pub surroundings: Option<Surroundings>,
    /// Whether the operator has named the project, which is otherwise a root or the working folder.
    pub names_project: bool,
    /// The working folder, even if that is no project.
    pub folder: Option<String>,
    pub roots: Vec<Root>,
    /// Whether the client has roots and has not sent them, so that its project is not known.
    pub awaits_roots: bool,
    /// The toolset to which the client keeps.
    pub toolset: Option<String>,
    /// Whether the client can open the gateway's page in front of its person.
    pub opens_page: bool,
    /// Whether the client is that page, where one person sees the questions of all their calls.
    pub is_page: bool,
    /// Whether the client may well leave after this call, so that nothing could be remembered for it.
    pub is_passing: bool,
    /// Identifies the audit log in which the client records its own calls.
    pub audit_log: Option<String>,
    /// What the client's own flags and variables impose on its calls.
    pub limits: Limits,
}

/// What the client's machine shows of the project around its working folder.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Surroundings {
    /// The real path of the nearest folder with `.git`.
    pub repository: Option<String>,
    /// Whether the working folder is in a dot-folder of the home folder, and so is no project by itself.
    pub is_dot_folder: bool,
}

/// As in MCP's `roots/list`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Root {
    pub uri: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

impl Root {
    fn file_url(&self) -> Option<Url> {
        Url::parse(&self.uri).ok().filter(|url| url.scheme() == "file")
    }

    /// `None` unless the root is a path on this machine.
    pub fn path(&self) -> Option<PathBuf> {
        self.file_url()?.to_file_path().ok()
    }
}

/// A client's capabilities, as MCP has them.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Abilities(Map<String, Value>);

impl Abilities {
    /// Capabilities travel in a header, so a very long set loses `experimental` and `extensions`.
    pub fn new(capabilities: Value) -> Self {
        let is_long = capabilities.to_string().len() > MAX_ABILITIES_BYTES;
        let Value::Object(mut all) = capabilities else { return Self::default() };
        all.retain(|name, value| {
            value.is_object() && !(is_long && ["experimental", "extensions"].contains(&name.as_str()))
        });
        Self(all)
    }

    /// The capabilities of a user at a terminal or on the page.
    pub fn of_person() -> Self {
        Self::new(json!({ "elicitation": { "form": {}, "url": {} } }))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_roots(&self) -> bool {
        self.0.contains_key("roots")
    }

    /// A client that names neither mode has forms.
    pub fn has_forms(&self) -> bool {
        self.0.get("elicitation").is_some_and(|modes| modes.get("form").is_some() || modes.get("url").is_none())
    }

    pub fn has_urls(&self) -> bool {
        self.0.get("elicitation").is_some_and(|modes| modes.get("url").is_some())
    }

    /// Whether the client takes this request of a server's.
    pub fn can_answer(&self, method: &str, params: &str) -> bool {
        let mode = || RawObject::parse(params)?.get::<String>("mode");
        match method.split('/').next().unwrap_or_default() {
            "elicitation" if mode().is_some_and(|mode| mode == "url") => self.has_urls(),
            "elicitation" => self.has_forms(),
            capability => self.0.contains_key(capability),
        }
    }

    pub fn only(&self, is_kept: impl Fn(&str) -> bool) -> Self {
        Self(
            self.0
                .iter()
                .filter(|(name, _)| is_kept(name))
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect(),
        )
    }

    /// With the roots that the gateway gives, in place of the client's own word on those.
    pub fn with_roots(&self, are_offered: bool) -> Value {
        let mut all = self.only(|name| name != "roots").0;
        all.extend(are_offered.then(|| ("roots".into(), json!({ "listChanged": true }))));
        all.into()
    }
}

impl ClientInfo {
    /// The first root that is a folder becomes the project, unless the operator has named one.
    pub fn take_project_from_roots(&mut self) {
        if let Some(root) = self.roots.iter().find(|root| root.file_url().is_some()).filter(|_| !self.names_project) {
            // One on another machine leaves it with no project.
            self.project = root.path().map(|path| path.to_string_lossy().into());
            self.surroundings = None;
        }
    }

    /// The `file:` roots after the one that is the project. A named project stands alone.
    pub fn further_roots(&self) -> impl Iterator<Item = &Root> {
        let has_further = self.roots.len() > 1 && self.project.is_some() && !self.names_project;
        self.roots.iter().filter(move |root| has_further && root.file_url().is_some()).skip(1)
    }

    /// For a client that may have roots and has not given them, so that its working folder would be a guess.
    pub fn await_project(&mut self) {
        self.awaits_roots = !self.names_project;
        self.project.take_if(|_| !self.names_project);
    }

    /// The protocol number, a space, and JSON in which all that a header cannot hold is percent-encoded.
    pub fn to_header(&self) -> HeaderValue {
        const ESCAPED: &percent_encoding::AsciiSet = &CONTROLS.add(b'%');
        let json = serde_json::to_string(self).expect("every key is a string");
        let value = format!("{} {}", protocol::NUMBER, utf8_percent_encode(&json, ESCAPED));
        value.try_into().expect("the value is printable ASCII")
    }

    /// Check [`protocol_number`] first.
    pub fn from_headers(headers: &HeaderMap) -> serde_json::Result<Self> {
        match numbered_header(headers) {
            Some((_, json)) => serde_json::from_slice(&Vec::from_iter(percent_decode(json))),
            None => Ok(Self::default()),
        }
    }
}

/// The protocol number of a request, if it has one.
pub fn protocol_number(headers: &HeaderMap) -> Option<u32> {
    numbered_header(headers).map(|(number, _)| number)
}

fn numbered_header(headers: &HeaderMap) -> Option<(u32, &[u8])> {
    let mut parts = headers.get(HEADER)?.as_bytes().splitn(2, |byte| *byte == b' ');
    let number = str::from_utf8(parts.next()?).ok()?.parse().ok()?;
    Some((number, parts.next().unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_crosses_in_a_header() {
        let client = ClientInfo { name: Some("é\r\n%41 \"\u{7f}".into()), ..ClientInfo::default() };
        let headers = HeaderMap::from_iter([(HEADER.try_into().unwrap(), client.to_header())]);
        assert_eq!(protocol_number(&headers), Some(protocol::NUMBER));
        assert_eq!(ClientInfo::from_headers(&headers).unwrap(), client);
    }
}
