//! The engine that gives each server a real mcpo process, and passes requests on to that.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{Request, Response, header};
use http_body_util::{BodyExt, Full};
use hyper::body::Body as _;
use serde_json::Value;
use tokio_util::{sync::CancellationToken, task::task_tracker::TaskTrackerToken};

use super::{
    exchange::{Ending, Exchange, Handled, Unsent, encode, lost},
    launcher::Task,
};
use crate::{
    http::{Pool, connection_pool, server::full},
    python::Process,
    seam::{Load, McpoSetup},
};

/// What mcpo says of a call that it could not send, once it has lost its server or its session.
const UNSENT_NOTICES: [(&str, &str); 2] =
    [("error", "500: {'message': 'MCP session is not available'}"), ("message", "Session terminated")];
/// What it says of a call during which the server died.
const DEATH_NOTICE: (&str, &str) = ("message", "Connection closed");
const MAX_NOTICE_BYTES: u64 = 512;
/// Only enough for calls in flight to hear from mcpo that their server has died.
const DRAIN_TIME: Duration = Duration::from_secs(1);

pub struct Run {
    process: Process,
    dead: CancellationToken,
}

impl Run {
    pub async fn start(task: &Task<'_>, setup: &McpoSetup) -> Result<Self, String> {
        let journal = task.journal.clone();
        match Process::start(&task.launcher.runtime, task.name, setup, task.setup.cwd.as_deref(), move |line| {
            journal.write(line)
        })
        .await
        {
            Ok(process) => Ok(Self { process, dead: CancellationToken::new() }),
            Err(error) => Err(format!("cannot start mcpo: {error}")),
        }
    }

    pub async fn connect(&mut self, task: &Task<'_>) -> Result<Arc<Proxy>, Ending> {
        if self.process.loaded(&task.launcher.component).await == Load::Failed {
            return Err(Ending::failure("it did not start, or has no tools"));
        }
        let (address, key) = (self.process.address(), self.process.key.clone());
        let proxy = Proxy { address, key, client: connection_pool(false), dead: self.dead.clone() };
        if let Some(spec) = proxy.spec(task.name).await {
            task.memory.keep(&spec);
        }
        Ok(Arc::new(proxy))
    }

    pub async fn ended(&mut self) -> Ending {
        let reason = tokio::select! {
            biased;
            () = self.process.gone() => "its process ended",
            () = self.dead.cancelled() => "mcpo lost its session with it",
        };
        Ending { drain: DRAIN_TIME, ..Ending::failure(reason) }
    }

    pub async fn stop(self) {
        self.process.stop().await;
    }
}

pub struct Proxy {
    pub address: SocketAddr,
    key: String,
    client: Pool<Full<Bytes>>,
    pub dead: CancellationToken,
}

impl Proxy {
    /// `call` is held until the whole reply has been passed on.
    pub async fn handle(&self, exchange: &Exchange, call: TaskTrackerToken) -> Handled {
        let gone = || Ok(lost("its process ended"));
        let Some(request) = self.inner_request(&exchange.request) else { return gone() };
        let (head, body) = match self.client.request(request).await {
            Ok(response) => response.into_parts(),
            Err(error) if error.is_connect() => return self.unsent(),
            Err(_) => return gone(),
        };
        if !head.status.is_server_error() || body.size_hint().upper().is_none_or(|bytes| bytes > MAX_NOTICE_BYTES) {
            let counted = body.map_frame(move |frame| {
                let _in_flight = &call;
                frame
            });
            return Ok(Response::from_parts(head, counted.boxed()));
        }
        let Ok(body) = body.collect().await.map(|body| body.to_bytes()) else { return gone() };
        let said: Value = serde_json::from_slice(&body).unwrap_or_default();
        let says = |(key, notice): (&str, &str)| said["detail"][key] == notice;
        if UNSENT_NOTICES.into_iter().any(says) {
            self.unsent()
        } else if says(DEATH_NOTICE) {
            self.dead.cancel();
            gone()
        } else {
            Ok(Response::from_parts(head, full(body)))
        }
    }

    async fn spec(&self, server: &str) -> Option<Bytes> {
        let request = Request::get(format!("/{}/openapi.json", encode(server))).body(Bytes::new()).ok()?;
        let response = self.client.request(self.inner_request(&request)?).await.ok()?;
        Some(Some(response).filter(|response| response.status().is_success())?.collect().await.ok()?.to_bytes())
    }

    fn unsent(&self) -> Handled {
        self.dead.cancel();
        Err(Unsent)
    }

    fn inner_request(&self, outer: &Request<Bytes>) -> Option<Request<Full<Bytes>>> {
        let mut request = outer.clone().map(Full::new);
        let path = outer.uri().path_and_query().map_or("/", |path| path.as_str());
        *request.uri_mut() = format!("http://{}{path}", self.address).parse().ok()?;
        *request.version_mut() = http::Version::HTTP_11;
        let headers = request.headers_mut();
        headers.insert(header::AUTHORIZATION, format!("Bearer {}", self.key).try_into().ok()?);
        for hop_by_hop in [header::CONNECTION, header::UPGRADE, header::EXPECT, header::TRANSFER_ENCODING] {
            headers.remove(hop_by_hop);
        }
        Some(request)
    }
}
