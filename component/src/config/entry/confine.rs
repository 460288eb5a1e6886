//! An entry's `confine`.

use std::{net::IpAddr, path::Path};

use mcpo_tools_shared::Result;
use serde_json::{Value, json};

use crate::{
    config::strings::{invalid, items},
    internal::{HostRule, Refusal, Widened},
    text::quote,
};

const SHAPE: &str = r#"confine must be true, or like {"project": true, "read": [paths], "write": [paths], "network": false or [hosts]}"#;
pub const KEYS: [&str; 4] = ["project", "read", "write", "network"];
const MAX_HOSTS: usize = 1000;
const WEB_PORTS: [u16; 2] = [80, 443];

#[derive(Default)]
pub struct Rules {
    /// Whether the server may write its caller's project.
    pub project: bool,
    pub read: Vec<String>,
    pub write: Vec<String>,
    /// `None` for the whole network.
    pub hosts: Option<Vec<HostRule>>,
}

pub fn is_asked_for(entry: &Value) -> bool {
    !is_off(&entry["confine"])
}

fn is_off(confine: &Value) -> bool {
    matches!(confine, Value::Null | Value::Bool(false))
}

/// The rules of an entry. `None` if it is not confined.
pub fn read(entry: &Value) -> Result<Option<Rules>> {
    parse(&entry["confine"])
}

/// A misspelt rule is refused, so that it is not taken for no rule.
pub fn parse(confine: &Value) -> Result<Option<Rules>> {
    if is_off(confine) {
        return Ok(None);
    }
    let mut rules = Rules::default();
    if confine != true {
        for (key, value) in confine.as_object().ok_or_else(|| invalid(SHAPE))? {
            match (key.as_str(), value) {
                ("project", _) => rules.project = value.as_bool().ok_or_else(|| invalid(SHAPE))?,
                ("read", _) => rules.read = texts(value)?,
                ("write", _) => rules.write = texts(value)?,
                ("network", Value::Bool(is_open)) => rules.hosts = (!is_open).then(Vec::new),
                ("network", _) => rules.hosts = Some(hosts(&texts(value)?)?),
                _ => return Err(invalid(format!("{SHAPE}, and has the unknown key {}", quote(key)))),
            }
        }
    }
    Ok(Some(rules))
}

fn texts(list: &Value) -> Result<Vec<String>> {
    let text = |item: &Value| item.as_str().filter(|text| !text.is_empty() && !text.contains('\0')).map(String::from);
    list.as_array().and_then(|list| list.iter().map(text).collect()).ok_or_else(|| invalid(SHAPE))
}

/// A host with a variable in it is skipped here, and is read after the variable has been expanded.
fn hosts(listed: &[String]) -> Result<Vec<HostRule>> {
    if listed.len() > MAX_HOSTS {
        return Err(invalid(format!("confine.network is over the limit of {MAX_HOSTS} hosts")));
    }
    let refusal = |text: &str| {
        let forms = "api.example.com, *.example.com:8443, 127.0.0.1:5432 or [::1]:80";
        invalid(format!("confine.network lists {}, which is not like {forms}", quote(text)))
    };
    listed.iter().filter(|text| !text.contains("${")).map(|text| host_rule(text).ok_or_else(|| refusal(text))).collect()
}

fn host_rule(text: &str) -> Option<HostRule> {
    let text = text.trim().to_ascii_lowercase();
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if !host.contains(':') || host.ends_with(']') => {
            (host, Some(port.parse().ok().filter(|port| *port > 0)?))
        }
        _ => (text.as_str(), None),
    };
    if let Ok(address) = host.trim_matches(['[', ']']).parse::<IpAddr>() {
        return Some(HostRule { host: address.to_string(), port });
    }
    let host = host.strip_suffix('.').unwrap_or(host);
    let labels: Vec<_> = host.strip_prefix("*.").unwrap_or(host).split('.').collect();
    let is_label = |label: &&str| {
        (1..64).contains(&label.len()) && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    // A resolver reads `127.1` and `0x7f000001` as addresses.
    let is_name = labels.iter().all(is_label) && !labels.last()?.starts_with(|c: char| c.is_ascii_digit());
    is_name.then(|| HostRule { host: host.into(), port })
}

pub fn spell(HostRule { host, port }: &HostRule) -> String {
    match port {
        Some(port) if host.contains(':') => format!("[{host}]:{port}"),
        Some(port) => format!("{host}:{port}"),
        None => host.clone(),
    }
}

fn covers(listed: &HostRule, wanted: &HostRule) -> bool {
    let has_host = listed.host.strip_prefix('*').map_or(listed.host == wanted.host, |end| wanted.host.ends_with(end));
    has_host && wanted.port.is_none_or(|port| listed.port.map_or(WEB_PORTS.contains(&port), |own| own == port))
}

/// Adds the paths and hosts that a server was refused to its `confine`.
pub fn widen(confine: &str, mut refusals: Vec<Refusal>) -> Result<Widened> {
    let mut confine: Value = serde_json::from_str(confine).map_err(|_| invalid(SHAPE))?;
    let Rules { mut read, mut write, mut hosts, .. } = parse(&confine)?.unwrap_or_default();
    // A host with a variable in it is not among the rules.
    let mut listed_hosts = Vec::from_iter(items(&confine["network"]).cloned());
    // A path that may be written may be read, and a folder covers what it holds.
    refusals.sort_by(|a, b| (a.key != "write", &a.key, &a.target).cmp(&(b.key != "write", &b.key, &b.target)));
    refusals.retain(|Refusal { key, target }| {
        let is_in = |paths: &[String]| paths.iter().any(|path| Path::new(target).starts_with(path));
        match (key.as_str(), host_rule(target), &mut hosts) {
            ("write", ..) if !is_in(&write) => write.push(target.clone()),
            ("read", ..) if !is_in(&write) && !is_in(&read) => read.push(target.clone()),
            ("network", Some(rule), Some(hosts)) if !hosts.iter().any(|listed| covers(listed, &rule)) => {
                listed_hosts.push(spell(&rule).into());
                hosts.push(rule);
            }
            ("network", None, Some(_)) if target == "*" => hosts = None,
            _ => return false,
        }
        true
    });
    let network =
        if hosts.is_some() && !listed_hosts.is_empty() { listed_hosts.into() } else { json!(hosts.is_none()) };
    if !confine.is_object() {
        confine = json!({});
    }
    confine["read"] = read.into();
    confine["write"] = write.into();
    confine["network"] = network;
    Ok(Widened { refusals, confine: confine.to_string() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_read_as_users_type_it() {
        let cases = [
            (" API.Example.com. ", "api.example.com"),
            ("*.example.com:8443", "*.example.com:8443"),
            ("[0:0::1]:80", "[::1]:80"),
            ("::1", "::1"),
            ("127.0.0.1:5432", "127.0.0.1:5432"),
        ];
        for (typed, read) in cases {
            assert_eq!(host_rule(typed).as_ref().map(spell).as_deref(), Some(read));
        }
    }

    #[test]
    fn what_is_no_host_is_refused() {
        for typed in
            ["*", "*.", "a.*.com", "https://a.com", "a.com/x", "a.com:0", "a.com:x", "127.1", "10.0.0.0/8", "a..b"]
        {
            assert!(host_rule(typed).is_none(), "{typed}");
        }
    }
}
