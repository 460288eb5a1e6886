//! When two spellings are one key, and when a key is a slip for one of ours.

use std::{borrow::Cow, collections::BTreeMap};

use serde_json::Value;

use super::strings::members;
use crate::{json::Json, text::quote};

/// Too many unrelated words are one edit from a shorter key.
const MIN_LETTERS_FOR_SLIP: usize = 5;

fn letters(key: &str) -> impl Iterator<Item = char> {
    key.chars().filter(|c| !matches!(c, '_' | '-')).map(|c| c.to_ascii_lowercase())
}

/// Whether the keys differ only in letter case, `_` or `-`.
pub fn is_same(given: &str, ours: &str) -> bool {
    letters(given).eq(letters(ours))
}

/// Whether `given` is `ours` with one letter added, missing, changed, or swapped with the next.
pub fn is_slip(given: &str, ours: &str) -> bool {
    let length = letters(ours).count();
    length >= MIN_LETTERS_FOR_SLIP
        && letters(given).take(length + 2).count().abs_diff(length) <= 1
        && strsim::osa_distance(&String::from_iter(letters(given)), &String::from_iter(letters(ours))) == 1
}

/// The words that follow the name of an entry, a project or a file that has a slip.
pub fn describe_slip(given: &str, ours: &str) -> String {
    format!("has the key {}, which is taken for a slip for {ours}", quote(given))
}

/// Each spelling of a key that has a value. As in mcpo, a repeated spelling has its last value. A null is no value.
fn spellings<'a>(object: Json<'a>, ours: &str) -> BTreeMap<Cow<'a, str>, Json<'a>> {
    let mut found = BTreeMap::new();
    found.extend(object.members().filter(|(key, _)| is_same(key, ours)));
    found.retain(|_, value| value.as_str() != "null");
    found
}

/// The values of a key, one for each spelling.
pub fn values<'a>(object: Json<'a>, ours: &str) -> impl Iterator<Item = Json<'a>> + use<'a> {
    spellings(object, ours).into_values()
}

/// The value of a key, under our own spelling if there are several. [`clash`] finds that case.
pub fn get<'a>(object: Json<'a>, ours: &str) -> Option<Json<'a>> {
    let mut found = spellings(object, ours);
    found.remove(ours).or_else(|| found.into_values().next())
}

/// Describes a key that has different values under two spellings.
pub fn clash(object: Json, keys: &[&str]) -> Option<String> {
    keys.iter().find_map(|ours| {
        let mut found = spellings(object, ours).into_iter();
        let (first, value) = found.next()?;
        let (second, _) = found.find(|(_, other)| other.as_str() != value.as_str())?;
        Some(format!("has both {} and {}, which are one key: keep one", quote(&first), quote(&second)))
    })
}

/// Describes a key that is a slip for one of `keys`.
pub fn slip(object: Json, keys: &[&str]) -> Option<String> {
    object.members().find_map(|(key, _)| Some(describe_slip(&key, keys.iter().find(|ours| is_slip(&key, ours))?)))
}

/// The spelling under which a tree has a key, chosen as by [`get`]. Our own spelling if the tree lacks the key.
pub fn key_in<'a>(object: &'a Value, ours: &'a str) -> &'a str {
    let found = members(object).filter(|(key, value)| is_same(key, ours) && !value.is_null());
    found.map(|(key, _)| key.as_str()).min_by_key(|key| (*key != ours, *key)).unwrap_or(ours)
}

/// As [`get`], for a tree. Null if the tree lacks the key.
pub fn member<'a>(object: &'a Value, ours: &str) -> &'a Value {
    &object[key_in(object, ours)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_one_edit_from_a_long_key() {
        for given in ["confined", "confin", "Con-fone", "cofnine"] {
            assert!(is_slip(given, "confine"), "{given}");
        }
        for given in ["confine", "CON_FINE", "config", "confinement", ""] {
            assert!(!is_slip(given, "confine"), "{given}");
        }
        assert!(!is_slip("peer", "per"));
    }
}
