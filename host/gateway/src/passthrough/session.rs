//! The session of one client on a session-based protocol version. The session outlasts its server's connections.

use std::{
    collections::{HashMap, HashSet},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::response::{IntoResponse, Response};
use futures::{FutureExt, future::join_all};
use http::{HeaderMap, StatusCode};
use mcpo_tools_protocol::{
    batch,
    client_info::Root,
    event::{self, EventReceiver},
    rpc::{self, CALL_TOOL, CANCELLED, INVALID_REQUEST, Message},
    versions::{self, Asked, Family},
};
use serde::Deserialize;
use tokio::{
    sync::{oneshot, watch},
    time::{Instant, timeout},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{
    exchange::Exchange,
    follow::Interests,
    outlet::{self, Ending, Outlet},
};
use crate::{
    calls::{
        interactive_call::{Remembered, relay_between_calls},
        open_input_requests::OpenInputRequests,
        request::{Caller, PassthroughRequest},
    },
    users::user::User,
};

const ROOTS_TIME: Duration = Duration::from_secs(10);
const MAX_SUBSCRIPTIONS: usize = 1000;
/// The lowest level, which holds until the client names another.
const ALL_LOGS: &str = "debug";

pub struct Session {
    pub user: User,
    /// With its caller as that was before it had any roots.
    pub exchange: Exchange,
    pub interests: watch::Sender<Interests>,
    /// Whether the client comes through `serve --server`, which is on this machine and always has a stream open.
    pub is_stdio_proxy: bool,
    pub ended: CancellationToken,
    /// What the server sends between calls. The one open stream holds the lock.
    between_calls: Arc<tokio::sync::Mutex<EventReceiver>>,
    stream: Mutex<Option<Outlet>>,
    input_requests: OpenInputRequests,
    remembered: Remembered,
    has_called: AtomicBool,
    wrapped_tools: Mutex<HashSet<String>>,
    /// True if the client has to be asked for its roots. The lock is held while it is asked, so that requests wait.
    has_new_roots: tokio::sync::Mutex<bool>,
    /// The request for roots, which stays open for an answer that comes late.
    roots_request: Mutex<Option<AbortOnDropHandle<()>>>,
    activity: Mutex<Activity>,
}

struct Activity {
    /// By their ids, as JSON.
    requests: HashMap<String, CancellationToken>,
    last: Instant,
}

/// Counts a request, or the stream, as open.
struct Open(Arc<Session>, Option<String>);

impl Drop for Open {
    fn drop(&mut self) {
        let mut activity = self.0.activity();
        activity.last = Instant::now();
        match &self.1 {
            Some(id) => drop(activity.requests.remove(id)),
            None => *self.0.open_stream() = None,
        }
    }
}

#[derive(Deserialize)]
struct Roots {
    roots: Vec<Root>,
}

impl Session {
    pub fn new(
        exchange: Exchange,
        lists: Vec<&'static str>,
        is_stdio_proxy: bool,
        between_calls: EventReceiver,
    ) -> Self {
        let has_roots = exchange.caller.client.abilities.has_roots();
        let caller =
            if has_roots && is_stdio_proxy { awaiting_roots(&exchange.caller) } else { exchange.caller.clone() };
        Self {
            user: caller.user.clone(),
            has_new_roots: has_roots.into(),
            roots_request: Mutex::default(),
            interests: watch::Sender::new(Interests {
                caller,
                lists,
                uris: <_>::default(),
                log_level: None,
                takes_logs: true,
            }),
            exchange,
            is_stdio_proxy,
            ended: CancellationToken::new(),
            between_calls: Arc::new(between_calls.into()),
            stream: Mutex::default(),
            input_requests: OpenInputRequests::default(),
            remembered: Remembered::default(),
            has_called: AtomicBool::default(),
            wrapped_tools: Mutex::default(),
            activity: Mutex::new(Activity { requests: HashMap::new(), last: Instant::now() }),
        }
    }

    fn activity(&self) -> MutexGuard<'_, Activity> {
        self.activity.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open_stream(&self) -> MutexGuard<'_, Option<Outlet>> {
        self.stream.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` while it has a request or its stream open.
    pub fn unused_for(&self) -> Option<Duration> {
        let activity = self.activity();
        (activity.requests.is_empty() && self.open_stream().is_none()).then(|| activity.last.elapsed())
    }

    fn outlet(&self) -> (Outlet, tokio::sync::mpsc::Receiver<String>) {
        let (mut outlet, unsent) = Outlet::new();
        outlet.input_requests = Some(self.input_requests.clone());
        outlet.log_level = self.interests.borrow().log_level.clone().or(Some(ALL_LOGS.into()));
        (outlet, unsent)
    }

    /// `GET`
    pub fn listen(self: Arc<Self>) -> Response {
        let Ok(mut events) = self.between_calls.clone().try_lock_owned() else {
            return outlet::refusal(StatusCode::CONFLICT, None, INVALID_REQUEST, "The session has a stream already");
        };
        let (outlet, unsent) = self.outlet();
        *self.open_stream() = Some(outlet.clone());
        let open = Open(self.clone(), None);
        let relaying = async move {
            let _open = open;
            let frontend = || {
                let mut outlet = outlet.clone();
                outlet.log_level = self.outlet().0.log_level;
                outlet
            };
            self.ended.run_until_cancelled(relay_between_calls(&mut events, frontend)).await;
            None
        };
        outlet::stream(None, unsent, relaying.boxed())
    }

    /// `POST`
    pub async fn take(self: Arc<Self>, message: Message, headers: HeaderMap) -> Response {
        match (message.id.clone(), message.method.as_str()) {
            (Some(id), "") => {
                let id: String = serde_json::from_str(&id).unwrap_or_default();
                message.answer.into_iter().for_each(|answer| _ = self.input_requests.answer(&id, answer));
            }
            (Some(id), _) => {
                let (outlet, unsent) = self.outlet();
                let takes_stream = outlet::takes_stream(&headers);
                return outlet::reply(self.request(id, message, headers, outlet).boxed(), unsent, takes_stream).await;
            }
            (None, CANCELLED) => {
                let id = message.params.raw("requestId").unwrap_or_default();
                self.activity().requests.get(id).inspect(|request| request.cancel());
            }
            (None, "notifications/initialized" | "notifications/roots/list_changed") => self.note_new_roots().await,
            (None, _) => {
                let mut call = self.current().begin(PassthroughRequest::of(message, None), headers);
                let _ = call.run(&Outlet::new().0, &self.remembered).await;
            }
        }
        StatusCode::ACCEPTED.into_response()
    }

    /// `POST` of a batch.
    pub async fn take_batch(self: Arc<Self>, messages: Vec<String>, headers: HeaderMap) -> Response {
        let (outlet, unsent) = self.outlet();
        let takes_stream = outlet::takes_stream(&headers);
        let response_to = |text: String| {
            let session = self.clone();
            let headers = headers.clone();
            let outlet = outlet.clone();
            async move {
                let message = match Message::parse(text.as_bytes()) {
                    Ok(message) => message,
                    Err(invalid) => return Some(invalid.response()),
                };
                match message.id.clone().filter(|_| !message.method.is_empty()) {
                    Some(id) => Some(session.request(id, message, headers, outlet).await?.1),
                    None => session.take(message, headers).map(|_| None).await,
                }
            }
        };
        let responses = join_all(messages.into_iter().map(response_to));
        let ending = responses.map(|responses| Some((StatusCode::OK, batch::join(responses.into_iter().flatten())?)));
        outlet::reply(ending.boxed(), unsent, takes_stream).await
    }

    fn current(&self) -> Exchange {
        Exchange { caller: self.interests.borrow().caller.clone(), ..self.exchange.clone() }
    }

    async fn request(self: Arc<Self>, id: String, message: Message, headers: HeaderMap, mut outlet: Outlet) -> Ending {
        let cancelled = self.ended.child_token();
        self.activity().requests.insert(id.clone(), cancelled.clone());
        let _open = Open(self.clone(), Some(id.clone()));
        let request = PassthroughRequest::of(message, outlet.log_level.clone());
        outlet.progress_token.clone_from(&request.progress_token);
        let method = request.method.clone();
        let tool = request.name.clone();
        let uri = request.params.get::<String>("uri");
        let level = request.params.get("level");
        let answering = async {
            self.refresh_roots(&outlet).await;
            if method == "resources/subscribe" && self.interests.borrow().uris.len() >= MAX_SUBSCRIPTIONS {
                return Some(Err(event::error(
                    INVALID_REQUEST,
                    &format!("A session may have {MAX_SUBSCRIPTIONS} subscriptions"),
                )));
            }
            let mut exchange = self.current();
            // Some clients open a session for each call, so only a second call shows that this one lasts.
            if method == CALL_TOOL && !self.is_stdio_proxy && !self.has_called.swap(true, Ordering::Relaxed) {
                Arc::make_mut(&mut exchange.caller.client).is_passing = true;
            }
            exchange.begin(request, headers).run(&outlet, &self.remembered).await.ok()
        };
        let answer = cancelled.run_until_cancelled(answering).await??;
        match (method.as_str(), uri) {
            _ if answer.is_err() => {}
            ("resources/subscribe", Some(uri)) => {
                self.interests.send_modify(|interests| _ = interests.uris.insert(uri))
            }
            ("resources/unsubscribe", Some(uri)) => {
                self.interests.send_modify(|interests| _ = interests.uris.remove(&uri))
            }
            ("logging/setLevel", _) => self.interests.send_modify(|interests| interests.log_level = level),
            _ => {}
        }
        let wrapped_tools = &mut self.wrapped_tools.lock().unwrap_or_else(PoisonError::into_inner);
        let asked = Asked { family: Family::Session, method: &method, tool: tool.as_deref(), wrapped_tools };
        Some((StatusCode::OK, rpc::response(&id, &versions::translate(answer, asked))))
    }

    /// A client with no stream is asked in the reply to its next request.
    async fn note_new_roots(self: &Arc<Self>) {
        *self.has_new_roots.lock().await = self.exchange.caller.client.abilities.has_roots();
        if let Some(outlet) = self.open_stream().clone() {
            let session = self.clone();
            tokio::spawn(async move { session.refresh_roots(&outlet).await });
        }
    }

    /// Waits a while for the roots, if they have changed. Until they come, the caller's project counts as unknown.
    async fn refresh_roots(self: &Arc<Self>, outlet: &Outlet) {
        let mut has_new_roots = self.has_new_roots.lock().await;
        if !*has_new_roots {
            return;
        }
        let (is_open, ended) = oneshot::channel::<()>();
        let session = self.clone();
        let outlet = outlet.clone();
        let asking = tokio::spawn(async move {
            let _is_open = is_open;
            session.ended.run_until_cancelled(session.ask_for_roots(&outlet)).await;
        });
        *self.roots_request.lock().unwrap_or_else(PoisonError::into_inner) = Some(AbortOnDropHandle::new(asking));
        let _ = timeout(ROOTS_TIME, ended).await;
        *has_new_roots = false;
    }

    async fn ask_for_roots(&self, outlet: &Outlet) {
        let known = &self.exchange.caller;
        if self.is_stdio_proxy {
            self.interests.send_modify(|interests| interests.caller = awaiting_roots(known));
        }
        let Some(answer) = outlet.request("roots/list", "{}").await else { return };
        let listed = answer.ok().and_then(|result| serde_json::from_str::<Roots>(&result).ok());
        let mut client = (*known.client).clone();
        client.roots = listed.map(|listed| listed.roots).unwrap_or_default();
        if self.is_stdio_proxy {
            client.take_project_from_roots();
        }
        let caller = known.with_client(client);
        self.exchange.calls.supervisor.tell_roots(&caller).await;
        self.interests.send_modify(|interests| interests.caller = caller);
    }
}

fn awaiting_roots(caller: &Caller) -> Caller {
    let mut client = (*caller.client).clone();
    client.await_project();
    caller.with_client(client)
}
