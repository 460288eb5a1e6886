//! Replaces known secrets in text, in JSON, and in a stream.
//!
//! Each secret is searched for in one pass over each level of escapes, so the time is linear in the input. Input that
//! holds no secret comes back unchanged, and is not copied.

mod spellings;
mod stream;
#[cfg(test)]
mod tests;

use std::{borrow::Cow, cmp::Reverse, iter, ops::Range};

use memchr::memmem::Finder;

pub use self::stream::MaskStream;
use crate::escapes::{self, Unescaped};

/// What a user or a model sees in place of a secret that has no name.
pub const MASK: &str = "***";
/// A shorter key or token, such as `test`, would be found in an ordinary result.
pub const MIN_BYTES_IN_REPLIES: usize = 8;
/// A shorter secret would be found all over a log.
pub const MIN_BYTES_IN_LOGS: usize = 4;
/// How many levels of escapes are undone in a text. Each time that JSON is put into a string adds a level.
const MAX_NESTING: usize = 6;
/// Escapes are undone in pieces of about this size, so that a large input is not held twice.
const PIECE_BYTES: usize = 64 << 10;

/// What takes the place of one secret.
#[derive(Clone)]
pub enum Placeholder {
    /// [`MASK`]
    Mask,
    /// `[secret NAME]`, which [`placeholder_of`] makes. In JSON it also replaces a number that is the secret.
    Named(String),
    /// A `*` for each byte, so that a `Content-Length` stays true.
    SameLength,
}

impl Placeholder {
    pub fn named(name: &str) -> Self {
        Self::Named(placeholder_of(name))
    }

    /// What takes the place of a secret's `spelling` in Base64.
    fn in_base64(&self, spelling: &str) -> Self {
        let text = match self {
            Self::Named(text) => text,
            Self::Mask | Self::SameLength => MASK,
        };
        Self::Named(spellings::base64_in_place_of(spelling, text))
    }
}

/// `[secret NAME]`, in characters that need no escape.
pub fn placeholder_of(name: &str) -> String {
    format!("[secret {}]", name.replace(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c), "_"))
}

#[derive(Clone)]
struct Pattern {
    finder: Finder<'static>,
    placeholder: Placeholder,
    /// Whether the pattern is also searched for among the numbers of JSON.
    is_number: bool,
}

/// A place at which the input spells a secret.
struct Match<'a> {
    span: Range<usize>,
    pattern: &'a Pattern,
    /// Whether the span is a JSON number, which has to become a string.
    needs_quotes: bool,
}

impl Pattern {
    /// The literal matches that start at or after `from`.
    fn matches<'a>(&'a self, input: &[u8], from: usize) -> impl Iterator<Item = Match<'a>> {
        let length = self.finder.needle().len();
        let starts = self.finder.find_iter(&input[from..]).map(move |start| from + start);
        starts.map(move |start| Match { span: start..start + length, pattern: self, needs_quotes: false })
    }
}

impl Match<'_> {
    fn moved_by(self, offset: usize) -> Self {
        Self { span: offset + self.span.start..offset + self.span.end, ..self }
    }
}

/// A set of secrets to replace. A secret that lies within another is replaced as part of that other one.
#[derive(Clone)]
pub struct Masker {
    patterns: Vec<Pattern>,
    /// For each byte, whether any secret has it.
    is_secret_byte: [bool; 256],
}

impl Masker {
    /// A secret that is shorter than `min_bytes` is not searched for. Of two equal secrets, the first counts.
    pub fn new<S: AsRef<str>>(secrets: impl IntoIterator<Item = (S, Placeholder)>, min_bytes: usize) -> Self {
        let mut masker = Self { patterns: Vec::new(), is_secret_byte: [false; 256] };
        for (secret, placeholder) in secrets {
            let secret = secret.as_ref().as_bytes();
            if secret.len() < min_bytes.max(1) {
                continue;
            }
            secret.iter().for_each(|byte| masker.is_secret_byte[usize::from(*byte)] = true);
            let is_number = matches!(placeholder, Placeholder::Named(_)) && secret.iter().all(is_number_byte);
            masker.patterns.push(Pattern { finder: Finder::new(secret).into_owned(), placeholder, is_number });
        }
        masker
    }

    /// As [`Self::new`]. A secret is also found as it stands in a URL, which errors often quote, and in Base64.
    fn with_spellings<S: AsRef<str>>(secrets: impl IntoIterator<Item = (S, Placeholder)>, min_bytes: usize) -> Self {
        let mut spelt = Vec::new();
        for (secret, placeholder) in secrets.into_iter().filter(|(secret, _)| secret.as_ref().len() >= min_bytes) {
            spelt.extend(spellings::in_urls(secret.as_ref()).into_iter().zip(iter::repeat(placeholder.clone())));
            for spelling in spellings::in_base64(secret.as_ref()) {
                let in_base64 = placeholder.in_base64(&spelling);
                spelt.push((spelling, in_base64));
            }
        }
        Self::new(spelt, min_bytes)
    }

    /// Puts `[secret NAME]` in place of each value. Each pair is a name and a value.
    pub fn named<'a>(secrets: impl IntoIterator<Item = &'a (String, String)>) -> Self {
        Self::with_spellings(
            secrets.into_iter().map(|(name, value)| (value, Placeholder::named(name))),
            MIN_BYTES_IN_REPLIES,
        )
    }

    /// Overwrites each access token in a server's reply.
    pub fn for_tokens(tokens: &[String]) -> Self {
        Self::with_spellings(tokens.iter().zip(iter::repeat(Placeholder::SameLength)), MIN_BYTES_IN_REPLIES)
    }

    /// Finds what [`Self::named`] has put in place of these secrets, as it stands or in Base64.
    pub fn for_placeholders(secrets: &[(String, String)]) -> Self {
        let placeholders = secrets.iter().map(|(name, _)| placeholder_of(name));
        Self::for_replies(placeholders.flat_map(|plain| spellings::in_base64(&plain).into_iter().chain([plain])))
    }

    /// Puts [`MASK`] in place of each secret in a result or an error.
    pub fn for_replies(secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::new(secrets.into_iter().zip(iter::repeat(Placeholder::Mask)), MIN_BYTES_IN_REPLIES)
    }

    /// Puts [`MASK`] in place of each line of a secret, since a log is masked a line at a time.
    pub fn for_logs<'a>(secrets: impl IntoIterator<Item = &'a String>) -> Self {
        let lines = secrets.into_iter().flat_map(|secret| secret.lines());
        Self::with_spellings(lines.zip(iter::repeat(Placeholder::Mask)), MIN_BYTES_IN_LOGS)
    }

    /// Overwrites each secret in a message whose length must not change.
    pub fn keeping_length(secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::new(secrets.into_iter().zip(iter::repeat(Placeholder::SameLength)), MIN_BYTES_IN_REPLIES)
    }

    /// This masker's secrets, and then those of `other`.
    pub fn and(mut self, other: &Self) -> Self {
        self.patterns.extend_from_slice(&other.patterns);
        iter::zip(&mut self.is_secret_byte, other.is_secret_byte).for_each(|(own, others)| *own |= others);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    /// Masks each secret wherever it stands, written out or with the escapes of JSON or Python.
    pub fn mask_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        replace(bytes, self.in_text(bytes))
    }

    /// As [`Self::mask_bytes`], for a buffer that the caller owns.
    pub fn mask_in_place(&self, bytes: &mut Vec<u8>) {
        if let Cow::Owned(masked) = self.mask_bytes(bytes) {
            *bytes = masked;
        }
    }

    /// As [`Self::mask_bytes`], for text.
    pub fn mask_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        as_text(text, self.mask_bytes(text.as_bytes()))
    }

    /// Masks the text of each string in `json` as [`Self::mask_bytes`] would. The JSON stays valid.
    pub fn mask_json<'a>(&self, json: &'a [u8]) -> Cow<'a, [u8]> {
        replace(json, self.in_json(json))
    }

    /// As [`Self::mask_json`], for text.
    pub fn mask_json_text<'a>(&self, json: &'a str) -> Cow<'a, str> {
        as_text(json, self.mask_json(json.as_bytes()))
    }

    /// One of the secrets that [`Self::mask_bytes`] would mask.
    pub fn find(&self, bytes: &[u8]) -> Option<&str> {
        str::from_utf8(self.in_text(bytes).first()?.pattern.finder.needle()).ok()
    }

    /// Masks input that arrives in chunks.
    pub fn into_stream(self) -> MaskStream {
        MaskStream::new(self.patterns)
    }

    fn in_text(&self, text: &[u8]) -> Vec<Match<'_>> {
        self.by_pieces(text, |piece| self.in_nested(piece, MAX_NESTING))
    }

    fn in_json(&self, json: &[u8]) -> Vec<Match<'_>> {
        let mut found = Vec::new();
        let Some(shortest) = self.patterns.iter().map(|pattern| pattern.finder.needle().len()).min() else {
            return found;
        };
        let mut done = 0;
        while done < json.len() {
            let string = escapes::next_string(json, done);
            if string.start - done >= shortest {
                found.extend(self.in_numbers(&json[done..string.start]).map(|number| number.moved_by(done)));
            }
            if string.len() >= shortest {
                let in_string = self.by_pieces(&json[string.clone()], |piece| self.in_string(piece));
                found.extend(in_string.into_iter().map(|secret| secret.moved_by(string.start)));
            }
            done = string.end + 1;
        }
        found
    }

    /// `between` is the JSON between two strings.
    fn in_numbers<'a>(&'a self, between: &[u8]) -> impl Iterator<Item = Match<'a>> {
        let is_whole = move |Match { span, .. }: &Match| {
            !between[..span.start].last().into_iter().chain(between.get(span.end)).any(is_number_byte)
        };
        let numbers = self.patterns.iter().filter(|pattern| pattern.is_number);
        let found = numbers.flat_map(move |pattern| pattern.matches(between, 0));
        found.filter(is_whole).map(|number| Match { needs_quotes: true, ..number })
    }

    /// A literal match in a JSON string may start within an escape, so only the unescaped text decides.
    fn in_string(&self, escaped: &[u8]) -> Vec<Match<'_>> {
        let may_match = self.patterns.iter().any(|pattern| pattern.finder.find(escaped).is_some());
        if may_match || self.has_telling_escape(escaped) { self.in_unescaped(escaped, MAX_NESTING) } else { Vec::new() }
    }

    /// The literal matches, and those under up to `levels` levels of escapes.
    fn in_nested(&self, text: &[u8], levels: usize) -> Vec<Match<'_>> {
        let mut found = Vec::from_iter(self.patterns.iter().flat_map(|pattern| pattern.matches(text, 0)));
        if levels > 0 && self.has_telling_escape(text) {
            found.extend(self.in_unescaped(text, levels - 1));
        }
        found
    }

    fn in_unescaped(&self, escaped: &[u8], levels: usize) -> Vec<Match<'_>> {
        let unescaped = Unescaped::of(escaped);
        let mut found = self.in_nested(&unescaped.bytes, levels);
        found.iter_mut().for_each(|secret| secret.span = unescaped.source_of(&secret.span));
        found
    }

    /// Whether an escape stands for a character that could be part of a secret, or of a further escape.
    fn has_telling_escape(&self, text: &[u8]) -> bool {
        escapes::all_in(text).any(|(_, character)| {
            let first_byte = character.encode_utf8(&mut [0; 4]).as_bytes()[0];
            character == '\\' || self.is_secret_byte[usize::from(first_byte)]
        })
    }

    /// Searches each piece of `text`. A piece ends before a byte that no spelling of a secret has.
    fn by_pieces<'a>(&self, text: &[u8], search: impl Fn(&[u8]) -> Vec<Match<'a>>) -> Vec<Match<'a>> {
        let separates = |byte: &u8| !self.is_secret_byte[usize::from(*byte)] && !escapes::may_be_in_escape(*byte);
        let mut found = Vec::new();
        if self.is_empty() {
            return found;
        }
        let last_backslash = memchr::memrchr(b'\\', text);
        let mut start = 0;
        while start < text.len() {
            // Text with no escape is searched where it lies, so all that follows the last escape is one piece.
            let least = if Some(start) <= last_backslash { text.len().min(start + PIECE_BYTES) } else { text.len() };
            let end = text[least..].iter().position(separates).map_or(text.len(), |offset| least + offset);
            found.extend(search(&text[start..end]).into_iter().map(|secret| secret.moved_by(start)));
            start = end;
        }
        found
    }
}

fn is_number_byte(byte: &u8) -> bool {
    byte.is_ascii_digit() || b"+-.eE".contains(byte)
}

fn replace<'a>(input: &'a [u8], found: Vec<Match>) -> Cow<'a, [u8]> {
    if found.is_empty() { input.into() } else { splice(input, found, &mut 0, input.len()).into() }
}

/// The input from `done` up to `end`, with each match replaced. Moves `done` past all that the output stands for.
fn splice(input: &[u8], mut found: Vec<Match>, done: &mut usize, end: usize) -> Vec<u8> {
    // The matches are a few sorted runs, which a stable sort merges.
    found.sort_by_key(|Match { span, .. }| (span.start, Reverse(span.end)));
    let mut output = Vec::with_capacity(end);
    for Match { span, pattern, needs_quotes } in found {
        if span.end <= *done {
            continue;
        }
        let start = span.start.max(*done);
        output.extend_from_slice(&input[*done..start]);
        match &pattern.placeholder {
            Placeholder::Mask => output.extend_from_slice(MASK.as_bytes()),
            Placeholder::Named(text) if needs_quotes => output.extend_from_slice(format!("\"{text}\"").as_bytes()),
            Placeholder::Named(text) => output.extend_from_slice(text.as_bytes()),
            Placeholder::SameLength => output.extend(iter::repeat_n(b'*', span.end - start)),
        }
        *done = span.end;
    }
    output.extend_from_slice(&input[*done..end.max(*done)]);
    *done = end.max(*done);
    output
}

/// `masked` is what has become of `text`.
fn as_text<'a>(text: &'a str, masked: Cow<[u8]>) -> Cow<'a, str> {
    match masked {
        Cow::Borrowed(_) => text.into(),
        Cow::Owned(changed) => String::from_utf8(changed).expect("UTF-8 matches only whole characters").into(),
    }
}
