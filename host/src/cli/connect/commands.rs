//! The two commands. Each step of either can be interrupted, and the next run finishes the work.

use std::path::Path;

use mcpo_tools_runtime::internal::{ClientEdit, ConnectStep};
use mcpo_tools_shared::{Error, clients::Client, text};
use mcpo_tools_store::{ConnectFile, Content, Step};
use serde::Serialize;

use super::{client_file, entry, moving, revert::revert, search_path};
use crate::cli::{client_rules::Moving, clients, exit::Result, output, session::Session};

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
    let snippet = session.invoker.component.connect(b"", &entry::edit(&session.invoker.settings, client)?).await?;
    output::line(text::lines(String::from_utf8_lossy(&snippet).trim()))
}

pub async fn connect(session: &Session, client: &Client, moving: Moving) -> Result {
    let invoker = &session.invoker;
    let file = clients::user_file(client);
    let mut edit = entry::edit(&invoker.settings, client)?;
    if moving == Moving::Wrap {
        edit.entry = None;
    }
    let mut record = ConnectFile::open(&invoker.home, &file).await?;
    // A file that cannot take our entry stops this before anything else is changed.
    edited(session, &file, &edit).await?;
    if moving != Moving::Nothing && file.exists() {
        for (keys, name) in moving::move_servers(session, client, &file, moving, &mut record).await? {
            if moving == Moving::Wrap {
                edit.wrappers.push((keys.clone(), entry::wrapper(&invoker.settings, client, &name)?));
            }
            edit.moved.push(keys);
        }
    } else {
        search_path::record(session).await?;
    }
    let is_changed = write(session, &file, &edit, &mut record).await?;

    let shown = file.to_string_lossy();
    if invoker.settings.base_url.is_some() && invoker.settings.api_key.is_some() {
        output::remark("warning", "the API key was not written: give the entry MCPO_API_KEY as a variable");
    }
    if session.json {
        return print_report(
            &shown,
            is_changed,
            Servers::Moved(edit.moved.iter().filter_map(|keys| keys.last()).collect()),
        );
    }
    if !is_changed && moving == Moving::Wrap {
        return output::line(format!("{} has no further server to wrap, in {}", client.name, text::line(&shown)));
    }
    if !is_changed {
        return output::line(format!("{} is connected already, in {}", client.name, text::line(&shown)));
    }
    output::line(format!("Connected {} in {}. Restart it to use mcpo-tools.", client.name, text::line(&shown)))
}

/// The file's content if there is one, and its content after the edit.
async fn edited(session: &Session, file: &Path, edit: &ClientEdit) -> Result<(Option<Vec<u8>>, Vec<u8>)> {
    let old = client_file::read(file)?;
    let new = session.invoker.component.connect(old.as_deref().unwrap_or_default(), edit).await.map_err(|error| {
        client_file::left_alone(file, &error).hint("Correct the file, or use --print and paste the entry yourself.")
    })?;
    Ok((old, new))
}

/// Applies the edit, and returns whether the file has changed.
async fn write(session: &Session, file: &Path, edit: &ClientEdit, record: &mut ConnectFile) -> Result<bool> {
    let (old, new) = edited(session, file, edit).await?;
    let is_changed = old.as_deref().unwrap_or_default() != new;
    if is_changed {
        let before = Content(old.clone().unwrap_or_default());
        // An interrupted run may have stored a step that it never took.
        record.history.steps.pop_if(|step| step.before == before);
        record.history.steps.push(Step {
            existed: old.is_some(),
            before,
            after: Content(new.clone()),
            moved: edit.moved.clone(),
        });
        record.save()?;
        client_file::write(&session.invoker.home, file, old.as_deref(), Some(&new))?;
    }
    if !edit.moved.is_empty() {
        record.history.added.clear();
        record.save()?;
    }
    Ok(is_changed)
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
    let for_component: Vec<_> =
        steps.iter().map(|step| ConnectStep { before: step.before.0.clone(), moved: step.moved.clone() }).collect();
    let new = session.invoker.component.disconnect(content, client.name, &for_component, &reverted).await;
    let new =
        new.map_err(|error| client_file::left_alone(&file, &error).hint("Correct the file, and run this again."))?;
    let is_changed = new != content;
    if is_changed {
        let was_made_for_us = new.is_empty() && steps.first().is_some_and(|step| !step.existed);
        client_file::write(&session.invoker.home, &file, old.as_deref(), (!was_made_for_us).then_some(&new))?;
    }
    record.delete()?;

    let restored: Vec<_> = for_component.iter().flat_map(|step| &step.moved).filter_map(|keys| keys.last()).collect();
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
