//! Gets a service's document, and works out where its requests go.

use std::{
    fs::File,
    io::{self, Read},
};

use http::{Method, header};
use mcpo_tools_http::{Peer, innermost_cause};
use mcpo_tools_shared::{limits::SERVICE_DOCUMENT_BYTES, text::clip};
use reqwest::Response;
use tokio::task::spawn_blocking;
use url::Url;

use crate::{
    context::GatewayContext,
    upstream::{
        error::RequestError,
        remote::endpoint::{CONNECT_TIME, Endpoint, Outbound, accepting},
    },
};

const MAX_REDIRECTS: usize = 5;

/// `spec` is a URL or a path.
pub async fn load(spec: &str, endpoint: &Endpoint, context: &GatewayContext) -> Result<Vec<u8>, RequestError> {
    let too_large =
        || RequestError::Unsent(format!("its document is over the limit of {} MiB", SERVICE_DOCUMENT_BYTES >> 20));
    if let Some(url) = Url::parse(spec).ok().filter(|url| ["http", "https"].contains(&url.scheme())) {
        return read_whole(fetch(url, endpoint, context).await?, SERVICE_DOCUMENT_BYTES).await?.ok_or_else(too_large);
    }
    let path = context.locate(spec);
    let shown = path.display().to_string();
    let reading = spawn_blocking(move || {
        let mut content = Vec::new();
        File::open(path)?.take(SERVICE_DOCUMENT_BYTES as u64 + 1).read_to_end(&mut content).map(|_| content)
    });
    let content = reading.await.map_err(io::Error::other).flatten();
    let content = content.map_err(|error| RequestError::Unsent(format!("cannot read its spec {shown}: {error}")))?;
    if content.len() > SERVICE_DOCUMENT_BYTES { Err(too_large()) } else { Ok(content) }
}

/// The entry's credentials go only to the service's own origin.
async fn fetch(mut url: Url, endpoint: &Endpoint, context: &GatewayContext) -> Result<Response, RequestError> {
    let wanted = || accepting("application/json, application/yaml, */*;q=0.5");
    for _ in 0..=MAX_REDIRECTS {
        let response = if url.origin() == endpoint.url.origin() {
            endpoint.send(Outbound::new(Method::GET, &url, wanted())).await?
        } else {
            let unreachable =
                |error| RequestError::Unsent(format!("cannot get its document: {}", innermost_cause(&error)));
            let client = context.http.get(&url, CONNECT_TIME, Peer::Service).map_err(unreachable)?;
            client.get(url.clone()).headers(wanted()).send().await.map_err(unreachable)?
        };
        let location = response.headers().get(header::LOCATION).and_then(|next| url.join(next.to_str().ok()?).ok());
        match location.filter(|_| response.status().is_redirection()) {
            Some(next) => url = next,
            None if response.status().is_success() => return Ok(response),
            None => {
                let refusal = RequestError::from(endpoint.read_refusal(response).await);
                return Err(RequestError::Unsent(format!("cannot get its document: {refusal}")));
            }
        }
    }
    Err(RequestError::Unsent(format!("its document has moved more than {MAX_REDIRECTS} times")))
}

/// `None` if the body is over `limit`.
pub async fn read_whole(mut response: Response, limit: usize) -> Result<Option<Vec<u8>>, RequestError> {
    let announced = usize::try_from(response.content_length().unwrap_or(0)).unwrap_or(usize::MAX);
    if announced > limit {
        return Ok(None);
    }
    let mut body = Vec::with_capacity(announced);
    while let Some(chunk) = response.chunk().await.map_err(|_| RequestError::Lost("its reply broke off".into()))? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

/// A document must not be able to send the entry's credentials elsewhere.
pub fn default_url(spec: &Url, first_server: &str) -> Result<Url, RequestError> {
    let url = spec.join(first_server).ok().filter(|url| url.origin() == spec.origin());
    url.ok_or_else(|| {
        let named = clip(first_server);
        RequestError::Unsent(format!(
            "its document names the server {named}, at another origin. If that is right, give it as the entry's url"
        ))
    })
}
