//! The engine that gives each server a real mcpo process, and passes requests on to that.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, Method, header};
use http_body_util::{BodyExt, Limited};
use mcpo_tools_http::{Peer, server::JSON};
use mcpo_tools_runtime::{
    internal::{CallError, Load, McpoSetup},
    python::Process,
    sandbox::Component,
};
use mcpo_tools_shared::{Code, Error};
use reqwest::{Client, RequestBuilder};
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::{
    MAX_MESSAGE_BYTES,
    masks::{AnswerKind, ReplyMasks},
    offload::offload,
};
use crate::{
    calls::request::{Reply, SendError, ToolCall},
    servers::{disconnect::Disconnect, start_context::StartContext},
};

/// What mcpo says of a call that it could not send, once it has lost its server or its session.
const UNSENT_NOTICES: [(&str, &str); 2] =
    [("error", "500: {'message': 'MCP session is not available'}"), ("message", "Session terminated")];
/// What mcpo says of a call during which the server died.
const DEATH_NOTICE: (&str, &str) = ("message", "Connection closed");
const MAX_NOTICE_BYTES: usize = 512;
const CONNECT_TIME: Duration = Duration::from_secs(10);
/// Headers that describe the caller's own connection, and so are not passed to mcpo.
const HOP_HEADERS: [&str; 7] =
    ["authorization", "connection", "content-length", "expect", "host", "transfer-encoding", "upgrade"];
/// Only enough for calls in flight to hear from mcpo that their server has died.
const DRAIN_TIME: Duration = Duration::from_secs(1);

pub struct McpoConnection {
    process: Process,
    dead: CancellationToken,
}

impl McpoConnection {
    pub async fn start(start: &StartContext<'_>, setup: &McpoSetup) -> Result<Self, Error> {
        let log = start.log.clone();
        let environment = Some(start.environment());
        let runtime = &start.context().runtime;
        let cwd = start.setup.cwd.as_deref();
        match Process::start(runtime, start.name(), setup, cwd, environment, move |lines| log.write(lines)).await {
            Ok(process) => Ok(Self { process, dead: CancellationToken::new() }),
            Err(error) => Err(Code::RuntimeWontStart.because(format!("cannot start mcpo: {error}"))),
        }
    }

    pub async fn connect(&mut self, start: &StartContext<'_>) -> Result<Arc<Proxy>, Disconnect> {
        if self.process.loaded(&start.context().component).await == Load::Failed {
            return Err(Disconnect::failure("it did not start, or has no tools"));
        }
        let address = self.process.address();
        let mut url = Url::parse(&format!("http://{address}")).map_err(|error| error.to_string())?;
        url.path_segments_mut().into_iter().for_each(|mut path| _ = path.push(start.name()));
        let client = start.context().http.get(&url, CONNECT_TIME, Peer::Service).map_err(|error| error.to_string())?;
        let mut proxy = Proxy {
            address,
            url,
            key: self.process.key.clone(),
            client,
            component: start.context().component.clone(),
            spec: None,
            masks: start.log.reply_masks(),
            dead: self.dead.clone(),
        };
        let spec = proxy.get("openapi.json").await.ok().filter(|spec| spec.status.is_success());
        let spec = spec.ok_or_else(|| Disconnect::failure("its mcpo did not give its openapi.json"))?.body;
        start.saved_spec.keep(&spec);
        proxy.spec = start.context().refuses_unknown_arguments().then_some(spec);
        Ok(Arc::new(proxy))
    }

    pub async fn ended(&mut self) -> Disconnect {
        let reason = tokio::select! {
            biased;
            () = self.process.gone() => "its process ended",
            () = self.dead.cancelled() => "mcpo lost its session with it",
        };
        Disconnect { drain: DRAIN_TIME, ..Disconnect::failure(reason) }
    }

    pub async fn stop(self) {
        self.process.stop().await;
    }
}

pub struct Proxy {
    pub address: SocketAddr,
    /// The server's URL on its mcpo.
    url: Url,
    key: String,
    client: Client,
    component: Arc<Component>,
    /// What arguments are checked against, unless the check is off. mcpo lists a server's tools only once.
    spec: Option<Bytes>,
    pub masks: Arc<ReplyMasks>,
    pub dead: CancellationToken,
}

impl Proxy {
    /// mcpo would drop an unknown argument, and run the tool without it.
    pub async fn check_arguments(&self, call: &ToolCall) -> Result<(), SendError> {
        let Some(spec) = self.spec.clone() else { return Ok(()) };
        let component = self.component.clone();
        let tool = call.tool.clone();
        let arguments = call.arguments.clone();
        let bytes = spec.len() + arguments.len();
        let verdict = offload(bytes, async move { component.check_arguments(&spec, &tool, &arguments).await }).await?;
        verdict.map_err(|refusal| SendError::Refused(refusal.into()))
    }

    pub async fn call(&self, call: &ToolCall) -> Result<Reply, SendError> {
        let mut headers = call.headers.clone();
        for name in HOP_HEADERS {
            headers.remove(name);
        }
        self.send(self.request(Method::POST, &call.tool, headers).body(call.arguments.clone()), AnswerKind::CallResult)
            .await
    }

    pub async fn get(&self, name: &str) -> Result<Reply, SendError> {
        self.send(self.request(Method::GET, name, HeaderMap::new()), AnswerKind::Tools).await
    }

    fn request(&self, method: Method, route: &str, headers: HeaderMap) -> RequestBuilder {
        let mut url = self.url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            // As one segment, whose slashes mcpo decodes. A `..` in it then cannot lead to another tool.
            path.push(route);
        }
        self.client.request(method, url).headers(headers).bearer_auth(&self.key)
    }

    async fn send(&self, request: RequestBuilder, kind: AnswerKind) -> Result<Reply, SendError> {
        let lost = || SendError::from(CallError::Lost("its process ended".into()));
        let (head, body) = match request.send().await {
            Ok(response) => http::Response::from(response).into_parts(),
            Err(error) if error.is_connect() => return Err(self.unsent()),
            Err(_) => return Err(lost()),
        };
        let body = match Limited::new(body, MAX_MESSAGE_BYTES).collect().await {
            Ok(body) => body.to_bytes(),
            Err(error) if error.is::<http_body_util::LengthLimitError>() => {
                let problem = format!("the server's answer is over the limit of {} MiB", MAX_MESSAGE_BYTES >> 20);
                return Err(CallError::TooLarge(problem).into());
            }
            Err(_) => return Err(lost()),
        };
        if head.status.is_server_error() && body.len() <= MAX_NOTICE_BYTES {
            let said: Value = serde_json::from_slice(&body).unwrap_or_default();
            let says = |(key, notice): (&str, &str)| said["detail"][key] == notice;
            if UNSENT_NOTICES.into_iter().any(says) {
                return Err(self.unsent());
            }
            if says(DEATH_NOTICE) {
                self.dead.cancel();
                return Err(lost());
            }
        }
        let kind = if head.status.is_success() { kind } else { AnswerKind::Other };
        let body = self.masks.clone().mask_body(body, kind).await;
        let media_type = head.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or(JSON);
        Ok(Reply { status: head.status, media_type: media_type.to_owned().into(), ..Reply::json(body) })
    }

    fn unsent(&self) -> SendError {
        self.dead.cancel();
        SendError::Unsent
    }
}
