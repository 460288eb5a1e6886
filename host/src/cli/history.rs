//! `history`.

use mcpo_tools_shared::text;
use mcpo_tools_store::{History, PastCall};
use serde_json::json;

use super::{exit::Result, output, session::Session};

pub async fn history(session: &Session, server: Option<&str>, user: Option<&str>, only_failed: bool) -> Result {
    session.invoker.home.await_history().await;
    let mut calls = History::new(&session.invoker.home).read(None, usize::MAX)?;
    calls.retain(|call| server.is_none_or(|server| call.server == server) && !(only_failed && call.outcome == "ok"));
    calls.retain(|call| user.is_none_or(|user| call.user.eq_ignore_ascii_case(user)));
    // A call is written when it ends.
    calls.reverse();
    calls.sort_by(|a, b| a.time.cmp(&b.time));
    calls.iter().try_for_each(|call| {
        if session.json {
            output::line(text::json(&json!(call).to_string()))
        } else {
            output::line(text::line(&describe(call)))
        }
    })
}

fn describe(PastCall { time, user, client, server, tool, outcome, duration_ms, message, .. }: &PastCall) -> String {
    let client = client.as_ref().map(|client| format!(" with {client}")).unwrap_or_default();
    let message = message.as_ref().map(|message| format!(": {message}")).unwrap_or_default();
    format!("{time}  {user}{client}  {server} {tool}  {duration_ms:.0} ms  {outcome}{message}")
}
