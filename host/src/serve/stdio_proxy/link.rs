//! The stdio proxy's side towards the gateway. If the gateway has forgotten the session, the proxy opens another.

use std::{
    collections::BTreeMap,
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use bytes::Bytes;
use futures::TryStreamExt;
use http::{HeaderValue, Method, StatusCode, header::CONTENT_TYPE};
use mcpo_tools_gateway::{MAX_MESSAGE_BYTES, shared::Membership};
use mcpo_tools_http::{Clients, Peer, STOPPING, innermost_cause};
use mcpo_tools_protocol::{
    client_info::{self, ClientInfo},
    envelope::Envelope,
    lines::{Line, Lines},
    rpc::{self, Message, SESSION_HEADER},
};
use mcpo_tools_runtime::{settings::Settings, target::Target, variables};
use mcpo_tools_shared::{Code, Error, protocol, text::clip};
use mcpo_tools_store::{Home, Record};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Response;
use tokio::{sync::mpsc, time::sleep};
use tokio_util::{io::StreamReader, task::AbortOnDropHandle};
use url::Url;

const CONNECT_TIME: Duration = Duration::from_secs(10);
const RETRY_TIME: Duration = Duration::from_millis(500);
const LEAVE_TIME: Duration = Duration::from_secs(1);
const NOT_BUILT_IN: &str = "this gateway does not serve /@mcp/, which takes the built-in gateway of `mcpo-tools up`";

/// What the client takes this process for.
pub enum Served {
    Server(String),
    Toolset(String),
}

impl Served {
    fn route(&self) -> String {
        match self {
            Self::Server(name) => format!("@mcp/{}", utf8_percent_encode(name, NON_ALPHANUMERIC)),
            Self::Toolset(name) => format!("@tools/{}/mcp", utf8_percent_encode(name, NON_ALPHANUMERIC)),
        }
    }

    /// What the audit log calls a tool or a method of it.
    pub fn subject(&self, name: &str) -> String {
        match self {
            Self::Server(server) => format!("{server}/{name}"),
            Self::Toolset(_) => name.replacen("__", "/", 1),
        }
    }
}

pub struct Link {
    pub settings: Settings,
    pub home: Home,
    pub membership: Option<Membership>,
    pub served: Served,
    pub client: ClientInfo,
    /// The lines for the client.
    pub output: mpsc::Sender<Vec<u8>>,
    pub http: Clients,
    pub state: LinkState,
}

#[derive(Default)]
pub struct LinkState {
    /// Locked while a session is opened again.
    session: tokio::sync::Mutex<Option<HeaderValue>>,
    /// The client's `initialize`, and then what else a new session has to be told, by what that is about.
    replay: Mutex<BTreeMap<String, Bytes>>,
    /// The task that keeps a request to the gateway open.
    stream: Mutex<Option<AbortOnDropHandle<()>>>,
}

/// Why a message has no reply.
enum Failure {
    /// The message has reached no server, so it may be sent again in a new session.
    Unsent(String),
    /// The connection broke for this reason, after the message may have reached its server.
    BrokeOff(String),
    Other(String),
}

impl From<Failure> for Error {
    fn from((Failure::Unsent(reason) | Failure::BrokeOff(reason) | Failure::Other(reason)): Failure) -> Self {
        Code::HttpError.because(reason)
    }
}

/// For a message of the client's own whose reply has not come whole.
fn may_have_run(reason: &str) -> Error {
    Code::HttpError.because(format!("{reason}. The call may have run: check its effect before sending it again."))
}

/// A JSON-RPC error has no place for a hint but its message.
fn with_hint(error: &Error) -> String {
    error.hint.as_ref().map_or_else(|| error.to_string(), |hint| format!("{error}. {hint}"))
}

impl Link {
    fn replay(&self) -> MutexGuard<'_, BTreeMap<String, Bytes>> {
        self.state.replay.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sends a message, and passes on all that comes back. The error is why the last of that is missing.
    pub async fn exchange(self: &Arc<Self>, message: &Message, text: Bytes) -> Result<Option<Vec<u8>>, Error> {
        if let Some(membership) = &self.membership {
            membership.hold_lease().await?;
        }
        let is_hello = message.method == "initialize";
        let session = self.state.session.lock().await.clone().filter(|_| !is_hello && !message.is_stateless());
        let response = match self.send(Method::POST, None, session.as_ref(), text.clone()).await {
            Err(Failure::Unsent(_)) => {
                self.await_gateway().await?;
                let session = if session.is_some() { self.reopen(session).await? } else { None };
                self.send(Method::POST, None, session.as_ref(), text.clone()).await
            }
            outcome => outcome,
        };
        let response = response.map_err(|failure| match failure {
            Failure::BrokeOff(reason) => may_have_run(&reason),
            other => other.into(),
        })?;
        if is_hello {
            *self.state.session.lock().await = response.headers().get(SESSION_HEADER).cloned();
        }
        self.note(message, text);
        if is_hello || message.is_stateless() {
            self.keep_stream_open(is_hello).await;
        }
        self.read(response, message.id.is_some() && message.answer.is_none()).await
    }

    /// The keys sort in the order in which the messages have to be sent again.
    fn note(&self, message: &Message, text: Bytes) {
        let subscription = || format!("4 {}", message.params.raw("uri").unwrap_or_default());
        match message.method.as_str() {
            "initialize" => *self.replay() = BTreeMap::from([("1".into(), text)]),
            "notifications/initialized" => drop(self.replay().insert("2".into(), text)),
            "logging/setLevel" => drop(self.replay().insert("3".into(), text)),
            "resources/subscribe" => drop(self.replay().insert(subscription(), text)),
            "resources/unsubscribe" => drop(self.replay().remove(&subscription())),
            _ => {}
        }
    }

    async fn await_gateway(&self) -> Result<(), Error> {
        match &self.membership {
            Some(membership) => membership.join().await.map_err(|error| error.code.because(with_hint(&error))),
            None => {
                // The next request finds the gateway, or reports that its protocol number differs.
                let _ = Record::after_takeover(&self.home).await;
                Ok(())
            }
        }
    }

    /// `route` replaces the server's own.
    async fn send(
        &self,
        method: Method,
        route: Option<&str>,
        session: Option<&HeaderValue>,
        body: Bytes,
    ) -> Result<Response, Failure> {
        let target = Target::find(&self.settings, &self.home);
        if let Some(error) = &target.mismatch {
            return Err(Failure::Other(with_hint(error)));
        }
        let missing = "no gateway runs this config: add --up, or start `mcpo-tools up`";
        let base_url = target.base_url.ok_or_else(|| Failure::Unsent(missing.into()))?;
        let own = self.served.route();
        let url = Url::parse(&format!("{}/{}", base_url.trim_end_matches('/'), route.unwrap_or(&own)));
        let url = url.map_err(|error| Failure::Other(format!("the base URL is not valid: {error}")))?;
        let client = self
            .http
            .get(&url, CONNECT_TIME, Peer::Service)
            .map_err(|error| Failure::Other(innermost_cause(&error)))?;
        let mut request = client.request(method, url).bearer_auth(target.key.unwrap_or_default()).body(body);
        for (name, value) in [(client_info::HEADER, Some(self.client.to_header())), (SESSION_HEADER, session.cloned())]
        {
            request = value.into_iter().fold(request, |request, value| request.header(name, value));
        }
        if target.offers_variables {
            request = request.headers(variables::offer());
        }
        let response = variables::send(request).await.map_err(|error| match error.is_connect() {
            true => Failure::Unsent(format!("cannot reach the gateway: {}", innermost_cause(&error))),
            false => Failure::BrokeOff(format!("the exchange with the gateway broke off: {}", innermost_cause(&error))),
        })?;
        match response.status() {
            _ if response.headers().contains_key(STOPPING) => Err(Failure::Unsent("the gateway is stopping".into())),
            StatusCode::NOT_FOUND if session.is_some() => {
                Err(Failure::Unsent("the gateway has ended the session".into()))
            }
            StatusCode::UNAUTHORIZED => Err(Failure::Other("the gateway wants its key in MCPO_API_KEY".into())),
            _ => Ok(response),
        }
    }

    /// Returns the reply's last message, which it leaves to its caller to pass on.
    async fn read(&self, response: Response, is_request: bool) -> Result<Option<Vec<u8>>, Error> {
        let broke_off = || may_have_run("the gateway's reply broke off");
        if response.headers().get(CONTENT_TYPE).is_none_or(|kind| kind != "text/event-stream") {
            let status = response.status();
            let body = response.bytes().await.map_err(|_| broke_off())?;
            if let Some(error) = protocol::mismatch_in(status.as_u16(), &body) {
                return Err(Code::HttpError.because(with_hint(&error)));
            }
            return match Envelope::from_bytes(&body).filter(Envelope::is_json_rpc) {
                _ if !is_request => Ok(None),
                Some(envelope) if envelope.id().is_some() => Ok(Some(body.into())),
                None if status == StatusCode::NOT_FOUND => Err(Code::HttpError.because(NOT_BUILT_IN)),
                _ => {
                    let words = clip(&String::from_utf8_lossy(&body));
                    Err(Code::HttpError.because(format!("the gateway answered {status}: {words}")))
                }
            };
        }
        pass_on_events(response, self.output.clone()).await.map(Some).ok_or_else(broke_off)
    }

    /// Gives the session that has taken the place of `old`.
    async fn reopen(&self, old: Option<HeaderValue>) -> Result<Option<HeaderValue>, Error> {
        let mut session = self.state.session.lock().await;
        if *session != old {
            return Ok(session.clone());
        }
        let mut new = None;
        let messages = Vec::from_iter(self.replay().values().cloned());
        for text in messages {
            let response = self.send(Method::POST, None, new.as_ref(), text).await?;
            new = new.or(response.headers().get(SESSION_HEADER).cloned());
            if new.is_none() {
                return Err(Code::HttpError.because(clip(&response.text().await.unwrap_or_default())));
            }
            // The reply may have a request for the roots, which the client can answer once the lock is free.
            tokio::spawn(pass_on_events(response, self.output.clone()));
        }
        *session = new.clone();
        for list in ["tools", "prompts", "resources"] {
            let _ =
                self.output.send(rpc::notification(&format!("notifications/{list}/list_changed"), None).into()).await;
        }
        Ok(new)
    }

    /// The gateway ends this client's own instance once no request is open. A session's stream also has what its
    /// server says between calls.
    async fn keep_stream_open(self: &Arc<Self>, is_new_session: bool) {
        if !is_new_session && self.state.stream.lock().unwrap_or_else(PoisonError::into_inner).is_some() {
            return;
        }
        let link = self.clone();
        let mut open = self.open_stream().await;
        let task = tokio::spawn(async move {
            loop {
                if let Some(response) = open {
                    pass_on_events(response, link.output.clone()).await;
                }
                sleep(RETRY_TIME).await;
                open = link.open_stream().await;
            }
        });
        *self.state.stream.lock().unwrap_or_else(PoisonError::into_inner) = Some(AbortOnDropHandle::new(task));
    }

    /// Opens the event stream without starting a gateway: a stopped gateway should stay stopped until the next request.
    async fn open_stream(&self) -> Option<Response> {
        let session = self.state.session.lock().await.clone();
        let route = session.is_none().then_some("@client");
        match self.send(Method::GET, route, session.as_ref(), Bytes::new()).await {
            Err(Failure::Unsent(_)) if session.is_some() => {
                let session = self.reopen(session).await.ok()?;
                self.send(Method::GET, None, session.as_ref(), Bytes::new()).await.ok()
            }
            outcome => outcome.ok(),
        }
    }

    pub async fn leave(&self) {
        self.state.stream.lock().unwrap_or_else(PoisonError::into_inner).take();
        let leaving = async {
            let session = self.state.session.lock().await.take()?;
            self.send(Method::DELETE, None, Some(&session), Bytes::new()).await.ok()
        };
        let _ = tokio::time::timeout(LEAVE_TIME, leaving).await;
    }
}

/// Passes on each message of an event stream up to a response, which it returns. The gateway puts each on one line.
async fn pass_on_events(response: Response, output: mpsc::Sender<Vec<u8>>) -> Option<Vec<u8>> {
    let body = StreamReader::new(response.bytes_stream().map_err(io::Error::other));
    let mut lines = Lines::new(body, 2 * MAX_MESSAGE_BYTES);
    while let Line::Whole(line) = lines.next().await.ok()?? {
        match line.strip_prefix(b"data: ") {
            Some(message) if Envelope::from_bytes(message).is_some_and(|envelope| envelope.is_response()) => {
                return Some(message.into());
            }
            Some(message) => output.send(message.into()).await.ok()?,
            None => {}
        }
    }
    None
}
