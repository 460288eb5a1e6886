//! Pins the guest's requests to the gateway, and adds the key that the guest never sees.

use std::{sync::Arc, time::Duration};

use http::{HeaderValue, Method, Request, Response, Uri, header::AUTHORIZATION};
use percent_encoding::percent_decode_str;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use crate::{
    grant::Grant,
    http::{Client, progress},
    progress::Sink,
    target::Target,
};

const REGISTRY_CONNECT_TIME: Duration = Duration::from_secs(10);

/// Leave to GET anything under a base URL, and perhaps to POST to one tool, once.
pub struct Network {
    base: Uri,
    key: Option<HeaderValue>,
    /// `server/tool`, until it has been called.
    post: Option<String>,
    connect: Duration,
    takes_query: bool,
    /// Where the progress of the POST goes.
    pub progress: Option<Sink>,
}

impl Network {
    /// `None` if the grant has no network, or there is no usable base URL, which the guest reports.
    pub fn new(target: &Target, grant: &Grant) -> Option<Self> {
        let connect = grant.get?;
        let base = target.base_url.as_ref()?.parse().ok()?;
        let mut key = target.key.as_ref().and_then(|key| HeaderValue::try_from(format!("Bearer {key}")).ok());
        if let Some(key) = &mut key {
            key.set_sensitive(true);
        }
        Some(Self { base, key, post: grant.post.clone(), connect, takes_query: false, progress: None })
    }

    pub fn registry(url: &str) -> Option<Self> {
        let base = url.parse().ok()?;
        Some(Self { base, key: None, post: None, connect: REGISTRY_CONNECT_TIME, takes_query: true, progress: None })
    }

    /// The decoded path below the base URL, if the request stays there.
    fn path_within(&self, uri: &Uri) -> Option<String> {
        let same_origin = uri.scheme() == self.base.scheme() && uri.authority() == self.base.authority();
        let rest = uri.path().strip_prefix(self.base.path().trim_end_matches('/'))?.strip_prefix('/')?;
        let rest = percent_decode_str(rest).decode_utf8().ok()?;
        let climbs = rest.contains('\\') || rest.split('/').any(|segment| segment.bytes().all(|byte| byte == b'.'));
        (same_origin && (self.takes_query || uri.query().is_none()) && !climbs).then(|| rest.into_owned())
    }

    /// Adds the key to a request that may go, and returns the time that it has to connect.
    fn admit(&mut self, request: &mut Request<WasiBody>) -> Option<Duration> {
        let path = self.path_within(request.uri())?;
        match *request.method() {
            Method::GET => {}
            Method::POST if self.post == Some(path) => self.post = None,
            _ => return None,
        }
        request.headers_mut().remove(AUTHORIZATION);
        request.headers_mut().extend(self.key.clone().map(|key| (AUTHORIZATION, key)));
        Some(self.connect)
    }
}

pub struct Hooks {
    pub network: Option<Network>,
    pub client: Arc<Client>,
}

type Pending<T> = Box<dyn Future<Output = Result<T, Error>> + Send>;

impl WasiHttpHooks for Hooks {
    fn send_request(
        &mut self,
        mut request: Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(Response<WasiBody>, Pending<()>)> {
        let admitted = self.network.as_mut().and_then(|network| network.admit(&mut request));
        let client = self.client.clone();
        let sink = self
            .network
            .as_ref()
            .and_then(|network| network.progress.clone())
            .filter(|_| request.method() == Method::POST);
        if sink.is_some() {
            request.headers_mut().insert(progress::HEADER, HeaderValue::from_static("1"));
        }
        Box::new(async move {
            let mut response = client.send(request, admitted.ok_or(Error::HttpRequestDenied)?).await?;
            if let Some(sink) = &sink {
                response = progress::unwrap(response, sink).await?;
            }
            client.specs.heed(response.headers());
            Ok((response, Box::new(async { Ok(()) }) as Pending<()>))
        })
    }
}
