//! The check of `Host` and `Origin`, which keeps a page elsewhere from reaching `/@mcp/` through a browser.

use std::net::IpAddr;

use http::{HeaderMap, header};
use url::Url;

/// The names and origins that are accepted beside this machine's own.
#[derive(Clone, Default, clap::Args)]
pub struct Allowed {
    /// Also accept this Host header at /@mcp/, such as a load balancer's name
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    /// Also accept this browser Origin there
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
}

impl Allowed {
    /// A page that rebinds its own name to this machine still sends that name, and never a bare address.
    pub fn admits(&self, headers: &HeaderMap) -> bool {
        let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let host_of = |address: &str| Some(Url::parse(address).ok()?.host_str()?.trim_matches(['[', ']']).to_owned());
        let given = text(header::HOST).unwrap_or_default();
        let is_our_host = host_of(&format!("http://{given}")).is_some_and(|host| {
            let is_listed = |listed: &String| listed.eq_ignore_ascii_case(&host) || listed.eq_ignore_ascii_case(given);
            host == "localhost" || host.parse::<IpAddr>().is_ok() || self.allow_host.iter().any(is_listed)
        });
        let is_local =
            |host: String| host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        let is_our_origin = |origin: &str| {
            host_of(origin).is_some_and(is_local)
                || self.allow_origin.iter().any(|listed| listed.trim_end_matches('/') == origin)
        };
        is_our_host && text(header::ORIGIN).is_none_or(is_our_origin)
    }
}
