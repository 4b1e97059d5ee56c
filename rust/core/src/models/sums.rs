//! Sums of per-row features over every cut: the kernel of all additive models.

use fearless_simd::{dispatch, f64x2, f64x8, prelude::*};

use crate::search::{Cut, Split};
use crate::{Job, Result, simd};

/// Features are expanded this many numbers at a time, and stay in cache for several columns.
const BLOCK: usize = 2048;
const COLUMNS_PER_TASK: usize = 10;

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

/// Zeros that start on a cache line, so that no vector straddles two.
struct Aligned(Vec<f64>);

impl Aligned {
    fn zeros(len: usize) -> Self {
        Self(vec![0.0; len + 7])
    }

    fn get(&mut self) -> &mut [f64] {
        let (start, len) = (self.0.as_ptr().align_offset(64).min(7), self.0.len() - 7);
        &mut self.0[start..start + len]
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
    dispatch!(simd::level(), _s => for rows in rows.chunks(block_rows) {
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
    let tasks = if job.is_parallel() { splits.len().div_ceil(COLUMNS_PER_TASK) } else { 1 };
    let groups: Vec<_> = splits.chunks(splits.len().div_ceil(tasks.max(1)).max(1)).collect();
    let visited = job.map(groups.len(), |group| {
        let splits = groups[group];
        let sums = dispatch!(simd::level(), s => match stride {
            2 => slot_sums::<_, f64x2<_>>(s, features, rows, splits, job),
            _ => slot_sums::<_, f64x8<_>>(s, features, rows, splits, job),
        })?;
        let mut state = state();
        let mut sides = [vec![0.0; count], vec![0.0; count]];
        let mut visited = Vec::with_capacity(splits.iter().map(|split| split.cuts.len()).sum());
        for (split, sums) in splits.iter().zip(sums) {
            for cut in &split.cuts {
                job.check()?;
                sides.iter_mut().for_each(|side| side.fill(0.0));
                cut.slots.runs(split.sizes.len(), |run, inside| {
                    let slots = sums[run.start * count..run.end * count].chunks_exact(count);
                    slots.for_each(|slot| add(&mut sides[usize::from(inside)], slot));
                });
                let [outside, inside] = &mut sides;
                visited.push(visit(&mut state, split, cut, inside, outside));
            }
        }
        Ok(visited)
    })?;
    Ok(visited.into_iter().flatten().collect())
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
    // Successive rows add to different copies of a slot, so that they do not wait on each other.
    const COPIES: usize = 4;
    let (count, stride) = (features.count(), stride(features));
    let copies = if stride == V::LEN && rows.len() > 2048 { COPIES } else { 1 };
    let block_rows = (BLOCK / stride).next_multiple_of(COPIES).max(COPIES);
    let mut block = Aligned::zeros(block_rows.min(rows.len()) * stride);
    let block = block.get();
    let slot_stride = copies * stride;
    let mut all: Vec<_> =
        splits.iter().map(|p| Aligned::zeros(p.sizes.len() * slot_stride)).collect();
    for (index, rows) in rows.chunks(block_rows).enumerate() {
        job.check()?;
        features.write(rows, stride, block);
        for (split, sums) in splits.iter().zip(&mut all) {
            let (sums, slot_of) = (sums.get(), &split.slot_of[..]);
            let mut cells = &split.cells[index * block_rows..][..rows.len()];
            let mut terms = &block[..];
            if copies == COPIES {
                let quads;
                (quads, cells) = cells.as_chunks::<COPIES>();
                let width = COPIES * V::LEN;
                for (quad, terms) in quads.iter().zip(terms.chunks_exact(width)) {
                    for (copy, &cell) in quad.iter().enumerate() {
                        let start = usize::from(slot_of[usize::from(cell)]) * width + copy * V::LEN;
                        let term = V::from_slice(s, &terms[copy * V::LEN..][..V::LEN]);
                        let sum = &mut sums[start..start + V::LEN];
                        (V::from_slice(s, sum) + term).store_slice(sum);
                    }
                }
                terms = &terms[quads.len() * width..];
            }
            for (&cell, terms) in cells.iter().zip(terms.chunks_exact(stride)) {
                let sums =
                    &mut sums[usize::from(slot_of[usize::from(cell)]) * slot_stride..][..stride];
                for (sum, term) in sums.chunks_exact_mut(V::LEN).zip(terms.chunks_exact(V::LEN)) {
                    (V::from_slice(s, sum) + V::from_slice(s, term)).store_slice(sum);
                }
            }
        }
    }
    let merge = |sums: &mut Aligned| {
        let sums = sums.get();
        let mut merged = vec![0.0; sums.len() / slot_stride * count];
        for (merged, slot) in merged.chunks_exact_mut(count).zip(sums.chunks_exact(slot_stride)) {
            slot.chunks_exact(stride).for_each(|copy| add(merged, copy));
        }
        merged
    };
    Ok(all.iter_mut().map(merge).collect())
}
