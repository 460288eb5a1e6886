//! `key add`, `rotate`, `list` and `remove`.

use std::time::{Duration, SystemTime};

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
    output, people,
    rules::{warn_of_closed_servers, warn_of_policy},
    session::Session,
};

/// A later time cannot be written in RFC 3339.
const MAX_LIFE: Duration = Duration::from_hours(100 * 365 * 24);

pub async fn keys(session: &Session, command: Key) -> Result {
    let file = KeyFile::new(&session.invoker.home);
    match command {
        Key::Add { name, max_calls, expires, metrics } => {
            session.require_grant("adding a key")?;
            let nothing = Policy { deny: vec!["*".into()], ..Policy::default() };
            let named = NamedKey {
                name: person_name(&name)?,
                hash: String::new(),
                policy: if metrics { nothing } else { session.invoker.settings.limits().policy },
                max_calls,
                created: time_after(Duration::ZERO),
                expires: expires.map(time_after),
                is_for_metrics: metrics,
            };
            add(session, &file, named).await
        }
        Key::Rotate { name, expires } => rotate(session, &file, &name, expires).await,
        Key::List if session.json => output::line(json!({ "keys": Value::from_iter(file.read()?.iter().map(view)) })),
        Key::List => file.read()?.iter().try_for_each(|key| output::line(text::line(&describe(key)))),
        Key::Remove { name } => {
            session.require_grant("removing a key")?;
            file.read()?.iter().find(|key| key.name == name).ok_or_else(no_such_key)?;
            people::remove(session, &name).await?;
            output::line(format!(
                "Removed the key of {name}. Their secrets, sign-ins, homes and results are set aside."
            ))
        }
    }
}

fn no_such_key() -> Error {
    Code::BadRequest.because("there is no such key").hint("`mcpo-tools key list` has their names.")
}

fn time_after(wait: Duration) -> String {
    humantime::format_rfc3339_seconds(SystemTime::now() + wait.min(MAX_LIFE)).to_string()
}

async fn add(session: &Session, file: &KeyFile, named: NamedKey) -> Result {
    let key = new_key().map_err(Error::internal)?;
    let named = NamedKey { hash: digest(&key), ..named };
    file.edit(|keys| {
        if let Some(other) = keys.iter().find(|other| other.name.eq_ignore_ascii_case(&named.name)) {
            let error = Code::BadRequest.because(format!("{} has a key already", other.name));
            return Err(error.hint("`mcpo-tools key rotate` replaces it with one that has the same limits."));
        }
        keys.push(named.clone());
        Ok(())
    })
    .await?;
    if !named.is_for_metrics {
        warn_of_policy(session, Source::Key(named.name.clone()), named.policy.clone()).await;
        warn_of_closed_servers(session).await;
    }
    show_new(session, "Added", &named, &key)
}

async fn rotate(session: &Session, file: &KeyFile, name: &str, expires: Option<Duration>) -> Result {
    session.require_grant("replacing a key")?;
    let key = new_key().map_err(Error::internal)?;
    let rotating = file.edit(|keys| {
        let named = keys.iter_mut().find(|key| key.name == name).ok_or_else(no_such_key)?;
        if expires.is_none() && named.end().is_some_and(|end| end <= SystemTime::now()) {
            return Err(Code::BadRequest.because("that key has expired").hint("Give the new one its own --expires."));
        }
        named.hash = digest(&key);
        named.created = time_after(Duration::ZERO);
        named.expires = expires.map(time_after).or(named.expires.take());
        Ok(named.clone())
    });
    show_new(session, "Replaced the key of", &rotating.await?, &key)
}

fn show_new(session: &Session, deed: &str, named: &NamedKey, key: &str) -> Result {
    if session.json {
        let mut report = view(named);
        report["key"] = key.into();
        return output::line(report);
    }
    output::remark("note", &format!("{deed} {}. The key is shown only this once.", describe(named)));
    output::line(key)
}

fn view(NamedKey { name, policy, max_calls, created, expires, is_for_metrics, .. }: &NamedKey) -> Value {
    let Policy { allow, deny, read_only } = policy;
    let mut view = json!({ "name": name, "allow_tools": allow, "deny_tools": deny, "read_only": read_only, "max_calls": max_calls, "created": created });
    if let Some(end) = expires {
        view["expires"] = end.as_str().into();
    }
    if *is_for_metrics {
        view["metrics"] = true.into();
    }
    view
}

fn describe(NamedKey { name, policy, expires, is_for_metrics, .. }: &NamedKey) -> String {
    let globs = |label, globs: &[Glob]| {
        (!globs.is_empty()).then(|| format!("{label} {}", Vec::from_iter(globs.iter().map(Glob::as_str)).join(",")))
    };
    let limits =
        [globs("only", &policy.allow), globs("not", &policy.deny), policy.read_only.then(|| "read-only".into())];
    let limits = match Vec::from_iter(limits.into_iter().flatten()).join("; ") {
        _ if *is_for_metrics => "only /metrics".into(),
        limits if limits.is_empty() => "all tools".into(),
        limits => limits,
    };
    format!("{name}: {limits}{}", expires.as_ref().map(|end| format!("; until {end}")).unwrap_or_default())
}
