//! Decides how an entry is reached, and spells that as mcpo does.

use serde_json::Value;

use super::{dialect::Draft, invalid};
use crate::{error::Result, text::quote};

pub fn settle(draft: &mut Draft) -> Result<()> {
    let given = match draft.entry.get("type") {
        None => None,
        Some(Value::String(given)) => Some(given.clone()),
        Some(_) => return Err(invalid("type must be a string")),
    };
    let (command, url) = (draft.entry.contains_key("command"), draft.entry.get("url"));
    let spelling = given.as_deref().map(|given| given.to_lowercase().replace(['-', '_', ' '], ""));
    let wanted = match (spelling.as_deref(), command, url) {
        (Some(other), ..)
            if !["stdio", "local", "sse", "http", "streamablehttp", "streamable", "remote"].contains(&other) =>
        {
            let given = quote(given.as_deref().unwrap_or_default());
            return Err(invalid(format!("mcpo has no transport {given}: it has stdio, sse and streamable-http")));
        }
        (_, true, Some(_)) => return Err(invalid("the entry has both a command and a url: keep one")),
        (None, false, None) => return Err(invalid("the entry needs a command to run or a url to connect to")),
        (Some("stdio" | "local"), false, _) => return Err(invalid("a stdio server needs a command")),
        (Some("stdio"), true, None) => Some("stdio"),
        (None | Some("local"), true, None) => None,
        (Some(_), _, None) => return Err(invalid("a remote server needs a url")),
        (Some("sse"), false, Some(_)) => Some("sse"),
        // mcpo would take every untyped url for SSE, which few servers still speak.
        (None | Some("remote"), false, Some(url)) if is_sse(url) => Some("sse"),
        (_, false, Some(_)) => Some("streamable-http"),
    };
    match wanted {
        _ if wanted == given.as_deref() => {}
        Some(wanted) => {
            draft.entry.shift_insert(0, "type".into(), wanted.into());
            draft.note(format!("set type to {wanted}"));
        }
        None => {
            draft.entry.shift_remove("type");
            draft.note("removed type, since a command means stdio");
        }
    }
    Ok(())
}

fn is_sse(url: &Value) -> bool {
    let path = url.as_str().and_then(|url| url.split(['?', '#']).next()).unwrap_or_default();
    path.trim_end_matches('/').ends_with("/sse")
}
