//! Cuts of a nominal column: `=`, `!=` and sets of levels.

use std::ops::Range;
use std::sync::Arc;

use statrs::function::factorial::ln_binomial;

use crate::data::Slots;
use crate::data::{Descriptor, Parent, Split, Test};
use crate::runtime::Buffer;

/// A beam search tries at most this many levels of a column in one parent: the most promising.
pub const MOST_SINGLES: usize = 64;
/// The largest set of levels that a beam search proposes.
const LARGEST_SET: usize = 32;
/// An exhaustive search tries every set of levels of a column with at most this many.
pub const ALL_SETS_UP_TO: usize = 8;

/// The levels of one column within one parent.
pub struct Levels {
    column: usize,
    cells: Arc<Buffer<u16>>,
    counts: Vec<u32>,
    /// The levels that occur and can be named.
    present: Vec<u16>,
}

impl Levels {
    pub fn new(index: usize, column: &Descriptor, parent: &Parent) -> Self {
        let (cells, counts) = parent.gather(&column.coded.codes, &column.coded.counts);
        let named = 0..column.coded.levels().len() as u16;
        let present = named.filter(|&level| counts[usize::from(level)] > 0).collect();
        Self { column: index, cells: Arc::new(cells), counts, present }
    }

    /// Whether [`Levels::screened`] would use the rows' influence.
    pub fn needs_influence(&self, sets: bool) -> bool {
        self.present.len() > if sets { 3 } else { MOST_SINGLES }
    }

    /// Every cut, for an exhaustive search.
    pub fn complete(&self, sets: bool, sizes: &Range<usize>) -> Split {
        let mut split = self.with_singles(&self.present, &self.present, sizes);
        let count = self.present.len();
        if sets && count <= ALL_SETS_UP_TO {
            for set in 0..1u64 << count {
                if (2..count.saturating_sub(1)).contains(&(set.count_ones() as usize)) {
                    let levels = crate::data::bits(set, 0).map(|slot| self.present[slot]);
                    split.add(Slots::Bits(set), sizes, || Test::In(levels.collect()));
                }
            }
        }
        split
    }

    /// The cuts worth a score in a beam search.
    ///
    /// `influence` says how far each of the parent's rows pulls the model, in standard deviations.
    /// Its sum over a level predicts that level's score, so it picks the levels to try when there
    /// are many, and the sets, which are runs from either end of the levels by mean influence.
    pub fn screened(&self, influence: Option<&[f32]>, sets: bool, sizes: &Range<usize>) -> Split {
        let count = |level: u16| f64::from(self.counts[usize::from(level)]);
        let pulls = influence.filter(|_| self.needs_influence(sets)).map(|rows| self.sums(rows));
        let mut singles = self.present.clone();
        if singles.len() > MOST_SINGLES {
            let promise = |level: u16| match &pulls {
                Some(pulls) => pulls[usize::from(level)].powi(2) / count(level),
                None => count(level),
            };
            singles.retain(|&level| count(level) >= sizes.start as f64);
            if singles.len() > MOST_SINGLES {
                singles.select_nth_unstable_by(MOST_SINGLES, |&a, &b| {
                    promise(b).total_cmp(&promise(a)).then(a.cmp(&b))
                });
                singles.truncate(MOST_SINGLES);
            }
            singles.sort_unstable();
        }
        let proposed = match &pulls {
            Some(pulls) if sets => [1.0, -1.0].map(|sign| self.best_set(pulls, sign)),
            _ => Default::default(),
        };
        let mut slotted = proposed.concat();
        let in_sets = slotted.len();
        for &level in &singles {
            if !slotted[..in_sets].contains(&level) {
                slotted.push(level);
            }
        }
        let mut split = self.with_singles(&slotted, &singles, sizes);
        let proper = split.proper(sizes);
        let mut start = 0;
        for mut levels in proposed.into_iter().filter(|levels| !levels.is_empty()) {
            let end = start + levels.len() as u16;
            levels.sort_unstable();
            split.add(Slots::Range(start, end), &proper, || Test::In(levels.into()));
            start = end;
        }
        split
    }

    fn sums(&self, influence: &[f32]) -> Vec<f64> {
        // Copies of the sums, so that a run of one level does not wait on one of them.
        let copies = if self.counts.len() <= 64 { 4 } else { 1 };
        let mut sums = vec![0.0; self.counts.len() * copies];
        for (local, (&cell, &pull)) in self.cells.iter().zip(influence).enumerate() {
            sums[usize::from(cell) * copies + (local & (copies - 1))] += f64::from(pull);
        }
        sums.chunks_exact(copies).map(|parts| parts.iter().sum()).collect()
    }

    /// The set of levels that pulls furthest in the direction of `sign`, after paying for the
    /// freedom of choosing it; empty unless it beats the best single level.
    fn best_set(&self, pulls: &[f64], sign: f64) -> Vec<u16> {
        let of = |level: u16| {
            (sign * pulls[usize::from(level)], f64::from(self.counts[usize::from(level)]))
        };
        // Means are shrunk, so that a level of a few stray rows does not lead.
        let shrunk_mean = |level| of(level).0 / (of(level).1 + 10.0);
        let descending =
            |a: &u16, b: &u16| shrunk_mean(*b).total_cmp(&shrunk_mean(*a)).then(a.cmp(b));
        let mut levels = self.present.clone();
        levels.retain(|&level| of(level).0 > 0.0);
        let most = LARGEST_SET.min(self.present.len() - 2);
        if levels.len() > most {
            levels.select_nth_unstable_by(most, descending);
            levels.truncate(most);
        }
        levels.sort_unstable_by(descending);
        let (mut pull, mut rows, mut best) = (0.0, 0.0, (f64::NEG_INFINITY, 0));
        for (&level, taken) in levels.iter().zip(1..) {
            pull += of(level).0;
            rows += of(level).1;
            let choices = self.present.len() as u64;
            // Twice the logarithm would be the price for normal sums; a level's has heavier tails.
            let worth = pull * pull / rows - 4.0 * ln_binomial(choices, taken.min(choices / 2));
            if worth > best.0 {
                best = (worth, taken as usize);
            }
        }
        levels.truncate(if best.1 > 1 { best.1 } else { 0 });
        levels
    }

    /// A split with a slot for each of `slotted`, one for all other levels and one for nulls, and
    /// with the cuts of each of `singles`.
    fn with_singles(&self, slotted: &[u16], singles: &[u16], sizes: &Range<usize>) -> Split {
        let null = slotted.len() as u16 + 1;
        let mut slot_of = vec![null - 1; self.counts.len()];
        slot_of[self.counts.len() - 1] = null;
        slotted.iter().zip(0..).for_each(|(&level, slot)| slot_of[usize::from(level)] = slot);
        let mut split =
            Split::new(self.column, self.cells.clone(), &self.counts, slot_of, null + 1);
        let proper = split.proper(sizes);
        for &level in singles {
            let slot = split.slot_of[usize::from(level)];
            split.add(Slots::Range(slot, slot + 1), &proper, || Test::In([level].into()));
            // With two levels, `!=` one is `=` the other.
            if self.present.len() > 2 {
                split.add(Slots::AllBut { slot, end: null }, &proper, || {
                    Test::NotIn([level].into())
                });
            }
        }
        split.add_null_tests(sizes);
        split
    }
}
