//! Makes outside text safe to show.

use std::{borrow::Cow, fmt::Display, io::Write};

/// Control characters, and those that reorder the text around them.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape<'a>(text: &'a str, kept: &[char]) -> Cow<'a, str> {
    let escaped = |c: char| is_unsafe(c) && !kept.contains(&c);
    if !text.contains(escaped) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if escaped(c) { safe += &format!("\\u{:04x}", u32::from(c)) } else { safe.push(c) }
    }
    safe.into()
}

/// Text that stays on its line.
pub fn line(text: &str) -> Cow<'_, str> {
    escape(text, &[])
}

/// Text with its line breaks and tabs.
pub fn text(text: &str) -> String {
    escape(&text.replace("\r\n", "\n"), &['\n', '\t']).into_owned()
}

/// The same JSON value. Within its strings, JSON leaves DEL and the C1 controls unescaped.
pub fn json(json: &str) -> Cow<'_, str> {
    escape(json, &['\n'])
}

/// Tells the operator something on stderr. A closed stderr is no reason to stop.
pub fn report(message: impl Display) {
    writeln!(std::io::stderr(), "{}", text(&message.to_string())).unwrap_or_default();
}
