//! What the search hands to a model: a parent, and the cuts of each column within it.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{mask16x32, prelude::*, u16x32};

use super::coded::histogram;
use super::cover::bits;
use super::{Cover, Test};
use crate::runtime::{Buffer, BufferPool};
use crate::{Job, Result, simd};

/// The rows being refined.
pub struct Parent {
    pub cover: Cover,
    /// The same rows, ascending. A position in this list is a row's *local* number.
    pub rows: Vec<u32>,
    /// Where the buffers for work on these rows come from.
    pub(crate) pool: BufferPool,
}

impl Parent {
    pub fn new(cover: Cover) -> Self {
        Self { rows: cover.rows(), cover, pool: BufferPool::NONE.clone() }
    }

    /// The codes of the parent's rows, and how often each occurs. `codes` is padded to a multiple
    /// of 64, and `counts` is for the whole table.
    pub(crate) fn gather(&self, codes: &[u16], counts: &[u32]) -> (Buffer<u16>, Vec<u32>) {
        let (size, table_rows) = (self.rows.len(), self.cover.table_rows());
        if size == table_rows {
            return (self.pool.collect(codes[..size].iter().copied()), counts.to_vec());
        }
        let gathered = simd::dispatch!(|s| {
            if size * 16 > table_rows && simd::is_widest(s) {
                pack(s, codes, &self.cover, &self.pool)
            } else {
                self.pool.collect(self.rows.iter().map(|&row| codes[row as usize]))
            }
        });
        let counts = histogram(&gathered, counts.len());
        (gathered, counts)
    }
}

#[inline(always)]
fn pack<S: Simd>(s: S, codes: &[u16], cover: &Cover, pool: &BufferPool) -> Buffer<u16> {
    let mut packed = pool.filled(0, cover.size() + 32);
    let places = &mut packed[..];
    let mut filled = 0;
    for (&word, codes) in cover.words().iter().zip(codes.as_chunks::<64>().0) {
        for half in [0, 32] {
            let wanted = (word >> half) as u32;
            u16x32::from_slice(s, &codes[half..half + 32])
                .compress(mask16x32::from_bitmask(s, wanted.into()))
                .store_slice(&mut places[filled..filled + 32]);
            filled += wanted.count_ones() as usize;
        }
    }
    packed.truncate(filled);
    packed
}

/// A set of slots.
#[derive(Clone, Copy, Debug)]
pub enum Slots {
    Range(u16, u16),
    /// Every slot below `end` but one.
    AllBut {
        slot: u16,
        end: u16,
    },
    /// Any of the first 64 slots.
    Bits(u64),
}

impl Slots {
    #[inline]
    pub fn contains(self, slot: usize) -> bool {
        match self {
            Self::Range(start, end) => (usize::from(start)..usize::from(end)).contains(&slot),
            Self::AllBut { slot: but, end } => slot < usize::from(end) && slot != usize::from(but),
            Self::Bits(set) => slot < 64 && set >> slot & 1 == 1,
        }
    }

    /// Visits runs of slots below `count` that together are all of them, saying which are inside.
    #[inline(always)]
    pub fn runs(self, count: usize, mut visit: impl FnMut(Range<usize>, bool)) {
        let edges = match self {
            Self::Range(start, end) => [0, start, end, end, end],
            Self::AllBut { slot, end } => [0, 0, slot, slot + 1, end],
            Self::Bits(_) => return (0..count).for_each(|s| visit(s..s + 1, self.contains(s))),
        };
        for (index, &start) in edges.iter().enumerate() {
            let end = edges.get(index + 1).map_or(count, |&end| end.into());
            visit(start.into()..end, index % 2 == 1);
        }
    }
}

/// One candidate: the parent's rows that pass a test.
#[derive(Clone, Debug)]
pub struct Cut {
    pub test: Test,
    pub slots: Slots,
    pub size: usize,
}

/// One column within one parent.
///
/// Each row lies in a *slot*, such that every cut is a union of slots. The slot is reached through
/// the row's *cell*, mostly just its code, which saves a pass over the rows.
#[derive(Clone)]
pub struct Split {
    pub column: usize,
    /// The cell of each of the parent's rows, by local number.
    pub(crate) cells: Arc<Buffer<u16>>,
    pub slot_of: Vec<u16>,
    /// The rows in each slot.
    pub sizes: Vec<u32>,
    pub cuts: Vec<Cut>,
}

impl Split {
    /// A split with no cuts yet. `counts` are the rows in each cell.
    pub(crate) fn new(
        column: usize,
        cells: Arc<Buffer<u16>>,
        counts: &[u32],
        slot_of: Vec<u16>,
        slots: u16,
    ) -> Self {
        let mut sizes = vec![0; slots.into()];
        counts.iter().zip(&slot_of).for_each(|(count, &slot)| sizes[usize::from(slot)] += count);
        Self { column, cells, slot_of, sizes, cuts: Vec::with_capacity(usize::from(slots)) }
    }

    /// Every cut of `splits`, in the order of their scores.
    pub fn cuts_of<'a>(splits: &[&'a Self]) -> Vec<(&'a Self, &'a Cut)> {
        splits.iter().flat_map(|&split| split.cuts.iter().map(move |cut| (split, cut))).collect()
    }

    /// One arbitrary set of rows, as a split of the whole table.
    pub fn of_cover(cover: &Cover) -> Self {
        let mut cells = vec![0; cover.words().len() * 64];
        for (cells, &word) in cells.as_chunks_mut::<64>().0.iter_mut().zip(cover.words()) {
            bits(word, 0).for_each(|bit| cells[bit] = 1);
        }
        cells.truncate(cover.table_rows());
        let counts = [cells.len() - cover.size(), cover.size()].map(|count| count as u32);
        let mut split = Self::new(0, Arc::new(cells.into()), &counts, vec![0, 1], 2);
        split.add(Slots::Range(1, 2), &(0..usize::MAX), || Test::NotNull);
        split
    }

    /// Adds a cut, if its size is within `sizes`.
    pub(crate) fn add(&mut self, slots: Slots, sizes: &Range<usize>, test: impl FnOnce() -> Test) {
        let mut size = 0;
        slots.runs(self.sizes.len(), |run, inside| {
            if inside {
                size += self.sizes[run].iter().sum::<u32>() as usize;
            }
        });
        if sizes.contains(&size) {
            self.cuts.push(Cut { test: test(), slots, size });
        }
    }

    /// Adds the two tests for null, whose slot is the last.
    pub(crate) fn add_null_tests(&mut self, sizes: &Range<usize>) {
        let null = self.sizes.len() as u16 - 1;
        self.add(Slots::Range(null, null + 1), sizes, || Test::Null);
        self.add(Slots::Range(0, null), sizes, || Test::NotNull);
    }

    /// `sizes`, less those that a comparison reaches only by holding for every value.
    pub(crate) fn proper(&self, sizes: &Range<usize>) -> Range<usize> {
        let present = self.cells.len() - self.sizes[self.sizes.len() - 1] as usize;
        sizes.start..sizes.end.min(present)
    }

    /// `visit(cut, counts)` for each cut, with how often each class below `span` occurs in it.
    /// `classes` are those of the parent's rows.
    pub fn each_tally<T>(
        &self,
        classes: &[u32],
        span: usize,
        job: &Job,
        mut visit: impl FnMut(&Cut, &[u32]) -> T,
    ) -> Result<Vec<T>> {
        let starts: Vec<usize> =
            self.slot_of.iter().map(|&slot| usize::from(slot) * span).collect();
        let mut by_slot = vec![0u32; self.sizes.len() * span];
        for (&cell, &class) in self.cells.iter().zip(classes) {
            by_slot[starts[usize::from(cell)] + class as usize] += 1;
        }
        let mut counts = vec![0; span];
        let tally = |cut: &Cut| {
            job.check()?;
            counts.fill(0);
            for (_, more) in
                by_slot.chunks_exact(span).enumerate().filter(|(slot, _)| cut.slots.contains(*slot))
            {
                counts.iter_mut().zip(more).for_each(|(count, more)| *count += more);
            }
            Ok(visit(cut, &counts))
        };
        self.cuts.iter().map(tally).collect()
    }

    /// The rows of one cut.
    pub fn cover(&self, parent: &Parent, cut: &Cut) -> Cover {
        let inside: Vec<u64> =
            self.slot_of.iter().map(|&slot| cut.slots.contains(slot.into()).into()).collect();
        let mut words = vec![0; parent.cover.words().len()];
        for (&row, &cell) in parent.rows.iter().zip(self.cells.iter()) {
            words[row as usize / 64] |= inside[usize::from(cell)] << (row % 64);
        }
        Cover::from_words(words, parent.cover.table_rows())
    }
}
