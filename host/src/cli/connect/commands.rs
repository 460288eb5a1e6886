//! The two commands. Each step of either can be interrupted, and the next run finishes the work.

use std::{collections::BTreeSet, path::Path};

use mcpo_tools_runtime::internal::{ClientEdit, ConnectMode, ConnectStep, MovedServer};
use mcpo_tools_shared::{Error, clients::Client, text};
use mcpo_tools_store::{ConnectFile, Content, Step};
use serde::Serialize;

use super::{
    advice, allow_rules, client_file, entry,
    moving::{self, Move, Placed},
    revert::revert,
    search_path,
};
use crate::cli::{clients, exit::Result, output, session::Session};

#[derive(Serialize)]
struct Report<'a> {
    ok: bool,
    path: &'a str,
    changed: bool,
    #[serde(flatten)]
    servers: Servers<'a>,
}

/// The servers that a command has moved or restored, under the client's own names.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Servers<'a> {
    Moved(Vec<&'a String>),
    Restored(Vec<&'a String>),
}

fn print_report(path: &str, changed: bool, servers: Servers) -> Result {
    let report = serde_json::to_string(&Report { ok: true, path, changed, servers }).map_err(Error::internal)?;
    output::line(text::json(&report))
}

/// `connect --print`.
pub async fn print(session: &Session, client: &Client) -> Result {
    output::remark("note", &format!("This belongs in {}.", clients::user_file(client).display()));
    let mut edit = entry::edit(&session.invoker.settings, client, ConnectMode::EntryOnly)?;
    edit.variables = variables(session).await;
    let snippet = session.invoker.component.connect(b"", &edit).await?;
    output::line(text::lines(String::from_utf8_lossy(&snippet).trim()))
}

/// The variables that each of our servers takes from its caller.
async fn variables(session: &Session) -> Vec<(String, Vec<String>)> {
    let launches = session.invoker.plan().await.map(|plan| plan.launches).unwrap_or_default();
    launches.into_iter().map(|launch| (launch.name, launch.variable_names)).collect()
}

fn steps_of(record: &ConnectFile) -> Vec<ConnectStep> {
    let for_component = |step: &Step| ConnectStep { before: step.before.0.clone(), moved: step.moved.clone() };
    record.history.steps.iter().map(for_component).collect()
}

pub async fn connect(session: &Session, client: &'static Client, mode: ConnectMode) -> Result {
    let invoker = &session.invoker;
    let component = &invoker.component;
    let file = clients::user_file(client);
    let mut record = ConnectFile::open(&invoker.home, &file).await?;
    let mut edit = ClientEdit { steps: steps_of(&record), ..entry::edit(&invoker.settings, client, mode)? };
    let seen = client_file::read(&file)?.unwrap_or_default();
    // A file that cannot take our entry stops this before anything else is changed.
    edited(session, &file, &seen, &edit).await?;

    let original = component.disconnect(&seen, client.name, &edit.steps, &seen).await?;
    // The user may have put another server under the name of one that was moved.
    let mut earlier = Vec::from_iter(edit.steps.iter().flat_map(|step| step.moved.clone()));
    let mut is_away = component.differ_at(&seen, &original, client.name, &earlier).await?.into_iter();
    earlier.retain(|_| is_away.next() == Some(true));
    let asked = Move { session, client, mode, original: &original, earlier: &earlier };
    let (session, mode) = &advice::settle(asked).await?;
    edit.mode = *mode;
    let mut moved = Vec::new();
    if *mode != ConnectMode::EntryOnly && file.exists() {
        moved = Move { session, mode: *mode, ..asked }.run(&mut record).await?;
    } else {
        search_path::record(session).await?;
    }
    edit.variables = variables(session).await;

    let current = client_file::read(&file)?;
    let sources = Vec::from_iter(moved.iter().map(|server| server.source.clone()));
    let mut is_edited =
        component.differ_at(&seen, current.as_deref().unwrap_or_default(), client.name, &sources).await?.into_iter();
    let (stale, moved): (Vec<_>, Vec<_>) = moved.into_iter().partition(|_| is_edited.next() == Some(true));
    edit.moved = moved
        .into_iter()
        .map(|Placed { source, name, is_wrapped, .. }| MovedServer { source, name, is_wrapped })
        .collect();
    let (content, is_changed) = write(session, &file, current, &edit, &mut record).await?;
    for Placed { name, .. } in &stale {
        output::remark(
            "warning",
            &format!("{name} stays in the client's config, since it was edited there meanwhile. Run this again."),
        );
    }
    moving::withdraw(session, stale, &record).await?;
    if !edit.moved.is_empty() {
        record.history.added.clear();
        record.save()?;
    }
    allow_rules::update(session, client, &content).await?;

    let shown = file.to_string_lossy();
    if invoker.settings.base_url.is_some() && invoker.settings.api_key.is_some() {
        output::remark("warning", "the API key was not written: give the entry MCPO_API_KEY as a variable");
    }
    if invoker.home.database.is_some() {
        output::remark("warning", "the database was not written: give the entry MCPO_STORE_URL and MCPO_STORE_KEY");
    }
    if session.json {
        return print_report(
            &shown,
            is_changed,
            Servers::Moved(
                edit.moved.iter().filter_map(|server| server.source.last()).filter(|_| is_changed).collect(),
            ),
        );
    }
    if !is_changed && *mode == ConnectMode::Wrap {
        return output::line(format!("{} has no further server to wrap, in {}", client.name, text::line(&shown)));
    }
    if !is_changed {
        return output::line(format!("{} is connected already, in {}", client.name, text::line(&shown)));
    }
    output::line(format!("Connected {} in {}. Restart it to use mcpo-tools.", client.name, text::line(&shown)))
}

async fn edited(session: &Session, file: &Path, content: &[u8], edit: &ClientEdit) -> Result<Vec<u8>> {
    Ok(session.invoker.component.connect(content, edit).await.map_err(|error| {
        client_file::left_alone(file, &error).hint("Correct the file, or use --print and paste the entry yourself.")
    })?)
}

/// Applies the edit to `old`. Returns the file's content, and whether that has changed.
async fn write(
    session: &Session,
    file: &Path,
    old: Option<Vec<u8>>,
    edit: &ClientEdit,
    record: &mut ConnectFile,
) -> Result<(Vec<u8>, bool)> {
    let before = Content(old.clone().unwrap_or_default());
    let new = edited(session, file, &before.0, edit).await?;
    if before.0 == new {
        return Ok((new, false));
    }
    // An interrupted run may have stored a step that it never took.
    record.history.steps.pop_if(|step| step.before == before);
    let moved = edit.moved.iter().map(|server| server.source.clone()).collect();
    record.history.steps.push(Step { existed: old.is_some(), before, after: Content(new.clone()), moved });
    record.save()?;
    client_file::write(&session.invoker.home, file, old.as_deref(), Some(&new))?;
    Ok((new, true))
}

pub async fn disconnect(session: &Session, client: &Client) -> Result {
    let file = clients::user_file(client);
    let record = ConnectFile::open(&session.invoker.home, &file).await?;
    let steps = &record.history.steps;
    let old = client_file::read(&file)?;
    let content = old.as_deref().unwrap_or_default();
    let reverted = steps
        .iter()
        .rev()
        .fold(content.to_vec(), |content, step| revert(&step.before.0, &step.after.0, &content).unwrap_or(content));
    let for_component = steps_of(&record);
    let new = session.invoker.component.disconnect(content, client.name, &for_component, &reverted).await;
    let new =
        new.map_err(|error| client_file::left_alone(&file, &error).hint("Correct the file, and run this again."))?;
    let is_changed = new != content;
    // First, or an interruption would leave a server allowed that we no longer ask about.
    allow_rules::update(session, client, &new).await?;
    if is_changed {
        let was_made_for_us = new.is_empty() && steps.first().is_some_and(|step| !step.existed);
        client_file::write(&session.invoker.home, &file, old.as_deref(), (!was_made_for_us).then_some(&new))?;
    }
    record.delete()?;

    let mut known = BTreeSet::new();
    let sources = for_component.iter().flat_map(|step| &step.moved).filter(|keys| known.insert(*keys));
    let restored = Vec::from_iter(sources.filter_map(|keys| keys.last()));
    let shown = file.to_string_lossy();
    if session.json {
        return print_report(&shown, is_changed, Servers::Restored(restored));
    }
    if !is_changed {
        return output::line(format!("{} is not connected, in {}", client.name, text::line(&shown)));
    }
    for name in &restored {
        output::line(format!("Put back {}", text::line(name)))?;
    }
    if !restored.is_empty() {
        output::remark("note", "They stay in our config too, for other clients. `mcpo-tools remove` takes one out.");
    }
    output::line(format!("Disconnected {} in {}. Restart it.", client.name, text::line(&shown)))
}
