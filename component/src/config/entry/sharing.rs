//! An entry's `per`: which callers share one instance of the server.

use mcpo_tools_shared::Result;
use serde_json::Value;

use super::{keys::checks, variables};
use crate::internal::Per;

pub fn read(entry: &Value) -> Result<Per> {
    Ok(match checks::per(&entry["per"])? {
        Some(per) => per,
        None if variables::uses_project(entry) => Per::Project,
        None if entry.get("cwd").is_none() && has_dotted_argument(entry) => Per::RelativePath,
        None => Per::Gateway,
    })
}

/// The name of a `per` in results. `None` if all callers share one instance.
pub fn name(per: Per) -> Option<&'static str> {
    match per {
        Per::Gateway => None,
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
            (json!({ "args": ["."], "cwd": "/srv" }), Per::Gateway),
            (json!({ "args": [".env", "...", "$${workspaceFolder}"] }), Per::Gateway),
            (json!({ "env": { "DB": "${workspaceFolder}/db" }, "cwd": "/srv" }), Per::Project),
            (json!({ "args": ["."], "per": "client" }), Per::Client),
        ] {
            assert_eq!(read(&entry).unwrap(), expected, "{entry}");
        }
        assert!(read(&json!({ "per": "projects" })).is_err());
    }
}
