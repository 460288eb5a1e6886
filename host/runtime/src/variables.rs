//! The caller's side of [`mcpo_tools_protocol::variables`]. No guest sees any of that exchange.

use std::sync::LazyLock;

use http::{HeaderMap, HeaderName, HeaderValue};
use mcpo_tools_os::child;
use mcpo_tools_protocol::variables::{self, OFFER_HEADER, VALUES_HEADER, Variables, WANTED_HEADER, Wanted};
use mcpo_tools_shared::rules::Glob;
use mcpo_tools_store::keys::new_key;
use reqwest::{RequestBuilder, Response};

/// The config may change between a gateway's request for variables and our answer.
const MAX_ANSWERS: usize = 3;

/// The header with which a request offers this process's variables. Only this home folder's own gateway may get it.
pub fn offer() -> HeaderMap {
    static ID: LazyLock<Option<HeaderValue>> = LazyLock::new(|| new_key().ok()?.try_into().ok());
    HeaderMap::from_iter(ID.clone().map(|id| (HeaderName::from_static(OFFER_HEADER), id)))
}

/// Sends a request. If the request has the [`offer`] and the gateway wants variables, this repeats it with them.
pub async fn send(request: RequestBuilder) -> reqwest::Result<Response> {
    let (client, request) = request.build_split();
    let mut request = request?;
    for _ in 0..MAX_ANSWERS {
        let Some(copy) = request.headers().get(OFFER_HEADER).and_then(|_| request.try_clone()) else { break };
        let response = client.execute(copy).await?;
        let Some(values) = response.headers().get(WANTED_HEADER).and_then(answer) else { return Ok(response) };
        request.headers_mut().insert(VALUES_HEADER, values);
    }
    client.execute(request).await
}

fn answer(wanted: &HeaderValue) -> Option<HeaderValue> {
    let wanted: Wanted = variables::from_header(wanted)?;
    let globs = Vec::from_iter(wanted.iter().cloned().map(Glob::from));
    let own = child::without_secrets(None).into_iter();
    let own = own.map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()));
    let values = own.filter(|(name, _)| globs.iter().any(|glob| glob.allows(name))).collect();
    variables::to_header(&Variables { wanted, values })
}
