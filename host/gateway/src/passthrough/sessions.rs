//! Opens sessions, finds them, and ends those that are not used.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use mcpo_tools_http::server::{JSON, response};
use mcpo_tools_protocol::{
    client_info::{Abilities, ClientInfo},
    event::{self, EventSender, INTERNAL_ERROR},
    rpc::{self, Message, SESSION_HEADER},
};
use mcpo_tools_runtime::internal::CallError;
use mcpo_tools_shared::text::clip;
use mcpo_tools_store::keys::new_key;
use serde_json::Value;
use tokio::time::sleep;

use super::{exchange::Exchange, follow::Follower, introduction, outlet::refusal, session::Session};
use crate::calls::{CallService, request::Caller};

/// Of one user.
const MAX_SESSIONS: usize = 256;
const IDLE_TIME: Duration = Duration::from_mins(30);
/// For a session whose `serve --server` has gone.
const STDIO_PROXY_IDLE_TIME: Duration = Duration::from_secs(3);
const CHECK_TIME: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Sessions(Arc<Mutex<HashMap<String, Arc<Session>>>>);

impl Sessions {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Arc<Session>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Only the person who has opened a session can use it, with the same rights, and only for its own server.
    pub fn find(&self, id: &str, caller: &Caller, server: &str) -> Option<Arc<Session>> {
        let is_theirs = |session: &&Arc<Session>| {
            session.user == caller.user
                && session.user.credential() == caller.user.credential()
                && session.exchange.server == server
        };
        self.lock().get(id).filter(is_theirs).filter(|session| !session.ended.is_cancelled()).cloned()
    }

    /// Answers `initialize`.
    pub async fn open(&self, calls: Arc<CallService>, caller: Caller, server: String, hello: Message) -> Response {
        let failure = |status, reason: &str| refusal(status, hello.id.as_deref(), INTERNAL_ERROR, reason);
        let (Ok(id), Ok(own_id)) = (new_key(), new_key()) else {
            return failure(StatusCode::INTERNAL_SERVER_ERROR, "No id could be made");
        };
        if !self.make_room(&caller) {
            return failure(
                StatusCode::SERVICE_UNAVAILABLE,
                &format!("This key has {MAX_SESSIONS} sessions in use, which is the limit"),
            );
        }
        let about: Value = hello.params.get("clientInfo").unwrap_or_default();
        let client_id = caller.client.id.clone().unwrap_or(own_id);
        let client = ClientInfo {
            id: Some(client_id.clone()),
            name: about["name"].as_str().map(clip),
            abilities: Abilities::new(hello.params.get("capabilities").unwrap_or_default()),
            protocol_version: hello.params.get::<String>("protocolVersion").as_deref().map(clip),
            ..(*caller.client).clone()
        };
        let is_stdio_proxy = caller.client.id.is_some();
        let exchange = Exchange { caller: caller.with_client(client), calls, server };
        let (sender, between_calls) = event::channel();
        let present = exchange.calls.supervisor.presence.enter(&client_id, sender.clone());
        let introduction = match exchange.ask("initialize", None).await {
            Err(CallError::NoProject(None)) if is_stdio_proxy && exchange.caller.client.abilities.has_roots() => {
                Ok(introduction::stand_in(&exchange.server))
            }
            outcome => exchange.answer_of(outcome, false).await,
        };
        let wanted: String = hello.params.get("protocolVersion").unwrap_or_default();
        let answer =
            introduction.map(|introduction| introduction::initialize_result(&introduction, &exchange.server, &wanted));
        let reply = response(StatusCode::OK, JSON, rpc::response(hello.id.as_deref().unwrap_or("null"), &answer));
        let Ok(result) = answer else { return reply };

        let session = Arc::new(Session::new(exchange, introduction::lists_of(&result), is_stdio_proxy, between_calls));
        self.lock().insert(id.clone(), session.clone());
        let sessions = self.clone();
        let key = id.clone();
        tokio::spawn(async move {
            let _present = present;
            keep(&session, sender).await;
            session.ended.cancel();
            sessions.lock().remove(&key);
        });
        ([(SESSION_HEADER, id)], reply).into_response()
    }

    /// At the limit, the session that has gone unused for longest makes way.
    fn make_room(&self, caller: &Caller) -> bool {
        let sessions = self.lock();
        let own: Vec<_> =
            sessions.values().filter(|session| session.user == caller.user && !session.ended.is_cancelled()).collect();
        if own.len() < MAX_SESSIONS {
            return true;
        }
        let oldest =
            own.into_iter().filter_map(|session| Some((session.unused_for()?, session))).max_by_key(|(time, _)| *time);
        oldest.inspect(|(_, session)| session.ended.cancel()).is_some()
    }
}

/// Returns when the session is to end.
async fn keep(session: &Session, events: EventSender) {
    let follower = Follower { exchange: session.exchange.clone(), interests: session.interests.subscribe(), events };
    let limit = if session.is_stdio_proxy { STDIO_PROXY_IDLE_TIME } else { IDLE_TIME };
    let expiry = async {
        while session.unused_for().is_none_or(|unused| unused < limit) {
            sleep(CHECK_TIME).await;
        }
    };
    tokio::select! {
        never = follower.run() => match never {},
        () = expiry => {}
        () = session.user.removed() => {}
        () = session.ended.cancelled() => {}
    }
}
