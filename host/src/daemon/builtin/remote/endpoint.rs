//! A remote server's address and headers, and what its HTTP failures mean.

use std::{error::Error, sync::LazyLock, time::Duration};

use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use reqwest::{Client, RequestBuilder, Response, redirect};
use serde_json::Value;
use tokio::time::timeout;
use url::Url;

use crate::{
    daemon::builtin::trouble::Trouble,
    http::{IDLE_TIME, tls_config},
    seam,
    text::clip,
};

pub const EVENT_STREAM: &str = "text/event-stream";
const CONNECT_TIME: Duration = Duration::from_secs(10);
const MAX_REDIRECTS: usize = 5;
/// How much of a refusal is read, and for how long.
const MAX_REFUSAL_BYTES: usize = 1 << 20;
const REFUSAL_TIME: Duration = Duration::from_secs(2);

/// It follows the proxy variables.
static CLIENT: LazyLock<reqwest::Result<Client>> = LazyLock::new(|| {
    // An entry's headers are its secrets, so they never go to another origin.
    let within_origin = redirect::Policy::custom(|next| {
        let keeps_method = [StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT].contains(&next.status());
        let stays = next.previous().first().is_some_and(|first| first.origin() == next.url().origin());
        if keeps_method && stays && next.previous().len() <= MAX_REDIRECTS { next.follow() } else { next.stop() }
    });
    Client::builder()
        .tls_backend_preconfigured(tls_config(true))
        .user_agent(concat!("mcpo-tools/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIME)
        .pool_idle_timeout(IDLE_TIME)
        .redirect(within_origin)
        .referer(false)
        .build()
});

#[derive(Clone)]
pub struct Endpoint {
    pub url: Url,
    client: Client,
    headers: HeaderMap,
}

impl Endpoint {
    pub fn new(remote: &seam::Remote) -> Result<Self, String> {
        let url = remote.url.parse().map_err(|error| format!("its url is not valid: {error}"))?;
        let mut headers = HeaderMap::new();
        for (name, value) in &remote.headers {
            let (Ok(key), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value.trim())) else {
                return Err(format!("its header {name} has a character that HTTP cannot carry"));
            };
            headers.insert(key, value);
        }
        let client = CLIENT.as_ref().map_err(|error| format!("cannot set up HTTP: {}", cause(error)))?;
        Ok(Self { url, client: client.clone(), headers })
    }

    /// `own` headers replace the entry's.
    pub fn request(&self, method: Method, url: &Url, own: HeaderMap) -> RequestBuilder {
        self.client.request(method, url.clone()).headers(self.headers.clone()).headers(own)
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Trouble> {
        request.send().await.map_err(|error| {
            let host = self.url.host_str().unwrap_or_default();
            if error.is_connect() {
                Trouble::Unsent(format!("cannot connect to {host}: {}", cause(&error)))
            } else {
                Trouble::Lost(format!("the connection to {host} broke: {}", cause(&error)))
            }
        })
    }
}

/// The innermost one. The outermost quotes the URL, which can hold a secret.
fn cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    causes.last().map_or("no reason was given".into(), ToString::to_string)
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
    pub body: Vec<u8>,
    retry_after: Option<String>,
    location: Option<String>,
}

impl Refusal {
    pub fn new(response: &Response, body: Vec<u8>) -> Self {
        let text = |name| response.headers().get(name)?.to_str().ok().map(clip);
        Self {
            status: response.status(),
            body,
            retry_after: text(header::RETRY_AFTER),
            location: text(header::LOCATION),
        }
    }

    pub async fn read(mut response: Response) -> Self {
        let mut body = Vec::new();
        let reading = async {
            while body.len() < MAX_REFUSAL_BYTES
                && let Ok(Some(chunk)) = response.chunk().await
            {
                body.extend_from_slice(&chunk);
            }
        };
        let _ = timeout(REFUSAL_TIME, reading).await;
        Self::new(&response, body)
    }

    /// Whether it says that the session is over, in which case the request has not run. The
    /// specification's status for that is 404, but servers built on its examples answer 400.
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

impl From<Refusal> for Trouble {
    fn from(refusal: Refusal) -> Self {
        Self::Refused { status: refusal.status, words: refusal.words(), retry_after: refusal.retry_after }
    }
}
