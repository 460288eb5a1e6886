//! Answers mcpo's routes for one server.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use http::{HeaderValue, Method, Request, Response, StatusCode, header};
use serde_json::json;
use tokio::{sync::Mutex, time::timeout};

use super::{
    aside::aside,
    listing::{Listing, Unlisted, pages},
    publisher::Publisher,
    remote::health,
    session::Session,
};
use crate::{
    daemon::exchange::{Ending, Exchange, Handled, Unsent, prefers, refusal},
    error::Fault,
    http::{
        TOOLS_CHANGED,
        server::{Body, json_response, response},
    },
    seam::{Action, Form, Rendered, Reply, Route, Rpc},
    store::Memory,
};

const JSON: &str = "application/json";
const DOCS: &str =
    r#"<!DOCTYPE html><title>mcpo-tools</title><p>This server's tools are in <a href="openapi.json">openapi.json</a>."#;
/// How long a request waits for a changed list, before it makes do with the old one.
const RELIST_TIME: Duration = Duration::from_secs(3);
/// How often a server may ask for the same call again.
const MAX_ROUNDS: usize = 10;

pub struct Bridge {
    pub(super) session: Session,
    publisher: Publisher,
    memory: Arc<Memory>,
    listing: Arc<Mutex<Arc<Listing>>>,
}

impl Bridge {
    pub async fn new(session: Session, publisher: Publisher, memory: Arc<Memory>) -> Result<Self, Ending> {
        let listing = Listing::fetch(&session, &publisher).await?;
        memory.keep(&listing.spec);
        Ok(Self { session, publisher, memory, listing: Arc::new(Mutex::new(Arc::new(listing))) })
    }

    pub fn describe(&self) -> String {
        format!("with MCP {}", self.session.peer.protocol_version)
    }

    pub fn is_dead(&self) -> bool {
        self.session.mailbox.has_ended()
    }

    pub async fn handle(self: &Arc<Self>, exchange: &Exchange) -> Handled {
        let request = &exchange.request;
        let listing = self.listing().await;
        match (request.method(), exchange.route.as_str(), listing.routes.get(&exchange.route)) {
            (&Method::POST, _, Some(route)) => {
                self.call(route, exchange).await.unwrap_or_else(|fault| Ok(failure(&fault)))
            }
            (&Method::GET | &Method::HEAD, "openapi.json", _) => {
                // Whoever will not take a cached spec wants to know how the server is.
                if request.headers().contains_key(header::CACHE_CONTROL) {
                    health::glance(&self.session).await;
                }
                if self.is_dead() { Err(Unsent) } else { Ok(response(StatusCode::OK, JSON, listing.spec.clone())) }
            }
            (&Method::GET | &Method::HEAD, "docs" | "redoc", _) => Ok(response(StatusCode::OK, "text/html", DOCS)),
            (_, _, Some(_)) => Ok(refusal(StatusCode::METHOD_NOT_ALLOWED)),
            (_, _, None) => Ok(refusal(StatusCode::NOT_FOUND)),
        }
    }

    /// The tools are listed again at the first request after the server has said that they changed, or a
    /// person has approved them.
    async fn listing(self: &Arc<Self>) -> Arc<Listing> {
        let mut listing = self.listing.clone().lock_owned().await;
        let (old, mailbox) = (listing.clone(), &self.session.mailbox);
        if !mailbox.tools_changed.swap(false, Ordering::Relaxed) && old.approval == self.publisher.approval() {
            return old;
        }
        // In a task of its own, so that it is finished even if this caller leaves.
        let bridge = self.clone();
        let relisting = tokio::spawn(async move {
            let Self { session, publisher, memory, .. } = &*bridge;
            match timeout(RELIST_TIME, Listing::fetch(session, publisher)).await {
                Ok(Ok(new)) => {
                    memory.keep(&new.spec);
                    *listing = Arc::new(new);
                }
                Ok(Err(Ending { reason, .. })) => {
                    session.mailbox.journal.write(&format!("[the old list of tools stays: {reason}]\n"))
                }
                Err(_) => session.mailbox.tools_changed.store(true, Ordering::Relaxed),
            }
            listing.clone()
        });
        relisting.await.unwrap_or(old)
    }

    async fn call(&self, route: &Arc<Route>, exchange: &Exchange) -> Result<Handled, Fault> {
        let (component, fitting, body) =
            (self.publisher.component.clone(), route.clone(), exchange.request.body().clone());
        let form = form_wanted(&exchange.request);
        match (aside(body.len(), async move { component.fit(&fitting, &body).await }).await?, &route.action) {
            (Err(refusal), _) => Ok(Ok(self.respond(refusal))),
            (Ok(_), Action::Gather(methods)) => self.gather(methods, form).await,
            (Ok(rpc), Action::Request(_)) => self.request(&rpc, form, exchange).await,
        }
    }

    async fn request(&self, first: &Rpc, form: Form, exchange: &Exchange) -> Result<Handled, Fault> {
        let mut rpc = first.clone();
        for _ in 0..MAX_ROUNDS {
            let answer = match self.session.request(rpc, exchange.progress.clone()).await {
                Ok(answer) => answer,
                Err(trouble) => return Ok(trouble.into_response(&self.session.mailbox.journal)),
            };
            let (component, method) = (self.publisher.component.clone(), first.method.clone());
            let bytes = answer.as_ref().map_or_else(String::len, String::len);
            let rendering =
                async move { component.render(&method, answer.as_deref().map_err(String::as_str), form).await };
            match aside(bytes, rendering).await? {
                Rendered::Done(reply) => return Ok(Ok(self.respond(reply))),
                Rendered::Again(more) => rpc = Rpc { members: format!("{},{more}", first.members), ..first.clone() },
            }
        }
        Err(Fault::new("unfinished", format!("the server had not finished after {MAX_ROUNDS} rounds")))
    }

    /// A server may have resources and no templates, or the reverse, and refuse the list that it lacks.
    async fn gather(&self, methods: &[String], form: Form) -> Result<Handled, Fault> {
        let (mut lists, mut refusal) = (Vec::new(), String::new());
        for method in methods {
            match pages(&self.session, &self.publisher.component, method).await {
                Ok(list) => lists.push(list),
                Err(Unlisted::Refused(error)) => refusal = error,
                Err(Unlisted::Trouble(trouble)) => return Ok(trouble.into_response(&self.session.mailbox.journal)),
            }
        }
        if lists.is_empty()
            && let Rendered::Done(reply) = self.publisher.component.render("", Err(&refusal), form).await?
        {
            return Ok(Ok(self.respond(reply)));
        }
        Ok(Ok(self.respond(self.publisher.component.render_lists(&lists, form).await?)))
    }

    fn respond(&self, Reply { status, body, form }: Reply) -> Response<Body> {
        let mut response = response(StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY), JSON, body);
        let headers = response.headers_mut();
        if let Some(preference) = preference(form) {
            headers.insert("preference-applied", HeaderValue::from_static(preference));
        }
        if self.session.mailbox.tools_changed.load(Ordering::Relaxed) {
            headers.insert(TOOLS_CHANGED, HeaderValue::from_static("true"));
        }
        response
    }
}

fn preference(form: Form) -> Option<&'static str> {
    match form {
        Form::Mcp => Some("return=mcp"),
        Form::Structured => Some("structured"),
        Form::Body => None,
    }
}

fn form_wanted<B>(request: &Request<B>) -> Form {
    let is_wanted = |form: &Form| preference(*form).is_some_and(|preference| prefers(request.headers(), preference));
    [Form::Mcp, Form::Structured].into_iter().find(is_wanted).unwrap_or(Form::Body)
}

fn failure(fault: &Fault) -> Response<Body> {
    json_response(StatusCode::BAD_GATEWAY, &json!({ "detail": fault.message, "fault": fault.error }))
}
