//! Ranks tools against a query with BM25F. There is no index: one query reads each text once.

mod query;
mod tokens;

use self::query::Query;

/// How quickly repeats of a term stop counting.
const SATURATION: f32 = 1.2;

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

/// The indices of the documents that match, the best first. An empty query matches all, in order.
pub fn rank(text: &str, documents: &[Document]) -> Vec<usize> {
    let text = text.trim();
    if text.is_empty() {
        return (0..documents.len()).collect();
    }
    let mut query = Query::new(text);
    let counts: Vec<_> = documents.iter().map(|document| document.fields().map(|field| query.count(field))).collect();
    let total = documents.len() as f32;
    let average = |field: usize| (counts.iter().map(|counts| counts[field].words).sum::<f32>() / total).max(1.0);
    let averages: [f32; 4] = std::array::from_fn(average);

    let frequencies: Vec<Vec<f32>> = counts
        .iter()
        .map(|counts| {
            let mut frequencies = vec![0.0; query.terms()];
            for ((count, (weight, slope)), average) in counts.iter().zip(FIELDS).zip(averages) {
                for (term, strength) in &count.matches {
                    frequencies[*term] += strength * weight / (1.0 - slope + slope * count.words / average);
                }
            }
            frequencies
        })
        .collect();
    let rarity = |term: usize| {
        let having = frequencies.iter().filter(|frequencies| frequencies[term] > 0.0).count() as f32;
        query.weight(term) * (1.0 + (total - having + 0.5) / (having + 0.5)).ln()
    };
    let rarities: Vec<_> = (0..query.terms()).map(rarity).collect();

    let scored = documents.iter().zip(&frequencies).enumerate().map(|(index, (document, frequencies))| {
        let terms = frequencies.iter().zip(&rarities);
        let score: f32 = terms.map(|(frequency, rarity)| rarity * frequency / (frequency + SATURATION)).sum();
        (document.exactness(text), score, index)
    });
    let mut scored: Vec<_> = scored.filter(|(exactness, score, _)| *exactness > 0 || *score > 0.0).collect();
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
