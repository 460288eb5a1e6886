//! One sentence that tells a model which servers there are. It has none of their own prose, which a model would take for ours.

use crate::text::head;

const MAX_WORD_CHARS: usize = 30;
/// Beyond this many of one server's tools, a sentence has no room for the others'.
const MAX_NAMED_TOOLS: usize = 40;

/// A server's name and those of its tools, as plain words.
pub type Entry = (String, Vec<String>);

pub fn entry<'a>(server: &str, tools: impl Iterator<Item = &'a str>) -> Entry {
    (word(server), tools.take(MAX_NAMED_TOOLS).map(word).collect())
}

fn word(name: &str) -> String {
    head(name, MAX_WORD_CHARS).replace(|c: char| !c.is_alphanumeric() && !"_-./".contains(c), "_")
}

/// Names fewer tools, and then fewer servers, until it fits.
pub fn sentence(servers: &[Entry], budget: usize) -> String {
    let sentence = |shown: usize, tools: usize| {
        let describe = |(name, own): &Entry| match &own[..own.len().min(tools)] {
            [] => name.clone(),
            some => format!("{name} ({})", some.join(", ")),
        };
        let mut parts: Vec<_> = servers[..shown].iter().map(describe).collect();
        parts.extend((shown < servers.len()).then(|| format!("and {} more", servers.len() - shown)));
        format!(" The servers, with some of their tools: {}.", parts.join("; "))
    };
    let fewer_tools = (0..=MAX_NAMED_TOOLS).rev().map(|tools| (servers.len(), tools));
    let fewer_servers = (1..servers.len().min(budget / 3)).rev().map(|shown| (shown, 0));
    let mut sentences = fewer_tools.chain(fewer_servers).map(|(shown, tools)| sentence(shown, tools));
    sentences.find(|sentence| !servers.is_empty() && sentence.chars().count() <= budget).unwrap_or_default()
}
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_servers_fits() {
        let servers =
            |count| Vec::from_iter((0..count).map(|number| (format!("server{number}"), vec!["a_tool".to_owned(); 4])));
        assert!(sentence(&servers(2), 1000).contains("server1 (a_tool, a_tool, a_tool, a_tool)"));
        let many = sentence(&servers(5000), 1000);
        assert!(many.len() <= 1000 && many.contains("server0; ") && many.ends_with(" more."), "{many}");
    }
}
