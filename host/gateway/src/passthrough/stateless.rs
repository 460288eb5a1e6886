//! The requests of a client of the 2026-07-28 revision, each of which says who that client is.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex, PoisonError},
};

use axum::response::Response;
use futures::FutureExt;
use http::{HeaderMap, StatusCode};
use mcpo_tools_http::{
    mirrored,
    server::{JSON, response},
};
use mcpo_tools_protocol::{
    client_info::{Abilities, ClientInfo},
    event::{self, Answer, INTERNAL_ERROR, InputRequest, METHOD_NOT_FOUND, Notification},
    raw_object::RawObject,
    rpc::{
        self, CAPABILITIES_KEY, CLIENT_KEY, HEADER_MISMATCH, INVALID_PARAMS, Message, STATELESS_VERSION,
        UNSUPPORTED_VERSION, VERSION_HEADER, VERSION_KEY,
    },
    versions::{self, Asked, Family},
};
use mcpo_tools_shared::text::clip;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{
    exchange::Exchange,
    follow::{Follower, Interests},
    introduction,
    outlet::{self, Ending, Outlet},
    stateless_roots::KnownRoots,
};
use crate::{
    calls::{
        CallService,
        interactive_call::{
            Frontend, INPUT_KEY, InteractiveCall, Remembered, STATE_PREFIX, SuspendedCalls, relay_between_calls,
        },
        request::{Caller, PassthroughRequest},
    },
    users::user::User,
};

/// This revision has none of these.
const REMOVED: [&str; 5] = ["initialize", "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"];
const MAX_URIS: usize = 1000;

#[derive(Clone, Default)]
pub struct Stateless {
    /// Each belongs to one user at one server.
    suspended: Arc<SuspendedCalls<Answer, (User, String)>>,
    /// By the id of each `serve --server`. Other stateless clients are never connected.
    remembered: Arc<Mutex<HashMap<String, Arc<Remembered>>>>,
    roots: Arc<KnownRoots>,
}

impl Stateless {
    pub async fn take(
        &self,
        calls: Arc<CallService>,
        caller: Caller,
        server: String,
        mut message: Message,
        headers: HeaderMap,
    ) -> Response {
        let Some(id) = message.id.clone() else { return response(StatusCode::ACCEPTED, JSON, "") };
        let is_stdio_proxy = caller.client.id.is_some();
        if let Err(error) = check(&message, (!is_stdio_proxy).then_some(&headers)) {
            return response(StatusCode::BAD_REQUEST, JSON, rpc::response(&id, &Err(error)));
        }
        if REMOVED.contains(&message.method.as_str()) {
            return outlet::refusal(StatusCode::NOT_FOUND, Some(&id), METHOD_NOT_FOUND, "Method not found");
        }
        let about: Value = message.meta.get(CLIENT_KEY).unwrap_or_default();
        let mut client = ClientInfo {
            name: about["name"].as_str().map(clip),
            abilities: Abilities::new(message.meta.get(CAPABILITIES_KEY).unwrap_or_default()),
            is_passing: !is_stdio_proxy,
            ..(*caller.client).clone()
        };
        if let Err(asking) = self.roots.complete(&mut client, &mut message, &calls.supervisor.presence) {
            return response(StatusCode::OK, JSON, rpc::response(&id, &Ok(asking)));
        }
        let exchange = Exchange { caller: caller.with_client(client), calls, server };
        if !exchange.caller.client.roots.is_empty() {
            exchange.calls.supervisor.tell_roots(&exchange.caller).await;
        }
        let takes_stream = outlet::takes_stream(&headers);
        let (mut outlet, unsent) = Outlet::new();
        if message.method == "subscriptions/listen" {
            outlet.subscription = Some(id);
            return outlet::reply(
                listen(exchange, message.params.get("notifications").unwrap_or_default(), outlet).boxed(),
                unsent,
                takes_stream,
            )
            .await;
        }
        let request =
            PassthroughRequest { has_mirrored_headers: !is_stdio_proxy, ..PassthroughRequest::of(message, None) };
        outlet.log_level = request.log_level.clone();
        outlet.progress_token = request.progress_token.clone();
        let this = self.clone();
        let answering = async move {
            let method = request.method.clone();
            let answer = this.answer(&exchange, request, headers, &outlet).await;
            let asked =
                Asked { family: Family::Stateless, method: &method, tool: None, wrapped_tools: &mut <_>::default() };
            let answer = versions::translate(answer, asked);
            Some((status_of(&answer), rpc::response(&id, &answer)))
        };
        outlet::reply(answering.boxed(), unsent, takes_stream).await
    }

    async fn answer(
        &self,
        exchange: &Exchange,
        request: PassthroughRequest,
        headers: HeaderMap,
        outlet: &Outlet,
    ) -> Answer {
        let remembered = self.remembered(exchange);
        let owner = (exchange.caller.user.clone(), exchange.server.clone());
        let mut call =
            match request.params.get::<String>("requestState").filter(|state| state.starts_with(STATE_PREFIX)) {
                Some(state) => {
                    let expired = || event::error(INVALID_PARAMS, "The requestState is unknown, used or expired");
                    let mut call = self.suspended.resume(&state, &owner).ok_or_else(expired)?;
                    let answer = request
                        .params
                        .get::<RawObject>("inputResponses")
                        .and_then(|all| all.get::<RawObject>(INPUT_KEY));
                    answer.into_iter().for_each(|answer| call.answer(Ok(answer.to_string()), &remembered));
                    call
                }
                None => exchange.begin(request, headers),
            };
        match call.run(outlet, &remembered).await {
            Ok(answer) => answer,
            Err(input_request) => self.suspend(call, owner, &input_request),
        }
    }

    fn suspend(
        &self,
        call: InteractiveCall<'static, Answer>,
        owner: (User, String),
        input_request: &InputRequest,
    ) -> Answer {
        let state =
            self.suspended.suspend(call, owner).map_err(|error| event::error(INTERNAL_ERROR, &error.to_string()))?;
        let request = format!(r#"{{"method":{},"params":{}}}"#, json!(input_request.method), input_request.params);
        Ok(format!(
            r#"{{"resultType":"input_required","inputRequests":{{"{INPUT_KEY}":{request}}},"requestState":"{state}"}}"#
        ))
    }

    fn remembered(&self, exchange: &Exchange) -> Arc<Remembered> {
        let Some(id) = &exchange.caller.client.id else { return Arc::default() };
        let mut all = self.remembered.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|client, _| client == id || exchange.calls.supervisor.presence.has(client));
        all.entry(id.clone()).or_default().clone()
    }
}

/// `headers` are those of a client that has written them itself.
fn check(message: &Message, headers: Option<&HeaderMap>) -> Result<(), event::ErrorJson> {
    let (Some(version), Some(_)) =
        (message.meta.get::<String>(VERSION_KEY), message.meta.get::<RawObject>(CAPABILITIES_KEY))
    else {
        return Err(event::error(INVALID_PARAMS, &format!("_meta must have {VERSION_KEY} and {CAPABILITIES_KEY}")));
    };
    let differs = |name, value: &str| headers.is_some_and(|headers| !mirrored::matches(headers, name, value));
    let mismatch = |name| Err(event::error(HEADER_MISMATCH, &format!("The header {name} does not match the body")));
    if differs(VERSION_HEADER, &version) {
        return mismatch(VERSION_HEADER);
    }
    if version != STATELESS_VERSION {
        let data = json!({ "supported": [STATELESS_VERSION], "requested": clip(&version) });
        return Err(
            json!({ "code": UNSUPPORTED_VERSION, "message": "Unsupported protocol version", "data": data }).to_string()
        );
    }
    if differs("mcp-method", &message.method) {
        return mismatch("mcp-method");
    }
    Ok(())
}

/// This revision gives some errors a status of their own.
fn status_of(answer: &Answer) -> StatusCode {
    match answer.as_ref().err().and_then(|error| RawObject::parse(error)?.get("code")) {
        Some(METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        Some(UNSUPPORTED_VERSION..=HEADER_MISMATCH) => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    }
}

/// Stays open for as long as the client wants these notifications.
async fn listen(exchange: Exchange, wanted: Value, outlet: Outlet) -> Ending {
    let introduction = match exchange.answer_of(exchange.ask("server/discover", None).await, false).await {
        Ok(introduction) => introduction,
        error => return Some((StatusCode::OK, rpc::response(outlet.subscription.as_ref()?, &error))),
    };
    let mut lists = introduction::lists_of(&introduction);
    lists.retain(|list| wanted[format!("{list}ListChanged")] == true);
    let mut accepted: Value = lists.iter().map(|list| (format!("{list}ListChanged"), true)).collect();
    let mut uris = BTreeSet::new();
    for uri in wanted["resourceSubscriptions"].as_array().into_iter().flatten().filter_map(Value::as_str).take(MAX_URIS)
    {
        if exchange.ask("resources/subscribe", Some(("uri", uri))).await.is_ok_and(|reply| reply.status.is_success()) {
            uris.insert(uri.to_owned());
            accepted["resourceSubscriptions"] = json!(uris);
        }
    }
    let method = "notifications/subscriptions/acknowledged".into();
    let params = Some(json!({ "notifications": accepted }).to_string());
    let acknowledgement = Notification { server: exchange.server.clone(), method, params };
    let (events, mut announced) = event::channel();
    let interests = watch::Sender::new(Interests {
        caller: exchange.caller.clone(),
        lists,
        uris,
        log_level: None,
        takes_logs: false,
    });
    let relaying = async {
        outlet.notify(acknowledgement).await;
        relay_between_calls(&mut announced, || outlet.clone()).await;
    };
    tokio::select! {
        biased;
        never = Follower { exchange, interests: interests.subscribe(), events }.run() => match never {},
        () = relaying => None,
    }
}
