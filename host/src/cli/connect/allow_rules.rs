//! Keeps a client from asking about a call that we ask about ourselves, so that its person is asked once.

use mcpo_tools_shared::clients::Client;
use mcpo_tools_store::{ConnectFile, Content, Step};

use super::client_file;
use crate::cli::{clients, exit::Result, output, session::Session};

/// The rules that earlier runs have given the client.
pub async fn added(session: &Session, client: &Client) -> Result<Vec<String>> {
    let Some(file) = client.allow_file.map(clients::path_of) else { return Ok(Vec::new()) };
    Ok(ConnectFile::open(&session.invoker.home, &file).await?.history.allowed)
}

/// Gives the client an allow rule for each of our entries in `config` that asks before writes, and for no other.
pub async fn update(session: &Session, client: &Client, config: &[u8]) -> Result {
    let Some(file) = client.allow_file.map(clients::path_of) else { return Ok(()) };
    let (component, home) = (&session.invoker.component, &session.invoker.home);
    let asking = component.own_entries(config, client.name).await?.into_iter().filter(|own| own.asks_for_writes);
    let rule_for = |name: &str| format!("mcp__{}", name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_"));
    let wanted = Vec::from_iter(asking.map(|own| rule_for(&own.name)));
    let mut record = ConnectFile::open(home, &file).await?;
    if wanted.is_empty() && record.history.allowed.is_empty() {
        return Ok(record.delete()?);
    }

    let old = client_file::read(&file)?;
    let content = old.clone().unwrap_or_default();
    let edit = async |content: &[u8], added: &[String], removed: &[String]| {
        component.edit_allowed(content, added, removed).await.map_err(|error| client_file::left_alone(&file, &error))
    };
    let (existed, without) = match record.history.steps.pop().filter(|step| step.after.0 == content) {
        Some(untouched) => (untouched.existed, untouched.before.0),
        None => (old.is_some(), edit(&content, &[], &record.history.allowed).await?),
    };
    // A rule that the user has written stays theirs.
    let mut added = Vec::new();
    for rule in wanted {
        if edit(&without, std::slice::from_ref(&rule), &[]).await? != without {
            added.push(rule);
        }
    }
    let new = edit(&without, &added, &[]).await?;
    let is_kept = existed || !added.is_empty();
    let step = Step { existed, before: Content(without), after: Content(new.clone()), moved: Vec::new() };
    // Until the file is written, it may have the rules of either run.
    record.history.allowed.extend(added.clone());
    record.history.steps = vec![step];
    record.save()?;
    if new != content {
        client_file::write(home, &file, old.as_deref(), is_kept.then_some(&new))?;
    }
    if added.is_empty() {
        return Ok(record.delete()?);
    }
    if new != content {
        let (rules, file) = (added.join(", "), file.display());
        output::remark("note", &format!("{file} now allows {rules}, since mcpo-tools asks you before they write"));
    }
    record.history.allowed = added;
    Ok(record.save()?)
}
