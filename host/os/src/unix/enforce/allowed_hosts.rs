//! Which names and addresses a list of hosts allows. Nothing here touches the network.

use std::net::{IpAddr, SocketAddr};

use crate::{addresses::is_public, confinement::HostRule};

pub struct AllowedHosts(pub Vec<HostRule>);

impl AllowedHosts {
    pub fn has_name(&self, name: &str) -> bool {
        self.0.iter().any(|rule| covers(rule, name))
    }

    pub fn has_address(&self, address: SocketAddr) -> bool {
        let is_same = |rule: &HostRule| rule.host.parse().is_ok_and(|ip: IpAddr| ip.to_canonical() == address.ip());
        self.on_port(address.port()).any(is_same)
    }

    /// Whether a name that has led to the address allows it. Whoever owns the name could point it anywhere.
    pub fn leads_to(&self, name: &str, address: SocketAddr) -> bool {
        is_public(address.ip()) && self.on_port(address.port()).any(|rule| covers(rule, name))
    }

    /// The allowed host names on this port that can be looked up, which excludes wildcards.
    pub fn names_on_port(&self, port: u16) -> impl Iterator<Item = &str> {
        self.on_port(port).map(|rule| rule.host.as_str()).filter(|host| !host.starts_with('*') && self.has_name(host))
    }

    fn on_port(&self, port: u16) -> impl Iterator<Item = &HostRule> {
        self.0.iter().filter(move |rule| rule.ports.contains(&port))
    }
}

fn covers(rule: &HostRule, name: &str) -> bool {
    match rule.host.strip_prefix('*') {
        Some(ending) => name.len() > ending.len() && name.ends_with(ending),
        None => rule.host == name && name.parse::<IpAddr>().is_err(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts() -> AllowedHosts {
        let rules = [("api.example.com", 443), ("*.example.org", 8443), ("10.0.0.5", 5432), ("::1", 80)];
        AllowedHosts(rules.map(|(host, port)| HostRule { host: host.into(), ports: vec![port] }).into())
    }

    #[test]
    fn a_name_matches_whole_labels() {
        for name in ["api.example.com", "a.example.org", "a.b.example.org"] {
            assert!(hosts().has_name(name), "{name}");
        }
        for name in
            ["example.org", ".example.org", "badexample.org", "x.api.example.com", "api.example.com.x", "10.0.0.5"]
        {
            assert!(!hosts().has_name(name), "{name}");
        }
    }

    #[test]
    fn a_listed_name_leads_only_to_a_public_address_on_its_own_port() {
        let leads = |address: &str| hosts().leads_to("api.example.com", address.parse().unwrap());
        assert!(leads("203.0.113.7:443") && leads("[2001:db8::7]:443") && leads("[64:ff9b::cb00:7107]:443"));
        assert!(!leads("203.0.113.7:8443"));
        let inner = "0.0.0.0 127.9.9.9 10.0.0.5 172.31.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255 \
            [::] [::1] [fe80::1] [fd00::1] [ff02::1] [::ffff:127.0.0.1] [64:ff9b::a00:5] [2002:7f00:1::] [::127.0.0.1]";
        for address in inner.split_whitespace() {
            assert!(!leads(&format!("{address}:443")), "{address}");
        }
    }

    #[test]
    fn a_listed_address_counts_only_with_its_port() {
        let has = |address: &str| hosts().has_address(address.parse().unwrap());
        assert!(has("10.0.0.5:5432") && has("[::1]:80"));
        assert!(!has("10.0.0.5:443") && !has("10.0.0.6:5432"));
    }
}
