//! The check of `Host` and `Origin`, which keeps a page elsewhere from reaching a server here through a browser.

use std::net::IpAddr;

use http::{HeaderMap, header, uri::Authority};
use url::Url;

/// What a request that fails the check is told.
pub const REFUSAL: &str = "This Host or Origin needs --allow-host or --allow-origin";

/// The hosts and origins that are accepted beside those of loopback.
#[derive(Clone, Default)]
pub struct Allowed {
    hosts: Vec<String>,
    origins: Vec<String>,
    address: Option<IpAddr>,
}

impl Allowed {
    /// A host without a port matches any port. An origin matches any port only if it ends in `:*`.
    pub fn new(hosts: Vec<String>, origins: Vec<String>) -> Self {
        Self { hosts, origins, address: None }
    }

    /// Also accepts the address that is listened on as a `Host`. `0.0.0.0` and `::` stand for any address: a page that
    /// rebinds its own name to this machine still sends that name, and never a bare address.
    pub fn with_address(self, address: IpAddr) -> Self {
        Self { address: Some(address), ..self }
    }

    /// Also accepts the host and the origin of this address.
    pub fn with_url(mut self, url: &Url) -> Self {
        self.hosts.extend(url.host_str().map(String::from));
        self.origins.push(url.origin().ascii_serialization());
        self
    }

    /// A request needs a `Host`. Only a browser sends an `Origin`.
    pub fn admits(&self, headers: &HeaderMap) -> bool {
        let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        text(header::HOST).is_some_and(|host| self.admits_host(host))
            && text(header::ORIGIN).is_none_or(|origin| self.admits_origin(origin))
    }

    fn admits_host(&self, given: &str) -> bool {
        let Some(authority) = given.parse::<Authority>().ok().filter(|_| !given.contains('@')) else { return false };
        let host = without_brackets(authority.host());
        let is_listened_on = |address: IpAddr| self.address.is_some_and(|own| own.is_unspecified() || own == address);
        let is_listed =
            |listed: &String| listed.eq_ignore_ascii_case(given) || without_brackets(listed).eq_ignore_ascii_case(host);
        is_loopback(host) || host.parse().is_ok_and(is_listened_on) || self.hosts.iter().any(is_listed)
    }

    fn admits_origin(&self, given: &str) -> bool {
        let is_local = Url::parse(given)
            .is_ok_and(|url| ["http", "https"].contains(&url.scheme()) && url.host_str().is_some_and(is_loopback));
        is_local || self.origins.iter().any(|listed| is_same_origin(listed.trim_end_matches('/'), given))
    }
}

fn is_same_origin(listed: &str, given: &str) -> bool {
    let any_port = listed.strip_suffix(":*");
    match (Url::parse(any_port.unwrap_or(listed)), Url::parse(given)) {
        (Ok(listed), Ok(given)) => {
            listed.scheme() == given.scheme()
                && listed.host() == given.host()
                && (any_port.is_some() || listed.port() == given.port())
        }
        // The origin of a sandboxed page is `null`.
        _ => listed == "null" && given == "null",
    }
}

fn without_brackets(host: &str) -> &str {
    host.trim_matches(['[', ']'])
}

fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || without_brackets(host).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_loopback_listed_or_listened_on() {
        let allowed = Allowed::new(vec!["a.example".into(), "b.example:81".into()], Vec::new());
        for host in ["LOCALHOST:1", "127.0.0.1", "[::1]:1", "A.example:443", "b.example:81"] {
            assert!(allowed.admits_host(host), "{host}");
        }
        for host in ["", "localhost.example", "x@localhost", "b.example:82", "192.0.2.1"] {
            assert!(!allowed.admits_host(host), "{host}");
        }
        assert!(!allowed.admits(&HeaderMap::new()));

        let on_one = allowed.clone().with_address([192, 0, 2, 1].into());
        assert!(on_one.admits_host("192.0.2.1:1") && !on_one.admits_host("192.0.2.2:1"));
        let on_all = allowed.with_address([0, 0, 0, 0].into());
        assert!(on_all.admits_host("192.0.2.2:1") && !on_all.admits_host("c.example"));
    }

    #[test]
    fn an_origin_is_a_loopback_page_or_listed_with_its_port() {
        let allowed = Allowed::new(Vec::new(), vec!["https://a.example:443/".into(), "http://b.example:*".into()]);
        for origin in ["http://localhost:1", "https://[::1]", "https://a.example", "http://b.example:81"] {
            assert!(allowed.admits_origin(origin), "{origin}");
        }
        for origin in ["", "null", "app://localhost", "http://a.example", "https://a.example:81", "https://b.example"] {
            assert!(!allowed.admits_origin(origin), "{origin}");
        }
    }
}
