//! Replies of mcpo's that do not say what they mean.

use std::str::Chars;

use crate::{catalog::Catalog, gateway::status::Status, internal::Load, json::Json};

/// What plain mcpo says for every call to a server that it has lost.
pub const SESSION_LOST: &str = "MCP session is not available";
pub const DEAD_HINT: &str =
    "The tool did not run. Plain mcpo needs a restart; `mcpo-tools up` restarts the server by itself.";

/// Plain mcpo serves an empty spec for a server that has not connected.
pub const NO_TOOLS: &str = "has no tools: it failed to start, or is still starting";

pub const NOT_MOUNTED_HINT: &str = "Either mcpo has not reloaded the config (restart it), or this or another new \
    entry failed and mcpo rolled the reload back (see its log, then fix or remove that entry).";

pub fn failed_hint(status: &Status) -> &'static str {
    if status.http_status == Some(404) {
        "mcpo's log says which new entry failed, and why. Fix or remove it: no server is added while it is there."
    } else {
        "mcpo mounted it with no tools; the reason is in mcpo's log. Fix the entry and restart mcpo."
    }
}

/// What mcpo has made of a server, once it has finished connecting. It mounts one with the entry's name,
/// version 1.0 and a link for a description, and replaces those when the server introduces itself.
pub fn load_of(name: &str, catalog: &Catalog) -> Load {
    if !catalog.tools.is_empty() {
        return Load::HasTools;
    }
    let about = &catalog.about;
    let introduced = about.title.as_ref().is_some_and(|title| title != name)
        || about.version.as_ref().is_some_and(|version| version != "1.0")
        || about.description.as_ref().is_some_and(|text| !text.contains("- [back to tool list]("));
    if introduced { Load::NoTools } else { Load::Failed }
}

/// The same 404 stands for an unknown server and an unknown tool. A tool's own 404 has an object.
pub fn is_unrouted(status: u16, body: Json) -> bool {
    status == 404 && !body.get("detail").is_some_and(Json::is_object)
}

/// The SDK within it reports these of its own connection, in the shape of a server's JSON-RPC error.
pub const CONNECTION_LOST: [&str; 2] = ["Connection closed", "Session terminated"];

/// A tool's error as mcpo words it. The built-in gateway does the same, since clients unwrap it.
pub fn wrap_in_repr(message: &str) -> String {
    let quote = if message.contains('\'') && !message.contains('"') { '"' } else { '\'' };
    let mut text = format!("500: {{'message': {quote}");
    for c in message.chars() {
        match c {
            '\n' | '\r' | '\t' | '\\' => text.extend(c.escape_default()),
            _ if c == quote => text.extend(['\\', c]),
            _ if c.is_control() => text += &format!("\\x{:02x}", u32::from(c)),
            _ => text.push(c),
        }
    }
    text.extend([quote, '}']);
    text
}

/// Plain mcpo wraps a tool's error as the Python text `500: {'message': '…'}`.
pub fn unwrap_repr(text: &str) -> Option<String> {
    let (status, rest) = text.split_once(": {'message': ")?;
    status.parse::<u16>().ok()?;
    let mut chars = rest.chars();
    let quote = chars.next().filter(|c| ['\'', '"'].contains(c))?;
    let mut message = String::new();
    loop {
        match chars.next()? {
            c if c == quote => return Some(message),
            '\\' => message.push(unescape(&mut chars)?),
            c => message.push(c),
        }
    }
}

/// Reads what follows a backslash in a Python string.
fn unescape(chars: &mut Chars) -> Option<char> {
    match chars.next()? {
        'n' => Some('\n'),
        'r' => Some('\r'),
        't' => Some('\t'),
        'x' => code_point(chars, 2),
        'u' => code_point(chars, 4),
        'U' => code_point(chars, 8),
        c => Some(c),
    }
}

fn code_point(chars: &mut Chars, digits: usize) -> Option<char> {
    let digits: String = chars.take(digits).collect();
    let number = u32::from_str_radix(&digits, 16).ok()?;
    Some(char::from_u32(number).unwrap_or(char::REPLACEMENT_CHARACTER))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repr_is_unwrapped_in_either_quoting() {
        assert_eq!(unwrap_repr(r#"500: {'message': "it's\n\x1b\u200b\\"}"#).unwrap(), "it's\n\x1b\u{200b}\\");
        assert_eq!(unwrap_repr(r#"500: {'message': '\'a\' "b"', 'data': 1}"#).unwrap(), "'a' \"b\"");
        assert_eq!(unwrap_repr("500: {'message': 'unclosed"), None);
    }
}
