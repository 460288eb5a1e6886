//! `pending`, `allow` and `deny`. None of them is a tool, so that a model cannot answer for a person.

use console::style;
use mcpo_tools_gateway::{
    PendingView,
    control::{self, ControlCommand},
};
use mcpo_tools_shared::{Code, Error, text};
use serde_json::json;

use super::{control::require_own_gateway, exit::Result, gate, output, session::Session};

fn no_such_call(id: &str) -> Error {
    Code::BadRequest
        .because(format!("no call with the id {:?} waits for an answer", text::clip(id)))
        .hint("It may have expired. `mcpo-tools pending` lists those that wait.")
}

/// Fails if there is none with that id.
async fn waiting(session: &Session, id: Option<String>) -> Result<Vec<PendingView>> {
    let command = ControlCommand::Pending(id.clone());
    let calls: Vec<PendingView> = control::query(&require_own_gateway(session)?, command).await?.unwrap_or_default();
    id.filter(|_| calls.is_empty()).map_or(Ok(calls), |id| Err(no_such_call(&id).into()))
}

pub async fn list(session: &Session, id: Option<String>) -> Result {
    let calls = waiting(session, id).await?;
    if session.json {
        return output::line(text::json(&json!({ "pending": calls }).to_string()));
    }
    if calls.is_empty() {
        return output::line("No call waits for an answer.");
    }
    calls.iter().try_for_each(show)?;
    output::hint("`mcpo-tools allow ID --grant unsandboxed-exec` lets one run, and `deny` refuses it.");
    Ok(())
}

fn show(PendingView { id, time, user, client, project, server, tool, arguments, .. }: &PendingView) -> Result {
    let place = project.as_ref().map(|project| format!(" in {project}")).unwrap_or_default();
    let caller = client.as_ref().map_or(user.clone(), |client| format!("{user} with {client}"));
    output::line(format!("{}  {server} {tool}  (by {caller}{place}, at {time})\n{arguments}", style(id).bold()))
}

pub async fn decide(session: &Session, id: String, is_allowed: bool) -> Result {
    if gate::can_ask(session) {
        waiting(session, Some(id.clone())).await?.iter().try_for_each(show)?;
        gate::confirm(if is_allowed { "This lets that call run once." } else { "This refuses that call." }).await?;
    } else {
        session.require_grant("answering for a person")?;
    }
    let command = ControlCommand::Decide { id: id.clone(), is_allowed };
    let call: Option<PendingView> = control::query(&require_own_gateway(session)?, command).await?;
    let PendingView { server, tool, .. } = call.ok_or_else(|| no_such_call(&id))?;
    if session.json {
        return output::line(json!({ "ok": true, "id": id, "allowed": is_allowed }));
    }
    output::line(match is_allowed {
        true => format!("Allowed {server} {tool}. It runs once, when its caller sends it again within ten minutes."),
        false => format!("Denied {server} {tool}"),
    })
}
