//! Sets of rows as bitsets.

use std::hash::BuildHasher;

use bytemuck::{Pod, cast_slice_mut, try_cast_slice};
use fearless_simd::prelude::*;

use crate::simd;

/// A set of rows of one table. Bits past the last row are zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cover {
    words: Vec<u64>,
    table_rows: usize,
    size: usize,
}

impl Cover {
    /// Row `i` is bit `i % 64` of word `i / 64`.
    pub fn from_words(mut words: Vec<u64>, table_rows: usize) -> Self {
        words.resize(table_rows.div_ceil(64), 0);
        if let (Some(last), used @ 1..) = (words.last_mut(), table_rows % 64) {
            *last &= (1 << used) - 1;
        }
        let size = shared_bits(&words, &words);
        Self { words, table_rows, size }
    }

    pub fn from_fn(table_rows: usize, holds: impl Fn(usize) -> bool) -> Self {
        let word = |start: usize| {
            (start..table_rows.min(start + 64))
                .fold(0, |word, row| word | u64::from(holds(row)) << (row - start))
        };
        Self::from_words((0..table_rows).step_by(64).map(word).collect(), table_rows)
    }

    pub fn from_rows(rows: &[u32], table_rows: usize) -> Self {
        let mut words = vec![0; table_rows.div_ceil(64)];
        rows.iter().for_each(|&row| words[row as usize / 64] |= 1 << (row % 64));
        Self::from_words(words, table_rows)
    }

    pub fn all(table_rows: usize) -> Self {
        Self::from_words(vec![!0; table_rows.div_ceil(64)], table_rows)
    }

    pub fn complement(&self) -> Self {
        Self::from_words(self.words.iter().map(|word| !word).collect(), self.table_rows)
    }

    pub fn and(&self, other: &Self) -> Self {
        Self::from_words(
            self.words.iter().zip(&other.words).map(|(a, b)| a & b).collect(),
            self.table_rows,
        )
    }

    pub fn without(&self, other: &Self) -> Self {
        let words = self.words.iter().zip(&other.words).map(|(a, b)| a & !b);
        Self::from_words(words.collect(), self.table_rows)
    }

    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// The words that have a row, each with its index.
    #[inline(always)]
    pub fn filled_words(&self) -> impl Iterator<Item = (usize, u64)> {
        self.words.iter().copied().enumerate().filter(|&(_, word)| word != 0)
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn table_rows(&self) -> usize {
        self.table_rows
    }

    #[inline(always)]
    pub fn contains(&self, row: usize) -> bool {
        self.words[row / 64] >> (row % 64) & 1 == 1
    }

    /// The number of rows in both sets.
    pub fn overlap(&self, other: &Self) -> usize {
        shared_bits(&self.words, &other.words)
    }

    /// The rows in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = usize> + Clone {
        self.words.iter().enumerate().flat_map(|(index, &word)| bits(word, index * 64))
    }

    pub fn rows(&self) -> Vec<u32> {
        let mut rows = vec![0; self.size + 16];
        simd::dispatch!(|s| self.number(s, &mut rows));
        rows.truncate(self.size);
        rows
    }

    #[inline(always)]
    fn number<S: Simd>(&self, s: S, rows: &mut [u32]) {
        let (lanes, mut filled) = (S::u32s::LEN, 0);
        let mut next = S::u32s::from_fn(s, |lane| lane as u32);
        for &word in &self.words {
            for part in 0..64 / lanes {
                let wanted = word >> (part * lanes) & ((1 << lanes) - 1);
                let packed = next.compress(S::mask32s::from_bitmask(s, wanted));
                packed.store_slice(&mut rows[filled..filled + lanes]);
                filled += wanted.count_ones() as usize;
                next += lanes as u32;
            }
        }
    }

    /// The values of these rows.
    pub fn gather<T: Pod>(&self, values: &[T]) -> Vec<T> {
        if self.size == values.len() {
            return values.to_vec();
        }
        let mut gathered = vec![T::zeroed(); self.size + 16];
        match (try_cast_slice(values), try_cast_slice(values), size_of::<T>()) {
            (Ok(values), _, 4) => {
                simd::dispatch!(|s| self.pack_narrow(s, values, cast_slice_mut(&mut gathered)));
            }
            (_, Ok(values), 8) => {
                simd::dispatch!(|s| self.pack_wide(s, values, cast_slice_mut(&mut gathered)));
            }
            _ => gathered.iter_mut().zip(self.iter()).for_each(|(to, row)| *to = values[row]),
        }
        gathered.truncate(self.size);
        gathered
    }

    #[inline(always)]
    fn pack_narrow<S: Simd>(&self, s: S, values: &[u32], packed: &mut [u32]) {
        self.pack::<S, S::u32s>(s, values, packed);
    }

    #[inline(always)]
    fn pack_wide<S: Simd>(&self, s: S, values: &[u64], packed: &mut [u64]) {
        self.pack::<S, S::u64s>(s, values, packed);
    }

    /// Packs these rows' values to the front of `packed`.
    #[inline(always)]
    fn pack<S: Simd, V: SimdBase<S, Element: Pod>>(
        &self,
        s: S,
        values: &[V::Element],
        packed: &mut [V::Element],
    ) {
        let (blocks, mut filled) = (Blocks::new(values), 0);
        for (index, word) in self.filled_words() {
            for part in 0..64 / V::LEN {
                let wanted = word >> (part * V::LEN) & ((1 << V::LEN) - 1);
                V::from_slice(s, &blocks.at(index)[part * V::LEN..][..V::LEN])
                    .compress(V::Mask::from_bitmask(s, wanted))
                    .store_slice(&mut packed[filled..filled + V::LEN]);
                filled += wanted.count_ones() as usize;
            }
        }
    }

    /// These rows of each column.
    pub fn gather_each(&self, columns: &[Vec<f64>]) -> Vec<Vec<f64>> {
        columns.iter().map(|column| self.gather(column)).collect()
    }

    /// A hash that stands for the set when repeats are dropped.
    pub fn fingerprint(&self) -> (usize, u64) {
        (self.size, foldhash::quality::FixedState::default().hash_one(&self.words))
    }
}

/// A column in blocks that match the words of a [`Cover`]. The last is filled up with zeros.
pub struct Blocks<'a, T> {
    full: &'a [[T; 64]],
    last: [T; 64],
}

impl<'a, T: Pod> Blocks<'a, T> {
    #[inline(always)]
    pub fn new(values: &'a [T]) -> Self {
        let ((full, rest), mut last) = (values.as_chunks(), [T::zeroed(); 64]);
        last[..rest.len()].copy_from_slice(rest);
        Self { full, last }
    }

    #[inline(always)]
    pub fn at(&self, index: usize) -> &[T; 64] {
        self.full.get(index).unwrap_or(&self.last)
    }
}

/// `base` plus the position of each set bit.
#[inline(always)]
pub fn bits(mut word: u64, base: usize) -> impl Iterator<Item = usize> + Clone {
    (0..word.count_ones()).map(move |_| {
        let position = word.trailing_zeros() as usize;
        word &= word.wrapping_sub(1);
        base + position
    })
}

fn shared_bits(a: &[u64], b: &[u64]) -> usize {
    simd::dispatch!(|_| {
        let mut count = 0;
        for (a, b) in a.iter().zip(b) {
            count += (a & b).count_ones() as usize;
        }
        count
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_of_every_width_are_gathered() {
        for rows in [0, 1, 8, 63, 64, 203] {
            let cover = Cover::from_fn(rows, |row| row * row % 7 < 2);
            let (all, own): (Vec<u16>, Vec<u16>) =
                ((0..rows as u16).collect(), cover.iter().map(|row| row as u16).collect());
            fn widened<T: From<u16>>(values: &[u16]) -> Vec<T> {
                values.iter().map(|&value| value.into()).collect()
            }
            assert_eq!(cover.gather(&all), own);
            assert_eq!(cover.gather(&widened::<u32>(&all)), widened::<u32>(&own));
            assert_eq!(cover.gather(&widened::<f64>(&all)), widened::<f64>(&own));
        }
    }
}
