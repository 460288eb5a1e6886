//! The other ways in which a server may write a secret.

use std::collections::BTreeSet;

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Base64 writes each group of this many bytes as four characters.
const GROUP_BYTES: usize = 3;
/// A shorter part of a secret, such as six letters of `postgres`, would be found in an ordinary file.
const MIN_BYTES_IN_BASE64: usize = 9;

/// The secret itself, and as the usual libraries write it in a path, a query or a form.
pub fn in_urls(secret: &str) -> BTreeSet<String> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    const BY_PYTHON: &AsciiSet = &RESERVED.remove(b'/');
    const BY_JAVASCRIPT: &AsciiSet = &RESERVED.remove(b'!').remove(b'\'').remove(b'(').remove(b')').remove(b'*');
    const IN_FORM: &AsciiSet = &RESERVED.add(b'~').remove(b'*');
    let encoded = [RESERVED, BY_PYTHON, BY_JAVASCRIPT, IN_FORM].map(|set| utf8_percent_encode(secret, set).to_string());
    encoded.into_iter().flat_map(|spelling| [spelling.replace("%20", "+"), spelling]).chain([secret.into()]).collect()
}

/// The groups that lie wholly within the secret, for each place in a group at which it can start, in both alphabets.
/// Up to two bytes at each end share a group with the secret's neighbours, and so have no one spelling.
pub fn in_base64(secret: &str) -> BTreeSet<String> {
    let rests = (0..GROUP_BYTES).filter_map(|start| secret.as_bytes().get(start..));
    let cores = rests.map(|rest| &rest[..rest.len() - rest.len() % GROUP_BYTES]);
    let long_enough = cores.filter(|core| core.len() >= MIN_BYTES_IN_BASE64);
    long_enough.flat_map(|core| [BASE64_STANDARD.encode(core), BASE64_URL_SAFE.encode(core)]).collect()
}

/// The Base64 of `text`, to take the place of `spelling`. It is filled up with `*`, so that the Base64 around it still
/// decodes, and a file keeps its length if the text fits.
pub fn base64_in_place_of(spelling: &str, text: &str) -> String {
    let length = (spelling.len() / 4 * GROUP_BYTES).max(text.len().next_multiple_of(GROUP_BYTES));
    BASE64_STANDARD.encode(format!("{text:*<length$}"))
}
