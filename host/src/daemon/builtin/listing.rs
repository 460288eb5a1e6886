//! A server's tools as they were last listed.

use std::{collections::HashMap, sync::Arc, time::Duration};

use bytes::Bytes;
use tokio::time::timeout;

use super::{message::MAX_MESSAGE_BYTES, session::Session, trouble::Trouble};
use crate::{
    sandbox::Component,
    seam::{About, Route},
    text::clip,
};

const MAX_PAGES: usize = 10_000;
/// Some servers have tools without saying so. One that has none need not answer a request for them.
const UNDECLARED_TIME: Duration = Duration::from_secs(3);

pub struct Listing {
    pub spec: Bytes,
    pub routes: HashMap<String, Arc<Route>>,
}

impl Listing {
    pub async fn fetch(session: &Session, component: &Component, about: &About) -> Result<Self, String> {
        let pages = match session.peer.capabilities.tools {
            Some(_) => pages(session, component).await?,
            None => {
                timeout(UNDECLARED_TIME, pages(session, component)).await.ok().and_then(Result::ok).unwrap_or_default()
            }
        };
        let published = component.publish(about, &pages).await.map_err(|fault| fault.message)?;
        let routes = published.routes.into_iter().map(|route| (route.name.clone(), Arc::new(route)));
        Ok(Self { spec: published.spec.into(), routes: routes.collect() })
    }
}

async fn pages(session: &Session, component: &Component) -> Result<Vec<String>, String> {
    let (mut pages, mut asked, mut bytes) = (Vec::new(), vec![String::new()], 0);
    while let Some(members) = asked.get(pages.len()) {
        let answer = session.ask("tools/list", members).await.map_err(|trouble| trouble.to_string())?;
        let page = answer.map_err(|error| format!("it did not list its tools: {}", clip(&error)))?;
        bytes += page.len();
        if bytes > MAX_MESSAGE_BYTES {
            return Err(Trouble::TooLarge.to_string());
        }
        if pages.len() == MAX_PAGES {
            return Err(format!("its list of tools is over the limit of {MAX_PAGES} pages"));
        }
        // A server that ignores cursors gives the same one each time.
        let next = component.next_page(&page).await.map_err(|fault| fault.message)?;
        asked.extend(next.filter(|next| !asked.contains(next)));
        pages.push(page);
    }
    Ok(pages)
}
