//! From the pages of a server's tool list to its spec.

use super::{generated, request::CALL_TOOL};
use crate::{
    catalog,
    json::Json,
    seam::{About, Listing, Pages, RouteAction},
};

/// The members that ask for the page after this one.
pub fn next_page(page: &str) -> Option<String> {
    let cursor = Json::parse(page).ok()?.get("nextCursor")?;
    // Some servers end with an empty cursor, and would answer that with the first page.
    (!["null", "\"\""].contains(&cursor.as_str())).then(|| format!(r#""cursor":{}"#, cursor.as_str()))
}

/// A server's own tool wins over a generated one of the same name.
pub fn publish(about: &About, lists: &[Pages]) -> Listing {
    let own = generated::items(lists, "tools/list", "tools").map(|tool| (tool, RouteAction::Request(CALL_TOOL.into())));
    let generated = generated::tools(lists);
    let generated = generated.iter().filter_map(|(tool, action)| Some((Json::parse(tool).ok()?, action.clone())));
    catalog::publish::publish(about, own.chain(generated))
}
