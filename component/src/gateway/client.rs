//! HTTP to the base URL: headers, the key, and errors for exchanges that fail.

use std::time::Duration;

use mcpo_tools_shared::{Code, Error, Result, mask::Masker, protocol};

use super::base_url::BaseUrl;
use crate::{
    context::Context,
    internal::Form,
    json::Json,
    limits::{self, REPLY_BYTES},
    names::encode,
    platform::{Reply, Request, Transport},
};

/// What a GET accepts.
#[derive(Clone, Copy)]
pub enum Freshness {
    /// A reply from the host's short-lived cache will do.
    Recent,
    Fresh,
    /// As `Recent`, but the managed gateway must not hold the request while the server starts.
    RecentNow,
    /// As `Fresh`, but the managed gateway must not hold the request while the server starts.
    FreshNow,
}

#[derive(Clone, Copy)]
pub struct Client<'a> {
    pub context: &'a Context<'a>,
    base: BaseUrl<'a>,
}

impl<'a> Client<'a> {
    pub fn new(context: &'a Context<'a>) -> Result<Self> {
        Ok(Self { context, base: BaseUrl::parse(context.require_base_url()?)? })
    }

    pub fn get(&self, path: &str, wanted: Freshness, timeout: Duration) -> Result<Reply> {
        self.get_all(&[path.to_owned()], wanted, timeout).swap_remove(0)
    }

    /// For a route that only `mcpo-tools up` has. Its `@` is not encoded, unlike one in a server's name.
    pub fn get_own(&self, route: &str, timeout: Duration) -> Result<Reply> {
        let request = Request { path: format!("{}/{route}", self.base.prefix), ..self.request("") };
        self.send(&[request], timeout).swap_remove(0)
    }

    /// Sends the requests at the same time.
    pub fn get_all(&self, paths: &[String], wanted: Freshness, timeout: Duration) -> Vec<Result<Reply>> {
        let mut requests = Vec::new();
        for path in paths {
            let mut request = self.request(path);
            if matches!(wanted, Freshness::Fresh | Freshness::FreshNow) {
                request.headers.push(("cache-control", "no-cache".into()));
            }
            if matches!(wanted, Freshness::RecentNow | Freshness::FreshNow) {
                request.headers.push(("prefer", "wait=0".into()));
            }
            requests.push(request);
        }
        self.send(&requests, timeout)
    }

    pub fn post(&self, path: &str, body: &str, timeout: Duration) -> Result<Reply> {
        let mut request = self.request(path);
        request.headers.push(("content-type", "application/json".into()));
        request.headers.push(("content-length", body.len().to_string()));
        let form = match self.context.call_context.body_form {
            _ if self.context.call_context.wants_raw => "return=mcp",
            Form::Verbatim => "verbatim",
            Form::Lossless => "lossless",
            _ => "text",
        };
        request.headers.push(("prefer", form.into()));
        request.body = Some(body);
        self.send(&[request], timeout).swap_remove(0)
    }

    fn request(&self, path: &str) -> Request<'a> {
        let mut headers = vec![("accept", "application/json".to_owned())];
        if let Some(key) = &self.context.settings.api_key {
            headers.push(("authorization", format!("Bearer {key}")));
        }
        // The bundled host says itself who the caller is, and with which protocol number.
        if self.context.platform.bundled_host().is_none() {
            headers.push((protocol::CLIENT_HEADER, format!("{} {{}}", protocol::NUMBER)));
            headers.extend(self.context.settings.project.clone().map(|project| ("mcpo-project", project)));
        }
        let BaseUrl { secure, authority, .. } = self.base;
        Request { secure, authority, path: self.full_path(path), headers, body: None }
    }

    pub fn full_path(&self, path: &str) -> String {
        format!("{}/{}", self.base.prefix, encode(path))
    }

    fn send(&self, requests: &[Request], timeout: Duration) -> Vec<Result<Reply>> {
        let replies = self.context.platform.fetch(requests, timeout);
        let finish = |(reply, request)| match reply {
            Ok(reply) => self.accept(reply),
            Err(failure) => Err(self.transport_error(failure, request, timeout)),
        };
        replies.into_iter().zip(requests).map(finish).collect()
    }

    fn accept(&self, reply: Reply) -> Result<Reply> {
        protocol::mismatch_in(reply.status, &reply.body).map_or_else(|| Ok(self.mask_key(reply)), Err)
    }

    /// Servers inherit mcpo's environment, so a tool can print the key. A host that keeps the key from
    /// the guest does this itself.
    fn mask_key(&self, mut reply: Reply) -> Reply {
        Masker::keeping_length(&self.context.settings.api_key).mask_in_place(&mut reply.body);
        reply
    }

    fn transport_error(&self, failure: Transport, request: &Request, timeout: Duration) -> Error {
        let unreachable = |cause: &str| {
            Code::HttpError
                .because(format!("cannot reach the gateway at {}: {cause}", request.authority))
                .hint("Check that it is running, and the base URL. `mcpo-tools doctor` checks both.")
        };
        let is_call = request.body.is_some();
        let after_sending = |error: Error, advice: &str| if is_call { error.hint(advice) } else { error };
        match failure {
            Transport::Unreachable(cause) => unreachable(&cause),
            Transport::ConnectTimedOut => unreachable("connecting timed out").with("timed_out", true),
            Transport::TimedOut => after_sending(
                Code::HttpError.because(format!("no complete reply within {timeout:.1?}")).with("timed_out", true),
                &format!(
                    "The tool may still be running: check its effect before calling it again, with a larger {}.",
                    self.context.words.timeout
                ),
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
}

/// Null if the body is not JSON.
pub fn json_body(reply: &Reply) -> Json<'_> {
    match str::from_utf8(&reply.body) {
        Ok(text) => Json::parse(text).unwrap_or(Json::NULL),
        Err(_) => Json::NULL,
    }
}
