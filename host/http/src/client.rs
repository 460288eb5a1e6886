//! The HTTP client, for gateways, remote servers and the registry alike.

use std::{
    collections::HashMap,
    error::Error,
    net::{IpAddr, SocketAddr},
    sync::{Mutex, PoisonError},
    time::Duration,
};

use http::{HeaderMap, HeaderValue, StatusCode, header::ACCEPT_ENCODING};
use reqwest::{Client, ClientBuilder, redirect};
use url::Url;

use crate::trust::tls_config;

/// mcpo closes a connection that has idled for 5 s. A POST sent at that moment would fail, and may not
/// be sent again, so ours are dropped well before.
pub const IDLE_TIME: Duration = Duration::from_secs(3);
const MAX_REDIRECTS: usize = 5;

#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub enum Peer {
    /// A gateway or a registry. No redirect is followed, since the request has our key.
    Service,
    /// A remote server. Its headers may be secrets, so a redirect is followed only within the origin, and only if it
    /// keeps the method.
    McpServer,
}

/// What reqwest fixes when a client is built.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
struct ClientKey {
    is_https: bool,
    is_local: bool,
    connect_time: Duration,
    peer: Peer,
}

/// Each is built at its first use, and has a pool of connections.
#[derive(Default)]
pub struct Clients(Mutex<HashMap<ClientKey, Client>>);

impl Clients {
    /// A client for the origin of `url`.
    pub fn get(&self, url: &Url, connect_time: Duration, peer: Peer) -> reqwest::Result<Client> {
        let key = ClientKey { is_https: url.scheme() == "https", is_local: is_local(url), connect_time, peer };
        let mut clients = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = clients.get(&key) {
            return Ok(client.clone());
        }
        let client = builder(key).build()?;
        clients.insert(key, client.clone());
        Ok(client)
    }
}

/// A client that connects to the host of `url` only at these addresses, which its caller has checked. It follows no
/// redirect. With no addresses, it leaves the name to a proxy.
pub fn pinned_client(url: &Url, addresses: &[IpAddr], connect_time: Duration) -> reqwest::Result<Client> {
    let key =
        ClientKey { is_https: url.scheme() == "https", is_local: is_local(url), connect_time, peer: Peer::Service };
    let addresses = Vec::from_iter(addresses.iter().map(|address| SocketAddr::new(*address, 0)));
    builder(key).resolve_to_addrs(url.host_str().unwrap_or_default(), &addresses).build()
}

fn builder(key: ClientKey) -> ClientBuilder {
    let redirects = match key.peer {
        Peer::Service => redirect::Policy::none(),
        Peer::McpServer => redirect::Policy::custom(within_origin),
    };
    let builder = Client::builder()
        .tls_backend_preconfigured(tls_config(key.is_https))
        .user_agent(concat!("mcpo-tools/", env!("CARGO_PKG_VERSION")))
        // Compression would hold back the events of a stream. A reply that is compressed all the same is decoded.
        .default_headers(HeaderMap::from_iter([(ACCEPT_ENCODING, HeaderValue::from_static("identity"))]))
        .connect_timeout(key.connect_time)
        .pool_idle_timeout(IDLE_TIME)
        .redirect(redirects)
        .referer(false);
    // A proxy would see the request's secrets, and its loopback is not this machine's.
    if key.is_local { builder.no_proxy() } else { builder }
}

fn within_origin(next: redirect::Attempt) -> redirect::Action {
    let keeps_method = [StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT].contains(&next.status());
    let stays = next.previous().first().is_some_and(|first| first.origin() == next.url().origin());
    if keeps_method && stays && next.previous().len() <= MAX_REDIRECTS { next.follow() } else { next.stop() }
}

fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_own = |address: IpAddr| address.to_canonical().is_loopback() || address.is_unspecified();
    host == "localhost" || host.ends_with(".localhost") || host.parse().is_ok_and(is_own)
}

/// The outermost error quotes the URL, which can hold a secret.
pub fn innermost_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    causes.last().map_or("no reason was given".into(), ToString::to_string)
}
