//! `key add`, `list` and `remove`.

use std::time::SystemTime;

use mcpo_tools_shared::{
    Code, Error,
    rules::{Glob, Policy, Source},
    text,
};
use mcpo_tools_store::{KeyFile, NamedKey, digest, keys::new_key};
use serde_json::{Value, json};

use super::{
    args::{Key, person_name},
    exit::Result,
    output,
    rules::warn_of_policy,
    session::Session,
};

pub async fn keys(session: &Session, command: Key) -> Result {
    let file = KeyFile::new(&session.invoker.home);
    match command {
        Key::Add { name, max_calls } => add(session, &file, person_name(&name)?, max_calls).await,
        Key::List if session.json => {
            let view = |NamedKey { name, policy, max_calls, created, .. }| {
                let Policy { allow, deny, read_only } = policy;
                json!({ "name": name, "allow_tools": allow, "deny_tools": deny, "read_only": read_only, "max_calls": max_calls, "created": created })
            };
            output::line(json!({ "keys": Value::from_iter(file.read()?.into_iter().map(view)) }))
        }
        Key::List => file.read()?.iter().try_for_each(|key| output::line(text::line(&describe(key)))),
        Key::Remove { name } => {
            session.require_grant("removing a key")?;
            let missing =
                || Code::BadRequest.because("there is no such key").hint("`mcpo-tools key list` has their names.");
            file.edit(|keys| {
                keys.iter().position(|key| key.name == name).map(|at| drop(keys.remove(at))).ok_or_else(missing)
            })
            .await?;
            output::line(format!(
                "Removed the key of {name}. Their secrets and sign-ins stay, for a new key of that name."
            ))
        }
    }
}

async fn add(session: &Session, file: &KeyFile, name: String, max_calls: u32) -> Result {
    session.require_grant("adding a key")?;
    let key = new_key().map_err(Error::internal)?;
    let policy = session.invoker.settings.limits().policy;
    let created = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let source = Source::Key(name.clone());
    let named = NamedKey { name, hash: digest(&key), policy: policy.clone(), max_calls, created };
    let description = describe(&named);
    file.edit(|keys| {
        if keys.iter().any(|other| other.name.eq_ignore_ascii_case(&named.name)) {
            let error = Code::BadRequest.because(format!("{} has a key already", named.name));
            return Err(error.hint("To replace it, run `mcpo-tools key remove` first."));
        }
        keys.push(named);
        Ok(())
    })
    .await?;
    output::remark("note", &format!("Added {description}. The key is shown only this once."));
    warn_of_policy(session, source, policy).await;
    output::line(key)
}

fn describe(NamedKey { name, policy, .. }: &NamedKey) -> String {
    let globs = |label, globs: &[Glob]| {
        (!globs.is_empty()).then(|| format!("{label} {}", Vec::from_iter(globs.iter().map(Glob::as_str)).join(",")))
    };
    let limits =
        [globs("only", &policy.allow), globs("not", &policy.deny), policy.read_only.then(|| "read-only".into())];
    let limits: Vec<_> = limits.into_iter().flatten().collect();
    format!("{name}: {}", if limits.is_empty() { "all tools".into() } else { limits.join("; ") })
}
