//! Replaces an entry's secrets with `***`, and puts them back when the masks return.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::Range,
};

use serde_json::Value;

use super::{dialect::Draft, each_string, invalid, place, secrets};
use crate::error::Result;

const MASK: &str = "***";

/// A string of an entry, with what decides how it is masked.
struct Text<'a> {
    keys: &'a [String],
    /// The argument before it in its list.
    previous: &'a str,
    value: &'a str,
}

impl Text<'_> {
    fn secrets(&self) -> Vec<Range<usize>> {
        if secrets::is_secret_place(self.keys) {
            return std::iter::once(0..self.value.len()).collect();
        }
        secrets::spans(self.value, self.previous)
    }

    /// Says which secret stands at `at`, in a way that survives edits around it: by its keys, and
    /// by the flag or `name=` before it.
    fn label(&self, at: usize) -> (Vec<String>, String) {
        let before = match at {
            0 if self.previous.starts_with('-') => self.previous,
            _ => &self.value[..at],
        };
        let name = before.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '*');
        let start = name.trim_end_matches(|c: char| c.is_alphanumeric() || "-_".contains(c)).len();
        (self.keys.to_vec(), before[start..].to_owned())
    }

    fn masked(&self) -> String {
        let (mut masked, mut done) = (String::new(), 0);
        for secret in self.secrets() {
            masked.extend([&self.value[done..secret.start], MASK]);
            done = secret.end;
        }
        masked + &self.value[done..]
    }
}

/// Replaces each string of `entry` with what `rewrite` makes of it.
fn rewrite_texts(entry: &mut Value, mut rewrite: impl FnMut(Text) -> Result<String>) -> Result<()> {
    let mut last = (Vec::new(), String::new());
    each_string(entry, &mut Vec::new(), &mut |keys, value| {
        let previous = if last.0 == keys { last.1.as_str() } else { "" };
        let rewritten = rewrite(Text { keys, previous, value })?;
        last = (keys.to_vec(), std::mem::replace(value, rewritten));
        Ok(())
    })
}

fn inspect_texts(entry: &Value, mut inspect: impl FnMut(Text)) {
    let outcome = rewrite_texts(&mut entry.clone(), |text| {
        inspect(text);
        Ok(String::new())
    });
    outcome.unwrap_or_default();
}

pub fn mask(entry: &Value) -> Value {
    let mut entry = entry.clone();
    // In a file written by hand, a secret can be a number.
    let members = entry.as_object_mut().into_iter().flatten();
    for (_, values) in members.filter(|(key, _)| ["env", "environment", "headers", "args"].contains(&key.as_str())) {
        let spell =
            |value: &mut Value| *value = if value.is_number() { value.to_string().into() } else { value.take() };
        match values {
            Value::Array(items) => items.iter_mut().for_each(spell),
            Value::Object(members) => members.values_mut().for_each(spell),
            _ => {}
        }
    }
    rewrite_texts(&mut entry, |text| Ok(text.masked())).map_or(Value::Null, |()| entry)
}

pub fn mask_text(value: &str) -> String {
    Text { keys: &[], previous: "", value }.masked()
}

/// The secrets to hide in a server's log. Short values of harmless names, such as `DEBUG=1`, are
/// left out, or little of a log would remain.
pub fn secrets_of(entry: &Value) -> Vec<String> {
    let mut found = Vec::new();
    inspect_texts(entry, |text| {
        let harmless = text.keys.first().is_some_and(|key| key == "env")
            && !text.keys.last().is_some_and(|name| secrets::is_secret_name(name));
        let whole = text.secrets().into_iter().map(|span| &text.value[span]);
        let inner = secrets::spans(text.value, "").into_iter().map(|span| &text.value[span]);
        let all = whole.chain(inner).flat_map(|secret| [secret, secret.rsplit([':', ' ']).next().unwrap_or(secret)]);
        found.extend(all.filter(|secret| secret.len() >= if harmless { 8 } else { 4 }).map(str::to_owned));
    });
    found
}

/// Puts the secrets of `stored` in place of the draft's masks. A mask is never left in.
pub fn restore(draft: &mut Draft, stored: Value) -> Result<()> {
    let mut secrets: BTreeMap<_, VecDeque<String>> = BTreeMap::new();
    let (mut literal, mut last_masked) = (Vec::new(), String::new());
    inspect_texts(&stored, |text| {
        let masked = text.masked();
        let spans = text.secrets();
        if spans.is_empty() && masked.contains(MASK) {
            literal.push(masked.clone());
        }
        // Labels come from the masked text, since that is what comes back.
        let previous = if text.previous.is_empty() { "" } else { &last_masked };
        let (shown, mut shift) = (Text { value: &masked, previous, ..text }, 0);
        for span in spans {
            let at = span.start.wrapping_add(shift);
            shift = shift.wrapping_add(MASK.len()).wrapping_sub(span.len());
            secrets.entry(shown.label(at)).or_default().push_back(text.value[span].to_owned());
        }
        last_masked = masked;
    });

    let mut entry = Value::from(std::mem::take(&mut draft.entry));
    let mut used = Vec::new();
    rewrite_texts(&mut entry, |text| {
        if literal.iter().any(|stored| stored == text.value) {
            return Ok(text.value.to_owned());
        }
        let (mut restored, mut done) = (String::new(), 0);
        for (at, _) in text.value.match_indices(MASK) {
            let label = text.label(at);
            let secret = secrets.get_mut(&label).and_then(VecDeque::pop_front).ok_or_else(|| {
                invalid(format!("{} holds the mask {MASK}, but no secret is stored there", place(text.keys)))
                    .hint("Give the real value.")
            })?;
            restored.extend([&text.value[done..at], &secret]);
            done = at + MASK.len();
            used.push(label);
        }
        Ok(restored + &text.value[done..])
    })?;
    if let Some((keys, _)) = used.iter().find(|label| !secrets[*label].is_empty()) {
        let problem = format!("{} has fewer masks than stored secrets, so it is unclear which to keep", place(keys));
        return Err(invalid(problem).hint("Give the real values."));
    }
    used.dedup_by(|a, b| a.0 == b.0);
    draft.changes.extend(used.iter().map(|(keys, _)| format!("kept the stored secret in {}", place(keys))));
    draft.entry = entry.as_object_mut().map(std::mem::take).unwrap_or_default();
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::config::{Entry, dialect::normalise};

    #[test]
    fn secrets_are_masked_and_the_rest_stays_readable() {
        let pairs = [
            ("--api-key=hunter2", "--api-key=***"),
            ("DB_PASSWORD=hunter 2", "DB_PASSWORD=***"),
            ("postgres://bob:hu/nt@er2@db:5432/app?sslmode=hunter2", "postgres://***@db:5432/app?sslmode=***"),
            ("https://h:8/s/0a1b2c3d4e5f6a7b8c9d0e1f/mcp", "https://h:8/s/***/mcp"),
            ("https://h/@scope/mcp", "https://h/@scope/mcp"),
            ("Server=db;Password=hunter2;Port=1", "Server=db;Password=***;Port=1"),
            ("Authorization: Bearer hunter2", "Authorization: Bearer ***"),
            ("serve --token hunter2 --verbose", "serve --token *** --verbose"),
            (r#"{"apiKey":"hunter2"}"#, "***"),
            ("ghp_hunter2hunter2", "***"),
            ("Name=a;AccountKey=hunter2;At=https://a.example", "Name=a;AccountKey=***;At=https://a.example"),
            (r#"--config={"url":"https://a.example","apiKey":"hunter2"}"#, "--config=***"),
            ("root:hunter2@tcp(db:3306)/app", "***@tcp(db:3306)/app"),
            ("@modelcontextprotocol/server-filesystem", "@modelcontextprotocol/server-filesystem"),
            ("/srv/monkey/data", "/srv/monkey/data"),
        ];
        for (text, masked) in pairs {
            assert_eq!(mask_text(text), masked);
        }
    }

    #[test]
    fn masks_find_their_secrets_after_an_edit() {
        let stored = json!({ "command": "x", "args": ["--token", "t", "--password", "p", "https://u:w@h/a?k=v"] });
        let edited = json!({ "command": "x", "args": ["-v", "--password", "***", "https://***@h/b?n=1&k=***", "--token", "***"] });
        let restored = normalise(&edited, Some(Entry(&stored))).unwrap().entry;
        assert_eq!(restored["args"], json!(["-v", "--password", "p", "https://u:w@h/b?n=1&k=v", "--token", "t"]));
    }

    #[test]
    fn a_mask_after_a_masked_flag_finds_its_secret() {
        let stored = json!({ "command": "x", "args": ["--token=a", "ghp_0123456789", "-H", "-key", "b"] });
        assert_eq!(Value::from(normalise(&mask(&stored), Some(Entry(&stored))).unwrap().entry), stored);
    }

    #[test]
    fn one_mask_for_two_secrets_is_ambiguous() {
        let stored = json!({ "command": "x", "args": ["-H", "A: 1", "-H", "B: 2"] });
        let edited = json!({ "command": "x", "args": ["-H", "***"] });
        assert!(normalise(&edited, Some(Entry(&stored))).err().unwrap().message.contains("unclear"));
    }
}
