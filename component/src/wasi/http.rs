//! Concurrent requests over `wasi:http`, under one deadline. wasi:http has no total time-out, so
//! nothing here blocks but the one `poll`, which includes a timer.

use std::time::Duration;

use mcpo_tools_shared::{REFUSAL_HINT_HEADER, UNANSWERED_HEADER};

use super::{
    bindings::wasi::{
        clocks::monotonic_clock,
        http::{
            outgoing_handler,
            types::{
                ErrorCode, Fields, FutureIncomingResponse, IncomingBody, IncomingResponse, Method, OutgoingBody,
                OutgoingRequest, RequestOptions, Scheme,
            },
        },
        io::{
            poll::{Pollable, poll},
            streams::{InputStream, OutputStream, StreamError},
        },
    },
    clock::nanoseconds,
};
use crate::{
    limits::REPLY_BYTES,
    platform::{Reply, Request, Transport},
};

/// Each request in flight holds a socket.
const MAX_IN_FLIGHT: usize = 128;
const CHUNK_BYTES: u64 = 1 << 20;

type Outcome = Result<Reply, Transport>;

pub fn fetch(requests: &[Request], timeout: Duration) -> Vec<Outcome> {
    let timeout = nanoseconds(timeout);
    let deadline = monotonic_clock::now().saturating_add(timeout);
    let mut outcomes: Vec<_> = requests.iter().map(|_| Err(Transport::TimedOut)).collect();
    let mut waiting = requests.iter().enumerate();
    let mut in_flight = Vec::new();
    loop {
        while in_flight.len() < MAX_IN_FLIGHT
            && let Some((index, request)) = waiting.next()
        {
            match Exchange::start(request, timeout) {
                Ok(exchange) => in_flight.push((index, exchange)),
                Err(failure) => outcomes[index] = Err(failure),
            }
        }
        in_flight.retain_mut(|(index, exchange)| {
            outcomes[*index] = match exchange.advance() {
                Ok(None) => return true,
                Ok(Some(reply)) => Ok(reply),
                Err(failure) => Err(failure),
            };
            false
        });
        if monotonic_clock::now() >= deadline || (in_flight.is_empty() && waiting.len() == 0) {
            return outcomes;
        }
        if waiting.len() == 0 || in_flight.len() == MAX_IN_FLIGHT {
            let events: Vec<_> = in_flight.iter().flat_map(|(_, exchange)| exchange.events()).collect();
            // Made afresh, since the bundled host stops the clock while a person is asked.
            let timer = monotonic_clock::subscribe_instant(deadline);
            poll(&events.iter().chain([&timer]).collect::<Vec<_>>());
        }
    }
}

// In these structs a stream comes before its body, since WASI traps unless it is dropped first.
struct Upload<'a> {
    stream: OutputStream,
    body: OutgoingBody,
    rest: &'a [u8],
}

struct Download {
    stream: InputStream,
    _body: IncomingBody,
    _response: IncomingResponse,
    declared: Option<usize>,
    reply: Reply,
}

struct Exchange<'a> {
    upload: Option<Upload<'a>>,
    download: Option<Download>,
    response: FutureIncomingResponse,
}

impl<'a> Exchange<'a> {
    fn start(request: &Request<'a>, timeout: u64) -> Result<Self, Transport> {
        let refused = |what: &str| Transport::Unreachable(format!("the {what} cannot be put in a request"));
        let headers = request.headers.iter().map(|(name, value)| ((*name).to_owned(), value.as_bytes().to_vec()));
        let outgoing =
            OutgoingRequest::new(Fields::from_list(&headers.collect::<Vec<_>>()).map_err(|_| refused("API key"))?);
        outgoing
            .set_method(if request.body.is_some() { &Method::Post } else { &Method::Get })
            .and(outgoing.set_scheme(Some(if request.secure { &Scheme::Https } else { &Scheme::Http })))
            .and(outgoing.set_authority(Some(request.authority)))
            .and(outgoing.set_path_with_query(Some(&request.path)))
            .map_err(|()| refused("URL"))?;
        let upload = match request.body {
            Some(text) => Some(Upload::start(&outgoing, text).ok_or_else(|| refused("body"))?),
            None => None,
        };

        // The bundled host has time-outs of its own, and ignores a request's options. Making them would only cost
        // each request four calls to the host.
        let options = cfg!(not(feature = "bundled")).then(|| options_for(timeout));
        let response = outgoing_handler::handle(outgoing, options).map_err(failure)?;
        Ok(Self { upload: upload.and_then(Upload::advance), download: None, response })
    }

    fn events(&self) -> impl Iterator<Item = Pollable> {
        let reply = match &self.download {
            Some(download) => download.stream.subscribe(),
            None => self.response.subscribe(),
        };
        self.upload.iter().map(|upload| upload.stream.subscribe()).chain([reply])
    }

    /// Does what can be done without waiting, and returns the reply once it is whole.
    fn advance(&mut self) -> Result<Option<Reply>, Transport> {
        self.upload = self.upload.take().and_then(Upload::advance);
        if self.download.is_none()
            && let Some(Ok(response)) = self.response.get()
        {
            self.download = Some(Download::start(response.map_err(failure)?)?);
        }
        let Some(download) = &mut self.download else { return Ok(None) };
        if !download.advance()? {
            return Ok(None);
        }
        Ok(self.download.take().map(|download| download.reply))
    }
}

impl<'a> Upload<'a> {
    fn start(request: &OutgoingRequest, text: &'a str) -> Option<Self> {
        let body = request.body().ok()?;
        Some(Self { stream: body.write().ok()?, body, rest: text.as_bytes() })
    }

    /// `None` once it is over. If it fails, the reply or its absence says why.
    fn advance(mut self) -> Option<Self> {
        while !self.rest.is_empty() {
            let room = self.stream.check_write().ok()?.min(self.rest.len() as u64) as usize;
            if room == 0 {
                return Some(self);
            }
            self.stream.write(self.rest.split_off(..room)?).ok()?;
        }
        // WASI traps if a body is finished while its stream lives.
        drop(self.stream);
        OutgoingBody::finish(self.body, None).unwrap_or_default();
        None
    }
}

impl Download {
    fn start(response: IncomingResponse) -> Result<Self, Transport> {
        let length = content_length(&response);
        if length.is_some_and(|length| length > REPLY_BYTES as u64) {
            return Err(Transport::TooLarge);
        }
        let declared = length.map(|length| length as usize);
        let reply = {
            let headers = response.headers();
            let texts = |name| headers.get(name).into_iter().filter_map(|value| String::from_utf8(value).ok());
            Reply {
                status: response.status(),
                cached: headers.has("age"),
                preferred: headers.has("preference-applied"),
                unanswered: texts(UNANSWERED_HEADER).next(),
                refusal_hint: texts(REFUSAL_HINT_HEADER).next(),
                body: Vec::new(),
            }
        };
        let unreadable = |()| Transport::Broken("the reply's body cannot be read".into());
        let body = response.consume().map_err(unreadable)?;
        Ok(Self { stream: body.stream().map_err(unreadable)?, _body: body, _response: response, declared, reply })
    }

    /// Whether the body is whole.
    fn advance(&mut self) -> Result<bool, Transport> {
        let body = &mut self.reply.body;
        loop {
            match self.stream.read(CHUNK_BYTES) {
                Ok(chunk) if chunk.is_empty() => return Ok(false),
                Ok(chunk) if body.len() + chunk.len() > REPLY_BYTES => return Err(Transport::TooLarge),
                Ok(chunk) if body.is_empty() => {
                    *body = chunk;
                    body.reserve_exact(self.declared.unwrap_or(0).saturating_sub(body.len()));
                }
                Ok(chunk) => body.extend(chunk),
                Err(StreamError::Closed) if self.declared.is_none_or(|declared| body.len() >= declared) => {
                    return Ok(true);
                }
                Err(_) if self.reply.status == 204 || self.reply.status == 304 => return Ok(true),
                Err(_) => return Err(Transport::Broken("the reply ended before its body did".into())),
            }
        }
    }
}

/// jco runs the connect time-out until the reply's headers arrive, so all three are the total. A host may decline
/// them; the deadline holds regardless.
fn options_for(timeout: u64) -> RequestOptions {
    let options = RequestOptions::new();
    options.set_connect_timeout(Some(timeout)).unwrap_or_default();
    options.set_first_byte_timeout(Some(timeout)).unwrap_or_default();
    options.set_between_bytes_timeout(Some(timeout)).unwrap_or_default();
    options
}

fn content_length(response: &IncomingResponse) -> Option<u64> {
    let value = response.headers().get("content-length").pop()?;
    str::from_utf8(&value).ok()?.parse().ok()
}

fn failure(code: ErrorCode) -> Transport {
    let unreachable = |cause: &str| Transport::Unreachable(cause.into());
    match code {
        ErrorCode::ConnectionTimeout | ErrorCode::DnsTimeout => Transport::ConnectTimedOut,
        ErrorCode::ConnectionReadTimeout | ErrorCode::HttpResponseTimeout => Transport::TimedOut,
        ErrorCode::ConnectionRefused => unreachable("connection refused"),
        ErrorCode::DnsError(_) | ErrorCode::DestinationNotFound => unreachable("its name does not resolve"),
        ErrorCode::DestinationUnavailable => unreachable("no connection could be made"),
        ErrorCode::TlsCertificateError => unreachable("its TLS certificate is not trusted"),
        ErrorCode::TlsProtocolError | ErrorCode::TlsAlertReceived(_) => unreachable("the TLS handshake failed"),
        ErrorCode::HttpRequestDenied => unreachable("the host does not allow the request"),
        ErrorCode::InternalError(Some(cause)) => Transport::Broken(cause),
        other => Transport::Broken(format!("{other:?}").replace("ErrorCode::", "")),
    }
}
