//! The terms and the meaning of a query, and where a text matches the terms.

use std::{cell::OnceCell, collections::HashMap};

use foldhash::fast::RandomState;
use rust_stemmers::{Algorithm, Stemmer};

use super::{
    meaning::{Meaning, Weight},
    table::Pieces,
    tokens::{each_word, is_stop_word},
};
use crate::text::head;

const MIN_PREFIX_BYTES: usize = 4;
/// The words at the start of a text that its meaning is taken from.
const MEANING_WORDS: f32 = 32.0;

/// Words that tool authors use for the same thing, whatever their subject. A word takes its first group.
const SYNONYMS: [&[&str]; 12] = [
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
    &["download", "fetch"],
    &["web", "website", "webpage", "internet", "url"],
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

/// What is known about a word of the documents.
struct Word {
    matches: Vec<Match>,
    pieces: OnceCell<Option<Pieces>>,
}

pub struct Query<'a> {
    stemmer: Stemmer,
    terms: Vec<Term>,
    meaning: Meaning,
    /// How many of its words the word table knows. One in pieces counts for a part.
    known: f32,
    /// Stemming is most of the work, and most words repeat. `None` is a stop word.
    seen: HashMap<&'a str, Option<Word>, RandomState>,
}

impl<'a> Query<'a> {
    pub fn new(text: &str) -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        let groups = SYNONYMS.map(|group| group.iter().map(|word| stemmer.stem(word).into_owned()).collect::<Vec<_>>());
        let mut terms: Vec<Term> = Vec::new();
        let (mut meaning, mut known) = (Meaning::new(), 0.0);
        each_word(text, |word| {
            let Some(stem) = stem(&stemmer, word) else { return };
            if let Some(pieces) = Pieces::of(word) {
                meaning.add(pieces, Weight::Single);
                // Nonsense can often be spelt from pieces too.
                known += if pieces.count() == 1 { 1.0 } else { 0.5 / pieces.count() as f32 };
            }
            if let Some(term) = terms.iter_mut().find(|term| term.stem == stem) {
                term.repeats += 1.0;
            } else {
                let synonyms = groups.iter().find(|group| group.contains(&stem)).cloned().unwrap_or_default();
                terms.push(Term { stem, synonyms, repeats: 1.0 });
            }
        });
        Self { stemmer, terms, meaning, known, seen: HashMap::default() }
    }

    pub fn meaning(&self) -> &Meaning {
        &self.meaning
    }

    /// How far its meaning can be trusted, from 0 to 1: fully if the word table knows half of its words.
    pub fn understood(&self) -> f32 {
        let words: f32 = self.terms.iter().map(|term| term.repeats).sum();
        (2.0 * self.known / words.max(1.0)).min(1.0)
    }

    pub fn terms(&self) -> usize {
        self.terms.len()
    }

    /// A word that the query repeats is what it is about.
    pub fn weight(&self, term: usize) -> f32 {
        self.terms[term].repeats.sqrt()
    }

    /// Counts the words of a text and their matches. With a weight, it also adds the first of them to `meaning`.
    pub fn count(&mut self, text: &'a str, meaning: &mut Meaning, weight: Option<Weight>) -> Count {
        let mut count = Count { words: 0.0, matches: Vec::new() };
        each_word(text, |word| {
            let seen = self.seen.entry(word).or_insert_with(|| {
                let stem = stem(&self.stemmer, word)?;
                let matching = self.terms.iter().enumerate().filter(|(_, term)| term.matches(&stem));
                let matches = matching.map(|(index, term)| Match { term: index, exact: term.stem == stem }).collect();
                Some(Word { matches, pieces: OnceCell::new() })
            });
            let Some(seen) = seen else { return };
            count.words += 1.0;
            count.matches.extend_from_slice(&seen.matches);
            if count.words <= MEANING_WORDS
                && let Some(weight) = weight
                && let Some(pieces) = seen.pieces.get_or_init(|| Pieces::of(word))
            {
                meaning.add(*pieces, weight);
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
