//! Recognises an entry that starts mcpo-tools itself. Behind the gateway, our privileged tools would be open to every
//! caller.

use serde_json::Value;

/// Words that only our command line has, whatever the program is called.
const MARKS: [&str; 7] =
    ["mcpo-tools", "mcpo_tools", "--up", "unsandboxed-exec", "UNSANDBOXED_EXEC", "confined-exec", "CONFINED_EXEC"];

/// `entry` is normalised. A launcher such as `uvx`, `docker` or `sh -c` may stand before our name.
pub fn starts_us(entry: &Value) -> bool {
    let args = entry["args"].as_array().into_iter().flatten();
    let texts = entry.get("command").into_iter().chain(args).filter_map(Value::as_str);
    let words: Vec<_> =
        texts.flat_map(|text| text.split(|c: char| c.is_whitespace() || "\"';&()=".contains(c))).collect();
    let is_marked =
        words.iter().any(|word| MARKS.contains(&bare_name(word))) || entry["env"].get("MCPO_PRIVILEGES").is_some();
    is_marked && words.contains(&"serve")
}

pub fn is_our_program(word: &str) -> bool {
    MARKS[..2].contains(&bare_name(word))
}

/// A program's name without its folder, version or extension.
fn bare_name(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or_default();
    name.split(['@', ':', '.']).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn any_launcher_is_seen_through() {
        for (command, args, is_ours) in [
            ("/opt/bin/mcpo-tools", "serve", true),
            ("uvx", "mcpo-tools@1.0 serve", true),
            ("docker", "run -i example/mcpo-tools:latest serve", true),
            ("sh", "-c 'cd /a&&mcpo-tools serve'", true),
            ("renamed", "serve --grant=unsandboxed-exec", true),
            ("cargo", "run -- serve --up", true),
            ("python", "/src/mcpo-tools/server.py serve", false),
            ("files", "/src/mcpo-tools", false),
        ] {
            assert_eq!(starts_us(&json!({ "command": command, "args": [args] })), is_ours, "{command} {args}");
        }
    }
}
