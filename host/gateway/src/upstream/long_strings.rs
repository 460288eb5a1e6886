//! Keeps a result's long strings out of the sandbox, which can read only a copy of its own. The component gets a short
//! marker in place of each, and the string is put back wherever the reply has its marker.

use std::ops::Range;

use mcpo_tools_shared::escapes::{Unescaped, next_string};
use mcpo_tools_store::keys::new_key;
use memchr::memmem;
use serde::de::IgnoredAny;

const LONG_BYTES: usize = 256 << 10;
/// How much of a long string is read to learn that it is only text.
const HEAD_BYTES: usize = 4 << 10;
/// A head may end within an escape, so a fault this near to its end says nothing.
const LONGEST_ESCAPE: usize = r"\ud83d\ude00".len();

pub struct LongStrings {
    /// The result with the markers.
    pub abridged: String,
    /// Each marker, and where the inside of its string is. Equal strings have one marker, and so still compare as equal.
    markers: Vec<(String, Range<usize>)>,
    /// How many strings have been replaced.
    count: usize,
}

impl LongStrings {
    /// `None` if the result has no long string, or has one whose content decides the reply.
    pub fn of(result: &str) -> Option<Self> {
        if result.len() < LONG_BYTES {
            return None;
        }
        // No result can hold a marker by itself.
        let prefix = new_key().ok()?;
        let mut found = Self { abridged: String::new(), markers: Vec::new(), count: 0 };
        let mut done = 0;
        for span in strings_in(result).filter(|span| span.len() >= LONG_BYTES) {
            let string = &result[span.clone()];
            if !is_only_text(string) {
                return None;
            }
            let known = found.markers.iter().position(|(_, earlier)| result[earlier.clone()] == *string);
            let number = known.unwrap_or(found.markers.len());
            if known.is_none() {
                found.markers.push((format!("<{prefix} {number}>"), span.clone()));
            }
            found.abridged.extend([&result[done..span.start], &found.markers[number].0]);
            found.count += 1;
            done = span.end;
        }
        (found.count > 0).then(|| Self { abridged: found.abridged + &result[done..], ..found })
    }

    /// The `body` that the component has made of the abridged result, with the strings of `result` put back.
    pub fn restore(&self, body: &[u8], result: String) -> Vec<u8> {
        let mut places = Vec::new();
        for (marker, span) in &self.markers {
            places.extend(memmem::find_iter(body, marker).map(|start| (start..start + marker.len(), span.clone())));
        }
        // A component that a server has taken over must not be able to multiply a string.
        places.truncate(self.count);
        places.sort_by_key(|(place, _)| place.start);
        let mut result = result.into_bytes();
        if let [(place, span)] = places.as_slice() {
            result.truncate(span.end);
            result.splice(..span.start, body[..place.start].iter().copied());
            result.extend_from_slice(&body[place.end..]);
            return result;
        }
        let mut restored = Vec::new();
        let mut done = 0;
        for (place, span) in places {
            restored.extend_from_slice(&body[done..place.start]);
            restored.extend_from_slice(&result[span]);
            done = place.end;
        }
        restored.extend_from_slice(&body[done..]);
        restored
    }
}

/// The inside of each string of the JSON.
fn strings_in(json: &str) -> impl Iterator<Item = Range<usize>> {
    let first = next_string(json.as_bytes(), 0);
    std::iter::successors(Some(first), |last| {
        (last.end < json.len()).then(|| next_string(json.as_bytes(), last.end + 1))
    })
}

/// The component parses a text that is JSON, and wraps one that would be taken for an image.
fn is_only_text(escaped: &str) -> bool {
    let head = Unescaped::of(&escaped.as_bytes()[..HEAD_BYTES]).bytes;
    let mut unread = head.as_slice();
    let is_json = serde_json::from_reader::<_, IgnoredAny>(&mut unread).is_ok() || unread.len() <= LONGEST_ESCAPE;
    !is_json && !head.starts_with(b"data:")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn long(start: &str, piece: &str) -> String {
        start.to_owned() + &piece.repeat(LONG_BYTES)
    }

    #[test]
    fn each_string_goes_back_wherever_its_marker_has_moved() {
        let log = long("[2026-01-01] ", "é\"\\\n");
        let other = long("", "x");
        let result = json!({ "a": log, "b": other, "c": log, "d": "short" }).to_string();
        let strings = LongStrings::of(&result).unwrap();
        let markers: Value = serde_json::from_str(&strings.abridged).unwrap();
        assert!(strings.abridged.len() < 1000 && markers["a"] == markers["c"] && markers["a"] != markers["b"]);
        for (body, expected) in [
            (markers["b"].clone(), json!(other)),
            (json!({ "longer than its place": [markers["a"], 1] }), json!({ "longer than its place": [log, 1] })),
            (json!([markers["b"], markers["a"], markers["c"]]), json!([other, log, log])),
            (markers["d"].clone(), json!("short")),
        ] {
            assert!(strings.restore(body.to_string().as_bytes(), result.clone()) == expected.to_string().as_bytes());
        }
    }

    #[test]
    fn a_string_is_put_back_no_more_often_than_the_result_has_it() {
        let result = json!(long("", "x")).to_string();
        let strings = LongStrings::of(&result).unwrap();
        assert!(strings.restore(strings.abridged.repeat(100).as_bytes(), result).len() < 2 * LONG_BYTES);
    }

    #[test]
    fn a_text_that_may_be_json_stays_wherever_its_head_ends() {
        for indent in 0..30 {
            for piece in ["-1.5e+3,", "\"\\u00e9\\\\\u{1F600}\",\n", "true,", " "] {
                let text = long(&format!("{}[", " ".repeat(indent)), piece) + "0]";
                let ascii = json!([long("", "x"), text]).to_string().replace('\u{1F600}', r"\ud83d\ude00");
                assert!(LongStrings::of(&ascii).is_none(), "{indent} {piece}");
            }
        }
        assert!(LongStrings::of(&json!(long("data:image/png;base64,", "A")).to_string()).is_none());
    }
}
