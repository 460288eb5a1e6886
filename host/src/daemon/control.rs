//! Commands from this program to the running gateway. They need a secret from its record, so that a client
//! which has only the key cannot give them.

use std::{sync::Arc, time::Duration};

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::Url;

use crate::{
    client_info::{self, ClientInfo},
    error::{Code, Fault},
    http::{Clients, Peer},
    store::Record,
};

pub const HEADER: &str = "x-mcpo-tools-control";
const COMMAND_TIME: Duration = Duration::from_secs(10);

pub enum ControlCommand {
    Stop,
    /// Stop once no call is in flight, since an `up` is taking over.
    HandOver,
    /// The server of that name, as this client has it.
    Restart {
        server: String,
        client: Arc<ClientInfo>,
    },
    /// A browser will come with this ticket.
    Expect(String),
}

impl ControlCommand {
    fn path(&self) -> String {
        match self {
            Self::Stop => "/stop".into(),
            Self::HandOver => "/hand-over".into(),
            Self::Restart { server, .. } => format!("/restart/{}", utf8_percent_encode(server, NON_ALPHANUMERIC)),
            Self::Expect(ticket) => format!("/expect/{ticket}"),
        }
    }

    pub fn from_path(path: &str) -> Option<Self> {
        let path = path.strip_prefix('/')?;
        Some(match path.split_once('/').unwrap_or((path, "")) {
            ("stop", "") => Self::Stop,
            ("hand-over", "") => Self::HandOver,
            ("restart", server) => {
                Self::Restart { server: percent_decode_str(server).decode_utf8_lossy().into(), client: Arc::default() }
            }
            ("expect", ticket) => Self::Expect(ticket.into()),
            _ => return None,
        })
    }
}

/// False if the gateway has no such server, or knows no such command.
pub async fn send(gateway: &Record, command: ControlCommand) -> Result<bool, Fault> {
    let Some(secret) = &gateway.control else {
        let problem = format!("the gateway at {} is of an older release, which takes no commands", gateway.url);
        let hint = "End its `mcpo-tools up` with Ctrl-C, or close the MCP client that started it. Then start it again.";
        return Err(Fault::new(Code::HttpError, problem).hint(hint));
    };
    let url = Url::parse(&format!("{}{}", gateway.url, command.path())).map_err(Fault::internal)?;
    let client = Clients::default().get(&url, COMMAND_TIME, Peer::Service).map_err(Fault::internal)?;
    let mut request = client.post(url).bearer_auth(&gateway.key).header(HEADER, secret).timeout(COMMAND_TIME);
    if let ControlCommand::Restart { client, .. } = &command
        && let Some(value) = client.to_header()
    {
        request = request.header(client_info::HEADER, value);
    }
    match request.send().await {
        Ok(response) => Ok(response.status().is_success()),
        Err(_) => Err(Fault::new(Code::HttpError, format!("the gateway at {} does not answer", gateway.url))
            .hint("Its process may be suspended.")),
    }
}
