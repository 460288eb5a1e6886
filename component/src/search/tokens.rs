//! Splits prose, identifiers and CJK text into words.

use rust_stemmers::Stemmer;

use crate::text::head;

const STOP_WORDS: [&str; 62] = [
    "a",
    "about",
    "an",
    "and",
    "any",
    "are",
    "as",
    "at",
    "based",
    "be",
    "by",
    "can",
    "could",
    "do",
    "does",
    "each",
    "etc",
    "for",
    "from",
    "has",
    "have",
    "how",
    "i",
    "if",
    "in",
    "including",
    "into",
    "is",
    "it",
    "its",
    "like",
    "me",
    "my",
    "need",
    "of",
    "on",
    "or",
    "please",
    "should",
    "so",
    "some",
    "such",
    "that",
    "the",
    "their",
    "them",
    "then",
    "these",
    "this",
    "to",
    "using",
    "via",
    "want",
    "was",
    "we",
    "what",
    "which",
    "will",
    "with",
    "would",
    "you",
    "your",
];

pub fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.binary_search(&word).is_ok()
}

/// `None` for a stop word.
pub fn stem(stemmer: &Stemmer, word: &str) -> Option<String> {
    let word = head(word, 64).to_lowercase();
    (!is_stop_word(&word)).then(|| stemmer.stem(&word).into_owned())
}

/// Scripts that are written without spaces, and Hangul, which joins its particles to words.
pub fn is_cjk(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{2ffff}')
}

/// Calls `visit` with each word, in its own letter case. CJK text gives each character and each
/// pair of them; `getHTTPHeaders` gives itself, then `get`, `HTTP` and `Headers`.
pub fn each_word<'a>(text: &'a str, mut visit: impl FnMut(&'a str)) {
    for run in text.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty()) {
        if run.bytes().skip(1).all(|byte| byte.is_ascii_lowercase()) && run.is_ascii() {
            visit(run);
        } else {
            split_run(run, &mut visit);
        }
    }
}

fn split_run<'a>(run: &'a str, visit: &mut impl FnMut(&'a str)) {
    let mut chars = run.char_indices().peekable();
    let mut start = 0;
    let mut previous: Option<char> = None;
    while let Some((at, c)) = chars.next() {
        if let Some(previous) = previous {
            let next_is_lower = chars.peek().is_some_and(|(_, next)| next.is_lowercase());
            let plural = run[at + c.len_utf8()..] == *"s";
            let hump = c.is_uppercase() && (previous.is_lowercase() || (next_is_lower && !plural));
            if is_cjk(previous) && is_cjk(c) {
                visit(&run[start..at + c.len_utf8()]);
            }
            if hump || is_cjk(previous) || is_cjk(c) {
                visit(&run[start..at]);
                start = at;
            }
        }
        previous = Some(c);
    }
    visit(&run[start..]);
    // "GitHub" has to match "github" too.
    if start > 0 && run.is_ascii() {
        visit(run);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<&str> {
        let mut words = Vec::new();
        each_word(text, |word| words.push(word));
        words
    }

    #[test]
    fn identifiers_and_cjk_are_split() {
        assert_eq!(words("git_log getHTTPUrl, URLs"), ["git", "log", "get", "HTTP", "Url", "getHTTPUrl", "URLs"]);
        assert_eq!(words("查天气api"), ["查天", "查", "天气", "天", "气", "api"]);
    }

    #[test]
    fn stop_words_are_sorted_for_the_search() {
        assert!(STOP_WORDS.is_sorted());
    }
}
