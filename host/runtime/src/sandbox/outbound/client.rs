//! Sends the requests of guests, and gives their outcomes in the terms of wasi:http.

use std::{error::Error as _, io, time::Duration};

use bytes::Bytes;
use http::{
    Request, Response,
    header::{AUTHORIZATION, HOST},
};
use http_body_util::BodyExt;
use mcpo_tools_http::{Clients, Peer, innermost_cause};
use mcpo_tools_shared::mask::Masker;
use tokio::sync::Notify;
use wasmtime_wasi_http::{Error, WasiBody};

use super::{masked_body::MaskedBody, spec_cache::SpecCache};
use crate::variables;

#[derive(Default)]
pub struct GuestClient {
    clients: Clients,
    pub specs: SpecCache,
    pub presence_wanted: Notify,
}

impl GuestClient {
    pub async fn send(&self, request: Request<Bytes>, connect: Duration) -> Result<Response<WasiBody>, Error> {
        self.specs.through(request, |request| self.fetch(request, connect)).await
    }

    async fn fetch(&self, request: Request<Bytes>, connect: Duration) -> Result<Response<WasiBody>, Error> {
        let key = request.headers().get(AUTHORIZATION).and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
        let masker = key.and_then(|key| str::from_utf8(key).ok()).map(|key| Masker::keeping_length([key]));
        let mut request = reqwest::Request::try_from(request).map_err(|_| Error::HttpRequestUriInvalid)?;
        request.headers_mut().remove(HOST);
        let client = self.clients.get(request.url(), connect, Peer::Service).map_err(classify)?;
        let sent = variables::send(reqwest::RequestBuilder::from_parts(client, request)).await;
        let response = Response::from(sent.map_err(classify)?);
        let response = response.map(|body| body.map_err(|_| Error::HttpResponseIncomplete));
        Ok(match masker {
            Some(masker) => response.map(|body| MaskedBody::new(body, masker).boxed_unsync()),
            None => response.map(BodyExt::boxed_unsync),
        })
    }
}

fn classify(error: reqwest::Error) -> Error {
    // An `io::Error` leaves the error that it wraps out of its chain.
    let causes = std::iter::successors(error.source(), |cause| match cause.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => (*cause).source(),
    });
    let causes: Vec<_> = causes.collect();
    let refused = |cause: &io::Error| cause.kind() == io::ErrorKind::ConnectionRefused;
    match causes.iter().find_map(|cause| cause.downcast_ref::<rustls::Error>()) {
        _ if !error.is_connect() => Error::InternalError(Some(innermost_cause(&error))),
        _ if error.is_timeout() => Error::ConnectionTimeout,
        Some(rustls::Error::InvalidCertificate(_)) => Error::TlsCertificateError,
        Some(_) => Error::TlsProtocolError,
        None if causes.iter().any(|cause| cause.downcast_ref().is_some_and(refused)) => Error::ConnectionRefused,
        None if causes.iter().any(|cause| cause.to_string().starts_with("dns error")) => Error::DestinationNotFound,
        None => Error::DestinationUnavailable,
    }
}
