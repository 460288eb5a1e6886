//! From the pages of a server's tool list to its spec.

use std::collections::BTreeSet;

use super::{generated, request::CALL_TOOL};
use crate::{
    catalog::{
        self,
        pins::{self, Definitions},
    },
    internal::{About, Listing, Pages, RouteAction},
    json::Json,
};

/// The members that ask for the page after this one.
pub fn next_page(page: &str) -> Option<String> {
    let cursor = Json::parse(page).ok()?.get("nextCursor")?;
    (cursor.as_str() != "null").then(|| format!(r#""cursor":{}"#, cursor.as_str()))
}

/// A server's own tool wins over a generated one of the same name.
pub fn publish(about: &About, lists: &[Pages], approved: Option<&[String]>) -> Listing {
    let own = || generated::items(lists, "tools/list", "tools");
    let definitions = pins::write(own());
    let mut changed = BTreeSet::new();
    if let Some(approved) = approved {
        let seen = Definitions::read(&definitions);
        changed.extend(seen.changed_from(&Definitions::read_all(approved)).map(|(name, ..)| name.to_owned()));
    }

    let generated = generated::tools(lists);
    let generated = generated.iter().filter_map(|(tool, action)| Some((Json::parse(tool).ok()?, action.clone())));
    let own = own().map(|tool| (tool, RouteAction::Request(CALL_TOOL.into())));
    let (spec, routes) = catalog::publish::publish(about, own.chain(generated), |name| changed.contains(name));
    Listing { spec, ttl_ms: ttl_ms(lists), routes, definitions }
}

/// The shortest that any page of tools gives.
fn ttl_ms(lists: &[Pages]) -> Option<u64> {
    let pages = lists.iter().filter(|list| list.method == "tools/list").flat_map(|list| &list.results);
    pages
        .filter(|page| page.contains("ttlMs"))
        .filter_map(|page| Json::parse(page).ok()?.get("ttlMs")?.as_str().parse().ok())
        .min()
}
