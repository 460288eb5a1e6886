//! Makes outside text safe to show, and short enough.

use std::borrow::Cow;

use unicode_script::{Script, UnicodeScript};

const RESEMBLE_LATIN: [Script; 4] = [Script::Cyrillic, Script::Greek, Script::Armenian, Script::Cherokee];
/// Cyrillic, and then Greek.
const LOOK_ALIKES: &str = "аеорсухіјѕԁԛԝһӏАВЕКМНОРСТХІЈЅοινρυΑΒΕΖΗΙΚΜΝΟΡΤΥΧ";
const HAVE_MARKS: [Script; 15] = {
    use Script::*;
    [
        Bengali, Devanagari, Gujarati, Gurmukhi, Hebrew, Kannada, Lao, Malayalam, Myanmar, Oriya, Sinhala, Tamil,
        Telugu, Thai, Tibetan,
    ]
};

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

/// Text for a person who is to judge it, with whatever is invisible or passes for another letter spelt out.
pub fn revealed(text: &str) -> String {
    reveal_each(text).concat()
}

/// What [`revealed`] makes of each character.
pub fn reveal_each(text: &str) -> Vec<String> {
    let letters = |script| text.chars().filter(|c| c.script() == script).count();
    let is_latin = letters(Script::Latin) > letters(Script::Cyrillic) + letters(Script::Greek);
    let mut shown = Vec::new();
    for word in text.split_inclusive(|c: char| !c.is_alphabetic() && c.script() == Script::Common) {
        let is_mixed = word.contains(|c: char| c.script() == Script::Latin);
        let passes_for_latin = is_latin && word.chars().filter(|c| c.is_alphabetic()).all(|c| LOOK_ALIKES.contains(c));
        let mut previous = Script::Common;
        for c in word.chars() {
            let script = c.script();
            shown.push(match c {
                ' '..='~' => c.to_string(),
                // The standard library takes these fillers and this blank for printable. The others are copies of A to Z.
                '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}' | '\u{2800}' => c.escape_unicode().to_string(),
                'Ａ'..='Ｚ' | 'ａ'..='ｚ' | '\u{1d400}'..='\u{1d7ff}' => c.escape_unicode().to_string(),
                _ if (is_mixed || passes_for_latin) && RESEMBLE_LATIN.contains(&script) => {
                    c.escape_unicode().to_string()
                }
                // A vowel sign or a tone mark, on a letter of its own script.
                _ if script == previous && HAVE_MARKS.contains(&script) => c.to_string(),
                _ => c.escape_debug().to_string(),
            });
            previous = script;
        }
    }
    shown
}

/// As much of a name as a message or log may hold.
pub fn clip(name: &str) -> String {
    name.chars().take(400).collect()
}

/// The last `chars` characters.
pub fn tail(text: &str, chars: usize) -> &str {
    text.char_indices().rev().take(chars).last().map_or("", |(start, _)| &text[start..])
}
