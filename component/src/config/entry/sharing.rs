//! An entry's `per`: which callers share one instance of the server.

use mcpo_tools_shared::Result;
use serde_json::Value;

use super::{keys::checks, variables};
use crate::{config::strings::invalid, internal::Per};

pub fn read(entry: &Value) -> Result<Per> {
    Ok(match checks::per(&entry["per"])? {
        Some(Per::All) if variables::uses_project(entry) => {
            return Err(invalid(r#"with "per": "all" there is no project for ${workspaceFolder} to stand for"#));
        }
        Some(per) => per,
        None if variables::uses_project(entry) => Per::Project,
        None if entry.get("cwd").is_none() && has_dotted_argument(entry) => Per::RelativePath,
        None if entry["confine"]["project"] == true => Per::Folder,
        None => Per::Unset,
    })
}

/// The name of a `per` in results. `None` if the entry leaves that to the gateway.
pub fn name(per: Per) -> Option<&'static str> {
    match per {
        Per::Unset => None,
        Per::All => Some("all"),
        Per::Folder => Some("folder"),
        Per::Project | Per::RelativePath => Some("project"),
        Per::Client => Some("client"),
        Per::User => Some("user"),
    }
}

pub fn has_dotted_argument(entry: &Value) -> bool {
    entry["args"].as_array().into_iter().flatten().filter_map(Value::as_str).any(is_dotted)
}

/// Whether a word is `.` or `..`, or a path that starts with `.` or `..` as its first part.
pub fn is_dotted(word: &str) -> bool {
    [".", ".."].contains(&word.split(['/', '\\']).next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_entry_that_depends_on_its_folder_is_per_project() {
        for (entry, expected) in [
            (json!({ "args": ["--repository", "."] }), Per::RelativePath),
            (json!({ "args": ["..\\data"] }), Per::RelativePath),
            (json!({ "args": ["."], "cwd": "/srv" }), Per::Unset),
            (json!({ "args": [".env", "...", "$${workspaceFolder}"] }), Per::Unset),
            (json!({ "env": { "DB": "${workspaceFolder}/db" }, "cwd": "/srv" }), Per::Project),
            (json!({ "args": ["."], "per": "client" }), Per::Client),
        ] {
            assert_eq!(read(&entry).unwrap(), expected, "{entry}");
        }
        assert!(read(&json!({ "per": "projects" })).is_err());
        assert!(read(&json!({ "per": "all", "cwd": "${workspaceFolder}" })).is_err());
    }
}
