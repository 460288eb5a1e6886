//! The hosts that the download of an agent's entry may reach: the indexes, and those on which they keep their files.

use std::time::Duration;

use http::header::{ACCEPT, LOCATION};
use mcpo_tools_http::Peer;
use mcpo_tools_os::confinement::HostRule;
use mcpo_tools_runtime::internal::{Download, IndexSettings};
use reqwest::{RequestBuilder, Response};
use url::Url;

use crate::{confine::network::rules_for_index, context::GatewayContext};

/// Where each runner downloads from when it is told nothing else.
const NPM_INDEX: [&str; 1] = ["https://registry.npmjs.org"];
const PYTHON_INDEX: [&str; 2] = ["https://pypi.org", "https://files.pythonhosted.org"];
const REQUEST_TIME: Duration = Duration::from_secs(20);
const MAX_PAGE_BYTES: usize = 4 << 20;

pub async fn hosts(context: &GatewayContext, download: &Download, settings: &IndexSettings) -> Vec<HostRule> {
    let mut addresses = Vec::from_iter(settings.default_index.iter().chain(&settings.extra_indexes).cloned());
    if settings.default_index.is_none() {
        addresses
            .extend(if download.is_npm { &NPM_INDEX[..] } else { &PYTHON_INDEX }.iter().map(|url| url.to_string()));
    }
    for index in indexes_for(download, settings) {
        let links = file_links(context, download, index).await.unwrap_or_default();
        for link in &links {
            addresses.extend(redirection_of(context, link).await.into_iter().chain([link.clone()]));
        }
        if !links.is_empty() {
            break;
        }
    }
    rules_for_index(&addresses).await
}

/// The user's indexes that the package manager would ask for this package, in its order. No other may learn the name.
fn indexes_for<'a>(download: &Download, settings: &'a IndexSettings) -> Vec<&'a str> {
    let default = settings.default_index.as_deref();
    if !download.is_npm {
        return settings.extra_indexes.iter().map(String::as_str).chain(default).collect();
    }
    let key = format!("{}:registry", download.name.iter().flat_map(|name| name.split('/')).next().unwrap_or_default());
    let in_file = settings.file.lines().filter_map(|line| line.split_once('='));
    let given = in_file.chain(settings.variables.iter().map(|(name, value)| (name.as_str(), value.as_str())));
    Vec::from_iter(given.filter(|(name, _)| name.ends_with(&key)).map(|(_, index)| index).next_back().or(default))
}

fn get(context: &GatewayContext, url: &str) -> Option<RequestBuilder> {
    let url = Url::parse(url).ok()?;
    Some(context.http.get(&url, REQUEST_TIME, Peer::Service).ok()?.get(url).timeout(REQUEST_TIME))
}

async fn file_links(context: &GatewayContext, download: &Download, index: &str) -> Option<Vec<String>> {
    let name = download.name.as_ref()?;
    let (path, media_type) = match download.is_npm {
        true => (name.replace('/', "%2f"), "application/vnd.npm.install-v1+json, application/json"),
        false => (format!("{}/", name.to_lowercase().replace(['_', '.'], "-")), "text/html"),
    };
    let request = get(context, &format!("{}/{path}", index.trim_end_matches('/')))?.header(ACCEPT, media_type);
    let mut response = request.send().await.ok()?;
    let moved_to = target_of(&response);
    let mut page = Vec::new();
    while page.len() < MAX_PAGE_BYTES
        && let Some(chunk) = response.chunk().await.ok()?
    {
        page.extend(chunk);
    }
    Some(context.component.file_links(&page).await.ok()?.into_iter().chain(moved_to).collect())
}

async fn redirection_of(context: &GatewayContext, link: &str) -> Option<String> {
    target_of(&get(context, link)?.send().await.ok()?)
}

fn target_of(response: &Response) -> Option<String> {
    Some(response.url().join(response.headers().get(LOCATION)?.to_str().ok()?).ok()?.into())
}
