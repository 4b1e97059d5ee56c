//! Sets of rows as bitsets.

use std::hash::BuildHasher;

use bytemuck::{Pod, cast_slice_mut, try_cast_slice};
use fearless_simd::{mask32x16, mask64x8, prelude::*, u32x16, u64x8};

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
        simd::dispatch!(|s| {
            let mut filled = 0;
            let mut next = u32x16::from_fn(s, |lane| lane as u32);
            for &word in &self.words {
                for shift in [0, 16, 32, 48] {
                    let wanted = (word >> shift) as u16;
                    let packed = next.compress(mask32x16::from_bitmask(s, wanted.into()));
                    packed.store_slice(&mut rows[filled..filled + 16]);
                    filled += wanted.count_ones() as usize;
                    next += 16;
                }
            }
        });
        rows.truncate(self.size);
        rows
    }

    /// The values of these rows.
    pub fn gather<T: Pod>(&self, values: &[T]) -> Vec<T> {
        if self.size == values.len() {
            return values.to_vec();
        }
        let mut gathered = vec![T::zeroed(); self.size + 16];
        match (try_cast_slice(values), size_of::<T>()) {
            (Ok(halves), width @ (4 | 8)) => {
                self.compress(halves, width == 8, cast_slice_mut(&mut gathered));
            }
            _ => gathered.iter_mut().zip(self.iter()).for_each(|(to, row)| *to = values[row]),
        }
        gathered.truncate(self.size);
        gathered
    }

    /// Packs these rows' values, of one number each or of two, to the front of `packed`.
    fn compress(&self, values: &[u32], are_pairs: bool, packed: &mut [u32]) {
        let (blocks, tail) = values.as_chunks::<16>();
        let mut last = [0; 16];
        last[..tail.len()].copy_from_slice(tail);
        let rows = if are_pairs { 8 } else { 16 };
        simd::dispatch!(|s| {
            let mut filled = 0;
            for (index, start) in (0..self.table_rows).step_by(rows).enumerate() {
                let block = u32x16::load_array_ref(s, blocks.get(index).unwrap_or(&last));
                let wanted = self.words[start / 64] >> (start % 64) & ((1 << rows) - 1);
                let block = match are_pairs {
                    true => block
                        .bitcast::<u64x8<_>>()
                        .compress(mask64x8::from_bitmask(s, wanted))
                        .bitcast(),
                    false => block.compress(mask32x16::from_bitmask(s, wanted)),
                };
                block.store_slice(&mut packed[filled..filled + 16]);
                filled += (wanted.count_ones() as usize) << u8::from(are_pairs);
            }
        });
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
