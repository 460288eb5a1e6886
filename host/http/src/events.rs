//! Carries a call's events within its HTTP reply, between the built-in gateway and this host.
//!
//! A request offers this with a header. If there is an event before the answer, the reply has that header too, and
//! its body is a line of JSON for each event, a line for the real status and headers, and then the real body.
//! Otherwise the reply is the usual one. The answer to a question goes in a request of its own. No guest sees any of it.

use bytes::Bytes;
use http::Response;
use mcpo_tools_protocol::event::{InputRequest, Notification, Progress};
use serde::{Deserialize, Serialize};

pub const HEADER: &str = "x-mcpo-tools-progress";

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplyLine {
    Progress(Progress),
    Notification(Notification),
    /// The id is unguessable, and no other caller is told it.
    InputRequest {
        id: String,
        input_request: InputRequest,
    },
    Withdrawn {
        id: String,
    },
    /// A proxy would close a reply that stays silent.
    Heartbeat,
    Reply {
        status: u16,
        headers: Vec<(String, String)>,
    },
}

impl ReplyLine {
    pub fn of_reply<B>(response: &Response<B>, length: usize) -> Self {
        let headers =
            response.headers().iter().filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into())));
        let length = ("content-length".into(), length.to_string());
        Self::Reply { status: response.status().as_u16(), headers: headers.chain([length]).collect() }
    }

    pub fn encode(&self) -> Bytes {
        (serde_json::to_string(self).unwrap_or_default() + "\n").into()
    }
}
