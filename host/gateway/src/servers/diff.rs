//! The difference between two definitions of a tool, by lines and then by words.

use std::{ops::Range, time::Duration};

use mcpo_tools_runtime::internal::Change;
use mcpo_tools_shared::text;
use serde::Serialize;
use similar::{ChangeTag, DiffTag, TextDiff};

const CONTEXT_LINES: usize = 3;
/// After this, a comparison settles for a coarser result.
const DIFF_TIME: Duration = Duration::from_millis(200);

/// The changes to one tool. Invisible characters in the text are spelt out.
#[derive(Serialize)]
pub struct ToolDiff {
    pub tool: String,
    pub is_new: bool,
    /// Where it was seen, such as `in /work/shop`. Empty for a server that all callers share.
    pub seen_at: String,
    pub lines: Vec<DiffLine>,
}

#[derive(Serialize)]
pub struct DiffLine {
    pub kind: LineKind,
    pub parts: Vec<Part>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LineKind {
    /// Says where the next change stands.
    Place,
    Kept,
    Removed,
    Added,
}

#[derive(Serialize)]
pub struct Part {
    pub text: String,
    /// Whether these are the words that differ, in a line that was edited.
    pub is_marked: bool,
}

pub fn diff(Change { tool, before, after }: &Change, seen_at: &str) -> ToolDiff {
    let [old, new] =
        [before.as_deref().unwrap_or_default(), after].map(|text| Vec::from_iter(text.split_terminator('\n')));
    let old_places = places(&old);
    let new_places = places(&new);
    let mut lines = Vec::new();
    let mut place = None;
    for group in TextDiff::configure().timeout(DIFF_TIME).diff_slices(&old, &new).grouped_ops(CONTEXT_LINES) {
        for (tag, removed, added) in group.iter().map(|op| op.as_tag_tuple()) {
            if tag == DiffTag::Equal {
                lines.extend(new[added].iter().map(|line| plain(LineKind::Kept, text::revealed(line))));
                continue;
            }
            let here = if added.is_empty() { &old_places[removed.start] } else { &new_places[added.start] };
            if before.is_some() && place.replace(here) != Some(here) && !here.is_empty() {
                lines.push(plain(LineKind::Place, format!("in {}:", text::revealed(here))));
            }
            let [old_marks, new_marks] = marks(&old, removed.clone(), &new, added.clone());
            lines.extend(marked(LineKind::Removed, &old[removed], old_marks));
            lines.extend(marked(LineKind::Added, &new[added], new_marks));
        }
    }
    ToolDiff { tool: text::revealed(tool), is_new: before.is_none(), seen_at: text::revealed(seen_at), lines }
}

fn plain(kind: LineKind, text: String) -> DiffLine {
    DiffLine { kind, parts: vec![Part { text, is_marked: false }] }
}

/// For each line, the parameter or field that it is in, if any. A schema is laid out with a key on each line.
fn places(lines: &[&str]) -> Vec<String> {
    let mut section = "";
    let mut keys = Vec::<(usize, String)>::new();
    let mut place_of = |line| {
        let content = str::trim_start(line);
        let depth = line.len() - content.len();
        section = if depth == 0 { line.trim_end_matches(':') } else { section };
        keys.retain(|(outer, _)| *outer < depth);
        let key = serde_json::Deserializer::from_str(content).into_iter::<String>().next().and_then(Result::ok);
        keys.extend(key.filter(|_| section.ends_with("Schema")).map(|key| (depth, key)));
        let mut names = Vec::new();
        let mut rest = keys.iter().map(|(_, key)| key.as_str());
        while let Some(keyword) = rest.next() {
            names.extend(["properties", "$defs", "definitions"].contains(&keyword).then(|| rest.next()).flatten());
        }
        match (section, names.join(".")) {
            (_, name) if name.is_empty() => name,
            ("inputSchema", name) => format!("the parameter {name}"),
            (_, name) => format!("the result's field {name}"),
        }
    };
    lines.iter().map(|line| place_of(*line)).collect()
}

/// For each side, whether each character is in a word that the other lacks. Both are empty if nothing was replaced.
fn marks(old: &[&str], removed: Range<usize>, new: &[&str], added: Range<usize>) -> [Vec<bool>; 2] {
    let mut marks = [Vec::new(), Vec::new()];
    if removed.is_empty() || added.is_empty() {
        return marks;
    }
    let [old, new] = [old[removed].join("\n"), new[added].join("\n")];
    for change in TextDiff::configure().timeout(DIFF_TIME).diff_words(&old, &new).iter_all_changes() {
        for (side, lacking) in marks.iter_mut().zip([ChangeTag::Insert, ChangeTag::Delete]) {
            if change.tag() != lacking {
                side.extend(change.value().chars().map(|_| change.tag() != ChangeTag::Equal));
            }
        }
    }
    marks
}

fn marked(kind: LineKind, lines: &[&str], marks: Vec<bool>) -> Vec<DiffLine> {
    let mut marks = marks.into_iter();
    let line = |line: &&str| {
        let mut shown = text::reveal_each(line);
        if !line.trim_ascii().is_empty() {
            shown.iter_mut().rev().take_while(|c| *c == " ").for_each(|space| *space = r"\u{20}".into());
        }
        let flagged = Vec::from_iter(shown.into_iter().map(|c| (c, marks.next().unwrap_or_default())));
        // Skip the mark of the line break.
        marks.next();
        let part =
            |run: &[(String, bool)]| Part { text: run.iter().map(|(c, _)| c.as_str()).collect(), is_marked: run[0].1 };
        DiffLine { kind, parts: flagged.chunk_by(|a, b| a.1 == b.1).map(part).collect() }
    };
    lines.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The places, and the marked words.
    fn changes(before: &str, after: &str) -> Vec<String> {
        let lines = diff(&Change { tool: "t".into(), before: Some(before.into()), after: after.into() }, "").lines;
        let parts = lines
            .iter()
            .flat_map(|line| line.parts.iter().filter(|part| part.is_marked || line.kind == LineKind::Place));
        parts.map(|part| part.text.clone()).collect()
    }

    #[test]
    fn the_changed_words_are_marked_under_their_parameter() {
        let schema = |words| {
            format!(
                "inputSchema:\n  {{\n    \"properties\": {{\n      \"path\": {{\n        \"description\": \"The {words} to read\"\n"
            )
        };
        assert_eq!(changes(&schema("file"), &schema("key")), ["in the parameter path:", "file", "key"]);
    }

    #[test]
    fn a_trailing_space_and_a_look_alike_show_and_ordinary_text_stays() {
        let after =
            |text: &str| changes("description:\n  Go to pay\n", &format!("description:\n  {text}\n")).pop().unwrap();
        assert_eq!(after("Go to pay "), r"\u{20}");
        assert_eq!(after("Go to p\u{430}y"), r"p\u{430}y");
        assert_eq!(after("Go to \u{440}\u{430}\u{443}"), r"\u{440}\u{430}\u{443}");
        for ordinary in ["फ़ाइल पढ़ें", "อ่านไฟล์ที่นี่", "Читает файл с диска", "Grüße"]
        {
            assert_eq!(text::revealed(ordinary), ordinary);
        }
    }
}
