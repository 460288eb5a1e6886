//! A server's tools as they were last listed, and the paging of any list.

use std::{collections::HashMap, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::future::join_all;
use tokio::time::timeout;

use super::{message::MAX_MESSAGE_BYTES, publisher::Publisher, session::Session, trouble::Trouble};
use crate::{
    daemon::exchange::Ending,
    os::files::Fingerprint,
    sandbox::Component,
    seam::{Pages, Route},
    text::clip,
};

const MAX_PAGES: usize = 10_000;
/// For lists that a server need not have, and may then not answer a request for.
const OPTIONAL_TIME: Duration = Duration::from_secs(2);

pub struct Listing {
    pub spec: Bytes,
    pub routes: HashMap<String, Arc<Route>>,
    pub approval: Option<Fingerprint>,
}

/// Why a list is not whole.
pub enum Unlisted {
    Trouble(Trouble),
    /// The server's JSON-RPC error.
    Refused(String),
}

impl Listing {
    pub async fn fetch(session: &Session, publisher: &Publisher) -> Result<Self, Ending> {
        let declared = &session.peer.capabilities;
        let others = [
            ("resources/list", declared.resources.is_some()),
            ("resources/templates/list", declared.resources.is_some()),
            ("prompts/list", declared.prompts.is_some()),
        ];
        let others =
            others.into_iter().filter(|(_, is_declared)| *is_declared).map(|(method, _)| first_page(session, method));
        let (tools, others) = tokio::join!(tools(session, &publisher.component), join_all(others));
        let lists: Vec<_> = tools?.into_iter().chain(others.into_iter().flatten()).collect();
        let (published, approval) = publisher.publish(&lists).await.map_err(|fault| Ending::failure(fault.message))?;
        let routes = published.routes.into_iter().map(|route| (route.name.clone(), Arc::new(route)));
        Ok(Self { spec: published.spec.into(), routes: routes.collect(), approval })
    }
}

async fn tools(session: &Session, component: &Component) -> Result<Option<Pages>, Ending> {
    let listing = pages(session, component, "tools/list");
    if session.peer.capabilities.tools.is_none() {
        // Some servers have tools without saying so.
        return match timeout(OPTIONAL_TIME, listing).await {
            Ok(Err(Unlisted::Trouble(trouble @ (Trouble::NeedsLogin(_) | Trouble::NeedsScope { .. })))) => {
                Err(trouble.into())
            }
            outcome => Ok(outcome.ok().and_then(Result::ok)),
        };
    }
    match listing.await {
        Ok(pages) => Ok(Some(pages)),
        Err(Unlisted::Trouble(trouble)) => Err(trouble.into()),
        Err(Unlisted::Refused(error)) => Err(Ending::failure(format!("it did not list its tools: {}", clip(&error)))),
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

pub async fn pages(session: &Session, component: &Component, method: &str) -> Result<Pages, Unlisted> {
    let (mut results, mut asked, mut bytes) = (Vec::new(), vec![String::new()], 0);
    while let Some(members) = asked.get(results.len()) {
        let page = session.ask(method, members).await.map_err(Unlisted::Trouble)?.map_err(Unlisted::Refused)?;
        bytes += page.len();
        if bytes > MAX_MESSAGE_BYTES || results.len() == MAX_PAGES {
            return Err(Unlisted::Trouble(Trouble::TooLarge));
        }
        let next = component.next_page(&page).await.map_err(|_| Unlisted::Trouble(Trouble::TooLarge))?;
        // A server that ignores cursors gives the same one each time.
        asked.extend(next.filter(|next| !asked.contains(next)));
        results.push(page);
    }
    Ok(Pages { method: method.into(), results })
}
