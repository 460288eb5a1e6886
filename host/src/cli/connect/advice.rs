//! Tells a person at a terminal which mode suits their client and what it will change, and asks.

use mcpo_tools_runtime::internal::ConnectMode;
use mcpo_tools_shared::{clients::Client, text::revealed};

use super::moving::{ImportReport, Move};
use crate::cli::{clients, exit::Result, gate, input, session::Session, terminal};

/// The mode to go on with, and the session that has the grant for it if the person has agreed.
pub async fn settle(asked: Move<'_>) -> Result<(Session, ConnectMode)> {
    let Move { session, client, mode, .. } = asked;
    let granted = session.granted();
    if mode != ConnectMode::EntryOnly && gate::can_ask(session) {
        gate::confirm(&changes(client, mode, &Move { session: &granted, ..asked }.rehearse().await?)).await?;
        return Ok((granted, mode));
    }
    if mode != ConnectMode::EntryOnly || session.json || !terminal::has_person() || !asked.earlier.is_empty() {
        return Ok((session.clone(), mode));
    }
    let (advised, reason, other) = match client.searches_tools {
        true => (
            ConnectMode::Wrap,
            "searches tools itself, so wrapping suits it: it keeps its own names and rules",
            "--import",
        ),
        false => (
            ConnectMode::Import,
            "gives its model every tool's definition, so importing saves most of that context",
            "--wrap",
        ),
    };
    let rehearsal = Move { session: &granted, mode: advised, ..asked }.rehearse().await?;
    if rehearsal.placed.is_empty() {
        return Ok((session.clone(), mode));
    }
    let question = format!(
        "{} {reason}. {other} is the other way.\n{}\nGo ahead? With a no, its servers stay, and it only gets our entry.",
        client.name,
        changes(client, advised, &rehearsal)
    );
    Ok(if input::confirm(question).await? { (granted, advised) } else { (session.clone(), mode) })
}

fn changes(client: &Client, mode: ConnectMode, rehearsal: &ImportReport) -> String {
    let file = revealed(&clients::user_file(client).to_string_lossy());
    let mut lines = vec![format!("This runs the servers of {file} from our config, and changes that file:")];
    for server in &rehearsal.placed {
        let fate =
            if server.is_wrapped { "keeps its name, and starts through mcpo-tools" } else { "moves to our config" };
        lines.push(format!("  {} {fate}", revealed(&server.name)));
    }
    lines.extend(
        rehearsal
            .skipped
            .iter()
            .map(|server| format!("  {} stays: {}", revealed(&server.name), revealed(&server.reason))),
    );
    lines.extend(
        (mode == ConnectMode::Import).then(|| "  our own entry offers a few tools that search and call them".into()),
    );
    lines.push(format!("`mcpo-tools disconnect {}` undoes it.", client.name));
    lines.join("\n")
}
