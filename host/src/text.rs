//! Makes outside text safe to show, and short enough.

use std::borrow::Cow;

/// A shorter secret, such as `test`, would be found in ordinary text.
pub const MIN_HIDDEN_BYTES: usize = 8;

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

/// Masks a secret wherever a string of `json` has it. `None` if none does.
pub fn hide_in_json(json: &str, secret: &str) -> Option<String> {
    let quoted = serde_json::Value::from(secret).to_string();
    let secret = &quoted[1..quoted.len() - 1];
    if secret.len() < MIN_HIDDEN_BYTES || !json.contains(secret) {
        return None;
    }
    let (mut hidden, mut rest, mut in_string) = (String::new(), json, false);
    while let Some(first) = rest.chars().next() {
        if in_string && let Some(after) = rest.strip_prefix(secret) {
            hidden.push_str("***");
            rest = after;
            continue;
        }
        let taken = match first {
            '\\' if rest.starts_with("\\u") => 6,
            '\\' => 2,
            _ => first.len_utf8(),
        };
        let (shown, after) = rest.split_at(rest.ceil_char_boundary(taken));
        in_string ^= first == '"';
        hidden.push_str(shown);
        rest = after;
    }
    Some(hidden)
}

/// As much of a name as a message or log may hold.
pub fn clip(name: &str) -> String {
    name.chars().take(400).collect()
}

/// The last `chars` characters.
pub fn tail(text: &str, chars: usize) -> &str {
    text.char_indices().rev().take(chars).last().map_or("", |(start, _)| &text[start..])
}
