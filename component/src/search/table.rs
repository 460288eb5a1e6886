//! The word table: a vector for each piece of an English word. `scripts/word_table.py` makes it.
//!
//! After the header come a hash table of the pieces and then their rows, all ready to be read in place. Numbers are
//! little-endian, and a row's number `n` stands for `(2n − 15) × scale`.

pub const DIMENSIONS: usize = 128;

const HEADER: &[u8] = b"word table 1\n";
const SLOTS: usize = 65_536;
/// A piece's hash, or 0 if the slot is empty, and the number of its row.
const SLOT_BYTES: usize = 4 + 2;
/// A scale, then the first half of the numbers in the low 4 bits of each byte and the second half in the high 4.
const ROW_BYTES: usize = 1 + DIMENSIONS / 2;

/// A word with more pieces, or with shorter ones, is a code or noise: its pieces say nothing about it.
const MAX_PIECES: usize = 4;
const MIN_LETTERS_PER_PIECE: usize = 3;
const MAX_LETTERS: usize = 24;

const ROWS_START: usize = HEADER.len() + SLOTS * SLOT_BYTES;

/// The bundled host holds the file, since data within a component is copied whenever that is loaded from the binary.
fn read<const N: usize>(offset: usize) -> Option<[u8; N]> {
    cfg_select! {
        all(target_family = "wasm", feature = "bundled") => {
            crate::internal::bindings::mcpo::internal::host::read_word_table(offset as u32, N as u8).try_into().ok()
        }
        _ => FILE.get(offset..)?.first_chunk().copied(),
    }
}

#[cfg(not(all(target_family = "wasm", feature = "bundled")))]
static FILE: &[u8] = mcpo_tools_shared::WORD_TABLE;

/// The rows that make up one word.
pub struct Pieces {
    rows: [[u8; ROW_BYTES]; MAX_PIECES],
    count: usize,
}

impl Pieces {
    /// Takes the longest piece each time, in any letter case. `None` for a word that the table does not know.
    pub fn of(word: &str) -> Option<Self> {
        let mut rest = word.as_bytes();
        if rest.len() > MAX_LETTERS || !rest.iter().all(u8::is_ascii_alphabetic) {
            return None;
        }
        let mut pieces = Self { rows: [[0; ROW_BYTES]; MAX_PIECES], count: 0 };
        while !rest.is_empty() {
            let mark: &[u8] = if pieces.count == 0 { b"" } else { b"##" };
            let (end, row) = (1..=rest.len()).rev().find_map(|end| Some((end, find(hash(mark, &rest[..end]))?)))?;
            *pieces.rows.get_mut(pieces.count)? = read(ROWS_START + usize::from(row) * ROW_BYTES)?;
            pieces.count += 1;
            rest = &rest[end..];
        }
        (pieces.count == 1 || word.len() >= MIN_LETTERS_PER_PIECE * pieces.count).then_some(pieces)
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The products have 16 bits, which is room for a weight of up to 8.
    pub fn add_to(&self, sum: &mut [i32; DIMENSIONS], weight: i16) {
        let (first_half, second_half) = sum.split_at_mut(DIMENSIONS / 2);
        for [scale, bytes @ ..] in &self.rows[..self.count] {
            let number = |level: u8| i32::from((2 * i16::from(level) - 15) * (weight * i16::from(*scale)));
            for ((first, second), byte) in first_half.iter_mut().zip(&mut *second_half).zip(bytes) {
                *first += number(byte & 15);
                *second += number(byte >> 4);
            }
        }
    }
}

/// FNV-1a, never 0.
fn hash(mark: &[u8], letters: &[u8]) -> u32 {
    let bytes = mark.iter().chain(letters).map(u8::to_ascii_lowercase);
    bytes.fold(0x811c_9dc5, |state, byte| (state ^ u32::from(byte)).wrapping_mul(0x0100_0193)) | 1
}

/// The row of a piece. The high bits of its hash say where to start looking.
fn find(wanted: u32) -> Option<u16> {
    let start = (wanted >> (u32::BITS - SLOTS.ilog2())) as usize;
    for slot in start..start + SLOTS {
        let [hash @ .., low, high] = read::<SLOT_BYTES>(HEADER.len() + slot % SLOTS * SLOT_BYTES)?;
        match u32::from_le_bytes(hash) {
            0 => break,
            hash if hash == wanted => return Some(u16::from_le_bytes([low, high])),
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slots() -> &'static [[u8; SLOT_BYTES]] {
        FILE[HEADER.len()..][..SLOTS * SLOT_BYTES].as_chunks().0
    }

    fn rows() -> &'static [[u8; ROW_BYTES]] {
        FILE[HEADER.len() + SLOTS * SLOT_BYTES..].as_chunks().0
    }

    #[test]
    fn the_file_has_this_format_and_is_small() {
        assert!(FILE.starts_with(HEADER) && FILE.len() <= 2_300_000);
        assert_eq!(FILE.len(), HEADER.len() + SLOTS * SLOT_BYTES + rows().len() * ROW_BYTES);
        let hashes = slots().iter().map(|[hash @ .., _, _]| u32::from_le_bytes(*hash));
        let mut found: Vec<_> = hashes.filter_map(find).map(usize::from).collect();
        found.sort_unstable();
        assert!(found.into_iter().eq(0..rows().len()));
    }

    #[test]
    fn a_word_is_whole_or_in_pieces_or_unknown() {
        let count = |word| Pieces::of(word).map(|pieces| pieces.count);
        assert_eq!(["go", "Memory", "memorised"].map(count), [Some(1), Some(1), Some(3)]);
        assert_eq!(["xqzjkv", "sha256", "天气", "café", &"long".repeat(99)].map(count), [None; 5]);
    }
}
