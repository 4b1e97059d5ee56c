//! Sums of per-row features over every cut: the kernel of all additive models.

use std::ops::Range;

use fearless_simd::{f64x2, f64x8, prelude::*, u8x64, u16x32};

use crate::data::{Cut, Split};
use crate::simd::Aligned;
use crate::{Job, Result, simd};

/// Features are expanded this many numbers at a time, and stay in cache for several columns.
const BLOCK: usize = 4096;
/// Each task expands the features again, so it should have this many cells to add them to.
const CELLS_PER_TASK: usize = 1 << 20;
const LEAST_COLUMNS_PER_TASK: usize = 10;
/// The most slots and cells of a split that is summed jointly with another.
const JOINT_SLOTS: usize = 24;
const JOINT_CELLS: usize = 512;

/// Numbers that belong to each row of a table.
pub trait Features: Sync {
    fn count(&self) -> usize;

    /// Writes the features of `rows`, starting each row's `stride` numbers after the last's.
    fn write(&self, rows: &[u32], stride: usize, out: &mut [f64]);
}

/// A single feature.
impl Features for Vec<f64> {
    fn count(&self) -> usize {
        1
    }

    #[inline(always)]
    fn write(&self, rows: &[u32], stride: usize, out: &mut [f64]) {
        out.chunks_exact_mut(stride).zip(rows).for_each(|(out, &row)| out[0] = self[row as usize]);
    }
}

fn stride(features: &impl Features) -> usize {
    if features.count() <= 2 { 2 } else { features.count().next_multiple_of(8) }
}

/// The features summed over `rows`.
pub fn total(features: &impl Features, rows: &[u32]) -> Vec<f64> {
    let stride = stride(features);
    let block_rows = (BLOCK / stride).clamp(1, rows.len().max(1));
    let mut block = vec![0.0; block_rows * stride];
    let mut sums = block.clone();
    simd::dispatch!(|_| for rows in rows.chunks(block_rows) {
        features.write(rows, stride, &mut block);
        add(&mut sums, &block[..rows.len() * stride]);
    });
    fold(&sums, stride, features.count())
}

#[inline(always)]
fn add(sums: &mut [f64], terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

fn fold(copies: &[f64], stride: usize, count: usize) -> Vec<f64> {
    let mut sums = vec![0.0; count];
    copies.chunks_exact(stride).for_each(|copy| add(&mut sums, copy));
    sums
}

/// For every cut of `splits` in order, `visit(state, split, cut, inside, outside)`: the features
/// summed over the cut, and over the parent's other rows. `rows` are the parent's.
///
/// Neither sum comes from a subtraction, so a huge value spoils only the side that it is on.
pub fn each_cut<State, T: Send>(
    features: &impl Features,
    rows: &[u32],
    splits: &[&Split],
    job: &Job,
    state: impl Fn() -> State + Sync,
    visit: impl Fn(&mut State, &Split, &Cut, &[f64], &mut [f64]) -> T + Sync,
) -> Result<Vec<T>> {
    let (count, stride) = (features.count(), stride(features));
    let worth = (splits.len() * rows.len() * stride / 8).div_ceil(CELLS_PER_TASK);
    let tasks = worth.min(splits.len().div_ceil(LEAST_COLUMNS_PER_TASK)).min(job.threads());
    // Groups of even size, so that the pairs, and with them the rounding, ignore the thread count.
    let groups: Vec<_> =
        splits.chunks(splits.len().div_ceil(tasks.max(1)).max(1).next_multiple_of(2)).collect();
    let visited = job.map(groups.len(), |group| {
        let splits = groups[group];
        let sums = simd::dispatch!(|s| match stride {
            2 => slot_sums::<_, f64x2<_>>(s, features, rows, splits, job),
            _ => slot_sums::<_, f64x8<_>>(s, features, rows, splits, job),
        })?;
        let mut state = state();
        let mut sides = [vec![0.0; count], vec![0.0; count]];
        let mut visited = Vec::with_capacity(splits.iter().map(|split| split.cuts.len()).sum());
        for (split, sums) in splits.iter().zip(sums) {
            let running = Running::new(&sums, count);
            for cut in &split.cuts {
                job.check()?;
                sides.iter_mut().for_each(|side| side.fill(0.0));
                cut.slots.runs(split.sizes.len(), |run, inside| {
                    running.add_run(run, &mut sides[usize::from(inside)]);
                });
                let [outside, inside] = &mut sides;
                visited.push(visit(&mut state, split, cut, inside, outside));
            }
        }
        Ok(visited)
    })?;
    Ok(visited.into_iter().flatten().collect())
}

/// The sums of a split's slots, and their running totals from both ends, so that the time for a
/// threshold does not grow with the slots. The last slot, of the nulls, is in neither total.
struct Running<'a> {
    slots: &'a [f64],
    /// At slot `i`: the total of those before it, and of those from it on.
    before: Vec<f64>,
    onward: Vec<f64>,
}

impl<'a> Running<'a> {
    fn new(slots: &'a [f64], count: usize) -> Self {
        let (mut before, mut onward) = (vec![0.0; slots.len()], vec![0.0; slots.len()]);
        for index in count..slots.len() {
            before[index] = before[index - count] + slots[index - count];
            let back = slots.len() - 1 - index;
            onward[back] = onward[back + count] + slots[back];
        }
        Self { slots, before, onward }
    }

    fn add_run(&self, run: Range<usize>, total: &mut [f64]) {
        let (count, last) = (total.len(), self.slots.len() / total.len() - 1);
        let (totals, at, rest) = match run {
            Range { start: 0, end } => (&self.before, end.min(last), end.min(last)..end),
            Range { start, end } if start < last && end >= last => (&self.onward, start, last..end),
            _ => (&self.before, 0, run),
        };
        add(total, &totals[at * count..][..count]);
        rest.for_each(|slot| add(total, &self.slots[slot * count..][..count]));
    }
}

/// Sums by the slots of two splits at once: one addition then serves both, and successive rows
/// seldom wait on the same sum.
struct Joint<'a> {
    splits: [&'a Split; 2],
    /// For each split, the slot of each cell.
    slots: [[u8; JOINT_CELLS]; 2],
    /// The sums for each slot of the first split.
    step: u16,
    sums: Aligned,
}

impl<'a> Joint<'a> {
    fn fits(split: &Split) -> bool {
        split.sizes.len() <= JOINT_SLOTS && split.slot_of.len() <= JOINT_CELLS
    }

    fn new(splits: [&'a Split; 2], stride: usize) -> Self {
        // Rows gather in the even slots; an odd step spreads those over the cache.
        let step = splits[1].sizes.len() | 1;
        let slots = splits.map(|split| {
            std::array::from_fn(|cell| split.slot_of.get(cell).map_or(0, |&slot| slot as u8))
        });
        let sums = Aligned::zeros(splits[0].sizes.len() * step * stride);
        Self { splits, slots, step: step as u16, sums }
    }

    /// The index of the sum of each of `rows`. Found ahead, they keep no addition waiting.
    #[inline(always)]
    fn place<S: Simd>(&self, s: S, rows: Range<usize>, places: &mut [u16]) {
        let (a, b) = (&self.splits[0].cells[rows.clone()], &self.splits[1].cells[rows]);
        let ([first, second], step, mut done) = (&self.slots, self.step, 0);
        if simd::is_widest(s) {
            for (a, b) in a.as_chunks().0.iter().zip(b.as_chunks().0) {
                let place = look_up(s, first, a) * step + look_up(s, second, b);
                place.store_slice(&mut places[done..done + 32]);
                done += 32;
            }
        }
        let slot = |slots: &[u8], cell: u16| u16::from(slots[usize::from(cell) % JOINT_CELLS]);
        for ((place, &a), &b) in places[done..].iter_mut().zip(&a[done..]).zip(&b[done..]) {
            *place = slot(first, a) * step + slot(second, b);
        }
    }

    /// The sums of each split's own slots.
    fn margins(&mut self, stride: usize, count: usize) -> [Vec<f64>; 2] {
        let mut margins = self.splits.map(|split| vec![0.0; split.sizes.len() * count]);
        let [first, second] = &mut margins;
        let lines = self.sums.get().chunks_exact(usize::from(self.step) * stride);
        for (first, line) in first.chunks_exact_mut(count).zip(lines) {
            for (second, sums) in second.chunks_exact_mut(count).zip(line.chunks_exact(stride)) {
                add(first, sums);
                add(second, sums);
            }
        }
        margins
    }
}

#[inline(always)]
fn look_up<S: Simd>(s: S, table: &[u8; JOINT_CELLS], cells: &[u16; 32]) -> u16x32<S> {
    let (cells, parts) = (u16x32::load_array_ref(s, cells), table.as_chunks::<64>().0);
    let within: u8x64<S> = (cells & 127).bitcast();
    let mut found = u16x32::splat(s, 0);
    for ([low, high], start) in parts.as_chunks().0.iter().zip([0, 128, 256, 384]) {
        let (low, high) = (u8x64::load_array_ref(s, low), u8x64::load_array_ref(s, high));
        let part: u16x32<S> = low.concat_swizzle_dyn(high, within).bitcast();
        found = cells.simd_ge(start).select(part, found);
    }
    found & 0xff
}

/// Adds each row of `block` to the row of `sums` at its place.
#[inline(always)]
fn add_rows<S: Simd, V: SimdFloat<S, Element = f64>>(
    s: S,
    sums: &mut [f64],
    places: impl Iterator<Item = usize>,
    block: &[f64],
    stride: usize,
) {
    if stride == V::LEN {
        for (place, term) in places.zip(block.chunks_exact(V::LEN)) {
            let sum = &mut sums[place * V::LEN..][..V::LEN];
            (V::from_slice(s, sum) + V::from_slice(s, term)).store_slice(sum);
        }
        return;
    }
    for (place, terms) in places.zip(block.chunks_exact(stride)) {
        let sums = sums[place * stride..][..stride].chunks_exact_mut(V::LEN);
        for (sum, term) in sums.zip(terms.chunks_exact(V::LEN)) {
            (V::from_slice(s, sum) + V::from_slice(s, term)).store_slice(sum);
        }
    }
}

/// For each split, the features summed over each slot.
#[inline(always)]
fn slot_sums<S: Simd, V: SimdFloat<S, Element = f64>>(
    s: S,
    features: &impl Features,
    rows: &[u32],
    splits: &[&Split],
    job: &Job,
) -> Result<Vec<Vec<f64>>> {
    let (count, stride) = (features.count(), stride(features));
    let block_rows = (BLOCK / stride).max(1);
    let mut block = Aligned::zeros(block_rows.min(rows.len()) * stride);
    let (block, mut places) = (block.get(), vec![0; block_rows.min(rows.len())]);
    let joins = |pair: &[&Split]| {
        rows.len() > 2048
            && stride <= 32
            && pair.len() == 2
            && pair.iter().all(|split| Joint::fits(split))
    };
    let mut joints: Vec<Joint> = splits
        .chunks(2)
        .filter(|pair| joins(pair))
        .map(|pair| Joint::new([pair[0], pair[1]], stride))
        .collect();
    let alone = splits.chunks(2).filter(|pair| !joins(pair)).flatten();
    let mut alone: Vec<_> =
        alone.map(|split| (split, Aligned::zeros(split.sizes.len() * stride))).collect();
    for (index, rows) in rows.chunks(block_rows).enumerate() {
        job.check()?;
        features.write(rows, stride, block);
        let range = index * block_rows..index * block_rows + rows.len();
        for joint in &mut joints {
            joint.place(s, range.clone(), &mut places);
            let places = places[..rows.len()].iter().map(|&place| place.into());
            add_rows::<S, V>(s, joint.sums.get(), places, block, stride);
        }
        for (split, sums) in &mut alone {
            let slot_of = &split.slot_of[..];
            let slots =
                split.cells[range.clone()].iter().map(|&cell| slot_of[usize::from(cell)].into());
            add_rows::<S, V>(s, sums.get(), slots, block, stride);
        }
    }
    let (mut joints, mut alone) = (joints.iter_mut(), alone.iter_mut());
    let mut all = Vec::with_capacity(splits.len());
    for pair in splits.chunks(2) {
        if joins(pair) {
            all.extend(joints.next().into_iter().flat_map(|joint| joint.margins(stride, count)));
        } else {
            all.extend(alone.by_ref().take(pair.len()).map(|(_, sums)| {
                let mut packed = Vec::with_capacity(sums.get().len());
                sums.get()
                    .chunks_exact(stride)
                    .for_each(|slot| packed.extend_from_slice(&slot[..count]));
                packed
            }));
        }
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;
    use crate::data::{Slots, Test};

    #[test]
    fn every_cut_has_the_sum_of_its_rows() {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
        let rows: Vec<u32> = (0..5003).collect();
        let values: Vec<f64> = rows.iter().map(|_| rng.random_range(0..1000).into()).collect();
        let mut split = |(cells, slots): (u16, u16)| Split {
            column: 0,
            cells: Arc::new(Vec::from_iter(rows.iter().map(|_| rng.random_range(0..cells))).into()),
            slot_of: (0..cells).map(|_| rng.random_range(0..slots)).collect(),
            sizes: vec![0; slots.into()],
            cuts: (1..slots)
                .map(|end| Cut { test: Test::Null, slots: Slots::Range(0, end), size: 0 })
                .collect(),
        };
        let shapes = [(512, 24), (270, 16), (7, 7), (129, 2), (513, 24), (100, 25), (40, 9)];
        let splits = shapes.map(&mut split);
        let check = |(): &mut (), split: &Split, cut: &Cut, inside: &[f64], rest: &mut [f64]| {
            let mut expected = [0.0; 2];
            for (&cell, value) in split.cells.iter().zip(&values) {
                let slot = split.slot_of[usize::from(cell)];
                expected[usize::from(cut.slots.contains(slot.into()))] += value;
            }
            assert_eq!([rest[0], inside[0]], expected);
        };
        let visited = each_cut(&values, &rows, &splits.each_ref(), &Job::serial(), || (), check);
        assert_eq!(visited.unwrap().len(), 100);
    }
}
