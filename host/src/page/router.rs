//! Tells the page's requests from those for the front door, and checks who sends them.

use std::sync::Arc;

use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use percent_encoding::percent_decode_str;
use serde_json::json;
use url::form_urlencoded::byte_serialize;

use super::{
    api::{Api, Visitor},
    files::{file, guarded},
};
use crate::{
    daemon::{FrontDoor, Gateway},
    error::Fault,
    http::server::{Body, bearer, json_response, refuse_without, response},
    invoke::Invoker,
    tool::{Outcome, Privilege},
};

/// No new server can have this name.
const FOLDER: &str = "/@page/";
const MAX_REQUEST_BYTES: usize = 16 << 20;

pub struct Page {
    door: Arc<FrontDoor>,
    api: Api,
}

impl Page {
    /// `privilege` is the one that the gateway was started with.
    pub fn new(gateway: &Gateway, invoker: Arc<Invoker>, privilege: Privilege) -> Self {
        Self { door: gateway.door.clone(), api: Api::new(gateway, invoker, privilege) }
    }

    pub async fn handle(self: Arc<Self>, request: Request<Incoming>) -> Response<Body> {
        let path = self.door.without_root_path(request.uri()).unwrap_or(request.uri().path());
        let own = match (request.method(), path.strip_prefix(FOLDER)) {
            (&Method::GET | &Method::HEAD, Some(name)) => file(name),
            (&Method::GET | &Method::HEAD, None) => self.entrance(path, request.headers()),
            (&Method::POST, Some("enter")) => Some(self.enter(request.headers())),
            // Boxed, so that each call to a tool does not carry the room for it.
            (&Method::POST, Some("api")) => return guarded(Box::pin(self.answer(request)).await),
            _ => None,
        };
        match own {
            Some(response) => guarded(response),
            None => self.door.clone().handle(request).await,
        }
    }

    /// Where a person may arrive. `None` for a program, which gets what the front door has there.
    fn entrance(&self, path: &str, headers: &HeaderMap) -> Option<Response<Body>> {
        let accepted = headers.get(header::ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let (wants_html, has_key) = (accepted.contains("text/html"), headers.contains_key(header::AUTHORIZATION));
        if path == "/" {
            return file("index.html").filter(|_| wants_html || !(has_key || accepted.contains("json")));
        }
        if has_key || !wants_html {
            return None;
        }
        // Each is relative, and so right behind any proxy.
        let location = match path.strip_prefix('/')?.split_once('/') {
            _ if path == self.door.root_path => format!("./{}/", path.rsplit('/').next()?),
            None if path == "/docs" => "./".into(),
            Some((server, "docs")) => {
                let server: String = byte_serialize(&Vec::from_iter(percent_decode_str(server))).collect();
                format!("../#view=tools&server={server}")
            }
            _ => return None,
        };
        let mut redirect = response(StatusCode::SEE_OTHER, "text/plain", "");
        redirect.headers_mut().insert(header::LOCATION, HeaderValue::try_from(location).ok()?);
        Some(redirect)
    }

    /// Trades the ticket of `mcpo-tools open` for a pass.
    fn enter(&self, headers: &HeaderMap) -> Response<Body> {
        match bearer(headers).and_then(|ticket| self.door.control.passes.redeem(ticket).ok()?) {
            Some(pass) => json_response(StatusCode::OK, &json!({ "pass": pass })),
            None => json_response(StatusCode::UNAUTHORIZED, &json!({ "detail": "The ticket is used or expired" })),
        }
    }

    async fn answer(&self, request: Request<Incoming>) -> Response<Body> {
        let key = &self.door.supervisor.launcher.key;
        let visitor = match refuse_without(key, request.headers(), StatusCode::UNAUTHORIZED, &json!({})) {
            None => Visitor::KeyHolder,
            _ if bearer(request.headers()).is_some_and(|pass| self.door.control.passes.has(pass)) => Visitor::Owner,
            Some(refusal) => return refusal,
        };
        let answering = async {
            let body = Limited::new(request.into_body(), MAX_REQUEST_BYTES).collect().await.map_err(|_| {
                Fault::new("too_large", format!("the page takes requests of up to {} MiB", MAX_REQUEST_BYTES >> 20))
            })?;
            let question =
                serde_json::from_slice(&body.to_bytes()).map_err(|error| Fault::new("bad_request", error))?;
            self.api.answer(question, visitor).await
        };
        match answering.await {
            Ok(json) => response(StatusCode::OK, "application/json", json),
            Err(fault) => {
                let status = if fault.is("forbidden") { StatusCode::FORBIDDEN } else { StatusCode::BAD_REQUEST };
                response(status, "application/json", Outcome::from(fault).as_json().to_owned())
            }
        }
    }
}
