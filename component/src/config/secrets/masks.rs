//! Replaces an entry's secrets with `***`, and puts them back when the masks return. These secrets are recognised by
//! their place in the entry. [`secrets_of`] lists their values, for a `Masker` to find in other text.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::Range,
};

use mcpo_tools_shared::{Result, mask::MASK};
use serde_json::Value;

use super::find;
use crate::config::{
    entry::keys::{self, Key},
    strings::{Object, each_string, edit_strings, invalid, place},
};

/// The keys of a secret, and the flag or `name=` before it.
type Label = (Vec<String>, String);

/// A string of an entry, with what decides how it is masked.
struct Text<'a> {
    keys: &'a [String],
    /// The argument before this string in its list.
    previous: &'a str,
    value: &'a str,
}

impl Text<'_> {
    fn secrets(&self) -> Vec<Range<usize>> {
        if find::is_secret_place(self.keys) {
            return std::iter::once(0..self.value.len()).collect();
        }
        find::spans(self.value, self.previous)
    }

    /// Says which secret stands at `at`, in a way that survives edits around it: by its keys, and
    /// by the flag or `name=` before it.
    fn label(&self, at: usize) -> Label {
        let before = match at {
            0 if self.previous.starts_with('-') => self.previous,
            _ => &self.value[..at],
        };
        let name = before.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '*');
        let start = name.trim_end_matches(|c: char| c.is_alphanumeric() || "-_".contains(c)).len();
        (self.keys.to_vec(), before[start..].to_owned())
    }

    fn masked(&self) -> String {
        let mut masked = String::new();
        let mut done = 0;
        for secret in self.secrets() {
            masked.extend([&self.value[done..secret.start], MASK]);
            done = secret.end;
        }
        masked + &self.value[done..]
    }
}

/// Replaces each string of `entry` with what `rewrite` makes of it.
fn rewrite_texts(entry: &mut Value, mut rewrite: impl FnMut(Text) -> Result<String>) -> Result<()> {
    let mut last_keys = Vec::new();
    let mut last_value = String::new();
    edit_strings(entry, &mut Vec::new(), &mut |keys, value| {
        let previous = if last_keys == keys { last_value.as_str() } else { "" };
        let rewritten = rewrite(Text { keys, previous, value })?;
        last_keys = keys.to_vec();
        last_value = std::mem::replace(value, rewritten);
        Ok(())
    })
}

fn inspect_texts(entry: &Value, mut inspect: impl FnMut(Text)) {
    let mut last_keys = Vec::new();
    let mut last_value = "";
    each_string(entry, &mut Vec::new(), &mut |keys, value| {
        let previous = if last_keys == keys { last_value } else { "" };
        inspect(Text { keys, previous, value });
        last_keys = keys.to_vec();
        last_value = value;
    });
}

pub fn mask(entry: &Value) -> Value {
    let mut entry = entry.clone();
    // In a file written by hand, a secret can be a number.
    let members = entry.as_object_mut().into_iter().flatten();
    for (_, value) in members.filter(|(name, _)| keys::find(name).is_some_and(Key::holds_strings)) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(spell_number),
            Value::Object(members) => members.values_mut().for_each(spell_number),
            _ => {}
        }
    }
    match rewrite_texts(&mut entry, |text| Ok(text.masked())) {
        Ok(()) => entry,
        Err(_) => Value::Null,
    }
}

fn spell_number(value: &mut Value) {
    if value.is_number() {
        *value = value.to_string().into();
    }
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
            && !text.keys.last().is_some_and(|name| find::is_secret_name(name));
        let shortest = if harmless { 8 } else { 4 };
        for span in text.secrets().into_iter().chain(find::spans(text.value, "")) {
            let secret = &text.value[span];
            // Of `Bearer TOKEN` or `user:password`, a log may show the end alone.
            let end = secret.rsplit([':', ' ']).next().unwrap_or(secret);
            for part in [secret, end] {
                if part.len() >= shortest {
                    found.push(part.to_owned());
                }
            }
        }
    });
    found
}

/// Puts the secrets of `stored` in place of the entry's masks, and returns a note for each place.
/// A mask that has no stored secret is an error.
pub fn restore(entry: &mut Object, stored: &Value) -> Result<Vec<String>> {
    let mut vault = Vault::of(stored);
    let mut whole = Value::from(std::mem::take(entry));
    rewrite_texts(&mut whole, |text| vault.unmask(&text))?;
    if let Value::Object(restored) = whole {
        *entry = restored;
    }
    vault.close()
}

/// The secrets of a stored entry, as they are handed out for masks.
#[derive(Default)]
struct Vault {
    secrets: BTreeMap<Label, VecDeque<String>>,
    /// Stored texts with a `***` that hides nothing.
    literal: Vec<String>,
    used: Vec<Label>,
}

impl Vault {
    fn of(stored: &Value) -> Self {
        let mut vault = Self::default();
        let mut last_masked = String::new();
        inspect_texts(stored, |text| {
            let masked = text.masked();
            let spans = text.secrets();
            if spans.is_empty() && masked.contains(MASK) {
                vault.literal.push(masked.clone());
            }
            // Labels come from the masked text, since that is what comes back.
            let previous = if text.previous.is_empty() { "" } else { &last_masked };
            let shown = Text { value: &masked, previous, ..text };
            let mut hidden_bytes = 0;
            for (masks_before, span) in spans.into_iter().enumerate() {
                let at = span.start - hidden_bytes + masks_before * MASK.len();
                hidden_bytes += span.len();
                vault.secrets.entry(shown.label(at)).or_default().push_back(text.value[span].to_owned());
            }
            last_masked = masked;
        });
        vault
    }

    fn unmask(&mut self, text: &Text) -> Result<String> {
        if self.literal.iter().any(|stored| stored == text.value) {
            return Ok(text.value.to_owned());
        }
        let mut restored = String::new();
        let mut done = 0;
        for (at, _) in text.value.match_indices(MASK) {
            let label = text.label(at);
            let Some(secret) = self.secrets.get_mut(&label).and_then(VecDeque::pop_front) else {
                let problem = format!("{} holds the mask {MASK}, but no secret is stored there", place(text.keys));
                return Err(invalid(problem).hint("Give the real value."));
            };
            restored.extend([&text.value[done..at], &secret]);
            done = at + MASK.len();
            self.used.push(label);
        }
        Ok(restored + &text.value[done..])
    }

    fn close(mut self) -> Result<Vec<String>> {
        if let Some((keys, _)) = self.used.iter().find(|label| !self.secrets[*label].is_empty()) {
            let problem =
                format!("{} has fewer masks than stored secrets, so it is unclear which to keep", place(keys));
            return Err(invalid(problem).hint("Give the real values."));
        }
        self.used.dedup_by(|(keys, _), (earlier_keys, _)| keys == earlier_keys);
        Ok(self.used.iter().map(|(keys, _)| format!("kept the stored secret in {}", place(keys))).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
}
