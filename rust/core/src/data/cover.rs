//! Sets of rows as bitsets.

use std::hash::BuildHasher;

use fearless_simd::{dispatch, mask32x16, prelude::*, u32x16};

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
        dispatch!(simd::level(), s => {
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
    pub fn gather<T: Copy>(&self, values: &[T]) -> Vec<T> {
        let mut gathered = Vec::with_capacity(self.size);
        dispatch!(simd::level(), _s => for (&word, values) in self.words.iter().zip(values.chunks(64)) {
            gathered.extend(bits(word, 0).map(|bit| values[bit]));
        });
        gathered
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
    dispatch!(simd::level(), _s => {
        let mut count = 0;
        for (a, b) in a.iter().zip(b) {
            count += (a & b).count_ones() as usize;
        }
        count
    })
}
