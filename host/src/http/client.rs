//! Pooled HTTP and HTTPS connections to the gateway.

use std::{error::Error as _, io, sync::OnceLock, time::Duration};

use http::{
    Request, Response,
    header::{AUTHORIZATION, PROXY_AUTHORIZATION},
    uri::Scheme,
};
use http_body_util::BodyExt;
use hyper::body::Body;
use hyper_rustls::{ConfigBuilderExt, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{self, connect::HttpConnector, connect::capture_connection},
    rt::{TokioExecutor, TokioTimer},
};
use rustls::{ClientConfig, RootCertStore, crypto::ring};
use wasmtime_wasi_http::{Error, WasiBody};

use super::{
    proxy::{self, Connector},
    redact::Redacted,
    spec_cache::SpecCache,
};
use crate::text::MIN_HIDDEN_BYTES;

/// mcpo closes a connection that has idled for 5 s. A POST sent at that moment would fail, and may not
/// be sent again, so ours are dropped well before.
pub const IDLE_TIME: Duration = Duration::from_secs(3);

pub type Pool<B> = legacy::Client<HttpsConnector<Connector>, B>;

/// Reading the system's certificates takes longer than a call, so it is done only with `https`.
pub fn tls_config(https: bool) -> ClientConfig {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds with only a C compiler, and quickly"
    )]
    let builder = ClientConfig::builder_with_provider(ring::default_provider().into());
    let builder = builder.with_safe_default_protocol_versions().expect("ring supports the default versions");
    let system = https.then(|| builder.clone().with_native_roots().ok()).flatten();
    system.unwrap_or_else(|| builder.with_root_certificates(RootCertStore::empty())).with_no_client_auth()
}

pub fn connection_pool<B: Body<Data: Send> + Send>(https: bool) -> Pool<B> {
    let mut tcp = HttpConnector::new();
    tcp.set_nodelay(true);
    tcp.enforce_http(false);
    let connector = HttpsConnectorBuilder::new().with_tls_config(tls_config(https)).https_or_http();
    let mut pool = legacy::Client::builder(TokioExecutor::new());
    pool.pool_idle_timeout(IDLE_TIME)
        .pool_timer(TokioTimer::new())
        .build(connector.enable_http1().wrap_connector(Connector(tcp)))
}

#[derive(Default)]
pub struct Client {
    plain: OnceLock<Pool<WasiBody>>,
    secure: OnceLock<Pool<WasiBody>>,
    pub specs: SpecCache,
}

impl Client {
    pub async fn send(&self, request: Request<WasiBody>, connect: Duration) -> Result<Response<WasiBody>, Error> {
        self.specs.through(request, |request| self.fetch(request, connect)).await
    }

    async fn fetch(&self, mut request: Request<WasiBody>, connect: Duration) -> Result<Response<WasiBody>, Error> {
        let https = request.uri().scheme() == Some(&Scheme::HTTPS);
        let pool = if https { &self.secure } else { &self.plain }.get_or_init(|| connection_pool(https));
        let key = request.headers().get(AUTHORIZATION).and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
        let key = key.filter(|key| key.len() >= MIN_HIDDEN_BYTES).map(<[u8]>::to_vec);
        if let Some(credentials) = proxy::authorization(request.uri()) {
            request.headers_mut().insert(PROXY_AUTHORIZATION, credentials);
        }
        let connection = capture_connection(&mut request);
        let unconnected = async {
            tokio::time::sleep(connect).await;
            if connection.connection_metadata().is_some() {
                std::future::pending().await
            }
        };
        let response = tokio::select! {
            response = pool.request(request) => response.map_err(classify)?,
            () = unconnected => return Err(Error::ConnectionTimeout),
        };
        let response = response.map(|body| body.map_err(|_| Error::HttpResponseIncomplete));
        Ok(match key {
            Some(key) => response.map(|body| Redacted::new(body, key).boxed_unsync()),
            None => response.map(BodyExt::boxed_unsync),
        })
    }
}

fn classify(error: legacy::Error) -> Error {
    // An `io::Error` leaves the error that it wraps out of its chain.
    let causes = std::iter::successors(error.source(), |cause| match cause.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => (*cause).source(),
    });
    let causes: Vec<_> = causes.collect();
    let refused = |cause: &io::Error| cause.kind() == io::ErrorKind::ConnectionRefused;
    match causes.iter().find_map(|cause| cause.downcast_ref::<rustls::Error>()) {
        _ if !error.is_connect() => Error::InternalError(causes.last().map(ToString::to_string)),
        Some(rustls::Error::InvalidCertificate(_)) => Error::TlsCertificateError,
        Some(_) => Error::TlsProtocolError,
        None if causes.iter().any(|cause| cause.downcast_ref().is_some_and(refused)) => Error::ConnectionRefused,
        None if causes.iter().any(|cause| cause.to_string().starts_with("dns error")) => Error::DestinationNotFound,
        None => Error::DestinationUnavailable,
    }
}
