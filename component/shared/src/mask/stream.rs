//! Masks input that arrives in chunks, and is passed on as it arrives.

use super::{Pattern, splice};

/// Masks each secret that is written out, wherever the chunks split it. Finding a secret behind escapes takes the
/// whole message, and [`super::Masker::mask_bytes`].
pub struct MaskStream {
    /// Each pattern, with the end of its last match in `held`.
    patterns: Vec<(Pattern, usize)>,
    /// The end of the input so far, while that could be the start of a secret. Always shorter than the longest secret.
    held: Vec<u8>,
    /// How much of `held` has been replaced already, as the end of another secret.
    done: usize,
}

impl MaskStream {
    pub(super) fn new(patterns: Vec<Pattern>) -> Self {
        Self { patterns: patterns.into_iter().map(|pattern| (pattern, 0)).collect(), held: Vec::new(), done: 0 }
    }

    /// Takes the next chunk, and returns the output that no later chunk can change.
    pub fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(chunk);
        let unfinished = self.patterns.iter().filter_map(|(pattern, _)| unfinished_start(pattern, &self.held));
        self.release(unfinished.min().unwrap_or(self.held.len()))
    }

    /// Returns the rest of the output, once the input has ended.
    pub fn finish(&mut self) -> Vec<u8> {
        self.release(self.held.len())
    }

    /// The number of bytes of input for which no output has been returned yet.
    pub fn pending_bytes(&self) -> usize {
        self.held.len() - self.done
    }

    /// The output for `held` up to `end`, with each match replaced that starts before `end`.
    fn release(&mut self, end: usize) -> Vec<u8> {
        let mut found = Vec::new();
        for (pattern, match_end) in &mut self.patterns {
            for secret in pattern.matches(&self.held, *match_end).take_while(|secret| secret.span.start < end) {
                *match_end = secret.span.end;
                found.push(secret);
            }
            *match_end = match_end.saturating_sub(end);
        }
        let released = splice(&self.held, found, &mut self.done, end);
        self.held.drain(..end);
        self.done -= end;
        released
    }
}

/// The first offset from which the rest of `input` is a part of the secret, but not yet all of it.
fn unfinished_start(pattern: &Pattern, input: &[u8]) -> Option<usize> {
    let secret = pattern.finder.needle();
    let earliest = input.len().saturating_sub(secret.len() - 1);
    (earliest..input.len()).find(|start| secret.starts_with(&input[*start..]))
}
