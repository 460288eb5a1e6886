//! Reads what the config says of people. A key that is not understood is refused, since it may be a mistyped restriction.

use std::collections::BTreeMap;

use mcpo_tools_shared::{
    Code, Error, Result,
    rules::{Identity, Team},
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    file::Config,
    spelling,
    strings::{Object, items, members},
};
use crate::{json::Json, text::quote};

pub const GROUPS: &str = "groups";
pub const TOOLSETS: &str = "toolsets";
const KEYS: &str = "issuer audience header secret key clientId clientSecret nameClaim groupsClaim scopes \
    members claims allowTools denyTools readOnly approver tools search";
/// One text stands for a list of one in these.
const LISTS: [&str; 6] = ["scopes", "members", "claims", "allowTools", "denyTools", "tools"];

pub fn read(config: &Config) -> Result<Team> {
    let value = |json: Option<Json>| {
        let parsed = json.map(Json::to_value).transpose();
        parsed
            .map(Option::unwrap_or_default)
            .map_err(|error| invalid(&format!("words on people cannot be read: {error}")))
    };
    let of_gateway = |key| value(config.section("gateway").and_then(|section| spelling::get(section, key)));
    let public_url = match of_gateway("publicUrl")? {
        Value::Null => None,
        Value::String(url) if is_web_address(url.trim()) => Some(url.trim().trim_end_matches('/').into()),
        _ => return Err(invalid("gateway.publicUrl must be an http:// or https:// address with no query")),
    };
    let listed = of_gateway("identity")?;
    let listed = if listed.is_array() {
        Vec::from_iter(items(&listed))
    } else {
        Vec::from_iter(Some(&listed).filter(|one| !one.is_null()))
    };
    let mut team = Team {
        public_url,
        identities: listed.into_iter().map(|identity| typed(identity, "gateway.identity")).collect::<Result<_>>()?,
        groups: by_name(&value(config.section(GROUPS))?, GROUPS)?,
        toolsets: by_name(&value(config.section(TOOLSETS))?, TOOLSETS)?,
    };
    for identity in &mut team.identities {
        complete(identity, team.public_url.as_deref())
            .map_err(|fault| invalid(&format!("gateway.identity {fault}")))?;
    }
    match team
        .toolsets
        .keys()
        .find(|name| name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)))
    {
        Some(name) => Err(invalid(&format!("toolset {} must be named with letters, digits, _ and -", quote(name)))),
        None => Ok(team),
    }
}

fn invalid(fault: &str) -> Error {
    Code::ConfigInvalidJson.because(format!("the config's {fault}"))
}

fn is_web_address(text: &str) -> bool {
    let is_plain = !text.contains(['?', '#', '"', '\\', '@']);
    is_plain && text.parse::<http::Uri>().is_ok_and(|uri| matches!(uri.scheme_str(), Some("http" | "https")))
}

fn by_name<T: DeserializeOwned>(section: &Value, place: &str) -> Result<BTreeMap<String, T>> {
    if !section.is_null() && !section.is_object() {
        return Err(invalid(&format!("{place} must be an object")));
    }
    members(section)
        .map(|(name, value)| Ok((name.clone(), typed(value, &quote(&format!("{place}.{name}")))?)))
        .collect()
}

fn typed<T: DeserializeOwned>(given: &Value, place: &str) -> Result<T> {
    if !given.is_object() {
        return Err(invalid(&format!("{place} must be an object")));
    }
    let mut object = Object::new();
    for (key, value) in members(given).filter(|(_, value)| !value.is_null()) {
        let key = KEYS.split_whitespace().find(|known| spelling::is_same(key, known)).unwrap_or(key);
        let value = if value.is_string() && LISTS.contains(&key) { vec![value.clone()].into() } else { value.clone() };
        if object.insert(key.into(), value).is_some() {
            return Err(invalid(&format!("{place} has {key} in two spellings: keep one")));
        }
    }
    serde_json::from_value(object.into()).map_err(|error| invalid(&format!("{place} is not valid: {error}")))
}

/// Fills in the default audience. The error is what is wrong.
fn complete(identity: &mut Identity, public_url: Option<&str>) -> Result<(), &'static str> {
    let is_provider = identity.header.is_none();
    if is_provider && identity.audience.is_none() {
        identity.audience = Some(public_url.ok_or("needs an audience, or gateway.publicUrl to stand for it")?.into());
    }
    let is_header =
        |name: &String| name.parse::<http::HeaderName>().is_ok_and(|name| name != http::header::AUTHORIZATION);
    Err(match identity {
        Identity { secret: None, issuer, .. } if !is_web_address(issuer) => {
            "needs a secret, or an issuer that is an address"
        }
        Identity { header: Some(name), .. } if !is_header(name) => {
            "must have a header's name, other than Authorization, as its header"
        }
        Identity { secret: None, audience: None, .. } => "needs an audience, since its issuer signs for others too",
        Identity { secret: Some(_), .. } | Identity { key: Some(_), .. } if is_provider => {
            "takes a secret or a key only with a header"
        }
        Identity { client_id: Some(_), .. } if !is_provider => "takes a clientId only with no header",
        Identity { client_id: Some(_), .. } if public_url.is_none() => {
            "needs gateway.publicUrl, to which a sign-in returns"
        }
        _ => return Ok(()),
    })
}
