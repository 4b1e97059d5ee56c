//! Spearman's rho of every cut and of its rest, with ranks taken within each side.
//!
//! Twice a midrank, less one, is the number of a side's rows before a run of equal values plus the
//! number up to its end. For a cut these are running counts, and for its rest the whole table's
//! less the cut's. So one pass in `y` order and one in `x` order serve both sides of all lanes, in
//! exact integers.

use std::ops::Range;

use fearless_simd::{mask16x32, mask32x16, prelude::*, u16x32, u32x16, u64x8};

use super::counts::Counts;
use super::lanes::{self, Batch, LANES, Lanes, count};
use super::orders::{Orders, Tie};
use super::subset::{Subset, View, gather, scatter};
use super::{Kernel, midranks, ratio};
use crate::data::{Cover, Parent, Split};
use crate::inference::Estimate;
use crate::measures::Method;
use crate::models::{Score, Traits};
use crate::rank::Levels;
use crate::runtime::{Buffer, BufferPool, Lazy};
use crate::simd::AHEAD;
use crate::{Job, Result, simd};

type Ties = lanes::Ties<true>;

const HALF: usize = LANES / 2;

/// `ENDS` is 2, or 1 where `y` has no ties: there the count before a row is enough for its rank.
pub struct Spearman<const ENDS: usize> {
    levels: [Levels; 2],
    /// Only the exact search needs it.
    sorted: Lazy<Sorted<ENDS>>,
}

struct Sorted<const ENDS: usize> {
    orders: Orders,
    /// For each position in `x`, the start and the end of the row's run in `y`.
    y_runs: Vec<Run<ENDS>>,
}

#[derive(Clone, Copy)]
struct Run<const ENDS: usize>([u32; ENDS]);

impl<const ENDS: usize> Default for Run<ENDS> {
    fn default() -> Self {
        Self([0; ENDS])
    }
}

/// One row of the table, as a parent sees it.
#[derive(Clone)]
struct Row<const ENDS: usize> {
    /// The parent's rows before the row's run in `y`, and up to that run's end.
    y_run: [u32; ENDS],
    /// The same counts for the whole table, added.
    y_rank: u32,
}

impl<const ENDS: usize> Row<ENDS> {
    #[inline(always)]
    fn prefetch(&self, counts: &Counts) {
        self.y_run.iter().for_each(|&position| counts.prefetch(position));
    }
}

impl<const ENDS: usize> Spearman<ENDS> {
    pub fn new(levels: [Levels; 2]) -> Self {
        Self { levels: levels.map(Levels::without_order), sorted: Lazy::default() }
    }
}

impl<const ENDS: usize> Sorted<ENDS> {
    fn new(orders: Orders) -> Self {
        let ends = |run: &Tie| std::array::from_fn(|end| [run.start, run.end][end]);
        let mut runs: Vec<[u32; ENDS]> =
            (0..orders.rows() as u32).map(|place| ends(&(place..place + 1))).collect();
        for tie in &orders.y.ties {
            runs[tie.start as usize..tie.end as usize].fill(ends(tie));
        }
        let runs = scatter(runs.into_iter().map(Run), &orders.y.addresses, BufferPool::NONE);
        Self { y_runs: gather(&runs, &orders.x.addresses, BufferPool::NONE).into(), orders }
    }

    /// The rows in `x` order, and [`AHEAD`] blank ones.
    fn rows(&self, y: &View, pool: &BufferPool) -> Buffer<Row<ENDS>> {
        let mut rows = pool.filled(Row { y_run: [0; ENDS], y_rank: 0 }, self.y_runs.len() + AHEAD);
        simd::dispatch!(|_| for (row, run) in rows.iter_mut().zip(&self.y_runs) {
            for (before, &end) in row.y_run.iter_mut().zip(&run.0) {
                *before = y.before(end);
                row.y_rank += end;
            }
        });
        rows
    }
}

/// The ranks in `y` of a few rows that follow each other in `x`, summed for each side and half of
/// the lanes.
///
/// Summing the running sums as well, as Fletcher's checksum does, weights each row by the rows of
/// its side from there on. That gives the products with the ranks in `x` without multiplying.
struct Block<S: Simd> {
    sums: [Lanes<S>; 2],
    weighted: [Lanes<S>; 2],
}

impl<S: Simd> Block<S> {
    /// The most rows whose weighted sums fit in 32 bits, for ranks up to `highest`.
    fn most_rows(highest: usize) -> usize {
        (2 * u64::from(u32::MAX) / highest as u64).isqrt().min(1 << 16) as usize - 1
    }

    #[inline(always)]
    fn new(s: S) -> Self {
        let zeros = [[u32x16::splat(s, 0); 2]; 2];
        Self { sums: zeros, weighted: zeros }
    }

    /// Adds one row, from the masks of the lanes that it is in and not in. Its ranks within the lanes
    /// are `y`, and within the table `y_rank`.
    #[inline(always)]
    fn add<const WEIGHTED: bool>(&mut self, s: S, masks: [u32; 2], y: Lanes<S>, y_rank: u32) {
        for (half, y) in y.into_iter().enumerate() {
            for (side, y) in [y, u32x16::splat(s, y_rank) - y].into_iter().enumerate() {
                let member = mask32x16::from_bitmask(s, (masks[side] >> (HALF * half)).into());
                let (sum, weighted) = (&mut self.sums[side][half], &mut self.weighted[side][half]);
                *sum = member.select(*sum + y, *sum);
                if WEIGHTED {
                    *weighted = member.select(*weighted + *sum, *weighted);
                }
            }
        }
    }
}

/// Sums of products of ranks: by side, by half of the lanes, and by even and odd lanes.
struct Products<S: Simd>([[[u64x8<S>; 2]; 2]; 2]);

impl<S: Simd> Products<S> {
    /// Adds a block. `x` is each side's doubled rank of a tied block, or of a row that would
    /// follow an untied one.
    #[inline(always)]
    fn add<const WEIGHTED: bool>(&mut self, block: Block<S>, x: [Lanes<S>; 2]) {
        for (side, products) in self.0.iter_mut().enumerate() {
            for (half, [even, odd]) in products.iter_mut().enumerate() {
                let (x, y): (u64x8<S>, u64x8<S>) =
                    (x[side][half].bitcast(), block.sums[side][half].bitcast());
                *even += (x & 0xffff_ffff) * (y & 0xffff_ffff);
                *odd += (x >> 32) * (y >> 32);
                if WEIGHTED {
                    let weighted: u64x8<S> = block.weighted[side][half].bitcast();
                    *even -= (weighted & 0xffff_ffff) << 1;
                    *odd -= (weighted >> 32) << 1;
                }
            }
        }
    }

    #[inline(always)]
    fn add_to(self, totals: &mut [[u128; LANES]; 2]) {
        for (halves, totals) in self.0.into_iter().zip(totals) {
            for (half, sums) in halves.into_iter().enumerate() {
                let arrays = [sums[0].to_array(), sums[1].to_array()];
                for lane in 0..HALF {
                    totals[half * HALF + lane] += u128::from(arrays[lane % 2][lane / 2]);
                }
            }
        }
    }
}

/// Doubled ranks within the lanes, and within their rests for a doubled rank `whole` in the table.
#[inline(always)]
fn x_ranks<S: Simd>(s: S, inside: Lanes<S>, whole: usize) -> [Lanes<S>; 2] {
    let whole = u32x16::splat(s, whole as u32);
    [inside, [whole - inside[0], whole - inside[1]]]
}

/// The sums of products for each side and lane. `masks` are those of `rows`.
#[inline(always)]
fn products<S: Simd, const ENDS: usize>(
    s: S,
    rows: &[Row<ENDS>],
    x_ties: &[Tie],
    masks: &[u32],
    counts: &Counts,
    job: &Job,
) -> Result<[[u128; LANES]; 2]> {
    let stretch = |range: Range<usize>| {
        let ahead = &rows[range.start + AHEAD..range.end + AHEAD];
        rows[range.clone()].iter().zip(&masks[range]).zip(ahead)
    };
    // A product is below (2n)², so this many fit in 64 bits.
    let span = (u64::MAX / (2 * masks.len() as u64 + 1).pow(2)).min(1 << 16) as usize;
    let most_rows = Block::<S>::most_rows(ENDS * masks.len());
    // Knowing these, the compiler would turn each masked addition into two instructions.
    let (all, one) = std::hint::black_box((u32::MAX, 1u16));
    let mut totals = [[0; LANES]; 2];
    // The rows of each lane so far.
    let mut seen = [u32x16::splat(s, 0); 2];
    let mut ties = x_ties.iter().map(|tie| tie.start as usize..tie.end as usize).peekable();
    let mut tied_ranks = [seen; 2];
    let (mut position, mut tied_until) = (0, 0);
    while position < masks.len() {
        job.check()?;
        let mut products = Products([[[u64x8::splat(s, 0); 2]; 2]; 2]);
        let stop = masks.len().min(position + span);
        while position < stop {
            if let Some(tie) = ties.next_if(|tie| tie.start == position) {
                let before = seen;
                for &mask in &masks[tie.clone()] {
                    seen = count(s, seen, mask);
                }
                let inside = [before[0] + seen[0], before[1] + seen[1]];
                (tied_ranks, tied_until) = (x_ranks(s, inside, tie.start + tie.end), tie.end);
            }
            let mut block = Block::new(s);
            let mut end = stop.min(position + most_rows);
            if position < tied_until {
                end = end.min(tied_until);
                for ((row, &mask), ahead) in stretch(position..end) {
                    ahead.prefetch(counts);
                    block.add::<false>(
                        s,
                        [mask, mask ^ all],
                        counts.before(s, &row.y_run),
                        row.y_rank,
                    );
                }
                products.add::<false>(block, tied_ranks);
            } else {
                end = ties.peek().map_or(end, |tie| end.min(tie.start));
                let mut more = u16x32::splat(s, 0);
                for ((row, &mask), ahead) in stretch(position..end) {
                    ahead.prefetch(counts);
                    block.add::<true>(
                        s,
                        [mask, mask ^ all],
                        counts.before(s, &row.y_run),
                        row.y_rank,
                    );
                    more = mask16x32::from_bitmask(s, mask.into()).select(more + one, more);
                }
                let more = more.widen();
                seen = [seen[0] + more.0, seen[1] + more.1];
                // The next row would add one to the doubled rank on either side.
                let inside = [seen[0] + seen[0] + 1, seen[1] + seen[1] + 1];
                products.add::<true>(block, x_ranks(s, inside, 2 * end + 2));
            }
            position = end;
        }
        products.add_to(&mut totals);
    }
    Ok(totals)
}

/// Rho of `rows` rows, from the sum of products of doubled ranks and the tie terms.
fn rho(rows: usize, products: u128, x_ties: f64, y_ties: f64) -> f64 {
    let centred = products as i128 - (rows as i128).pow(3);
    let untied = Ties::term(rows as f64);
    ratio(3.0 * centred as f64, untied - x_ties, untied - y_ties)
}

impl<const ENDS: usize> Kernel for Spearman<ENDS> {
    const METHOD: Method = Method::Spearman;
    const TRAITS: Traits = Traits { nanos_per_table_row: 0.15, ..Traits::ADDITIVE };

    fn each_cut(
        &self,
        parent: &Parent,
        splits: &[&Split],
        job: &Job,
        score: impl Fn(usize, f64, f64) -> Score + Sync,
    ) -> Result<Vec<Score>> {
        let sorted = self.sorted.get(|| Orders::new(&self.levels, job).map(Sorted::<ENDS>::new))?;
        let (orders, subset) = (&sorted.orders, Subset::of(&sorted.orders, parent, job)?);
        let Subset { x, y, pool, .. } = &subset;
        let (rows, x_everywhere) =
            job.join(|| sorted.rows(y, pool), || x.addresses_everywhere(orders.rows(), pool));
        let ties = [(x, Ties::new(&orders.x.ties, x)), (y, Ties::new(&orders.y.ties, y))];
        lanes::each_batch(splits, &subset, job, |_, batch: &Batch| {
            let [x_terms, y_terms] = ties
                .each_ref()
                .map(|(view, ties)| ties.sums(|place| batch.masks[view.addresses[place] as usize]));
            let counts = simd::dispatch!(|s| Counts::new(s, &batch.masks, &y.addresses, pool));
            job.check()?;
            let masks = gather(&batch.masks, &x_everywhere, pool);
            let sums =
                simd::dispatch!(|s| products(s, &rows, &orders.x.ties, &masks, &counts, job))?;

            let lane = |(lane, &size): (usize, &usize)| {
                let [inside, rest] =
                    [(0, size), (1, x_everywhere.len() - size)].map(|(side, size)| {
                        // Twice a lone row's rank is twice the count before it, and one. Each side's
                        // doubled ranks in `x` add up to the square of its size.
                        let sum = sums[side][lane];
                        let sum = if ENDS == 1 { 2 * sum + (size as u128).pow(2) } else { sum };
                        rho(size, sum, x_terms[side][lane], y_terms[side][lane])
                    });
                score(size, inside, rest)
            };
            Ok(batch.sizes.iter().enumerate().map(lane).collect())
        })
    }

    fn jackknife(&self, cover: &Cover, job: &Job) -> Result<Estimate> {
        midranks::jackknife(&self.levels, cover, job)
    }
}
