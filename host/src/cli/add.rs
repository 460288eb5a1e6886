//! `add`.

use mcpo_tools_runtime::tool::request::UpsertServer;
use mcpo_tools_shared::{Code, Error, text::revealed};
use serde_json::{Map, Value};

use super::{
    args::Add,
    confine::{self, Draft},
    entry::{StoredEntry, show_report, with_log},
    exit::Result,
    gate, output, registry,
    rules::warn_of_entries,
    session::Session,
    terminal,
};

pub async fn add(session: &Session, add: Add) -> Result {
    if !session.options.privilege.opens_gate() && add.command.iter().any(|word| word.starts_with("--grant")) {
        output::remark("note", "All that follows `--` is for the server, so --grant has to come before it.");
    }
    if add.command.is_empty() && add.url.is_none() && add.openapi.is_none() && add.from.is_none() {
        return change_options(session, &add).await;
    }
    let asks = gate::can_ask(session) || (add.from.is_some() && terminal::has_person());
    let session = &if gate::can_ask(session) { session.granted() } else { session.clone() };
    let (entry, secrets) = match &add.from {
        Some(published) => registry::entry(session, &add.name, published, add.remote, &add.env).await?,
        None => (given_entry(&add)?, Vec::new()),
    };
    let stored = StoredEntry::read(session, &add.name).await;
    let is_new = stored.as_ref().is_err_and(|error| error.is(Code::ServerNotFound));
    let mut draft = Draft::new(entry);
    if let Some(per) = &add.per {
        draft.entry["per"] = per.as_str().into();
    }
    if add.no_confine {
        // A null keeps the old entry's key from being carried over.
        draft.entry["confine"] = Value::Null;
    } else if add.confine || !add.grants.is_empty() {
        draft.grant(&add.grants)?;
    } else if is_new && session.options.privilege.opens_gate() {
        draft.confine_if_package(session).await?;
    }
    if session.options.privilege.opens_gate() {
        draft.complete(session).await?;
    }
    let mut shown = draft.entry.clone();
    if let Some(kept) = stored.ok().filter(|_| shown.get("confine").is_none()) {
        shown["confine"] = kept.value["confine"].clone();
    }
    let rights = confine::describe(&add.name, &shown);
    if asks {
        let verb = if is_new { "adds" } else { "replaces" };
        // What was typed for a server from the registry may be secret, and that has been shown as it was published.
        let target = if add.from.is_some() { String::new() } else { target_of(&shown) };
        let intention = format!("This {verb} {}{target}.", revealed(&add.name));
        gate::confirm(&rights.iter().fold(intention, |intention, rights| format!("{intention}\n{rights}"))).await?;
    }
    registry::store_secrets(session, secrets).await?;
    if session.options.privilege.opens_gate() {
        draft.create_folders()?;
    }
    if let Some(entry) = draft.entry.as_object_mut().filter(|_| is_new && add.no_confine) {
        entry.shift_remove("confine");
    }
    if let Some(rights) = rights.filter(|_| !asks && draft.entry["confine"].is_object() && !session.json) {
        output::remark("note", &rights);
    }
    let request = UpsertServer { server_name: add.name.clone(), server_config_json: draft.entry.to_string() };
    let outcome = with_log(session, &add.name, session.call_gated(request)).await;
    session.show(&outcome, |report: Value| {
        let verb = match report["action"].as_str() {
            Some("added") => "Added",
            Some("updated") => "Updated",
            _ => "Kept",
        };
        show_report(verb, &add.name, &report)
    })?;
    if outcome.read::<Value>()?["state"] == "ready" {
        warn_of_entries(session, &[&add.name]).await;
    }
    Ok(())
}

fn given_entry(add: &Add) -> std::result::Result<Value, Error> {
    let (program, args) = add.command.split_first().unzip();
    let members = [
        ("type", add.transport.as_deref().or(add.openapi.as_ref().map(|_| "openapi")).map(Value::from)),
        ("spec", add.openapi.as_deref().map(absolute_unless_url)),
        ("url", add.url.as_deref().map(Value::from)),
        ("headers", pairs(&add.header, "--header", &[':', '='])?),
        ("command", program.map(|program| program.as_str().into())),
        ("args", args.filter(|args| !args.is_empty()).map(Value::from)),
        ("env", pairs(&add.env, "--env", &['='])?),
        ("per", add.per.as_deref().map(Value::from)),
    ];
    Ok(members.into_iter().filter_map(|(key, value)| Some((key, value?))).collect())
}

/// The gateway would look for a relative path beside the config.
fn absolute_unless_url(spec: &str) -> Value {
    let path = std::path::absolute(spec).ok().filter(|_| !spec.contains("://") && !spec.starts_with(['~', '$']));
    path.map_or(spec.into(), |path| path.to_string_lossy().into())
}

fn target_of(entry: &Value) -> String {
    let words = [&entry["command"]].into_iter().chain(entry["args"].as_array().into_iter().flatten());
    match entry["url"].as_str().or(entry["spec"].as_str()) {
        Some(url) => format!(", which connects to {}", revealed(url)),
        None => format!(
            ", which runs `{}`",
            revealed(&shlex::try_join(words.filter_map(Value::as_str)).unwrap_or_default())
        ),
    }
}

/// `add NAME` with no command or URL.
async fn change_options(session: &Session, add: &Add) -> Result {
    let options = given_entry(add)?.as_object().cloned().unwrap_or_default();
    let changes_confine = add.confine || add.no_confine || !add.grants.is_empty();
    if options.is_empty() && !changes_confine {
        let error = Error::usage("give a command after `--`, a --url, or the options to change");
        return Err(error.hint("For example: mcpo-tools add time -- uvx mcp-server-time").into());
    }
    if !gate::can_ask(session) {
        session.require_grant("changing an entry")?;
    }
    let stored = StoredEntry::read(session, &add.name).await?;
    let mut draft = Draft::new(stored.value.clone());
    let mut changed = Vec::new();
    for (key, value) in options {
        if ["headers", "type"].contains(&&*key) == draft.entry.get("command").is_some() && key != "per" {
            return Err(Error::usage(format!("{key} does not apply to this kind of server")).into());
        }
        match (draft.entry[&key].as_object_mut(), value) {
            (Some(present), Value::Object(pairs)) => {
                present.retain(|name, _| key != "headers" || !pairs.keys().any(|new| new.eq_ignore_ascii_case(name)));
                present.extend(pairs);
            }
            (_, value) => draft.entry[&key] = value,
        }
        changed.push(key);
    }
    if add.no_confine {
        draft.release();
    } else if changes_confine {
        draft.grant(&add.grants)?;
        draft.complete(session).await?;
    }
    changed.extend(changes_confine.then(|| "confine".into()));
    let rights = confine::describe(&add.name, &draft.entry).filter(|_| changes_confine).unwrap_or_default();
    let intention = format!("This changes the {} of {}. {rights}", changed.join(" and "), revealed(&add.name));
    let session = &gate::open(session, intention.trim_end()).await?;
    draft.create_folders()?;
    session
        .show(&stored.replace(session, "add", &draft.entry).await, |report| show_report("Updated", &add.name, &report))
}

/// `None` if there are none. Values may be secrets, so the error quotes nothing.
fn pairs(given: &[String], flag: &str, separators: &[char]) -> std::result::Result<Option<Value>, Error> {
    let pair = |pair: &String| {
        let (name, value) = pair.split_once(separators)?;
        Some((name.trim().to_owned(), if separators.contains(&':') { value.trim() } else { value }.into()))
    };
    let pairs: Option<Map<_, _>> = given.iter().map(pair).collect();
    let pairs = pairs.ok_or_else(|| Error::usage(format!("{flag} takes NAME{}VALUE", separators[0])))?;
    Ok((!pairs.is_empty()).then(|| pairs.into()))
}
