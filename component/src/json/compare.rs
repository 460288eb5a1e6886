//! Whether two texts are the same value.

use std::collections::BTreeMap;

use super::value::Json;

impl Json<'_> {
    /// Escapes, the order of keys and the spelling of numbers aside. One of the two must be nested
    /// within the limit.
    pub fn same_as(self, other: Json) -> bool {
        if self.as_str() == other.as_str() {
            true
        } else if self.is_array() && other.is_array() {
            self.children().count() == other.children().count()
                && self.children().zip(other.children()).all(|(one, other)| one.value.same_as(other.value))
        } else if self.is_object() && other.is_object() {
            let ours: BTreeMap<_, _> = self.members().collect();
            let theirs: BTreeMap<_, _> = other.members().collect();
            ours.keys().eq(theirs.keys()) && ours.values().zip(theirs.values()).all(|(one, other)| one.same_as(*other))
        } else if self.is_string() && other.is_string() {
            self.text() == other.text()
        } else {
            matches!((exact_float(self), exact_float(other)), (Some(one), Some(other)) if one == other)
        }
    }
}

/// `None` for an integer with more digits than a float holds.
fn exact_float(number: Json) -> Option<f64> {
    let text = number.as_str();
    text.parse().ok().filter(|_| text.len() <= 15 || text.contains(['.', 'e', 'E']))
}
