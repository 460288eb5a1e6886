//! The terms of a query, and where a text matches them.

use std::collections::HashMap;

use rust_stemmers::{Algorithm, Stemmer};

use super::tokens::{each_word, is_stop_word};
use crate::text::head;

const MIN_PREFIX_BYTES: usize = 4;

/// Words that tool authors use for the same thing, whatever their subject.
const SYNONYMS: [&[&str]; 10] = [
    &["get", "fetch", "retrieve", "read", "obtain", "show"],
    &["create", "make", "generate", "new", "add"],
    &["delete", "remove", "erase", "drop"],
    &["update", "edit", "modify", "change"],
    &["search", "find", "query", "lookup"],
    &["write", "save", "store"],
    &["run", "execute"],
    &["send", "post"],
    &["directory", "folder", "dir"],
    &["image", "picture", "photo"],
];

struct Term {
    stem: String,
    synonyms: Vec<String>,
    repeats: f32,
}

/// A word that matches a term: exactly, or by synonym or prefix, as of `repo` and `repository`.
#[derive(Clone, Copy)]
pub struct Match {
    pub term: usize,
    pub exact: bool,
}

pub struct Count {
    pub words: f32,
    pub matches: Vec<Match>,
}

pub struct Query<'a> {
    stemmer: Stemmer,
    terms: Vec<Term>,
    /// Stemming is most of the work, and most words repeat. `None` is a stop word.
    seen: HashMap<&'a str, Option<Vec<Match>>>,
}

impl<'a> Query<'a> {
    pub fn new(text: &str) -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        let groups = SYNONYMS.map(|group| group.iter().map(|word| stemmer.stem(word).into_owned()).collect::<Vec<_>>());
        let mut terms: Vec<Term> = Vec::new();
        each_word(text, |word| {
            let Some(stem) = stem(&stemmer, word) else { return };
            if let Some(term) = terms.iter_mut().find(|term| term.stem == stem) {
                term.repeats += 1.0;
            } else {
                let synonyms = groups.iter().find(|group| group.contains(&stem)).cloned().unwrap_or_default();
                terms.push(Term { stem, synonyms, repeats: 1.0 });
            }
        });
        Self { stemmer, terms, seen: HashMap::new() }
    }

    pub fn terms(&self) -> usize {
        self.terms.len()
    }

    /// A word that the query repeats is what it is about.
    pub fn weight(&self, term: usize) -> f32 {
        self.terms[term].repeats.sqrt()
    }

    pub fn count(&mut self, text: &'a str) -> Count {
        let mut count = Count { words: 0.0, matches: Vec::new() };
        each_word(text, |word| {
            let matches = self.seen.entry(word).or_insert_with(|| {
                let stem = stem(&self.stemmer, word)?;
                let matching = self.terms.iter().enumerate().filter(|(_, term)| term.matches(&stem));
                Some(matching.map(|(index, term)| Match { term: index, exact: term.stem == stem }).collect())
            });
            if let Some(matches) = matches {
                count.words += 1.0;
                count.matches.extend_from_slice(matches);
            }
        });
        count
    }
}

impl Term {
    fn matches(&self, stem: &str) -> bool {
        let prefixed = |short: &str, long: &str| short.len() >= MIN_PREFIX_BYTES && long.starts_with(short);
        let synonym = self.synonyms.iter().any(|word| word == stem);
        stem == self.stem || prefixed(stem, &self.stem) || prefixed(&self.stem, stem) || synonym
    }
}

fn stem(stemmer: &Stemmer, word: &str) -> Option<String> {
    let word = head(word, 64).to_lowercase();
    (!is_stop_word(&word)).then(|| stemmer.stem(&word).into_owned())
}
