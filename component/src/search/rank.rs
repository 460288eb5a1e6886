//! Ranks tools against a query by keywords and by meaning. There is no index: one query reads each text once.

use super::{
    document::Document,
    keywords,
    meaning::{Comparison, Meaning, Weight},
    query::{Count, Query},
    tokens::is_cjk,
};

/// What the best match by keywords adds to a tool's closeness in meaning.
const KEYWORDS: f32 = 0.4;
/// A tool that is this close in meaning matches without any keyword.
const CLOSE: f32 = 0.25;
/// A match is weak unless it is this close in meaning, or covers this much of the query.
const STRONG: f32 = 0.35;
const COVERED: f32 = 0.5;

/// What each of a document's fields adds to its meaning.
const WEIGHTS: [Option<Weight>; 4] = [Some(Weight::Double), Some(Weight::Double), Some(Weight::Single), None];

pub struct Ranking {
    /// The indices of the documents that match, the best first.
    pub order: Vec<usize>,
    /// Whether there are matches, and all are weak.
    pub is_weak: bool,
}

/// An empty query matches all, in order. The documents of a server must be next to each other.
pub fn rank(text: &str, documents: &[Document]) -> Ranking {
    let text = text.trim();
    if text.is_empty() {
        return Ranking { order: (0..documents.len()).collect(), is_weak: false };
    }
    let mut query = Query::new(text);
    let (counts, closeness) = read(&mut query, documents);
    let scores = keywords::scores(&query, &counts);
    let best = scores.iter().map(|score| score.points).fold(f32::EPSILON, f32::max);
    let trust = query.understood();

    let mut scored = Vec::new();
    let mut any_strong = false;
    for (index, document) in documents.iter().enumerate() {
        let (exactness, score, closeness) = (document.exactness(text), &scores[index], trust * closeness[index]);
        if exactness > 0 || score.points > 0.0 || closeness >= CLOSE {
            scored.push((exactness, closeness + KEYWORDS * score.points / best, index));
            any_strong |= exactness > 0 || score.coverage >= COVERED || closeness >= STRONG;
        }
    }
    scored.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
    // Neither measure suits CJK text: the table is English, and most pairs of characters are not words.
    let is_weak = !scored.is_empty() && !any_strong && !text.contains(is_cjk);
    Ranking { order: scored.into_iter().map(|(_, _, index)| index).collect(), is_weak }
}

/// For each document, the counts of its fields and its closeness in meaning.
fn read<'a>(query: &mut Query<'a>, documents: &'a [Document]) -> (Vec<[Count; 4]>, Vec<f32>) {
    let mut counts = Vec::with_capacity(documents.len());
    let mut closeness = Vec::with_capacity(documents.len());
    for server in documents.chunk_by(|a, b| a.server == b.server) {
        let mut comparison = Comparison::new(query.meaning());
        for document in server {
            let (fields, mut meaning) = (document.fields(), Meaning::new());
            counts.push(std::array::from_fn(|field| query.count(fields[field], &mut meaning, WEIGHTS[field])));
            comparison.add(&meaning);
        }
        closeness.extend(comparison.closeness());
    }
    (counts, closeness)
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
        rank(query, &documents).order.first().map(|index| tools[*index].0)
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

    fn everyday(query: &str) -> (Vec<&'static str>, bool) {
        let tools = [
            ("fetch", "fetch", "Fetches a URL and returns its contents as markdown"),
            ("memory", "add_observations", "Adds observations to the knowledge graph"),
            ("postgres", "query", "Runs a read-only SQL statement"),
            ("time", "get_current_time", "Gets the current time in a timezone"),
            ("wiki", "delete_page", "Deletes a page"),
            ("tianqi", "chaxun", "查询城市天气"),
        ];
        let documents =
            tools.map(|(server, name, description)| Document { server, name, description, arguments: String::new() });
        let Ranking { order, is_weak } = rank(query, &documents);
        (order.into_iter().map(|index| tools[index].0).collect(), is_weak)
    }

    #[test]
    fn a_tool_is_found_by_meaning() {
        for (query, server) in
            [("Remember a fact", "memory"), ("look in the database", "postgres"), ("what hour is it", "time")]
        {
            assert_eq!(everyday(query).0.first(), Some(&server), "{query}");
        }
        // The wiki has the very word "page".
        assert!(everyday("download a web page").0[..2].contains(&"fetch"));
    }

    #[test]
    fn nonsense_matches_nothing() {
        for query in ["xyzzy", "qwfp zxcvb", "flibbertigibbet", "banana", "?!", "the", "12345", "éléphant"] {
            assert_eq!(everyday(query), (vec![], false), "{query}");
        }
    }

    #[test]
    fn a_stray_keyword_is_weak_and_a_name_or_cjk_is_not() {
        assert_eq!(everyday("bake a cake on graph paper"), (vec!["memory"], true));
        assert_eq!(everyday("chaxun"), (vec!["tianqi"], false));
        assert_eq!(everyday("北京明天的天气"), (vec!["tianqi"], false));
        assert!(!everyday("").1);
    }

    proptest::proptest! {
        #[test]
        fn any_name_finds_its_tool_first(name in r"\w{1,30}", other in ".{0,200}") {
            let documents = [("a b", other.as_str()), (name.as_str(), "")]
                .map(|(name, description)| Document { server: "s", name, description, arguments: String::new() });
            assert_eq!(rank(&name, &documents).order.first(), Some(&1));
            rank(&other, &documents);
        }
    }
}
