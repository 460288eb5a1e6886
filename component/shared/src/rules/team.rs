//! What the config says of people: how they are recognised, their groups, and the toolsets.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Glob, Limits, Policy, Source};

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub struct Team {
    /// Where people reach the gateway, with no slash at the end.
    pub public_url: Option<String>,
    pub identities: Vec<Identity>,
    pub groups: BTreeMap<String, Group>,
    pub toolsets: BTreeMap<String, Toolset>,
}

/// An issuer of tokens that name people. Its secrets are as the config has them, and may hold `${…}`.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Identity {
    pub issuer: String,
    pub audience: Option<String>,
    /// The header in which a statement comes beside a key. With none, a token comes in place of a key.
    pub header: Option<String>,
    /// For tokens that are signed with a shared secret, and not with the issuer's published keys.
    pub secret: Option<String>,
    /// The named key that is made to carry statements.
    pub key: Option<String>,
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub name_claim: Option<String>,
    pub groups_claim: Option<String>,
    pub scopes: Option<Vec<String>>,
}

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Group {
    /// Globs over names, in any letter case.
    pub members: Vec<Glob>,
    pub claims: Vec<String>,
    /// `None` allows every tool, and an empty list none.
    pub allow_tools: Option<Vec<Glob>>,
    pub deny_tools: Vec<Glob>,
    pub read_only: bool,
    pub approver: Approver,
}

/// Who may allow a person's call.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Approver {
    /// The person, or the owner.
    #[default]
    Member,
    Owner,
}

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Toolset {
    /// `None` stands for every tool.
    pub tools: Option<Vec<Glob>>,
    /// Whether the set offers our own few tools over its members.
    pub search: bool,
}

/// How one request of a person's came in.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rights {
    /// The named key that it came with, and that key's limits.
    pub key: Option<(String, Policy)>,
    /// The groups that its token claims. `None` if it came with no token or statement.
    pub claims: Option<Vec<String>>,
}

impl Team {
    /// `all` and `search` are there unless the config has its own.
    pub fn toolset(&self, name: &str) -> Option<Toolset> {
        let built_in = || ["all", "search"].contains(&name).then(|| Toolset { tools: None, search: name == "search" });
        self.toolsets.get(name).cloned().or_else(built_in)
    }

    pub fn groups_of(&self, person: &str, claims: Option<&[String]>) -> Vec<(&String, &Group)> {
        let has = |group: &Group| {
            group
                .members
                .iter()
                .any(|glob| Glob::from(&*glob.as_str().to_ascii_lowercase()).allows(&person.to_ascii_lowercase()))
                || claims.into_iter().flatten().any(|claim| group.claims.contains(claim))
        };
        self.groups.iter().filter(|(_, group)| has(group)).collect()
    }

    /// What their key and their groups impose on a person.
    pub fn rules_of(&self, person: &str, rights: &Rights) -> (Vec<(Source, Limits)>, PersonRules) {
        let groups = self.groups_of(person, rights.claims.as_deref());
        let of_key = rights.key.clone().map(|(name, policy)| (Source::Key(name), policy.into()));
        let denials = groups.iter().map(|(name, group)| {
            (Source::Group((*name).clone()), Policy { deny: group.deny_tools.clone(), ..Policy::default() }.into())
        });
        let allowance = |(_, group): &(&String, &Group)| match &group.allow_tools {
            Some(globs) if globs.is_empty() => None,
            globs => {
                Some(Policy { allow: globs.clone().unwrap_or_default(), deny: Vec::new(), read_only: group.read_only })
            }
        };
        let depends_on_groups = !groups.is_empty() || rights.claims.is_some();
        let needs_owner = groups.iter().any(|(_, group)| group.approver == Approver::Owner);
        let rules = PersonRules {
            allowances: depends_on_groups.then(|| groups.iter().filter_map(allowance).collect()),
            approver: if needs_owner { Approver::Owner } else { Approver::Member },
        };
        (of_key.into_iter().chain(denials).collect(), rules)
    }
}

/// The rules that only a person has, beside limits.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct PersonRules {
    /// What each of their groups allows. One of these has to allow a request. `None` for a key that is in no group.
    pub allowances: Option<Vec<Policy>>,
    pub approver: Approver,
}
