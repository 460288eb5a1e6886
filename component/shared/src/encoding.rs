//! Turns bytes into text.

use std::{borrow::Cow, fmt};

/// Bytes that [`decode`] refuses. Its `Display` completes a sentence such as "the file is …".
#[derive(Debug)]
pub struct NotText {
    /// The text with U+FFFD in place of each invalid sequence. Only for showing what was refused, and where.
    pub preview: String,
}

impl fmt::Display for NotText {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("neither UTF-8 nor UTF-16 with a byte order mark")
    }
}

/// Reads UTF-8, or UTF-16 that starts with a byte order mark. The mark is no part of the text. UTF-8 is not copied.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        (preview, _, true) => Err(NotText { preview: preview.into_owned() }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_chooses_the_encoding_and_is_dropped() {
        for bytes in [&b"\xc3\xa9"[..], b"\xef\xbb\xbf\xc3\xa9", b"\xff\xfe\xe9\0", b"\xfe\xff\0\xe9"] {
            assert_eq!(decode(bytes).unwrap(), "é");
        }
    }

    #[test]
    fn invalid_bytes_are_refused() {
        // Latin-1, half of a UTF-16 unit, and half of a surrogate pair.
        for bytes in [&b"a\xe9"[..], b"\xff\xfea\0b", b"\xff\xfea\0\0\xd8"] {
            assert_eq!(decode(bytes).unwrap_err().preview, "a\u{fffd}");
        }
    }
}
