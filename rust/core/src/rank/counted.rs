//! Ranks among distinct whole numbers, by counting bits.

use crate::simd;

/// A set of numbers: each word of its bits, with the count of those in the words before.
pub struct Counted(pub Vec<(u64, u32)>);

impl Counted {
    pub fn new(words: &[u64]) -> Self {
        let mut total = 0;
        let counted = |&word: &u64| {
            total += word.count_ones();
            (word, total - word.count_ones())
        };
        Self(words.iter().map(counted).collect())
    }

    /// Puts its rank in the place of each of some distinct `numbers` below `bound`.
    pub fn renumber(numbers: &mut [u32], bound: usize) -> Self {
        let mut words = vec![0; bound.div_ceil(64)];
        numbers.iter().for_each(|&number| words[number as usize / 64] |= 1 << (number % 64));
        let counted = Self::new(&words);
        simd::dispatch!(|_| for number in numbers {
            *number = counted.below(*number);
        });
        counted
    }

    #[inline(always)]
    pub fn below(&self, number: u32) -> u32 {
        let (word, start) = self.0[number as usize / 64];
        start + (word & ((1 << (number % 64)) - 1)).count_ones()
    }
}
