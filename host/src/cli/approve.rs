//! `approve`. It is no tool, so that a model cannot accept a change.

use std::io::{self, IsTerminal};

use console::style;
use similar::{ChangeTag, TextDiff};

use super::{
    exit::{Exit, Result},
    input, orders, output,
    session::Session,
};
use crate::{
    error::Fault,
    seam::Change,
    store::{NOTHING, PinFiles},
    text,
    tool::request::GetServer,
};

const CONTEXT_LINES: usize = 3;
const WAIT_SECONDS: f64 = 30.0;

pub async fn approve(session: &Session, server: &str, yes: bool) -> Result {
    if !session.caller.privilege.opens_gate() {
        let refusal = Fault::new("forbidden", "approving needs the UNSANDBOXED_EXEC privilege");
        return Err(refusal.hint("Add --grant unsandboxed-exec.").into());
    }
    // This says why a name is wrong, and has the gateway take note of any change that was announced.
    let asking = GetServer { server_name: server.into(), wait_seconds: Some(WAIT_SECONDS) };
    let report: serde_json::Value = session.call(asking).await.read()?;
    let (name, files) = (text::line(server), PinFiles::new(&session.invoker.home, server));
    let Some(seen) = files.seen() else {
        return output::line(format!("The built-in gateway of this home folder has pinned no tools of {name}."));
    };
    let changes = session.invoker.component.changes(files.approved().as_deref().unwrap_or(NOTHING), &seen).await?;
    if changes.is_empty() {
        return output::line(format!("No tool of {name} has changed."));
    }
    changes.iter().try_for_each(show)?;
    if !yes && !confirm(&name).await? {
        output::remark("note", "nothing was approved");
        return Err(Exit::Failed);
    }
    // What was shown, even if the server has changed again since.
    files.approve(&seen).map_err(|error| Fault::new("io_error", format!("cannot store the approval: {error}")))?;
    output::line(format!("Approved {} tool{} of {name}", changes.len(), if changes.len() == 1 { "" } else { "s" }))?;
    // An idle server's marks are in its remembered spec.
    if report["state"] == "idle" { orders::restart(session, server).await } else { Ok(()) }
}

fn show(Change { tool, before, after }: &Change) -> Result {
    let label = if before.is_some() { "changed" } else { "new" };
    output::line(style(format!("{} ({label})", text::revealed(tool))).bold())?;
    let diff = TextDiff::from_lines(before.as_deref().unwrap_or_default(), after);
    for hunk in diff.unified_diff().context_radius(CONTEXT_LINES).iter_hunks() {
        output::line(style(hunk.header()).dim())?;
        for change in hunk.iter_changes() {
            let text = text::revealed(change.value().strip_suffix('\n').unwrap_or(change.value()));
            let line = style(format!("{}{text}", change.tag()));
            output::line(match change.tag() {
                ChangeTag::Delete => line.red(),
                ChangeTag::Insert => line.green(),
                ChangeTag::Equal => line,
            })?;
        }
    }
    Ok(())
}

async fn confirm(server: &str) -> Result<bool> {
    if !io::stdin().is_terminal() {
        output::hint("There is no terminal to ask at. --yes approves these changes.");
        return Ok(false);
    }
    Ok(input::confirm(format!("Approve these changes to {server}?")).await?)
}
