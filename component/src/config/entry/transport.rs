//! Decides how an entry is reached, and spells that as mcpo does.

use mcpo_tools_shared::Result;
use serde_json::Value;

use super::{draft::Draft, keys, kind::ServerKind};
use crate::{
    config::strings::{Object, invalid},
    text::quote,
};

const NEEDS_COMMAND: &str = "a stdio server needs a command";
const NEEDS_SPEC: &str = "an openapi server needs a spec, which is the URL or the path of its document";
const NEEDS_URL: &str = "a remote server needs a url";

/// What an entry's `type` asks for.
#[derive(Clone, Copy)]
enum NamedTransport {
    Nothing,
    Stdio,
    /// opencode's word for any program.
    Local,
    /// opencode's word for any address.
    Remote,
    Sse,
    Http,
    OpenApi,
}

/// Returns the entry's kind, and makes its `type` agree with that kind.
pub fn settle(draft: &mut Draft) -> Result<ServerKind> {
    let given = match draft.entry.get("type") {
        None => None,
        Some(Value::String(given)) => Some(given.as_str()),
        Some(_) => return Err(invalid("type must be a string")),
    };
    let asked = asked(given)?;
    let kind = keys::kind_in(&draft.entry).map_err(|no_kind| match asked {
        NamedTransport::Nothing => no_kind,
        NamedTransport::Stdio | NamedTransport::Local => invalid(NEEDS_COMMAND),
        NamedTransport::Remote | NamedTransport::Sse | NamedTransport::Http => invalid(NEEDS_URL),
        NamedTransport::OpenApi => invalid(NEEDS_SPEC),
    })?;
    let wanted = match kind {
        ServerKind::Local => local_type(asked, &draft.entry)?,
        ServerKind::Remote => Some(remote_type(asked, &draft.entry)?),
        ServerKind::Rest if matches!(asked, NamedTransport::Nothing | NamedTransport::OpenApi) => Some("openapi"),
        ServerKind::Rest => return Err(invalid("an entry with a spec has the type openapi")),
    };
    match wanted {
        _ if wanted == given => {}
        Some(wanted) => {
            draft.entry.shift_insert(0, "type".into(), wanted.into());
            draft.note(format!("set type to {wanted}"));
        }
        None => {
            draft.entry.shift_remove("type");
            draft.note("removed type, since a command means stdio");
        }
    }
    Ok(kind)
}

fn asked(given: Option<&str>) -> Result<NamedTransport> {
    let Some(given) = given else { return Ok(NamedTransport::Nothing) };
    match given.to_lowercase().replace(['-', '_', ' '], "").as_str() {
        "stdio" => Ok(NamedTransport::Stdio),
        "local" => Ok(NamedTransport::Local),
        "remote" => Ok(NamedTransport::Remote),
        "openapi" => Ok(NamedTransport::OpenApi),
        "sse" => Ok(NamedTransport::Sse),
        "http" | "streamablehttp" | "streamable" => Ok(NamedTransport::Http),
        _ => Err(invalid(format!("mcpo has no transport {}: it has stdio, sse and streamable-http", quote(given)))),
    }
}

/// `None` if the entry needs no type.
fn local_type(asked: NamedTransport, entry: &Object) -> Result<Option<&'static str>> {
    if entry.contains_key("url") {
        return Err(invalid("the entry has both a command and a url: keep one"));
    }
    match asked {
        NamedTransport::Stdio => Ok(Some("stdio")),
        NamedTransport::Nothing | NamedTransport::Local => Ok(None),
        NamedTransport::Remote | NamedTransport::Sse | NamedTransport::Http => Err(invalid(NEEDS_URL)),
        NamedTransport::OpenApi => Err(invalid("the entry has both a command and the type openapi: keep one")),
    }
}

fn remote_type(asked: NamedTransport, entry: &Object) -> Result<&'static str> {
    match asked {
        NamedTransport::Stdio | NamedTransport::Local => Err(invalid(NEEDS_COMMAND)),
        NamedTransport::OpenApi => Err(invalid(NEEDS_SPEC)),
        NamedTransport::Sse => Ok("sse"),
        // mcpo would take every untyped url for SSE, which few servers still speak.
        NamedTransport::Nothing | NamedTransport::Remote if entry.get("url").is_some_and(is_sse) => Ok("sse"),
        NamedTransport::Nothing | NamedTransport::Remote | NamedTransport::Http => Ok("streamable-http"),
    }
}

fn is_sse(url: &Value) -> bool {
    let path = url.as_str().and_then(|url| url.split(['?', '#']).next()).unwrap_or_default();
    path.trim_end_matches('/').ends_with("/sse")
}
