//! Requests to mcpo.

mod base_url;
mod connecting;
pub mod failure;
pub mod status;

use std::time::Duration;

use percent_encoding::percent_decode_str;

use self::base_url::BaseUrl;
use crate::{
    config::Config,
    context::Context,
    error::{Code, Error, Result},
    json::Json,
    limits::{self, REPLY_BYTES},
    names::{ServerName, ToolName, encode},
    openapi::Spec,
    platform::{Reply, Request, Transport},
    text::{did_you_mean, near},
};

pub const SPEC_TIMEOUT: Duration = Duration::from_secs(30);
/// A shorter key, such as `test`, would be found in ordinary text.
const MIN_HIDDEN_KEY_BYTES: usize = 8;

/// What a GET accepts.
#[derive(Clone, Copy)]
pub enum Wanted {
    /// A reply from the host's short-lived cache will do.
    Recent,
    Fresh,
    /// As `Recent`, but the managed gateway must not hold the request while the server starts.
    RecentNow,
    /// As `Fresh`, likewise.
    FreshNow,
}

pub struct Gateway<'a> {
    context: &'a Context<'a>,
    base: BaseUrl<'a>,
    config: Option<&'a Config>,
    /// The clock's reading when the config had the age that it gives.
    created: Duration,
}

impl<'a> Gateway<'a> {
    pub fn new(context: &'a Context<'a>, config: Option<&'a Config>) -> Result<Self> {
        let base = BaseUrl::parse(context.require_base_url()?)?;
        Ok(Self { context, base, config, created: context.platform.now() })
    }

    fn request<'r>(&'r self, path: &str, body: Option<&'r str>, wanted: Wanted) -> Request<'r> {
        let mut headers = vec![("accept", "application/json".to_owned())];
        headers.extend(self.key().map(|key| ("authorization", format!("Bearer {key}"))));
        if let Some(body) = body {
            headers.extend([("content-type", "application/json".into()), ("content-length", body.len().to_string())]);
        }
        headers
            .extend(matches!(wanted, Wanted::Fresh | Wanted::FreshNow).then(|| ("cache-control", "no-cache".into())));
        headers.extend(matches!(wanted, Wanted::RecentNow | Wanted::FreshNow).then(|| ("prefer", "wait=0".into())));
        let BaseUrl { secure, authority, prefix } = self.base;
        Request { secure, authority, path: format!("{prefix}/{}", encode(path)), headers, body }
    }

    /// Absent under the bundled host, which adds the key itself.
    fn key(&self) -> Option<&str> {
        self.context.setting("MCPO_API_KEY")
    }

    fn send(&self, requests: &[Request], timeout: Duration) -> Vec<Result<Reply>> {
        let replies = self.context.platform.fetch(requests, timeout).into_iter().zip(requests);
        let finish = |(reply, request): (Result<Reply, _>, &Request)| match reply {
            Ok(reply) => Ok(self.hide_key(reply)),
            Err(failure) => Err(transport_error(failure, request, timeout)),
        };
        replies.map(finish).collect()
    }

    /// Servers inherit mcpo's environment, so a tool can print the key. A host that keeps the key from
    /// the guest does this itself.
    fn hide_key(&self, mut reply: Reply) -> Reply {
        if let Some(key) = self.key().filter(|key| key.len() >= MIN_HIDDEN_KEY_BYTES)
            && memchr::memmem::find(&reply.body, key.as_bytes()).is_some()
        {
            reply.body = String::from_utf8_lossy(&reply.body).replace(key, &"*".repeat(key.len())).into_bytes();
        }
        reply
    }

    fn send_one(&self, request: Request, timeout: Duration) -> Result<Reply> {
        self.send(&[request], timeout).swap_remove(0)
    }

    pub fn post(&self, server: ServerName, tool: ToolName, body: &str, timeout: Duration) -> Result<Reply> {
        let path = format!("{}/{}", server.as_str(), tool.as_str());
        self.send_one(self.request(&path, Some(body), Wanted::Recent), timeout)
    }

    /// GETs the servers' specs at the same time.
    pub fn specs(&self, servers: &[ServerName], wanted: Wanted, timeout: Duration) -> Vec<Result<Reply>> {
        let stand_in = |server: &ServerName| self.was_just_added(*server).then(|| self.stand_in(*server))?;
        let stand_ins: Vec<_> = servers.iter().map(stand_in).collect();
        let safe = servers.iter().zip(&stand_ins).filter(|(_, stand_in)| stand_in.is_none());
        let requests: Vec<_> = safe.map(|(server, _)| self.spec_request(*server, wanted)).collect();
        let mut replies = self.send(&requests, timeout).into_iter();
        stand_ins.into_iter().filter_map(|stand_in| stand_in.or_else(|| replies.next())).collect()
    }

    fn spec_request(&self, server: ServerName, wanted: Wanted) -> Request<'_> {
        self.request(&format!("{}/openapi.json", server.as_str()), None, wanted)
    }

    pub fn spec(&self, server: ServerName, wanted: Wanted, timeout: Duration) -> Result<Reply> {
        self.specs(&[server], wanted, timeout).swap_remove(0)
    }

    /// Whether the managed gateway would hold a call to this server until it has started.
    pub fn is_holding(&self, server: ServerName, spec: &Reply) -> bool {
        let starting =
            || json_body(spec).pointer("/detail/state").and_then(Json::text).is_some_and(|state| state == "starting");
        spec.status == 503 && starting() && !self.was_just_added(server)
    }

    /// Runs `read` on a server's spec. If it fails on a cached one, it gets a fresh one.
    pub fn read_spec<T>(&self, server: ServerName, timeout: Duration, read: impl Fn(&Spec) -> Result<T>) -> Result<T> {
        let reply = self.spec(server, Wanted::Recent, timeout)?;
        match parse_spec(&reply).and_then(|spec| read(&spec)) {
            Err(_) if reply.cached => read(&parse_spec(&self.spec(server, Wanted::Fresh, timeout)?)?),
            Err(error) if reply.status == 404 => {
                let hint = did_you_mean(&self.near_servers(server, timeout), error.hint.as_deref().unwrap_or_default());
                Err(error.hint(hint))
            }
            outcome => outcome,
        }
    }

    /// The servers that one which the gateway lacks may be a slip for.
    pub fn near_servers(&self, server: ServerName, timeout: Duration) -> Vec<String> {
        let names = match self.config {
            Some(config) if config.server(server.as_str()).is_some() => Vec::new(),
            Some(config) => config.servers().map(|(name, _)| name.into()).collect(),
            None => self.boot_servers(timeout).unwrap_or_default(),
        };
        near(server.as_str(), names.iter().map(String::as_str))
    }

    /// The servers that mcpo's root document links: those that connected when it started.
    pub fn boot_servers(&self, timeout: Duration) -> Result<Vec<String>> {
        let reply = self.send_one(self.request("openapi.json", None, Wanted::FreshNow), timeout)?;
        let description = parse_spec(&reply)?.info("description").unwrap_or_default();
        let name = |line: &str| {
            let (_, target) = line.trim().strip_prefix("- [")?.strip_suffix("/docs)")?.rsplit_once("](")?;
            Some(percent_decode_str(target.rsplit('/').next()?).decode_utf8_lossy().into_owned())
        };
        Ok(description.lines().filter_map(name).filter(|name| !name.is_empty()).collect())
    }
}

pub fn parse_spec(reply: &Reply) -> Result<Spec<'_>> {
    if reply.status == 200 {
        return Spec::parse(&reply.body);
    }
    let failure::Explanation { message, hint } = failure::explain_spec(reply.status, json_body(reply));
    Err(Code::OpenapiFetchFailed
        .because(format!("the gateway answered {} for openapi.json: {message}", reply.status))
        .hint(hint)
        .with("status_code", reply.status))
}

fn json_body(reply: &Reply) -> Json<'_> {
    str::from_utf8(&reply.body).ok().and_then(|text| Json::parse(text).ok()).unwrap_or(Json::NULL)
}

fn transport_error(failure: Transport, request: &Request, timeout: Duration) -> Error {
    let authority = request.authority;
    let unreachable = |cause: &str| {
        let error = Code::HttpError.because(format!("cannot reach the gateway at {authority}: {cause}"));
        error.hint("Check that it is running, and the base URL. `mcpo-tools doctor` checks both.")
    };
    let is_call = request.body.is_some();
    let after_sending = |error: Error, advice: &str| if is_call { error.hint(advice) } else { error };
    match failure {
        Transport::Unreachable(cause) => unreachable(&cause),
        Transport::ConnectTimedOut => unreachable("connecting timed out").with("timed_out", true),
        Transport::TimedOut => after_sending(
            Code::HttpError.because(format!("no complete reply within {timeout:.1?}")).with("timed_out", true),
            "The tool may still be running: check its effect before calling it again, with a larger timeout_seconds.",
        ),
        Transport::Broken(cause) => after_sending(
            Code::HttpError.because(format!("the exchange with the gateway broke off: {cause}")),
            "The tool may have run: check its effect before calling it again.",
        ),
        Transport::TooLarge => {
            after_sending(limits::too_many_bytes("the reply", REPLY_BYTES), "The tool has run. Ask it for less.")
        }
    }
}
