//! Scores tools by the words that they share with a query, with BM25F.

use super::query::{Count, Query};

/// How slowly repeats of a term stop counting. Above BM25's usual 1.2, as one word of a name counts as three.
const SATURATION: f32 = 3.0;
/// The worth of a match that is not exact.
const LOOSE: f32 = 0.35;

/// The weight of each of a document's fields, and how much its length counts against it.
const FIELDS: [(f32, f32); 4] = [(3.0, 0.5), (2.0, 0.3), (1.0, 0.6), (0.3, 0.6)];

/// How a document matches the query.
struct Matched {
    /// For each term, its weighted frequency, and whether the term itself is among those matches.
    terms: Vec<(f32, bool)>,
    /// The share of its name's words that the query has.
    name_share: f32,
}

impl Matched {
    fn new(counts: &[Count; 4], averages: [f32; 4], terms: usize) -> Self {
        let mut terms = vec![(0.0, false); terms];
        for ((count, (weight, slope)), average) in counts.iter().zip(FIELDS).zip(averages) {
            for found in &count.matches {
                let (frequency, exact) = &mut terms[found.term];
                let worth = if found.exact { weight } else { LOOSE * weight };
                *frequency += worth / (1.0 - slope + slope * count.words / average);
                *exact |= found.exact;
            }
        }
        let [name, ..] = counts;
        let exact_words = name.matches.iter().filter(|found| found.exact).count();
        Self { terms, name_share: exact_words as f32 / name.words.max(1.0) }
    }

    /// Of `create_issue` and `create_issue_link`, "create an issue" means the one with no word to spare.
    fn score(&self, rarities: &[f32]) -> f32 {
        let terms = self.terms.iter().zip(rarities);
        let sum: f32 = terms.map(|((frequency, _), rarity)| rarity * frequency / (frequency + SATURATION)).sum();
        sum * (1.0 + self.name_share)
    }

    fn coverage(&self, rarities: &[f32]) -> f32 {
        let found = self.terms.iter().zip(rarities).filter(|((_, exact), _)| *exact);
        found.map(|(_, rarity)| rarity).sum::<f32>() / rarities.iter().sum::<f32>().max(f32::EPSILON)
    }
}

pub struct Score {
    /// 0 if no term matches.
    pub points: f32,
    /// The share of the query that it has word for word, where rare terms count for more.
    pub coverage: f32,
}

/// The score of each document, from the counts of its fields.
pub fn scores(query: &Query, counts: &[[Count; 4]]) -> Vec<Score> {
    let total = counts.len() as f32;
    let averages =
        std::array::from_fn(|field| (counts.iter().map(|counts| counts[field].words).sum::<f32>() / total).max(1.0));
    let matched: Vec<_> = counts.iter().map(|counts| Matched::new(counts, averages, query.terms())).collect();

    let rarity = |term: usize| {
        // A common synonym must not make a rare word look common.
        let having = match matched.iter().filter(|document| document.terms[term].1).count() {
            0 => matched.iter().filter(|document| document.terms[term].0 > 0.0).count(),
            exactly => exactly,
        } as f32;
        query.weight(term) * (1.0 + (total - having + 0.5) / (having + 0.5)).ln()
    };
    let rarities: Vec<_> = (0..query.terms()).map(rarity).collect();
    matched
        .iter()
        .map(|document| Score { points: document.score(&rarities), coverage: document.coverage(&rarities) })
        .collect()
}
