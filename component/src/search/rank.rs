//! Ranks tools against a query by keywords and by meaning.

use super::{
    index::Index,
    keywords::{self, Candidates},
    meaning::cosine,
    query::Query,
    tokens::is_cjk,
};

/// What the best match by keywords adds to a tool's closeness in meaning.
const KEYWORDS: f32 = 0.4;
/// What a question adds for a tool that gives information.
const ANSWERS: f32 = 0.1;
/// How much of a tool's closeness is that of its whole server, whose other tools tell what a terse one is about.
const SERVER_SHARE: f32 = 1.0 / 3.0;
/// A tool that is this close in meaning matches without any keyword.
const CLOSE: f32 = 0.25;
/// A match is weak unless it is this close in meaning, or covers this much of the query.
const STRONG: f32 = 0.35;
const COVERED: f32 = 0.5;

pub struct Ranking {
    /// The tools that match, the best first: the number of each one's index, and its number there.
    pub order: Vec<(usize, usize)>,
    /// Whether there are matches, and all are weak.
    pub is_weak: bool,
}

/// An empty query matches all, in order. `is_shown` has a list for each index, of whether each tool takes part.
pub fn rank(text: &str, indexes: &[Index], is_shown: &[Vec<bool>]) -> Ranking {
    let text = text.trim();
    let candidates = Candidates::new(indexes, is_shown);
    if text.is_empty() {
        return Ranking { order: candidates.tools, is_weak: false };
    }
    let query = Query::new(text);
    let scores = keywords::scores(&query, &candidates);
    let best = scores.iter().map(|score| score.points).fold(f32::EPSILON, f32::max);
    let servers: Vec<_> = indexes.iter().map(|index| cosine(&query.direction, index.direction)).collect();
    let mut scored = Vec::new();
    let mut any_strong = false;
    for (&(number, tool), score) in candidates.tools.iter().zip(&scores) {
        let index = &indexes[number];
        let exactness = exactness(text, index.server, index.name(tool));
        let own = cosine(&query.direction, index.direction_of(tool));
        let closeness = query.understood * ((1.0 - SERVER_SHARE) * own + SERVER_SHARE * servers[number]);
        if exactness > 0 || score.points > 0.0 || closeness >= CLOSE {
            let worth = closeness + KEYWORDS * score.points / best + ANSWERS * f32::from(score.has_implied_verb);
            scored.push((exactness, worth, (number, tool)));
            any_strong |= exactness > 0 || score.coverage >= COVERED || closeness >= STRONG;
        }
    }
    scored.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
    // Neither measure suits CJK text: the table is English, and most pairs of characters are not words.
    let is_weak = !scored.is_empty() && !any_strong && !text.contains(is_cjk);
    Ranking { order: scored.into_iter().map(|(_, _, tool)| tool).collect(), is_weak }
}

/// 2 if the query is the tool's name, 1 if it is but for letter case, else 0.
fn exactness(query: &str, server: &str, name: &str) -> u8 {
    let qualified = query.strip_prefix(server).and_then(|rest| rest.strip_prefix(['/', '.', ' ']));
    if query == name || qualified == Some(name) { 2 } else { query.eq_ignore_ascii_case(name).into() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::{Document, Indexer};

    /// Each tool is a server, a name and a description. Gives their places.
    fn ranked(query: &str, tools: &[(&str, &str, &str)]) -> (Vec<usize>, bool) {
        let servers: Vec<_> = tools.chunk_by(|a, b| a.0 == b.0).collect();
        let index = |tools: &&[(&str, &str, &str)]| {
            let documents = tools.iter().map(|(_, name, description)| Document { name, description, ..<_>::default() });
            Indexer::new().of_documents(tools[0].0, &Vec::from_iter(documents))
        };
        let buffers: Vec<_> = servers.iter().map(index).collect();
        let indexes: Vec<_> =
            servers.iter().zip(&buffers).map(|(tools, index)| Index::new(tools[0].0, index)).collect();
        let Ranking { order, is_weak } =
            rank(query, &indexes, &Vec::from_iter(servers.iter().map(|tools| vec![true; tools.len()])));
        (order.into_iter().map(|(server, tool)| servers[..server].concat().len() + tool).collect(), is_weak)
    }

    #[test]
    fn a_question_prefers_a_tool_that_gives_information() {
        let tools =
            [("shop", "set_price", "Sets the price of an item"), ("shop", "get_item_price", "The price of an item")];
        assert_eq!(["price", "What is the price?"].map(|query| ranked(query, &tools).0[0]), [0, 1]);
    }

    fn first(query: &str) -> Option<&'static str> {
        let tools = [
            ("read", "Opens things"),
            ("read_file", "Read a file. Reads any file, and read_file reads quickly"),
            ("listDirectories", "Shows folders"),
            ("forecast", "查询城市天气"),
            ("delete_branch", "Drops a branch"),
            ("create_branch", "Starts a branch"),
        ];
        ranked(query, &tools.map(|(name, description)| ("s", name, description))).0.first().map(|index| tools[*index].0)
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
        let (order, is_weak) = ranked(query, &tools);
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
            let tools = [("s", "a b", other.as_str()), ("s", name.as_str(), "")];
            assert_eq!(ranked(&name, &tools).0.first(), Some(&1));
            ranked(&other, &tools);
        }
    }
}
