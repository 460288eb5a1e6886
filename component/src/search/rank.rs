//! Ranks tools against a query with BM25F. There is no index: one query reads each text once.

use super::query::{Count, Query};

/// How slowly repeats of a term stop counting. Above BM25's usual 1.2, as one word of a name counts as three.
const SATURATION: f32 = 3.0;
/// The worth of a match that is not exact.
const LOOSE: f32 = 0.35;

/// The weight of a field, and how much its length counts against it.
const FIELDS: [(f32, f32); 4] = [(3.0, 0.5), (2.0, 0.3), (1.0, 0.6), (0.3, 0.6)];

/// A tool as it is searched.
pub struct Document<'a> {
    pub server: &'a str,
    pub name: &'a str,
    pub description: &'a str,
    /// The names of its arguments.
    pub arguments: String,
}

impl Document<'_> {
    /// In the order of [`FIELDS`].
    fn fields(&self) -> [&str; 4] {
        [self.name, self.server, self.description, &self.arguments]
    }

    /// 2 if the query is its name, 1 if it is but for letter case, else 0.
    fn exactness(&self, query: &str) -> u8 {
        let qualified = query.strip_prefix(self.server).and_then(|rest| rest.strip_prefix(['/', '.', ' ']));
        if query == self.name || qualified == Some(self.name) {
            2
        } else {
            query.eq_ignore_ascii_case(self.name).into()
        }
    }
}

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
}

/// The indices of the documents that match, the best first. An empty query matches all, in order.
pub fn rank(text: &str, documents: &[Document]) -> Vec<usize> {
    let text = text.trim();
    if text.is_empty() {
        return (0..documents.len()).collect();
    }
    let mut query = Query::new(text);
    let counts: Vec<_> = documents.iter().map(|document| document.fields().map(|field| query.count(field))).collect();
    let total = documents.len() as f32;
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

    let mut scored = Vec::new();
    for (index, document) in documents.iter().enumerate() {
        let exactness = document.exactness(text);
        let score = matched[index].score(&rarities);
        if exactness > 0 || score > 0.0 {
            scored.push((exactness, score, index));
        }
    }
    scored.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
    scored.into_iter().map(|(_, _, index)| index).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first(query: &str) -> Option<&'static str> {
        let tools = [
            ("read", "Opens things"),
            ("read_file", "Read a file. Reads any file, and read_file reads quickly"),
            ("listDirectories", "Shows folders"),
            ("forecast", "查询城市天气"),
            ("delete_branch", "Drops a branch"),
            ("create_branch", "Starts a branch"),
        ];
        let documents =
            tools.map(|(name, description)| Document { server: "s", name, description, arguments: String::new() });
        rank(query, &documents).first().map(|index| tools[*index].0)
    }

    #[test]
    fn an_exact_name_ranks_first() {
        assert_eq!(first("read"), Some("read"));
        assert_eq!(first("s/read"), Some("read"));
    }

    #[test]
    fn stems_identifiers_synonyms_and_cjk_match() {
        assert_eq!(first("listing the directory"), Some("listDirectories"));
        assert_eq!(first("make a branch"), Some("create_branch"));
        assert_eq!(first("北京的天气"), Some("forecast"));
        assert_eq!(first("zebra"), None);
    }
}
