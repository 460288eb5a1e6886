//! Replaces known secrets in text, in the strings of JSON, and in a stream.
//!
//! Each secret is searched for in one pass over the input, so the time is linear in the input. Input that holds no
//! secret comes back unchanged, and is not copied.

use std::{borrow::Cow, cmp::Reverse, iter};

use memchr::memmem::Finder;

/// What a user or a model sees in place of a secret.
pub const MASK: &str = "***";
/// A shorter key or token, such as `test`, would be found in an ordinary result.
pub const MIN_BYTES_IN_REPLIES: usize = 8;
/// A shorter secret would be found all over a log or a prompt.
pub const MIN_BYTES_IN_LOGS: usize = 4;

/// What takes the place of one secret.
#[derive(Clone)]
pub enum Placeholder {
    /// Fixed text, which must need no escape in a JSON string.
    Text(String),
    /// A `*` for each byte, so that a `Content-Length` stays true.
    SameLength,
}

/// One spelling of a secret.
#[derive(Clone)]
struct Pattern {
    finder: Finder<'static>,
    placeholder: Placeholder,
}

/// A set of secrets to replace. A secret that lies within another is replaced as part of that other one.
#[derive(Clone, Default)]
pub struct Masker {
    plain: Vec<Pattern>,
    /// The same secrets as a JSON string spells them.
    escaped: Vec<Pattern>,
}

impl Masker {
    /// A spelling that is shorter than `min_bytes` is not searched for.
    pub fn new<S: AsRef<str>>(secrets: impl IntoIterator<Item = (S, Placeholder)>, min_bytes: usize) -> Self {
        let mut masker = Self::default();
        for (secret, placeholder) in secrets {
            let pattern = |spelling: &str| {
                let is_long_enough = spelling.len() >= min_bytes.max(1);
                is_long_enough
                    .then(|| Pattern { finder: Finder::new(spelling).into_owned(), placeholder: placeholder.clone() })
            };
            let quoted = serde_json::Value::from(secret.as_ref()).to_string();
            masker.plain.extend(pattern(secret.as_ref()));
            masker.escaped.extend(pattern(&quoted[1..quoted.len() - 1]));
        }
        masker
    }

    /// Puts [`MASK`] in place of each secret in a result or an error.
    pub fn for_replies(secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::new(secrets.into_iter().zip(iter::repeat(Placeholder::Text(MASK.into()))), MIN_BYTES_IN_REPLIES)
    }

    /// Puts [`MASK`] in place of each line of a secret, since a log is masked a line at a time.
    pub fn for_logs<'a>(secrets: impl IntoIterator<Item = &'a String>) -> Self {
        let lines = secrets.into_iter().flat_map(|secret| secret.lines());
        Self::new(lines.zip(iter::repeat(Placeholder::Text(MASK.into()))), MIN_BYTES_IN_LOGS)
    }

    /// Overwrites each secret in a message whose length must not change.
    pub fn keeping_length(secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::new(secrets.into_iter().zip(iter::repeat(Placeholder::SameLength)), MIN_BYTES_IN_REPLIES)
    }

    /// Masks each secret wherever it stands.
    pub fn mask_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        Scan::new(&self.plain).replace(&self.plain, bytes, bytes.len(), Some)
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

    /// Masks each secret within the strings of `json`, which stays valid: numbers and escapes are never cut.
    pub fn mask_json<'a>(&self, json: &'a [u8]) -> Cow<'a, [u8]> {
        if self.escaped.iter().all(|pattern| pattern.finder.find(json).is_none()) {
            return json.into();
        }
        let starts = character_starts(json);
        let next_start = |from: usize| Some(from + starts[from..].iter().position(|is_start| *is_start)?);
        Scan::new(&self.escaped).replace(&self.escaped, json, json.len(), next_start)
    }

    /// As [`Self::mask_json`], for text.
    pub fn mask_json_text<'a>(&self, json: &'a str) -> Cow<'a, str> {
        as_text(json, self.mask_json(json.as_bytes()))
    }

    /// Masks input that arrives in chunks.
    pub fn into_stream(self) -> MaskStream {
        MaskStream { scan: Scan::new(&self.plain), patterns: self.plain, held: Vec::new() }
    }
}

/// Gives what [`Masker::mask_bytes`] gives for the whole input, wherever the chunks split a secret.
pub struct MaskStream {
    patterns: Vec<Pattern>,
    scan: Scan,
    /// The end of the input so far, while that could be the start of a secret. Always shorter than the longest secret.
    held: Vec<u8>,
}

impl MaskStream {
    /// Takes the next chunk, and returns the output that no later chunk can change.
    pub fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(chunk);
        let unfinished = self.patterns.iter().filter_map(|pattern| pattern.unfinished_start(&self.held));
        self.release(unfinished.min().unwrap_or(self.held.len()))
    }

    /// Returns the rest of the output, once the input has ended.
    pub fn finish(&mut self) -> Vec<u8> {
        self.release(self.held.len())
    }

    /// The number of bytes of input for which no output has been returned yet.
    pub fn pending_bytes(&self) -> usize {
        self.held.len() - self.scan.done
    }

    fn release(&mut self, end: usize) -> Vec<u8> {
        let released = self.scan.replace(&self.patterns, &self.held, end, Some).into_owned();
        self.held.drain(..end);
        self.scan.forget(end);
        released
    }
}

impl Pattern {
    fn len(&self) -> usize {
        self.finder.needle().len()
    }

    /// The first match at or after `from` that starts at an offset which `next_start` allows.
    fn find(&self, input: &[u8], mut from: usize, next_start: impl Fn(usize) -> Option<usize>) -> Option<usize> {
        loop {
            let found = from + self.finder.find(&input[from..])?;
            from = next_start(found)?;
            if from == found {
                return Some(found);
            }
        }
    }

    /// The first offset from which the rest of `input` is a part of this secret, but not yet all of it.
    fn unfinished_start(&self, input: &[u8]) -> Option<usize> {
        let earliest = input.len().saturating_sub(self.len() - 1);
        (earliest..input.len()).find(|start| self.finder.needle().starts_with(&input[*start..]))
    }
}

/// How far the search through one input has come.
struct Scan {
    /// The input before this offset has been copied or replaced.
    done: usize,
    /// For each pattern, the end of its last match.
    match_ends: Vec<usize>,
}

impl Scan {
    fn new(patterns: &[Pattern]) -> Self {
        Self { done: 0, match_ends: vec![0; patterns.len()] }
    }

    /// The output for `input` up to `end`, with each match replaced that starts before `end`. `next_start` gives the
    /// first offset, at or after its argument, at which a match may start.
    fn replace<'a>(
        &mut self,
        patterns: &[Pattern],
        input: &'a [u8],
        end: usize,
        next_start: impl Fn(usize) -> Option<usize>,
    ) -> Cow<'a, [u8]> {
        let find = |pattern: &Pattern, from| pattern.find(input, from, &next_start).filter(|start| *start < end);
        let mut next_matches: Vec<_> =
            patterns.iter().zip(&self.match_ends).map(|(pattern, from)| find(pattern, *from)).collect();
        if next_matches.iter().all(Option::is_none) {
            return self.take(input, end).into();
        }
        let mut output = Vec::new();
        while let Some((index, start)) = leftmost_longest(patterns, &next_matches) {
            let pattern = &patterns[index];
            let match_end = start + pattern.len();
            if match_end > self.done {
                output.extend_from_slice(self.take(input, start));
                let secret = self.take(input, match_end);
                match &pattern.placeholder {
                    Placeholder::Text(text) => output.extend_from_slice(text.as_bytes()),
                    Placeholder::SameLength => output.extend(iter::repeat_n(b'*', secret.len())),
                }
            }
            self.match_ends[index] = match_end;
            next_matches[index] = find(pattern, match_end);
        }
        output.extend_from_slice(self.take(input, end));
        output.into()
    }

    /// Moves on to `end`, and returns the input that this passes over.
    fn take<'a>(&mut self, input: &'a [u8], end: usize) -> &'a [u8] {
        let start = self.done;
        self.done = start.max(end);
        &input[start..self.done]
    }

    /// Adjusts the offsets after `count` bytes have been dropped from the start of the input.
    fn forget(&mut self, count: usize) {
        for offset in self.match_ends.iter_mut().chain([&mut self.done]) {
            *offset = offset.saturating_sub(count);
        }
    }
}

/// The index of the pattern whose match comes next, and the start of that match.
fn leftmost_longest(patterns: &[Pattern], next_matches: &[Option<usize>]) -> Option<(usize, usize)> {
    let matches = next_matches.iter().enumerate().filter_map(|(index, start)| Some((index, (*start)?)));
    matches.min_by_key(|(index, start)| (*start, Reverse(patterns[*index].len())))
}

/// For each byte of `json`, whether the byte is within a string and is not the tail of an escape.
fn character_starts(json: &[u8]) -> Vec<bool> {
    let mut starts = vec![false; json.len()];
    let mut is_in_string = false;
    let mut at = 0;
    while at < json.len() {
        starts[at] = is_in_string;
        is_in_string ^= json[at] == b'"';
        at += match json[at..] {
            [b'\\', b'u', ..] => r"\u0000".len(),
            [b'\\', ..] => r"\n".len(),
            _ => 1,
        };
    }
    starts
}

/// `masked` is what has become of `text`.
fn as_text<'a>(text: &'a str, masked: Cow<[u8]>) -> Cow<'a, str> {
    match masked {
        Cow::Borrowed(_) => text.into(),
        Cow::Owned(changed) => String::from_utf8(changed).expect("UTF-8 matches only whole characters").into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{
        collection::vec,
        prelude::*,
        test_runner::{Config, RngSeed},
    };
    use serde_json::{Value, json};

    use super::*;

    /// Seeded and quick, unless `scripts/fuzz` sets `PROPTEST_RNG_SEED` and `PROPTEST_CASES`.
    fn config() -> Config {
        let mut config = Config { failure_persistence: None, ..Config::default() };
        if config.rng_seed == RngSeed::Random {
            config.rng_seed = RngSeed::Fixed(1);
        }
        config
    }

    /// Some secrets, and a text made of them, of their starts and of other words. The few letters make them overlap.
    fn secrets_and_text() -> impl Strategy<Value = (Vec<String>, String)> {
        let word = "[nn0u]{1,4}|[n0u\"\\\\\n\u{1}é😀]{1,6}";
        let piece = (any::<prop::sample::Index>(), 0..8_usize, word);
        (vec(word, 1..4), vec(piece, 0..8)).prop_map(|(secrets, pieces)| {
            let mut text = String::new();
            for (index, length, other) in pieces {
                text.extend(index.get(&secrets).chars().take(length).chain(other.chars().skip(1)));
            }
            (secrets, text)
        })
    }

    fn masker(secrets: &[String], placeholder: Placeholder) -> Masker {
        Masker::new(secrets.iter().zip(iter::repeat(placeholder)), 1)
    }

    proptest! {
        #![proptest_config(config())]

        #[test]
        fn no_secret_is_left_and_text_without_one_is_unchanged((secrets, text) in secrets_and_text()) {
            let has_secret = |text: &str| secrets.iter().any(|secret| text.contains(secret));
            let masked = masker(&secrets, Placeholder::Text(MASK.into())).mask_text(&text);
            prop_assert!(!has_secret(&masked));
            prop_assert_eq!(masked != text, has_secret(&text));

            let overwritten = masker(&secrets, Placeholder::SameLength).mask_text(&text);
            prop_assert_eq!(overwritten.len(), text.len());
            prop_assert!(overwritten.bytes().zip(text.bytes()).all(|(new, old)| new == old || new == b'*'));
            prop_assert!(!has_secret(&overwritten));
        }

        #[test]
        fn a_json_string_is_masked_as_its_text_is((secrets, text) in secrets_and_text()) {
            let masker = masker(&secrets, Placeholder::Text(MASK.into()));
            let document = |text: &str| json!([1000, null, { text: text }]);
            let masked: Value = serde_json::from_str(&masker.mask_json_text(&document(&text).to_string())).unwrap();
            prop_assert_eq!(masked, document(&masker.mask_text(&text)));
        }

        #[test]
        fn a_stream_is_masked_as_the_whole_is((secrets, text) in secrets_and_text(), chunk_bytes in 1..12_usize) {
            for placeholder in [Placeholder::Text(MASK.into()), Placeholder::SameLength] {
                let masker = masker(&secrets, placeholder);
                let whole = masker.mask_bytes(text.as_bytes());
                let mut stream = masker.into_stream();
                let mut output = Vec::new();
                for chunk in text.as_bytes().chunks(chunk_bytes) {
                    output.extend(stream.push(chunk));
                    prop_assert!(secrets.iter().any(|secret| stream.held.len() < secret.len()));
                }
                output.extend(stream.finish());
                prop_assert_eq!(output, whole.into_owned());
            }
        }
    }

    #[test]
    fn each_secret_has_its_own_placeholder_and_one_within_another_has_none() {
        let secrets = [("pass", "[A]"), ("password", "[B]"), ("word-list", "[C]")];
        let masker = Masker::new(secrets.map(|(secret, name)| (secret, Placeholder::Text(name.into()))), 1);
        assert_eq!(masker.mask_text("pass password password-list"), "[A] [B] [B][C]");
    }

    #[test]
    fn a_short_secret_is_masked_in_a_log_and_not_in_a_reply() {
        let secrets = ["abc".to_owned(), "test".to_owned(), "first line\nsecond line".to_owned()];
        assert_eq!(Masker::for_logs(&secrets).mask_text("abc test second line"), "abc *** ***");
        assert_eq!(Masker::for_replies(&secrets).mask_text("abc test"), "abc test");
    }

    #[test]
    fn a_stream_holds_back_only_what_could_start_a_secret() {
        let mut stream = Masker::keeping_length(["secret-key"]).into_stream();
        assert_eq!(stream.push(b"an event\n\n"), b"an event\n\n");
        assert_eq!(stream.push(b"a secsecret"), b"a sec");
        assert_eq!(stream.pending_bytes(), "secret".len());
        assert_eq!(stream.push(b"-key sec"), b"********** ");
        assert_eq!(stream.finish(), b"sec");
    }
}
