//! `approve`. It is no tool, so that a model cannot accept a change.

use std::io::{self, IsTerminal};

use console::{Style, style};
use mcpo_tools_gateway::{
    control::{self, ControlCommand},
    diff::{DiffLine, LineKind, ToolDiff},
    review::Review,
};
use mcpo_tools_runtime::tool::request::GetServer;
use mcpo_tools_shared::{defaults, text};
use serde::de::IgnoredAny;

use super::{
    control::own_gateway,
    exit::{Exit, Result},
    input, output,
    session::Session,
};

pub async fn approve(session: &Session, server: &str, yes: bool) -> Result {
    session.require_grant("approving")?;
    // `get_server` explains a wrong name, and makes the gateway notice any tool change that the server announced.
    let asking = || GetServer { server_name: server.into(), wait_seconds: Some(defaults::START_WAIT.as_secs_f64()) };
    session.call(asking()).await.read::<IgnoredAny>()?;
    let name = text::line(server);
    let Some(review) =
        Review::of(&session.invoker.component, &session.invoker.home, &session.store_name(server).await).await?
    else {
        return output::line(format!("The built-in gateway of this home folder has pinned no tools of {name}."));
    };
    let changes = &review.tools;
    if changes.is_empty() {
        return output::line(format!("No tool of {name} has changed."));
    }
    changes.iter().try_for_each(show)?;
    if !yes && !confirm(&name).await? {
        output::remark("note", "nothing was approved");
        return Err(Exit::Failed);
    }
    review.approve()?;
    output::line(format!("Approved {} tool{} of {name}", changes.len(), if changes.len() == 1 { "" } else { "s" }))?;
    if let Some(gateway) = own_gateway(session) {
        control::send(&gateway, ControlCommand::Relist { server: server.into(), client: session.invoker.client() })
            .await?;
        session.call(asking()).await;
    }
    Ok(())
}

pub fn show(ToolDiff { tool, is_new, seen_at, lines }: &ToolDiff) -> Result {
    let title = format!("{tool} ({}) {seen_at}", if *is_new { "new" } else { "changed" });
    output::line(style(title.trim_end()).bold())?;
    lines.iter().try_for_each(show_line)
}

fn show_line(DiffLine { kind, parts }: &DiffLine) -> Result {
    let (sign, look) = match kind {
        LineKind::Place => ("", Style::new().dim()),
        LineKind::Kept => (" ", Style::new()),
        LineKind::Removed => ("-", Style::new().red()),
        LineKind::Added => ("+", Style::new().green()),
    };
    let styled = parts.iter().map(|part| {
        if part.is_marked { look.clone().reverse() } else { look.clone() }.apply_to(&part.text).to_string()
    });
    output::line(format!("{}{}", look.apply_to(sign), String::from_iter(styled)))?;
    let marked = Vec::from_iter(parts.iter().filter(|part| part.is_marked).map(|part| part.text.trim()));
    if marked.is_empty() || console::colors_enabled() {
        Ok(())
    } else {
        output::line(format!("?    changed: {}", marked.join(" … ")))
    }
}

async fn confirm(server: &str) -> Result<bool> {
    if !io::stdin().is_terminal() {
        output::hint("There is no terminal to ask at. --yes approves these changes.");
        return Ok(false);
    }
    Ok(input::confirm(format!("Approve these changes to {server}?")).await?)
}
