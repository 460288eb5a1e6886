//! What a good token says of its person.

use mcpo_tools_shared::{
    Code, Error,
    people::{NAME_RULE, is_valid_name},
    rules::{Identity, Team},
};
use serde_json::Value;

pub struct Claimed {
    pub issuer: String,
    pub subject: String,
    /// In lower case, as an address is the same in any.
    pub name: String,
    /// Only those that some group of the config names, since a token may have thousands.
    pub groups: Vec<String>,
    /// In seconds since 1970.
    pub issued: Option<u64>,
}

/// A name with dots may also be a path, as Keycloak's `realm_access.roles` is.
fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |value, key| &value[key]))
}

impl Claimed {
    pub fn read(claims: &Value, identity: &Identity, team: &Team) -> Result<Self, Error> {
        let name_claim = identity.name_claim.as_deref().unwrap_or("email");
        let text = |name: &str| {
            let found = claim(claims, name).as_str().filter(|text| !text.is_empty());
            found.ok_or_else(|| Code::Forbidden.because(format!("it has no claim {name}")))
        };
        let name = text(name_claim)?;
        let is_unverified = claims["email_verified"] == false || claims["email_verified"] == "false";
        if is_unverified && claims["email"].as_str().is_some_and(|address| address.eq_ignore_ascii_case(name)) {
            return Err(Code::Forbidden.because("its issuer has not verified the address"));
        }
        if !is_valid_name(name) {
            return Err(Code::Forbidden.because(format!("its {name_claim} is unfit: {NAME_RULE}")));
        }
        let claimed = claim(claims, identity.groups_claim.as_deref().unwrap_or("groups"));
        let is_claimed = |group: &&String| {
            claimed == *group || claimed.as_array().is_some_and(|all| all.iter().any(|one| one == *group))
        };
        Ok(Self {
            issuer: identity.issuer.clone(),
            subject: text("sub")?.into(),
            name: name.to_ascii_lowercase(),
            groups: team.groups.values().flat_map(|group| &group.claims).filter(is_claimed).cloned().collect(),
            issued: claims["iat"].as_f64().map(|seconds| seconds as u64),
        })
    }
}
