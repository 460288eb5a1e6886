//! Pins the guest's requests to the gateway, and adds the key and the client's identity, which the guest never sees.

use std::{path::PathBuf, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, Uri, header::AUTHORIZATION};
use http_body_util::{BodyExt, Limited};
use mcpo_tools_http::{PRESENCE_WANTED, STOPPING, events};
use mcpo_tools_os::files::same_file;
use mcpo_tools_protocol::{
    client_info,
    event::Listener,
    variables::{OFFER_HEADER, VALUES_HEADER},
};
use mcpo_tools_store::{Home, Record};
use percent_encoding::percent_decode_str;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use super::{client::GuestClient, event_reader::EventReader, spec_cache::CachedSpec};
use crate::{grant::Grant, internal::Gateway, target::Target, variables};

const REGISTRY_CONNECT_TIME: Duration = Duration::from_secs(10);
/// More than the component ever sends.
const MAX_BODY_BYTES: usize = 64 << 20;
/// Only the host sets these.
const HOST_HEADERS: [&str; 6] =
    ["authorization", "mcpo-project", client_info::HEADER, events::HEADER, OFFER_HEADER, VALUES_HEADER];

/// Permission to GET anything under a base URL, and perhaps to POST to one tool, once.
pub struct Network {
    base: Uri,
    headers: HeaderMap,
    /// `server/tool`, until it has been called.
    post: Option<String>,
    connect: Duration,
    takes_query: bool,
    /// For a gateway that another may take over from: its home folder, and its config.
    found_in: Option<(Home, PathBuf)>,
    /// Where the events of the POST go.
    pub listener: Option<Listener>,
}

impl Network {
    /// `None` if the grant has no network, or there is no usable base URL, which the guest reports.
    pub fn new(target: &Target, grant: &Grant) -> Option<Self> {
        let mut headers = target.forwarded.clone();
        headers.extend(target.key.as_deref().and_then(bearer));
        if target.gateway != Some(Gateway::Plain) {
            headers.insert(client_info::HEADER, target.client.to_header());
        }
        if target.offers_variables {
            headers.extend(variables::offer());
        }
        Some(Self {
            headers,
            post: grant.post.clone(),
            found_in: target.found_in.clone().zip(target.config.clone()),
            ..Self::under(target.base_url.as_ref()?, grant.get?)?
        })
    }

    pub fn registry(url: &str) -> Option<Self> {
        Some(Self { takes_query: true, ..Self::under(url, REGISTRY_CONNECT_TIME)? })
    }

    fn under(url: &str, connect: Duration) -> Option<Self> {
        let base = url.parse().ok()?;
        let headers = HeaderMap::new();
        Some(Self { base, headers, post: None, connect, takes_query: false, found_in: None, listener: None })
    }

    /// The path below the base URL, if the request stays there.
    fn path_within<'a>(&self, uri: &'a Uri) -> Option<&'a str> {
        let same_origin = uri.scheme() == self.base.scheme() && uri.authority() == self.base.authority();
        let rest = uri.path().strip_prefix(self.base.path().trim_end_matches('/'))?.strip_prefix('/')?;
        let decoded = percent_decode_str(rest).decode_utf8().ok()?;
        let climbs =
            decoded.contains('\\') || decoded.split('/').any(|segment| segment.bytes().all(|byte| byte == b'.'));
        (same_origin && (self.takes_query || uri.query().is_none()) && !climbs).then_some(rest)
    }

    /// What a GET of `path` would find in the cache.
    pub fn cached_spec(&self, client: &GuestClient, path: &str) -> Option<Arc<CachedSpec>> {
        let mut parts = self.base.clone().into_parts();
        parts.path_and_query = Some(path.parse().ok()?);
        let uri = Uri::from_parts(parts).ok().filter(|uri| self.path_within(uri).is_some())?;
        client.specs.get(&(uri, self.headers.get(AUTHORIZATION).cloned()))
    }

    /// `None` if the request may not go.
    fn admit(&mut self, mut request: Request<WasiBody>) -> Option<Admitted> {
        let path = self.path_within(request.uri())?.to_owned();
        let listener = match *request.method() {
            Method::GET => None,
            Method::POST if self.post.as_deref() == Some(&percent_decode_str(&path).decode_utf8_lossy()) => {
                self.post = None;
                self.listener.clone()
            }
            _ => return None,
        };
        let headers = request.headers_mut();
        for name in HOST_HEADERS {
            headers.remove(name);
        }
        headers.extend(self.headers.clone());
        if listener.is_some() {
            headers.insert(events::HEADER, HeaderValue::from_static("1"));
        }
        Some(Admitted { request, path, connect: self.connect, found_in: self.found_in.clone(), listener })
    }
}

fn bearer(key: &str) -> Option<(HeaderName, HeaderValue)> {
    let mut value = HeaderValue::try_from(format!("Bearer {key}")).ok()?;
    value.set_sensitive(true);
    Some((AUTHORIZATION, value))
}

/// A request that may go.
struct Admitted {
    request: Request<WasiBody>,
    /// Below the base URL.
    path: String,
    connect: Duration,
    found_in: Option<(Home, PathBuf)>,
    listener: Option<Listener>,
}

impl Admitted {
    async fn send(self, client: &Arc<GuestClient>) -> Result<Response<WasiBody>, Error> {
        let (head, body) = self.request.into_parts();
        let body = Limited::new(body, MAX_BODY_BYTES).collect().await.map_err(|_| Error::HttpRequestDenied)?;
        let mut request = Request::from_parts(head, body.to_bytes());
        let mut outcome = client.send(request.clone(), self.connect).await;
        if let Some((home, config)) = &self.found_in
            && met_no_gateway(&outcome)
            && let Ok(Some(successor)) = Record::after_takeover(home).await
            && same_file(&successor.config, config)
            && readdress(&mut request, &self.path, &successor).is_some()
        {
            outcome = client.send(request.clone(), self.connect).await;
        }
        if outcome.as_ref().is_ok_and(|response| response.headers().contains_key(PRESENCE_WANTED)) {
            client.presence_wanted.notify_one();
        }
        let response = match self.listener {
            Some(listener) => {
                let address = request.uri().to_string();
                let headers = request.headers().clone();
                let base_url = address.strip_suffix(&self.path).unwrap_or_default().trim_end_matches('/').into();
                drop(request);
                EventReader { client: client.clone(), base_url, headers, listener }.read(outcome?).await?
            }
            None => outcome?,
        };
        client.specs.note_changes(response.headers());
        Ok(response)
    }
}

/// Whether the gateway has ended or is ending, so that the request has not reached any server.
fn met_no_gateway(outcome: &Result<Response<WasiBody>, Error>) -> bool {
    match outcome {
        Ok(response) => response.headers().contains_key(STOPPING),
        Err(error) => matches!(error, Error::ConnectionRefused),
    }
}

fn readdress(request: &mut Request<Bytes>, path: &str, gateway: &Record) -> Option<()> {
    *request.uri_mut() = format!("{}/{path}", gateway.url).parse().ok()?;
    request.headers_mut().extend([bearer(&gateway.key)?]);
    Some(())
}

pub struct Hooks {
    pub network: Option<Network>,
    pub client: Arc<GuestClient>,
}

type Pending<T> = Box<dyn Future<Output = Result<T, Error>> + Send>;

impl WasiHttpHooks for Hooks {
    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(Response<WasiBody>, Pending<()>)> {
        let admitted = self.network.as_mut().and_then(|network| network.admit(request));
        let client = self.client.clone();
        Box::new(async move {
            let response = admitted.ok_or(Error::HttpRequestDenied)?.send(&client).await?;
            Ok((response, Box::new(async { Ok(()) }) as Pending<()>))
        })
    }
}
