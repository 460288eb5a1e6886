//! Scores tools by the words that they share with a query, with BM25F.

use super::{
    index::{FIELDS, Index},
    query::{Query, Term},
};

/// How slowly repeats of a term stop counting. Above BM25's usual 1.2, as one word of a name counts as three.
const SATURATION: f32 = 3.0;
/// The worth of a match that is not exact.
const LOOSE: f32 = 0.35;
/// The weight of each of a document's fields, and how much its length counts against it.
const WEIGHTS: [(f32, f32); FIELDS] = [(3.0, 0.5), (2.0, 0.3), (1.0, 0.6), (0.3, 0.6)];
const NAME: usize = 0;

/// The tools that a search may show, of all its servers, in one row.
pub struct Candidates<'a> {
    pub indexes: &'a [Index<'a>],
    /// The number of each one's index, and its number there.
    pub tools: Vec<(usize, usize)>,
    /// For each tool of each index, its place in `tools`.
    places: Vec<Vec<Option<usize>>>,
}

impl<'a> Candidates<'a> {
    /// `is_shown` has a list for each index.
    pub fn new(indexes: &'a [Index<'a>], is_shown: &[Vec<bool>]) -> Self {
        let mut tools = Vec::new();
        let mut place = |tool| {
            tools.push(tool);
            tools.len() - 1
        };
        let places = is_shown.iter().enumerate().map(|(index, is_shown)| {
            is_shown.iter().enumerate().map(|(tool, is_shown)| is_shown.then(|| place((index, tool)))).collect()
        });
        Self { indexes, places: places.collect(), tools }
    }

    /// Calls `visit` for each word that matches, with its tool's place, its field, and whether it is exact.
    fn each_match(&self, term: &Term, mut visit: impl FnMut(usize, usize, bool)) {
        for (index, places) in self.indexes.iter().zip(&self.places) {
            for (stem, is_exact) in term.matches(index.stems) {
                for (tool, field) in index.places_of(stem) {
                    if let Some(Some(place)) = places.get(tool) {
                        visit(*place, field, is_exact);
                    }
                }
            }
        }
    }

    fn length(&self, place: usize, field: usize) -> f32 {
        let (index, tool) = self.tools[place];
        self.indexes[index].length(tool, field)
    }
}

#[derive(Clone, Default)]
pub struct Score {
    /// 0 if no term matches.
    pub points: f32,
    /// The share of the query that it has word for word, where rare terms count for more.
    pub coverage: f32,
    pub has_implied_verb: bool,
}

/// The score of each candidate.
pub fn scores(query: &Query, candidates: &Candidates) -> Vec<Score> {
    let total = candidates.tools.len();
    let average =
        |field| ((0..total).map(|place| candidates.length(place, field)).sum::<f32>() / total as f32).max(1.0);
    let averages: [f32; FIELDS] = std::array::from_fn(average);
    let mut scores = vec![Score::default(); total];
    let mut name_words = vec![0.0; total];
    let mut rarities = f32::EPSILON;
    for term in &query.terms {
        // For each tool, the term's weighted frequency, and whether the term itself is among those matches.
        let mut found = vec![(0.0, false); total];
        candidates.each_match(term, |place, field, is_exact| {
            let (weight, slope) = WEIGHTS[field];
            let worth = if is_exact { weight } else { LOOSE * weight };
            found[place].0 += worth / (1.0 - slope + slope * candidates.length(place, field) / averages[field]);
            found[place].1 |= is_exact;
            name_words[place] += f32::from(is_exact && field == NAME);
        });
        let rarity = term.weight() * rarity(&found);
        rarities += rarity;
        for (score, (frequency, is_exact)) in scores.iter_mut().zip(found) {
            score.points += rarity * frequency / (frequency + SATURATION);
            score.coverage += rarity * f32::from(is_exact);
        }
    }
    for (place, score) in scores.iter_mut().enumerate() {
        // Of `create_issue` and `create_issue_link`, "create an issue" means the one with no word to spare.
        score.points *= 1.0 + name_words[place] / candidates.length(place, NAME).max(1.0);
        score.coverage /= rarities;
    }
    if let Some(verb) = &query.implied {
        candidates.each_match(verb, |place, field, _| scores[place].has_implied_verb |= field == NAME);
    }
    scores
}

fn rarity(found: &[(f32, bool)]) -> f32 {
    // A common synonym must not make a rare word look common.
    let having = match found.iter().filter(|(_, is_exact)| *is_exact).count() {
        0 => found.iter().filter(|(frequency, _)| *frequency > 0.0).count(),
        exactly => exactly,
    } as f32;
    (1.0 + (found.len() as f32 - having + 0.5) / (having + 0.5)).ln()
}
