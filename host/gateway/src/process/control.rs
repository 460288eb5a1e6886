//! Commands from this program to the running gateway. They need a secret from its record, so that a client
//! which has only the key cannot give them.

use std::{sync::Arc, time::Duration};

use mcpo_tools_http::{Clients, Peer};
use mcpo_tools_protocol::client_info::{self, ClientInfo};
use mcpo_tools_runtime::variables;
use mcpo_tools_shared::{Code, Error};
use mcpo_tools_store::{Contact, Record};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::de::{DeserializeOwned, IgnoredAny};
use url::Url;

use super::takeover::Terms;

pub const HEADER: &str = "x-mcpo-tools-control";
const COMMAND_TIME: Duration = Duration::from_secs(10);

pub enum ControlCommand {
    /// The one command that is the same for every protocol number, and so needs none.
    Stop,
    /// Stop now if these terms allow it, since an `up` is taking over.
    HandOver(Terms),
    /// The server of that name, as this client has it.
    Restart {
        server: String,
        client: Arc<ClientInfo>,
    },
    /// List that server's tools again, since a person has approved them.
    Relist {
        server: String,
        client: Arc<ClientInfo>,
    },
    /// Give the rulebook that is in force.
    Rules,
    /// A browser will come with this ticket, to work in this client's project.
    Expect {
        ticket: String,
        client: Arc<ClientInfo>,
    },
    /// List the calls that wait for approval, or the one with this id.
    Pending(Option<String>),
    Decide {
        id: String,
        is_allowed: bool,
    },
}

impl ControlCommand {
    fn path(&self) -> String {
        let encode = |name| utf8_percent_encode(name, NON_ALPHANUMERIC);
        match self {
            Self::Stop => "/stop".into(),
            Self::Rules => "/rules".into(),
            Self::HandOver(terms) => format!("/hand-over/{}/{}", terms.restarts_used_servers, terms.ends_running_calls),
            Self::Restart { server, .. } => format!("/restart/{}", encode(server)),
            Self::Relist { server, .. } => format!("/relist/{}", encode(server)),
            Self::Expect { ticket, .. } => format!("/expect/{ticket}"),
            Self::Pending(id) => format!("/pending/{}", encode(id.as_deref().unwrap_or_default())),
            Self::Decide { id, is_allowed } => {
                format!("/{}/{}", if *is_allowed { "allow" } else { "deny" }, encode(id))
            }
        }
    }

    pub fn from_path(path: &str) -> Option<Self> {
        let path = path.strip_prefix('/')?;
        let decode = |name| percent_decode_str(name).decode_utf8_lossy().into();
        Some(match path.split_once('/').unwrap_or((path, "")) {
            ("stop", "") => Self::Stop,
            ("rules", "") => Self::Rules,
            ("hand-over", terms) => {
                let (restarts, ends) = terms.split_once('/')?;
                Self::HandOver(Terms {
                    restarts_used_servers: restarts.parse().ok()?,
                    ends_running_calls: ends.parse().ok()?,
                })
            }
            ("restart", server) => Self::Restart { server: decode(server), client: Arc::default() },
            ("relist", server) => Self::Relist { server: decode(server), client: Arc::default() },
            ("expect", ticket) => Self::Expect { ticket: ticket.into(), client: Arc::default() },
            ("pending", id) => Self::Pending((!id.is_empty()).then(|| id.into())),
            (verb @ ("allow" | "deny"), id) => Self::Decide { id: id.into(), is_allowed: verb == "allow" },
            _ => return None,
        })
    }
}

pub async fn stop(gateway: &Contact) -> Result<(), Error> {
    post::<IgnoredAny>(gateway, ControlCommand::Stop).await.map(drop)
}

/// False if the gateway has no such server.
pub async fn send(gateway: &Record, command: ControlCommand) -> Result<bool, Error> {
    Ok(query::<IgnoredAny>(gateway, command).await?.is_some())
}

/// `None` if the gateway has no such thing.
pub async fn query<T: DeserializeOwned>(gateway: &Record, command: ControlCommand) -> Result<Option<T>, Error> {
    post(&gateway.contact(), command).await
}

async fn post<T: DeserializeOwned>(gateway: &Contact, command: ControlCommand) -> Result<Option<T>, Error> {
    let url = Url::parse(&format!("{}{}", gateway.url, command.path())).map_err(Error::internal)?;
    let client = Clients::default().get(&url, COMMAND_TIME, Peer::Service).map_err(Error::internal)?;
    let mut request = client.post(url).bearer_auth(&gateway.key).header(HEADER, &gateway.control).timeout(COMMAND_TIME);
    request = match &command {
        ControlCommand::Stop => request,
        ControlCommand::Restart { client, .. }
        | ControlCommand::Relist { client, .. }
        | ControlCommand::Expect { client, .. } => {
            request.header(client_info::HEADER, client.to_header()).headers(variables::offer())
        }
        _ => request.header(client_info::HEADER, ClientInfo::default().to_header()),
    };
    let silent = |_| {
        Code::HttpError
            .because(format!("the gateway at {} does not answer", gateway.url))
            .hint("Its process may be suspended.")
    };
    let response = variables::send(request).await.map_err(silent)?;
    let status = response.status();
    let body = response.bytes().await.map_err(silent)?;
    if status.is_success() {
        return serde_json::from_slice(&body).map(Some).map_err(Error::internal);
    }
    serde_json::from_slice::<Error>(&body).map_or(Ok(None), Err)
}
