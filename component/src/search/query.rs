//! The terms and the meaning of a query, and which stems of an index match the terms.

use rust_stemmers::{Algorithm, Stemmer};

use super::{
    meaning::{Direction, Meaning, Weight},
    packed::Packed,
    table::Pieces,
    tokens::{each_word, stem},
};

const MIN_PREFIX_BYTES: usize = 4;
/// A query that starts with one of these wants a tool that gives information, though it names no verb.
const QUESTION_WORDS: [&str; 7] = ["what", "when", "where", "which", "who", "whose", "why"];
const IMPLIED_VERB: &str = "get";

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

pub struct Term {
    stem: String,
    synonyms: Vec<String>,
    repeats: f32,
}

pub struct Query {
    pub terms: Vec<Term>,
    pub direction: Direction,
    /// How far its meaning can be trusted, from 0 to 1: fully if the word table knows half of its words.
    pub understood: f32,
    /// The verb that a question leaves out. It orders the tools that match, and makes none match.
    pub implied: Option<Term>,
}

impl Query {
    pub fn new(text: &str) -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        let groups = SYNONYMS.map(|group| group.iter().map(|word| stemmer.stem(word).into_owned()).collect::<Vec<_>>());
        let term = |stem: String| {
            let synonyms = groups.iter().find(|group| group.contains(&stem)).cloned().unwrap_or_default();
            Term { stem, synonyms, repeats: 1.0 }
        };
        let mut terms: Vec<Term> = Vec::new();
        let mut meaning = Meaning::new();
        let mut known = 0.0;
        let mut is_question = None;
        each_word(text, |word| {
            is_question.get_or_insert_with(|| QUESTION_WORDS.contains(&word.to_lowercase().as_str()));
            let Some(stem) = stem(&stemmer, word) else { return };
            if let Some(pieces) = Pieces::of(word) {
                meaning.add(&pieces, Weight::Single);
                // Nonsense can often be spelt from pieces too.
                known += if pieces.count() == 1 { 1.0 } else { 0.5 / pieces.count() as f32 };
            }
            match terms.iter_mut().find(|term| term.stem == stem) {
                Some(term) => term.repeats += 1.0,
                None => terms.push(term(stem)),
            }
        });
        let words: f32 = terms.iter().map(|term| term.repeats).sum();
        Self {
            direction: meaning.direction(),
            understood: (2.0 * known / words.max(1.0)).min(1.0),
            implied: (is_question == Some(true)).then(|| term(IMPLIED_VERB.into())),
            terms,
        }
    }
}

impl Term {
    /// A word that the query repeats is what it is about.
    pub fn weight(&self) -> f32 {
        self.repeats.sqrt()
    }

    /// The number of each stem that matches, and whether it does so exactly. The others are synonyms, or share a
    /// prefix, as `repo` and `repository` do.
    pub fn matches(&self, stems: Packed) -> impl Iterator<Item = (usize, bool)> {
        let own = self.stem.as_bytes();
        let is_related = move |stem: &[u8]| {
            stem == own
                || (own.len().min(stem.len()) >= MIN_PREFIX_BYTES && (stem.starts_with(own) || own.starts_with(stem)))
        };
        let starting = move |start| {
            let numbers = stems.lower_bound(start)..stems.len();
            numbers.map(move |number| (number, stems.get(number))).take_while(move |(_, stem)| stem.starts_with(start))
        };
        let related = starting(&own[..own.len().min(MIN_PREFIX_BYTES)]).filter(move |(_, stem)| is_related(stem));
        let synonyms = self.synonyms.iter().map(String::as_bytes).filter(move |synonym| !is_related(synonym));
        let synonyms =
            synonyms.flat_map(move |synonym| starting(synonym).take_while(move |(_, stem)| *stem == synonym));
        related.chain(synonyms).map(move |(number, stem)| (number, stem == own))
    }
}
