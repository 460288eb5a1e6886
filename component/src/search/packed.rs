//! A list of byte strings in one buffer, read in place: their number, where each ends, and then their bytes.

#[derive(Clone, Copy, Default)]
pub struct Packed<'a> {
    ends: &'a [[u8; 4]],
    bytes: &'a [u8],
}

pub fn pack<T: AsRef<[u8]>>(items: &[T]) -> Vec<u8> {
    let mut packed = Vec::from((items.len() as u32).to_le_bytes());
    let mut end = 0;
    for item in items {
        end += item.as_ref().len() as u32;
        packed.extend(end.to_le_bytes());
    }
    items.iter().for_each(|item| packed.extend_from_slice(item.as_ref()));
    packed
}

impl<'a> Packed<'a> {
    /// Whatever is missing from `buffer` reads as empty.
    pub fn new(buffer: &'a [u8]) -> Self {
        let read = || {
            let (count, rest) = buffer.split_first_chunk()?;
            let (ends, bytes) = rest.split_at_checked((u32::from_le_bytes(*count) as usize).checked_mul(4)?)?;
            Some(Self { ends: ends.as_chunks().0, bytes })
        };
        read().unwrap_or_default()
    }

    pub fn len(self) -> usize {
        self.ends.len()
    }

    pub fn get(self, index: usize) -> &'a [u8] {
        let end = |index: usize| self.ends.get(index).map_or(0, |end| u32::from_le_bytes(*end) as usize);
        self.bytes.get(index.checked_sub(1).map_or(0, end)..end(index)).unwrap_or_default()
    }

    /// In a sorted list, the place of the first item that is not less than `wanted`.
    pub fn lower_bound(self, wanted: &[u8]) -> usize {
        let mut low = 0;
        let mut high = self.len();
        while low < high {
            let middle = low.midpoint(high);
            if self.get(middle) < wanted { low = middle + 1 } else { high = middle }
        }
        low
    }
}
