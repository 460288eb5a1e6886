//! `user list` and `user remove`, and who a name on a command line stands for.

use std::collections::BTreeMap;

use mcpo_tools_shared::{
    Code,
    people::name_in,
    rules::Rights,
    text::{self, clip},
};
use mcpo_tools_store::{KeyFile, PeopleFile};
use serde::Serialize;
use serde_json::json;

use super::{args::People, exit::Result, output, rules::RulesInForce, session::Session};

#[derive(Default, Serialize)]
struct Known {
    name: String,
    has_key: bool,
    /// Those at which the person has signed in.
    issuers: Vec<String>,
    groups: Vec<String>,
    /// With their key if they have one, and otherwise as their latest token had them.
    #[serde(skip)]
    rights: Rights,
}

/// By name, in lower case.
fn known(session: &Session) -> Result<BTreeMap<String, Known>> {
    let home = &session.invoker.home;
    let mut all = BTreeMap::<_, Known>::new();
    for (name, record) in
        PeopleFile::new(home).read()?.people.into_iter().filter(|(_, record)| !record.subjects.is_empty())
    {
        let person = all.entry(name).or_default();
        person.name = name_in(&record.store_name).into();
        person.issuers = record.subjects.into_keys().collect();
        person.rights.claims = Some(record.claims);
    }
    for key in KeyFile::new(home).read()? {
        let person = all.entry(key.name.to_ascii_lowercase()).or_default();
        person.name.clone_from(&key.name);
        person.has_key = true;
        person.rights.key = Some((key.name, key.policy));
    }
    Ok(all)
}

/// The rights with which a person calls, as far as they are known.
pub fn rights_of(session: &Session, name: &str) -> Result<Rights> {
    let missing = || {
        let error = Code::BadRequest.because(format!("there is no key {:?}, and no one has signed in so", clip(name)));
        error.hint("`mcpo-tools user list` has their names.")
    };
    Ok(known(session)?.remove(&name.to_ascii_lowercase()).ok_or_else(missing)?.rights)
}

/// The name under which the data of a name's present holder is stored. `None` is the owner.
pub async fn store_name(session: &Session, name: Option<&str>) -> Result<Option<String>> {
    let Some(name) = name else { return Ok(None) };
    let home = &session.invoker.home;
    let key = KeyFile::new(home).read()?.into_iter().find(|key| key.name.eq_ignore_ascii_case(name));
    // With a record, someone who comes later finds their data however their name is then spelt.
    let spelling = key.map_or(name.into(), |key| key.name);
    Ok(PeopleFile::new(home).edit(|people| Ok(Some(people.record_of(&spelling).store_name.clone()))).await?)
}

pub async fn people(session: &Session, command: People) -> Result {
    match command {
        People::List => list(session).await,
        People::Remove { name } => {
            session.require_grant("removing a person")?;
            rights_of(session, &name)?;
            remove(session, &name).await?;
            output::line(format!("Removed {name}. Their secrets, sign-ins, homes and results are set aside."))?;
            output::remark(
                "note",
                "A new token from their issuer starts them afresh, unless you take them out of their groups.",
            );
            Ok(())
        }
    }
}

/// The data goes first, so that no interruption leaves it for the next holder of the name.
pub async fn remove(session: &Session, name: &str) -> Result {
    let home = &session.invoker.home;
    let records = PeopleFile::new(home);
    records
        .edit(|people| {
            people.set_aside(name);
            Ok(())
        })
        .await?;
    KeyFile::new(home)
        .edit(|keys| {
            keys.retain(|key| !key.name.eq_ignore_ascii_case(name));
            Ok(())
        })
        .await?;
    Ok(())
}

async fn list(session: &Session) -> Result {
    let team = RulesInForce::find(session).await.map(|rules| rules.rulebook.team).unwrap_or_default();
    let mut people = Vec::from_iter(known(session)?.into_values());
    for person in &mut people {
        let groups = team.groups_of(&person.name, person.rights.claims.as_deref());
        person.groups = groups.into_iter().map(|(name, _)| name.clone()).collect();
    }
    if session.json {
        return output::line(text::json(&json!({ "users": people }).to_string()));
    }
    people.into_iter().try_for_each(|Known { name, has_key, issuers, groups, .. }| {
        let ways = Vec::from_iter(has_key.then(|| "a key".to_owned()).into_iter().chain(issuers)).join(", ");
        let groups = if groups.is_empty() { "no group".into() } else { groups.join(", ") };
        output::line(text::line(&format!("{name}: in {groups}; by {ways}")))
    })
}
