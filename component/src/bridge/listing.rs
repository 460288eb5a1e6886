//! From the pages of a server's tool list to its spec.

use crate::{
    catalog,
    json::Json,
    seam::{About, Listing},
};

/// The members that ask for the page after this one.
pub fn next_page(page: &str) -> Option<String> {
    let cursor = Json::parse(page).ok()?.get("nextCursor")?;
    // Some servers end with an empty cursor, and would answer that with the first page.
    (!["null", "\"\""].contains(&cursor.as_str())).then(|| format!(r#""cursor":{}"#, cursor.as_str()))
}

/// `pages` are the results of `tools/list`.
pub fn publish(about: &About, pages: &[String]) -> Listing {
    let lists = pages.iter().filter_map(|page| Json::parse(page).ok()?.get("tools"));
    catalog::publish::publish(about, lists.flat_map(Json::children).map(|tool| tool.value))
}
