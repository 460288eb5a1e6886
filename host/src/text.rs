//! Makes outside text safe to show, and short enough.

use std::borrow::Cow;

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
pub fn lines(text: &str) -> String {
    escape(&text.replace("\r\n", "\n"), &['\n', '\t']).into_owned()
}

/// The same JSON value. Within its strings, JSON leaves DEL and the C1 controls unescaped.
pub fn json(json: &str) -> Cow<'_, str> {
    escape(json, &['\n'])
}

/// The same JSON value. A line break in it is only ever layout, and would end a message on stdio or in an event.
pub fn on_one_line(json: String) -> String {
    if memchr::memchr2(b'\n', b'\r', json.as_bytes()).is_some() { json.replace(['\n', '\r'], " ") } else { json }
}

/// Text for a person who is to judge it, with whatever takes no room or looks like a space spelt out.
pub fn revealed(text: &str) -> String {
    let reveal = |c: char| match c {
        ' '..='~' => c.to_string(),
        // The standard library takes these fillers and this blank for printable.
        '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}' | '\u{2800}' => c.escape_unicode().to_string(),
        _ => c.escape_debug().to_string(),
    };
    text.chars().map(reveal).collect()
}

/// As much of a name as a message or log may hold.
pub fn clip(name: &str) -> String {
    name.chars().take(400).collect()
}

/// The last `chars` characters.
pub fn tail(text: &str, chars: usize) -> &str {
    text.char_indices().rev().take(chars).last().map_or("", |(start, _)| &text[start..])
}
