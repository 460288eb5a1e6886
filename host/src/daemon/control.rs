//! Orders from a command to the running gateway. They need a secret from its record, so that a client
//! which has only the key cannot give them.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Request, Response, StatusCode, header::AUTHORIZATION};
use http_body_util::Full;
use percent_encoding::percent_decode_str;
use serde_json::json;
use subtle::ConstantTimeEq;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{
    exchange::{encode, refusal},
    passes::Passes,
    supervisor::Supervisor,
};
use crate::{
    error::Fault,
    http::{
        connection_pool,
        server::{Body, json_response},
    },
    store::Record,
};

const HEADER: &str = "x-mcpo-tools-control";
const ORDER_TIME: Duration = Duration::from_secs(10);

pub enum Order<'a> {
    Stop,
    Restart(&'a str),
    /// A browser will come with this ticket.
    Expect(&'a str),
}

/// False if the gateway has no such server, or knows no such order.
pub async fn send(gateway: &Record, order: Order<'_>) -> Result<bool, Fault> {
    let Some(secret) = &gateway.control else {
        let fault = Fault::new(
            "http_error",
            format!("the gateway at {} is of an older release, which takes no orders", gateway.url),
        );
        return Err(fault.hint(
            "End its `mcpo-tools up` with Ctrl-C, or close the MCP client that started it. Then start it again.",
        ));
    };
    let path = match order {
        Order::Stop => "stop".into(),
        Order::Restart(server) => format!("restart/{}", encode(server)),
        Order::Expect(ticket) => format!("expect/{ticket}"),
    };
    let request =
        Request::post(format!("{}/{path}", gateway.url)).header(AUTHORIZATION, format!("Bearer {}", gateway.key));
    let request = request.header(HEADER, secret).body(Full::new(Bytes::new())).map_err(Fault::internal)?;
    match timeout(ORDER_TIME, connection_pool(false).request(request)).await {
        Ok(Ok(response)) => Ok(response.status().is_success()),
        _ => Err(Fault::new("http_error", format!("the gateway at {} does not answer", gateway.url))
            .hint("Its process may be suspended.")),
    }
}

/// The gateway's side.
pub struct Control {
    pub(super) secret: String,
    pub(super) dismissed: CancellationToken,
    pub passes: Passes,
}

impl Control {
    /// `None` if the request is no order.
    pub async fn obey(&self, path: &str, headers: &HeaderMap, supervisor: &Supervisor) -> Option<Response<Body>> {
        if !bool::from(headers.get(HEADER)?.as_bytes().ct_eq(self.secret.as_bytes())) {
            return Some(refusal(StatusCode::FORBIDDEN));
        }
        let is_done = match path.strip_prefix('/').map(|order| order.split_once('/').unwrap_or((order, ""))) {
            Some(("restart", server)) => supervisor.restart(&percent_decode_str(server).decode_utf8_lossy()).await,
            Some(("expect", ticket)) => {
                self.passes.expect(ticket);
                true
            }
            Some(("stop", "")) => {
                self.dismissed.cancel();
                true
            }
            _ => false,
        };
        Some(if is_done { json_response(StatusCode::OK, &json!({})) } else { refusal(StatusCode::NOT_FOUND) })
    }
}
