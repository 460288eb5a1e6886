//! The words that follow a server's state, for a person.

/// Such as `, 2 tools, confined`.
pub fn server_summary(tool_count: Option<u64>, confined: Option<bool>) -> String {
    let tools = match tool_count {
        Some(1) => ", 1 tool".into(),
        Some(count) => format!(", {count} tools"),
        None => String::new(),
    };
    let confined = match confined {
        Some(true) => ", confined",
        Some(false) => ", NOT confined",
        None => "",
    };
    tools + confined
}

/// The last `count` lines of a log.
pub fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<_> = text.trim_end().lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}
