//! Answers the dispatcher's messages, and makes an HTTP request of each call.

use std::{collections::HashMap, sync::Arc};

use http::{
    HeaderMap, HeaderName, HeaderValue, Method,
    header::{CONTENT_LENGTH, CONTENT_TYPE},
};
use mcpo_tools_http::Peer;
use mcpo_tools_protocol::{
    envelope::Envelope,
    event::{self, Answer, INTERNAL_ERROR, METHOD_NOT_FOUND},
    raw_object::RawObject,
    rpc::{CALL_TOOL, INITIALIZE, INVALID_PARAMS, LATEST_SESSION_VERSION},
};
use mcpo_tools_runtime::{
    internal::{HttpRequest, RestService, Service},
    sandbox::Component,
};
use mcpo_tools_shared::{Error, text};
use serde::Deserialize;
use serde_json::json;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::document;
use crate::{
    servers::{disconnect::Disconnect, start_context::StartContext},
    upstream::{
        dispatcher::Dispatcher,
        error::RequestError,
        offload::offload,
        outbox::Outgoing,
        remote::{
            endpoint::{Endpoint, Outbound},
            health,
        },
        roots::Roots,
        session::Session,
    },
};

/// In base64, a file of this size is still a reply that our tools take.
const MAX_REPLY_BYTES: usize = 45 << 20;

struct Rest {
    endpoint: Endpoint,
    /// Every request goes below this.
    base: Url,
    dispatcher: Arc<Dispatcher>,
    component: Arc<Component>,
    introduction: String,
    tools: String,
    operations: HashMap<String, String>,
}

pub async fn open(start: &StartContext<'_>, service: &RestService) -> Result<Session, Disconnect> {
    // A redirect is the tool's error, since it could lead anywhere.
    let endpoint = Endpoint::new(start, &service.remote, Peer::Service)?;
    let component = start.context().component.clone();
    let document = document::load(&service.spec, &endpoint, start.context()).await?;
    let fixed_headers = Vec::from_iter(endpoint.headers.current().map.keys().map(HeaderName::to_string));
    let fixed_query =
        Vec::from_iter(endpoint.url.query_pairs().filter(|_| service.has_url).map(|(name, _)| name.into()));
    let reader = component.clone();
    let bytes = document.len();
    let reading = async move { reader.read_document(&document, &fixed_headers, &fixed_query).await };
    let Service { introduction, server, tools, operations, left_out } = offload(bytes, reading).await?;
    for line in left_out {
        start.log.note(&format!("[left out {}]\n", text::line(&line)));
    }
    let base = if service.has_url { endpoint.url.clone() } else { document::default_url(&endpoint.url, &server)? };

    let dispatcher = Dispatcher::new(start.log.clone(), Roots::new(start.roots.clone()), start.event_router.clone());
    let operations = operations.into_iter().collect();
    let rest = Rest { endpoint, base, dispatcher: dispatcher.clone(), component, introduction, tools, operations };
    let transport_task = AbortOnDropHandle::new(tokio::spawn(Arc::new(rest).run()));
    let mut session = Session::open(dispatcher, LATEST_SESSION_VERSION).await.map_err(|error| error.disconnect)?;
    session.transport_task = Some(transport_task);
    Ok(session)
}

impl Rest {
    async fn run(self: Arc<Self>) {
        let mut tasks = JoinSet::new();
        loop {
            let message = self.dispatcher.outbox.next().await;
            while tasks.try_join_next().is_some() {}
            let Some(id) = message.id else { continue };
            self.dispatcher.mark_sent(&id, 0);
            let rest = self.clone();
            tasks.spawn(async move {
                match message.abandoned.run_until_cancelled(rest.answer(&message)).await {
                    Some(Ok(answer)) => _ = rest.dispatcher.settle(&id, Ok(answer)),
                    Some(Err(error)) => health::report(&rest.dispatcher, Some(&id), error),
                    None => {}
                }
            });
        }
    }

    async fn answer(&self, message: &Outgoing) -> Result<Answer, RequestError> {
        Ok(match message.method.as_str() {
            INITIALIZE => {
                let mut result = RawObject::parse(&self.introduction).unwrap_or_default();
                result.set("protocolVersion", LATEST_SESSION_VERSION);
                Ok(result.to_string())
            }
            "ping" => Ok("{}".into()),
            "tools/list" => Ok(self.tools.clone()),
            CALL_TOOL => return self.call(message).await,
            _ => Err(event::error(METHOD_NOT_FOUND, "Method not found")),
        })
    }

    async fn call(&self, message: &Outgoing) -> Result<Answer, RequestError> {
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }
        let internal = |error: Error| event::error(INTERNAL_ERROR, &error.message);
        let params =
            Envelope::parse(&message.text).ok().and_then(|envelope| envelope.params).map_or("", |params| params.get());
        let operation = serde_json::from_str(params).ok().and_then(|Named { name }| self.operations.get(&name));
        let Some(operation) = operation else { return Ok(Err(event::error(INVALID_PARAMS, "There is no such tool"))) };
        let request = match self.component.make_request(operation, params).await {
            Ok(Ok(request)) => self.outbound(request, message.forwarded.clone()),
            Ok(Err(refusal)) => return Ok(Ok(refusal)),
            Err(error) => return Ok(Err(internal(error))),
        };
        let Some(request) = request else { return Ok(failure("the request would leave the service's address")) };
        let response = match self.endpoint.send(request).await {
            // There is no session to open again, and the next call may well get through.
            Err(RequestError::Unsent(cause)) => return Ok(failure(&self.dispatcher.log.mask(&cause))),
            response => response?,
        };
        let status = response.status().as_u16();
        let as_text = |(name, value): (&HeaderName, &HeaderValue)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())
        };
        let headers = Vec::from_iter(response.headers().iter().map(as_text));
        let Some(body) = document::read_whole(response, MAX_REPLY_BYTES).await? else {
            return Ok(failure(&format!(
                "The service answered {status}, with more than the limit of {} MiB",
                MAX_REPLY_BYTES >> 20
            )));
        };
        let component = self.component.clone();
        Ok(offload(body.len(), async move { component.read_response(status, &headers, &body).await })
            .await
            .map_err(internal))
    }

    /// `None` unless the request goes to exactly its path below the base. The host does not rely on the sandbox for that.
    fn outbound(&self, request: HttpRequest, mut forwarded: HeaderMap) -> Option<Outbound> {
        let HttpRequest { method, path, query, headers, body } = request;
        let mut url = self.base.clone();
        let whole_path = format!("{}/{}", url.path().trim_end_matches('/'), path.strip_prefix('/')?);
        url.set_path(&whole_path);
        let queries = [self.base.query().unwrap_or_default(), &query].into_iter().filter(|part| !part.is_empty());
        url.set_query(Some(Vec::from_iter(queries).join("&")).filter(|query| !query.is_empty()).as_deref());
        let mut own = HeaderMap::new();
        for (name, value) in headers {
            let name = HeaderName::try_from(name).ok()?;
            let place = if name == CONTENT_TYPE { &mut own } else { &mut forwarded };
            place.insert(name, value.try_into().ok()?);
        }
        let method: Method = method.parse().ok()?;
        // Some servers refuse such a request unless it states a length.
        let body = body.or([Method::POST, Method::PUT, Method::PATCH].contains(&method).then(Vec::new));
        own.extend(body.as_ref().map(|body| (CONTENT_LENGTH, HeaderValue::from(body.len()))));
        (url.path() == whole_path).then(|| Outbound { method, url, forwarded, own, body: body.map(Into::into) })
    }
}

fn failure(words: &str) -> Answer {
    Ok(json!({ "content": [{ "type": "text", "text": words }], "isError": true }).to_string())
}
