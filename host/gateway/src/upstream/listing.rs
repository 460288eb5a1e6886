//! A server's tools as they were last listed, and the paging of any list.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use futures::future::join_all;
use mcpo_tools_runtime::{
    internal::{Pages, Route, Rpc},
    sandbox::Component,
};
use mcpo_tools_shared::text::clip;
use mcpo_tools_store::Revision;
use tokio::time::{Instant, timeout};

use super::{error::RequestError, message::MAX_MESSAGE_BYTES, publisher::Publisher, session::Session};
use crate::{calls::caller_channel::CallerChannel, servers::disconnect::Disconnect};

/// Many servers give a lifetime of zero, which would cost a listing for each call.
const MIN_LIFETIME: Duration = Duration::from_secs(1);
const MAX_PAGES: usize = 10_000;
/// For lists that a server need not have, and may then not answer a request for.
const OPTIONAL_TIME: Duration = Duration::from_secs(2);

pub struct Listing {
    pub spec: Bytes,
    pub routes: HashMap<String, Arc<Route>>,
    /// `None` if the server has no such list.
    pub tool_pages: Option<Pages>,
    pub approval: Option<Revision>,
    /// How many changes the server had announced when this was asked for.
    pub changes: u64,
    /// For a server that announces no changes, and says how long its list holds.
    pub expires: Option<Instant>,
}

/// Why a list is not whole.
pub enum ListError {
    Request(RequestError),
    /// The server's JSON-RPC error.
    Refused(String),
}

impl Listing {
    pub async fn fetch(session: &Session, publisher: &Publisher) -> Result<Self, Disconnect> {
        let changes = session.dispatcher.list_changes();
        let declared = &session.peer.capabilities;
        let others = [
            ("resources/list", declared.resources.is_some()),
            ("resources/templates/list", declared.resources.is_some()),
            ("prompts/list", declared.prompts.is_some()),
        ];
        let others =
            others.into_iter().filter(|(_, is_declared)| *is_declared).map(|(method, _)| first_page(session, method));
        let (tools, others) = tokio::join!(tools(session, &publisher.component), join_all(others));
        let tool_pages = tools?;
        let lists: Vec<_> = tool_pages.clone().into_iter().chain(others.into_iter().flatten()).collect();
        let (published, approval) =
            publisher.publish(&lists).await.map_err(|error| Disconnect::failure(error.message))?;
        let is_silent = declared.tools.as_ref().is_none_or(|tools| !tools.announces_changes());
        let lifetime = published.ttl_ms.filter(|_| is_silent).map(|ttl| Duration::from_millis(ttl).max(MIN_LIFETIME));
        let expires = lifetime.and_then(|lifetime| Instant::now().checked_add(lifetime));
        let routes = published.routes.into_iter().map(|route| (route.name.clone(), Arc::new(route)));
        Ok(Self { spec: published.spec.into(), routes: routes.collect(), tool_pages, approval, changes, expires })
    }
}

async fn tools(session: &Session, component: &Component) -> Result<Option<Pages>, Disconnect> {
    let listing = pages(session, component, "tools/list", None);
    if session.peer.capabilities.tools.is_none() {
        // Some servers have tools without saying so.
        return match timeout(OPTIONAL_TIME, listing).await {
            Ok(Err(ListError::Request(error @ (RequestError::NeedsLogin(_) | RequestError::NeedsScope { .. })))) => {
                Err(error.into())
            }
            outcome => Ok(outcome.ok().and_then(Result::ok)),
        };
    }
    match listing.await {
        Ok(pages) => Ok(Some(pages)),
        Err(ListError::Request(error)) => Err(error.into()),
        Err(ListError::Refused(error)) => {
            Err(Disconnect::failure(format!("it did not list its tools: {}", clip(&error))))
        }
    }
}

/// With no result if that takes too long, and `None` if the server has no such list.
async fn first_page(session: &Session, method: &str) -> Option<Pages> {
    let results = match timeout(OPTIONAL_TIME, session.ask(method, "")).await {
        Ok(answer) => vec![answer.ok()?.ok()?],
        Err(_) => Vec::new(),
    };
    Some(Pages { method: method.into(), results })
}

/// `channel` is that of the call which wants the list, if any.
pub async fn pages(
    session: &Session,
    component: &Component,
    method: &str,
    channel: Option<&Arc<CallerChannel>>,
) -> Result<Pages, ListError> {
    let mut results = Vec::new();
    let mut asked = HashSet::new();
    let mut bytes = 0;
    let mut next = Some(String::new());
    // A server that ignores cursors gives the same one each time.
    while let Some(members) = next.filter(|members| asked.insert(members.clone())) {
        if results.len() == MAX_PAGES {
            return Err(ListError::Request(RequestError::TooManyPages(MAX_PAGES)));
        }
        let rpc = Rpc { method: method.into(), members, mirrored: Vec::new() };
        let page =
            session.request(rpc, channel.cloned()).await.map_err(ListError::Request)?.map_err(ListError::Refused)?;
        bytes += page.len();
        if bytes > MAX_MESSAGE_BYTES {
            return Err(ListError::Request(RequestError::TooLarge));
        }
        next = component.next_page(&page).await.map_err(|_| ListError::Request(RequestError::TooLarge))?;
        // Some older servers end with an empty cursor, and would answer that with the first page.
        next.take_if(|members| members == r#""cursor":"""# && !session.is_stateless());
        results.push(page);
    }
    Ok(Pages { method: method.into(), results })
}
