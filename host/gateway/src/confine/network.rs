//! The hosts that a confined server gets, and those of its download.

use mcpo_tools_os::confinement::HostRule;
use mcpo_tools_runtime::internal;
use mcpo_tools_shared::{Code, Error};
use tokio::net::lookup_host;
use url::Url;

const WEB_PORTS: [u16; 2] = [80, 443];

type Variables = [(String, String)];

pub fn rules(listed: &[internal::HostRule]) -> Vec<HostRule> {
    let rule = |internal::HostRule { host, port }: &internal::HostRule| HostRule {
        host: host.clone(),
        ports: port.map_or(WEB_PORTS.into(), |port| vec![port]),
    };
    listed.iter().map(rule).collect()
}

pub fn is_proxy_variable(name: &str) -> bool {
    ["http_proxy", "https_proxy", "all_proxy"].contains(&name.to_lowercase().as_str())
}

fn rule_of(address: &str) -> Option<HostRule> {
    let url = Url::parse(&if address.contains("://") { address.into() } else { format!("http://{address}") }).ok()?;
    let host = url.host_str()?.trim_matches(['[', ']']).into();
    Some(HostRule { host, ports: url.port_or_known_default().into_iter().collect() })
}

/// A proxy would take the server anywhere.
pub fn refuse_proxies(hosts: &[HostRule], inherited: &Variables, own: &Variables) -> Result<(), Error> {
    let is_listed = |proxy: HostRule| {
        let is_local = |host: &str| ["localhost", "127.0.0.1", "::1"].contains(&host);
        let is_same = |host: &str| match host.strip_prefix('*') {
            Some(ending) => proxy.host.ends_with(ending),
            None => host == proxy.host || (is_local(host) && is_local(&proxy.host)),
        };
        hosts.iter().any(|rule| is_same(&rule.host) && proxy.ports.iter().all(|port| rule.ports.contains(port)))
    };
    let mut proxies = inherited.iter().chain(own).filter(|(name, _)| is_proxy_variable(name));
    match proxies.find(|(_, address)| rule_of(address).is_some_and(is_listed)) {
        Some((name, _)) => Err(Code::InvalidServerConfig.because(format!(
            "confine.network lists the proxy of {name}, through which it could reach any host. List the hosts \
             themselves, or set network to true"
        ))),
        None => Ok(()),
    }
}

/// The rules for addresses that the operator's own index has led to. Those may be private, as a mirror's are.
pub async fn rules_for_index(addresses: &[String]) -> Vec<HostRule> {
    let mut rules = Vec::new();
    for rule in addresses.iter().filter_map(|address| rule_of(address)) {
        let found = lookup_host((rule.host.clone(), 0)).await.into_iter().flatten();
        rules.extend(found.map(|address| HostRule { host: address.ip().to_string(), ports: rule.ports.clone() }));
        rules.push(rule);
    }
    rules
}
