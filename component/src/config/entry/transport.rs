//! Decides how an entry is reached, and spells that as mcpo does.

use mcpo_tools_shared::Result;
use serde_json::Value;

use super::draft::Draft;
use crate::{
    config::strings::{Object, invalid},
    text::quote,
};

/// What an entry's `type` asks for.
enum NamedTransport {
    Nothing,
    Stdio,
    /// opencode's word for any program.
    Local,
    /// opencode's word for any address.
    Remote,
    Sse,
    Http,
}

pub fn settle(draft: &mut Draft) -> Result<()> {
    let given = match draft.entry.get("type") {
        None => None,
        Some(Value::String(given)) => Some(given.as_str()),
        Some(_) => return Err(invalid("type must be a string")),
    };
    let wanted = wanted_type(asked(given)?, &draft.entry)?;
    if wanted == given {
        return Ok(());
    }
    match wanted {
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

fn asked(given: Option<&str>) -> Result<NamedTransport> {
    let Some(given) = given else { return Ok(NamedTransport::Nothing) };
    match given.to_lowercase().replace(['-', '_', ' '], "").as_str() {
        "stdio" => Ok(NamedTransport::Stdio),
        "local" => Ok(NamedTransport::Local),
        "remote" => Ok(NamedTransport::Remote),
        "sse" => Ok(NamedTransport::Sse),
        "http" | "streamablehttp" | "streamable" => Ok(NamedTransport::Http),
        _ => Err(invalid(format!("mcpo has no transport {}: it has stdio, sse and streamable-http", quote(given)))),
    }
}

/// `None` if the entry needs no type.
fn wanted_type(asked: NamedTransport, entry: &Object) -> Result<Option<&'static str>> {
    let has_command = entry.contains_key("command");
    let Some(url) = entry.get("url") else {
        return match asked {
            NamedTransport::Stdio if has_command => Ok(Some("stdio")),
            NamedTransport::Nothing | NamedTransport::Local if has_command => Ok(None),
            NamedTransport::Nothing => Err(invalid("the entry needs a command to run or a url to connect to")),
            NamedTransport::Stdio | NamedTransport::Local => Err(invalid("a stdio server needs a command")),
            NamedTransport::Remote | NamedTransport::Sse | NamedTransport::Http => {
                Err(invalid("a remote server needs a url"))
            }
        };
    };
    if has_command {
        return Err(invalid("the entry has both a command and a url: keep one"));
    }
    match asked {
        NamedTransport::Stdio | NamedTransport::Local => Err(invalid("a stdio server needs a command")),
        NamedTransport::Sse => Ok(Some("sse")),
        // mcpo would take every untyped url for SSE, which few servers still speak.
        NamedTransport::Nothing | NamedTransport::Remote if is_sse(url) => Ok(Some("sse")),
        NamedTransport::Nothing | NamedTransport::Remote | NamedTransport::Http => Ok(Some("streamable-http")),
    }
}

fn is_sse(url: &Value) -> bool {
    let path = url.as_str().and_then(|url| url.split(['?', '#']).next()).unwrap_or_default();
    path.trim_end_matches('/').ends_with("/sse")
}
