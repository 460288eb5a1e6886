//! A remote server's address and headers, and what its HTTP failures mean.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use mcpo_tools_http::{Peer, innermost_cause};
use mcpo_tools_oauth::{RefreshError, TokenRefresher};
use mcpo_tools_runtime::internal;
use mcpo_tools_shared::{Code, Error, text::clip};
use reqwest::{
    Client, Response,
    cookie::{CookieStore, Jar},
};
use serde_json::Value;
use tokio::time::timeout;
use url::Url;

use super::headers::EntryHeaders;
use crate::{
    servers::{server_log::ServerLog, start_context::StartContext},
    upstream::{error::RequestError, masks::AnswerKind, outbox::Outgoing},
    users::sign_in::account_at,
};

pub const EVENT_STREAM: &str = "text/event-stream";
pub const CONNECT_TIME: Duration = Duration::from_secs(10);
/// A token can expire just after it was renewed, but a server that refuses this many wants none of them.
const MAX_RENEWALS: usize = 2;
const MAX_COOKIE_BYTES: usize = 8 << 10;
/// How much of a refusal is read, and for how long.
const MAX_REFUSAL_BYTES: usize = 1 << 20;
const REFUSAL_TIME: Duration = Duration::from_secs(2);

/// A request as it can be sent more than once.
pub struct Outbound {
    pub method: Method,
    pub url: Url,
    /// The caller's headers, which give way to the entry's.
    pub forwarded: HeaderMap,
    /// The transport's headers, which replace the entry's.
    pub own: HeaderMap,
    pub body: Option<Bytes>,
}

impl Outbound {
    pub fn new(method: Method, url: &Url, own: HeaderMap) -> Self {
        Self { method, url: url.clone(), forwarded: HeaderMap::new(), own, body: None }
    }

    pub fn post(url: &Url, message: Outgoing, own: HeaderMap) -> Self {
        Self { forwarded: message.forwarded, body: Some(message.text.into()), ..Self::new(Method::POST, url, own) }
    }
}

#[derive(Clone)]
pub struct Endpoint {
    pub url: Url,
    client: Client,
    pub headers: Arc<EntryHeaders>,
    refresher: Arc<TokenRefresher>,
    /// A balancer may keep a session with one replica by a cookie. Every request goes to the one origin.
    cookies: Arc<Jar>,
    log: ServerLog,
}

impl Endpoint {
    pub fn new(start: &StartContext, remote: &internal::Remote, peer: Peer) -> Result<Self, Error> {
        let invalid = |message: String| Code::InvalidServerConfig.because(message);
        let url = remote.url.parse().map_err(|error| invalid(format!("its url is not valid: {error}")))?;
        let headers = EntryHeaders::new(start, remote)?.into();
        let client = start.context().http.get(&url, CONNECT_TIME, peer);
        let client = client
            .map_err(|error| Code::HttpError.because(format!("cannot set up HTTP: {}", innermost_cause(&error))))?;
        let person = start.placement.person.as_deref();
        let refresher =
            TokenRefresher::new(account_at(&start.context().home, &start.definition.launch, remote, person));
        Ok(Self { url, client, headers, refresher, cookies: Arc::default(), log: start.log.clone() })
    }

    /// Reads the start of a reply that holds no answer.
    pub async fn read_refusal(&self, mut response: Response) -> Refusal {
        let mut body = Vec::new();
        let reading = async {
            while body.len() < MAX_REFUSAL_BYTES
                && let Ok(Some(chunk)) = response.chunk().await
            {
                body.extend_from_slice(&chunk);
            }
        };
        let _ = timeout(REFUSAL_TIME, reading).await;
        self.refusal(&response, body).await
    }

    /// The secrets are masked here, since the refusal's words are cut short and lose their line breaks.
    pub async fn refusal(&self, response: &Response, body: Vec<u8>) -> Refusal {
        let masks = self.log.reply_masks();
        let text = |name| response.headers().get(name)?.to_str().ok().map(|text| clip(&masks.mask_text(text)));
        Refusal {
            status: response.status(),
            retry_after: text(header::RETRY_AFTER),
            location: text(header::LOCATION),
            body: masks.mask_body(body.into(), AnswerKind::Other).await,
        }
    }

    /// A 401 says that the request has not run, so it is sent again with a new token if one can be had.
    pub async fn send(&self, request: Outbound) -> Result<Response, RequestError> {
        let mut token = self.refresher.token().await;
        let mut headers = self.headers.current();
        let mut may_run_commands = headers.can_be_renewed();
        let mut renewals = 0;
        loop {
            let response = self.send_once(&request, &headers.map, token.as_ref()).await?;
            if response.status() == StatusCode::UNAUTHORIZED && std::mem::take(&mut may_run_commands) {
                headers = self.headers.renew(&headers).await?;
                continue;
            }
            let challenge = challenge_of(&response);
            match (response.status(), &challenge) {
                (StatusCode::FORBIDDEN, Some(challenge)) if self.refresher.wants_more_scope(challenge).await => {
                    let reason = format!(
                        "it wants a sign-in with more scope ({})",
                        RequestError::from(self.read_refusal(response).await)
                    );
                    return Err(RequestError::NeedsScope { server: self.refresher.account.server.clone(), reason });
                }
                (StatusCode::UNAUTHORIZED, _) if renewals < MAX_RENEWALS => renewals += 1,
                (StatusCode::UNAUTHORIZED, _) => {
                    return Err(RequestError::NeedsLogin("it refuses the tokens that it has issued".into()));
                }
                _ => return Ok(response),
            }
            token = match self.refresher.renew(token, challenge).await {
                Ok(token) => Some(token),
                Err(RefreshError::NoOauth) => return Ok(response),
                Err(RefreshError::Failed(cause)) => {
                    return Err(RequestError::Unsent(format!("its token cannot be renewed: {}", clip(&cause))));
                }
                Err(RefreshError::NeedsLogin(Some(cause))) => return Err(RequestError::NeedsLogin(clip(&cause))),
                Err(RefreshError::NeedsLogin(None)) => {
                    return Err(RequestError::NeedsLogin(
                        RequestError::from(self.read_refusal(response).await).to_string(),
                    ));
                }
            };
        }
    }

    async fn send_once(
        &self,
        outbound: &Outbound,
        of_entry: &HeaderMap,
        token: Option<&String>,
    ) -> Result<Response, RequestError> {
        let Outbound { method, url, forwarded, own, body } = outbound;
        let mut request = self.client.request(method.clone(), url.clone());
        request = request.headers(forwarded.clone()).headers(of_entry.clone()).headers(own.clone());
        if let Some(body) = body {
            request = request.body(body.clone());
        }
        if let Some(token) = token
            && let Ok(value) = HeaderValue::try_from(format!("Bearer {token}"))
        {
            self.log.add_token(token);
            request = request.headers(HeaderMap::from_iter([(header::AUTHORIZATION, value)]));
        }
        let kept = self.cookies.cookies(&self.url);
        if let Some(kept) = &kept {
            let all = of_entry.get(header::COOKIE).into_iter().chain([kept]).map(HeaderValue::as_bytes);
            let all = HeaderValue::from_bytes(&Vec::from_iter(all).join(&b"; "[..]));
            request = request.headers(all.into_iter().map(|all| (header::COOKIE, all)).collect());
        }
        let keep_cookies = |response: &Response| {
            let is_small = |cookie: &&HeaderValue| cookie.len() <= MAX_COOKIE_BYTES;
            let mut new = response.headers().get_all(header::SET_COOKIE).iter().filter(is_small);
            if kept.as_ref().is_none_or(|kept| kept.len() <= MAX_COOKIE_BYTES) {
                self.cookies.set_cookies(&mut new, &self.url);
            }
        };
        request.send().await.inspect(keep_cookies).map_err(|error| {
            let host = self.url.host_str().unwrap_or_default();
            if error.is_connect() {
                RequestError::Unsent(format!("cannot connect to {host}: {}", innermost_cause(&error)))
            } else {
                RequestError::Lost(format!("the connection to {host} broke: {}", innermost_cause(&error)))
            }
        })
    }
}

fn challenge_of(response: &Response) -> Option<String> {
    let all: Vec<_> =
        response.headers().get_all(header::WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok()).collect();
    (!all.is_empty()).then(|| all.join(", "))
}

pub fn accepting(kinds: &'static str) -> HeaderMap {
    HeaderMap::from_iter([(header::ACCEPT, HeaderValue::from_static(kinds))])
}

pub fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
    response.status().is_success() && kind.to_lowercase().starts_with(EVENT_STREAM)
}

/// A reply that holds no answer.
pub struct Refusal {
    pub status: StatusCode,
    pub body: Bytes,
    retry_after: Option<String>,
    location: Option<String>,
}

impl Refusal {
    /// Whether the refusal says that the session is over, in which case the request has not run. The specification's
    /// status for that is 404, but servers built on its examples answer 400.
    pub fn ends_session(&self) -> bool {
        let words = self.words().to_lowercase();
        let names_session = words.contains("session") || words.contains("not initialized");
        self.status == StatusCode::NOT_FOUND || (self.status == StatusCode::BAD_REQUEST && names_session)
    }

    fn words(&self) -> String {
        if let Some(location) = self.location.as_ref().filter(|_| self.status.is_redirection()) {
            return format!("it has moved to {}", location.split('?').next().unwrap_or_default());
        }
        let json: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let text = String::from_utf8_lossy(&self.body);
        let words = json["error"]["message"].as_str().unwrap_or(&text);
        words.split_whitespace().take(100).collect::<Vec<_>>().join(" ").chars().take(1000).collect()
    }
}

impl From<Refusal> for RequestError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused { status: refusal.status, words: refusal.words(), retry_after: refusal.retry_after }
    }
}
