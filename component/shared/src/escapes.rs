//! The escapes of JSON, and the further ones of Python's `repr`, in which mcpo and many servers word their errors.

use std::{iter, ops::Range};

use memchr::{memchr, memchr2};

/// A text with one level of escapes undone. A backslash that starts no escape stays.
pub struct Unescaped {
    pub bytes: Vec<u8>,
    /// For each escape, where its character ends in `bytes`, and where the escape ends in the source.
    ends: Vec<(usize, usize)>,
}

impl Unescaped {
    pub fn of(source: &[u8]) -> Self {
        let mut bytes = Vec::with_capacity(source.len());
        let mut ends = Vec::new();
        let mut done = 0;
        for (span, character) in all_in(source) {
            bytes.extend_from_slice(&source[done..span.start]);
            bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            done = span.end;
            ends.push((bytes.len(), done));
        }
        bytes.extend_from_slice(&source[done..]);
        Self { bytes, ends }
    }

    /// The part of the source that spells these whole characters.
    pub fn source_of(&self, span: &Range<usize>) -> Range<usize> {
        let in_source = |offset: usize| {
            let earlier = &self.ends[..self.ends.partition_point(|(end, _)| *end <= offset)];
            earlier.last().map_or(offset, |(end, source_end)| source_end + (offset - end))
        };
        in_source(span.start)..in_source(span.end)
    }
}

/// Each escape, with the character that it stands for.
pub fn all_in(text: &[u8]) -> impl Iterator<Item = (Range<usize>, char)> {
    let mut done = 0;
    iter::from_fn(move || {
        loop {
            let start = done + memchr(b'\\', &text[done..])?;
            done = start + 1;
            if let Some((length, character)) = read(&text[start..]) {
                done = start + length;
                return Some((start..done, character));
            }
        }
    })
}

pub fn may_be_in_escape(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || br#"\/"'"#.contains(&byte)
}

/// The inside of the first JSON string that starts at or after `from`. With none, an empty range at the end.
pub fn next_string(json: &[u8], from: usize) -> Range<usize> {
    let start = memchr(b'"', &json[from..]).map_or(json.len(), |offset| from + offset + 1);
    let mut at = start;
    while let Some(offset) = json.get(at..).and_then(|rest| memchr2(b'"', b'\\', rest)) {
        if json[at + offset] == b'"' {
            return start..at + offset;
        }
        at += offset + r"\n".len();
    }
    start..json.len()
}

/// The length and the character of the escape with which `text` starts.
fn read(text: &[u8]) -> Option<(usize, char)> {
    let character = match *text.get(1)? {
        byte @ (b'"' | b'\\' | b'/' | b'\'') => byte.into(),
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'u' => return read_utf16(text),
        b'x' => return Some((r"\x00".len(), char::from_u32(hex(text.get(2..4)?)?)?)),
        b'U' => return Some((r"\U00000000".len(), char::from_u32(hex(text.get(2..10)?)?)?)),
        _ => return None,
    };
    Some((r"\n".len(), character))
}

/// Reads one `\uXXXX`, or the two of a surrogate pair.
fn read_utf16(text: &[u8]) -> Option<(usize, char)> {
    const LENGTH: usize = r"\u0000".len();
    let unit = |at: usize| u16::try_from(hex(text.get(at..at + LENGTH)?.strip_prefix(br"\u")?)?).ok();
    let units = iter::once(unit(0)?).chain(iter::once_with(|| unit(LENGTH)).flatten());
    let character = char::decode_utf16(units).next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
    Some((character.len_utf16() * LENGTH, character))
}

fn hex(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0, |value, digit| Some(value << 4 | char::from(*digit).to_digit(16)?))
}
