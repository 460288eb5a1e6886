//! All that ranking needs of one server's tools, in a buffer that is read in place. No query has a part in it.

use std::{cell::OnceCell, collections::HashMap};

use foldhash::fast::RandomState;
use rust_stemmers::{Algorithm, Stemmer};

use super::{
    meaning::{Direction, Meaning, Weight, mean},
    packed::{Packed, pack},
    table::{DIMENSIONS, Pieces},
    tokens::{each_word, stem},
};
use crate::catalog::Catalog;

/// A tool's name, server, description and arguments.
pub const FIELDS: usize = 4;
/// How many of each field's first words add to the tool's meaning, and how much.
const MEANINGS: [(u32, Weight); FIELDS] =
    [(32, Weight::Double), (32, Weight::Double), (32, Weight::Single), (8, Weight::Single)];

/// A tool as it is searched.
#[derive(Default)]
pub struct Document<'a> {
    pub name: &'a str,
    pub description: &'a str,
    /// The names of its arguments.
    pub arguments: String,
    pub is_read_only: bool,
}

/// The tools are numbered in the order of their documents.
pub struct Index<'a> {
    pub server: &'a str,
    names: Packed<'a>,
    /// A byte for each tool.
    read_only: &'a [u8],
    /// The number of words in each field of each tool.
    lengths: &'a [[u8; 4]],
    directions: &'a [Direction],
    /// The direction of the server as a whole.
    pub direction: &'a Direction,
    /// Sorted. A stem that several words share appears once for each word.
    pub stems: Packed<'a>,
    /// For each stem, where it stands: `FIELDS × tool + field`, once for each time.
    postings: Packed<'a>,
}

const NO_DIRECTION: &Direction = &[0; DIMENSIONS];

impl<'a> Index<'a> {
    pub fn new(server: &'a str, buffer: &'a [u8]) -> Self {
        let parts = Packed::new(buffer);
        Self {
            server,
            names: Packed::new(parts.get(0)),
            read_only: parts.get(1),
            lengths: parts.get(2).as_chunks().0,
            directions: parts.get(3).as_chunks().0,
            direction: parts.get(4).first_chunk().unwrap_or(NO_DIRECTION),
            stems: Packed::new(parts.get(5)),
            postings: Packed::new(parts.get(6)),
        }
    }

    pub fn tools(&self) -> usize {
        self.names.len()
    }

    pub fn name(&self, tool: usize) -> &'a str {
        str::from_utf8(self.names.get(tool)).unwrap_or_default()
    }

    pub fn is_read_only(&self, tool: usize) -> bool {
        self.read_only.get(tool) == Some(&1)
    }

    pub fn length(&self, tool: usize, field: usize) -> f32 {
        self.lengths.get(FIELDS * tool + field).map_or(0, |length| u32::from_le_bytes(*length)) as f32
    }

    pub fn direction_of(&self, tool: usize) -> &'a Direction {
        self.directions.get(tool).unwrap_or(NO_DIRECTION)
    }

    /// Each tool and field that has the stem with this number.
    pub fn places_of(&self, stem: usize) -> impl Iterator<Item = (usize, usize)> {
        let places = self.postings.get(stem).as_chunks().0.iter().map(|place| u32::from_le_bytes(*place) as usize);
        places.map(|place| (place / FIELDS, place % FIELDS))
    }
}

struct Word {
    stem: String,
    pieces: OnceCell<Option<Pieces>>,
}

pub struct Indexer {
    stemmer: Stemmer,
    /// Stemming is most of the work, and most words repeat. This has each one's place in `words`, unless it is a stop word.
    seen: HashMap<String, Option<usize>, RandomState>,
    words: Vec<Word>,
}

impl Indexer {
    pub fn new() -> Self {
        Self { stemmer: Stemmer::create(Algorithm::English), seen: HashMap::default(), words: Vec::new() }
    }

    pub fn of_catalog(&mut self, server: &str, catalog: &Catalog) -> Vec<u8> {
        let documents = catalog.tools.iter().map(|tool| Document {
            name: &tool.name,
            description: &tool.description,
            arguments: catalog.argument_names(tool).join(" "),
            is_read_only: tool.is_read_only(),
        });
        self.of_documents(server, &Vec::from_iter(documents))
    }

    pub fn of_documents(&mut self, server: &str, documents: &[Document]) -> Vec<u8> {
        let mut lengths = Vec::new();
        let mut directions = Vec::new();
        let mut places = HashMap::<usize, Vec<u8>, RandomState>::default();
        for (tool, document) in documents.iter().enumerate() {
            let mut meaning = Meaning::new();
            for (field, text) in [document.name, server, document.description, &document.arguments].iter().enumerate() {
                let mut length = 0;
                each_word(text, |word| {
                    let Some(number) = self.number_of(word) else { return };
                    length += 1;
                    places.entry(number).or_default().extend(((FIELDS * tool + field) as u32).to_le_bytes());
                    let (words, weight) = MEANINGS[field];
                    if length <= words
                        && let Some(pieces) = self.words[number].pieces.get_or_init(|| Pieces::of(word))
                    {
                        meaning.add(pieces, weight);
                    }
                });
                lengths.extend(length.to_le_bytes());
            }
            directions.push(meaning.direction());
        }
        let mut places = Vec::from_iter(places.into_iter().map(|(word, places)| (&self.words[word].stem, places)));
        places.sort_unstable();
        let (stems, postings): (Vec<_>, Vec<_>) = places.into_iter().unzip();
        pack(&[
            pack(&Vec::from_iter(documents.iter().map(|document| document.name))),
            documents.iter().map(|document| document.is_read_only.into()).collect(),
            lengths,
            directions.concat(),
            mean(&directions).into(),
            pack(&stems),
            pack(&postings),
        ])
    }

    fn number_of(&mut self, word: &str) -> Option<usize> {
        if let Some(number) = self.seen.get(word) {
            return *number;
        }
        let number = stem(&self.stemmer, word).map(|stem| {
            self.words.push(Word { stem, pieces: OnceCell::new() });
            self.words.len() - 1
        });
        self.seen.insert(word.into(), number);
        number
    }
}
