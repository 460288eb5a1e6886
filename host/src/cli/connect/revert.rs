//! Undoes one change to a text and keeps those made since, piece by piece.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

type Pieces<'a> = Vec<&'a [u8]>;

/// Some pieces of `after`, and what takes their place.
type Hunk<'a> = (Range<usize>, Pieces<'a>);

/// A piece ends with one of `ends`.
fn split<'a>(text: &'a [u8], ends: &[u8]) -> Pieces<'a> {
    text.split_inclusive(|byte| ends.contains(byte)).collect()
}

fn hunks<'a>(after: &[&[u8]], other: &[&'a [u8]]) -> Vec<Hunk<'a>> {
    let operations = capture_diff_slices(Algorithm::Patience, after, other);
    let changes = operations.iter().filter(|operation| operation.tag() != DiffTag::Equal);
    changes.map(|change| (change.old_range(), other[change.new_range()].to_vec())).collect()
}

/// `current` without the change from `before` to `after`. `None` if a later change has touched the same place.
pub fn revert(before: &[u8], after: &[u8], current: &[u8]) -> Option<Vec<u8>> {
    if current == after {
        return Some(before.into());
    }
    // A whole file may be on one line.
    merge(before, after, current, b"\n").or_else(|| merge(before, after, current, b"\n,"))
}

fn merge(before: &[u8], after: &[u8], current: &[u8], ends: &[u8]) -> Option<Vec<u8>> {
    let base = split(after, ends);
    let mut all = [before, current].map(|other| hunks(&base, &split(other, ends))).concat();
    all.sort_by_key(|(range, _)| (range.start, range.end));
    all.dedup();
    let mut merged = Vec::new();
    let mut done = 0;
    for (range, replacement) in all {
        merged.extend(base.get(done..range.start)?.concat());
        merged.extend(replacement.concat());
        done = range.end;
    }
    merged.extend(base[done..].concat());
    Some(merged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_change_to_other_lines_stays_and_one_to_the_same_lines_is_a_conflict() {
        let before = b"a\nold\nb\nc\n";
        let after = b"a\nnew\nb\nc\n";
        assert_eq!(revert(before, after, b"first\na\nnew\nb\nC\n").unwrap(), b"first\na\nold\nb\nC\n");
        assert_eq!(revert(before, after, before).unwrap(), before);
        assert_eq!(revert(before, after, b"a\nnewer\nb\nc\n"), None);
    }
}
