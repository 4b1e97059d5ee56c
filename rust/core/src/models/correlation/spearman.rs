//! Spearman's rho of every cut and of its rest, with ranks taken within each side.
//!
//! Twice a midrank, less one, is the number of a side's rows before a run of equal values plus the
//! number up to its end. For a cut these are running counts, and for its rest the whole table's
//! less the cut's. So one pass in `y` order and one in `x` order serve both sides of all lanes, in
//! exact integers.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use fearless_simd::{dispatch, mask8x32, mask32x16, prelude::*, u8x32, u32x16, u64x8};

use super::lanes::{self, Batch, LANES, Lanes, count};
use super::orders::{Orders, Tie, View};
use super::{Jackknife, Kernel, change, ratio};
use crate::measures::Method;
use crate::models::{Score, Traits};
use crate::search::{Cover, Parent, Split};
use crate::{Job, Result, simd};

type Ties = lanes::Ties<true>;

const HALF: usize = LANES / 2;
/// Running counts are stored as a byte each, on top of a full count this many positions apart.
const STRIDE: usize = 256;
/// The counts of the row this many places on are fetched early, as they may be far from the cache.
const AHEAD: usize = 48;

pub struct Spearman {
    orders: Orders,
    /// For each position in `x`, the row's run in `y`.
    y_runs: Vec<Tie>,
}

/// One row of the table, as a parent sees it.
#[derive(Clone, Default)]
struct Row {
    /// The parent's rows before the row's run in `y`, and up to that run's end.
    y_run: [u32; 2],
    /// The same two counts for the whole table, added.
    y_rank: u32,
}

impl Spearman {
    pub fn new(orders: Orders) -> Self {
        let mut runs: Vec<Tie> =
            (0..orders.cross.len() as u32).map(|place| place..place + 1).collect();
        orders
            .y
            .ties
            .iter()
            .for_each(|tie| runs[tie.start as usize..tie.end as usize].fill(tie.clone()));
        Self {
            y_runs: orders.cross.iter().map(|&place| runs[place as usize].clone()).collect(),
            orders,
        }
    }

    /// The rows in `x` order, and [`AHEAD`] blank ones.
    fn rows(&self, y: &View) -> Vec<Row> {
        let row = |run: &Tie| Row {
            y_run: [y.before[run.start as usize], y.before[run.end as usize]],
            y_rank: run.start + run.end,
        };
        let mut rows = Vec::with_capacity(self.y_runs.len() + AHEAD);
        rows.extend(self.y_runs.iter().map(row));
        rows.resize(rows.len() + AHEAD, Row::default());
        rows
    }
}

/// For each position in the parent's `y` order, how many rows of each lane come before.
#[derive(Default)]
struct Counts {
    bases: Vec<Base>,
    offsets: Vec<Offset>,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Base([u32; LANES]);

#[derive(Clone, Copy)]
#[repr(align(32))]
struct Offset([u8; LANES]);

impl Counts {
    #[inline(always)]
    fn fill<S: Simd>(&mut self, s: S, masks: &[u32]) {
        let Self { bases, offsets } = self;
        bases.clear();
        offsets.clear();
        offsets.reserve(masks.len() + 1);
        let mut base = [0; LANES];
        let mut block = [Offset([0; LANES]); STRIDE];
        for start in (0..=masks.len()).step_by(STRIDE) {
            bases.push(Base(base));
            let masks = &masks[start..];
            let mut running = u8x32::splat(s, 0);
            for (offset, &mask) in block[1..].iter_mut().zip(masks) {
                running = mask8x32::from_bitmask(s, mask.into()).select(running + 1, running);
                offset.0 = running.to_array();
            }
            offsets.extend_from_slice(&block[..STRIDE.min(masks.len() + 1)]);
            let last = masks.get(STRIDE - 1).copied().unwrap_or(0);
            for (lane, (base, &more)) in base.iter_mut().zip(running.as_array()).enumerate() {
                *base += u32::from(more) + (last >> lane & 1);
            }
        }
    }

    /// The doubled ranks of a row within the lanes.
    #[inline(always)]
    fn ranks<S: Simd>(&self, s: S, row: &Row) -> Lanes<S> {
        let mut ranks = [u32x16::splat(s, 0); 2];
        for position in row.y_run {
            let base = self.bases[position as usize / STRIDE].0.as_chunks::<HALF>().0;
            let offset = self.offsets[position as usize].0.as_chunks::<HALF>().0;
            for half in 0..2 {
                ranks[half] += u32x16::load_array_ref(s, &base[half])
                    + u32x16::load_array(s, offset[half].map(u32::from));
            }
        }
        ranks
    }

    #[inline(always)]
    fn prefetch(&self, row: &Row) {
        let position = row.y_run[0] as usize;
        simd::prefetch(&self.offsets, position);
        simd::prefetch(&self.offsets, row.y_run[1] as usize);
        if self.offsets.len() > 1 << 17 {
            let bases: &[[u32; HALF]] = self.bases[position / STRIDE].0.as_chunks().0;
            simd::prefetch(bases, 0);
            simd::prefetch(bases, 1);
        }
    }
}

/// Sums of products of doubled ranks: by half of the lanes, by side, and by even and odd lanes.
struct Products<S: Simd>([[[u64x8<S>; 2]; 2]; 2]);

impl<S: Simd> Products<S> {
    /// Adds one row. Its doubled ranks in `x` within the lanes and within their rests are `x`, and
    /// those in `y` within the lanes are `y`.
    #[inline(always)]
    fn add(&mut self, s: S, row: &Row, mask: u32, x: [Lanes<S>; 2], y: Lanes<S>) {
        let zero = u32x16::splat(s, 0);
        for half in 0..2 {
            let member = mask32x16::from_bitmask(s, (mask >> (HALF * half)).into());
            let factors = [
                (member.select(x[0][half], zero), y[half]),
                (member.select(zero, x[1][half]), u32x16::splat(s, row.y_rank) - y[half]),
            ];
            for (sums, (x, y)) in self.0[half].iter_mut().zip(factors) {
                let (x, y): (u64x8<S>, u64x8<S>) = (x.bitcast(), y.bitcast());
                sums[0] += (x & 0xffff_ffff) * (y & 0xffff_ffff);
                sums[1] += (x >> 32) * (y >> 32);
            }
        }
    }

    #[inline(always)]
    fn add_to(self, totals: &mut [[u128; LANES]; 2]) {
        for (half, sides) in self.0.into_iter().enumerate() {
            for (sums, totals) in sides.into_iter().zip(&mut *totals) {
                let arrays = [sums[0].to_array(), sums[1].to_array()];
                for lane in 0..HALF {
                    totals[half * HALF + lane] += u128::from(arrays[lane % 2][lane / 2]);
                }
            }
        }
    }
}

/// Twice the ranks within the lanes and within their rests, of a run that `before` rows of the
/// lanes precede and `after` rows end, and whose doubled rank in the whole table is `whole`.
#[inline(always)]
fn x_ranks<S: Simd>(s: S, before: Lanes<S>, after: Lanes<S>, whole: usize) -> [Lanes<S>; 2] {
    let inside = [before[0] + after[0], before[1] + after[1]];
    let whole = u32x16::splat(s, whole as u32);
    [inside, [whole - inside[0], whole - inside[1]]]
}

/// The sums of products for each side and lane. `masks` are those of `rows`.
#[inline(always)]
fn products<S: Simd>(
    s: S,
    rows: &[Row],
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
                (tied_ranks, tied_until) = (x_ranks(s, before, seen, tie.start + tie.end), tie.end);
            }
            if position < tied_until {
                let end = stop.min(tied_until);
                for ((row, &mask), ahead) in stretch(position..end) {
                    counts.prefetch(ahead);
                    products.add(s, row, mask, tied_ranks, counts.ranks(s, row));
                }
                position = end;
            } else {
                let end = ties.peek().map_or(stop, |tie| stop.min(tie.start));
                for ((row, &mask), ahead) in stretch(position..end) {
                    counts.prefetch(ahead);
                    let before = seen;
                    seen = count(s, seen, mask);
                    products.add(
                        s,
                        row,
                        mask,
                        x_ranks(s, before, seen, 2 * position + 1),
                        counts.ranks(s, row),
                    );
                    position += 1;
                }
            }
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

impl Kernel for Spearman {
    const METHOD: Method = Method::Spearman;
    const TRAITS: Traits = Traits { nanos_per_table_row: 0.15, ..Traits::ADDITIVE };

    fn each_cut(
        &self,
        parent: &Parent,
        splits: &[&Split],
        job: &Job,
        score: impl Fn(usize, f64, f64) -> Score + Sync,
    ) -> Result<Vec<Score>> {
        let views = self.orders.views(&parent.cover, job)?;
        let (rows, x_everywhere) =
            job.join(|| self.rows(&views[1]), || views[0].locals_everywhere());
        // A batch leaves its memory to the next, which spares the system clearing fresh pages.
        let spare = Mutex::new(Vec::new());
        let spare = || spare.lock().unwrap_or_else(PoisonError::into_inner);
        let ties =
            [Ties::new(&self.orders.x.ties, &views[0]), Ties::new(&self.orders.y.ties, &views[1])];
        let [x_locals, y_locals] = views.map(|view| view.locals);
        lanes::each_batch(splits, job, |_, batch: &Batch| {
            let (mut masks, mut counts): (Vec<u32>, Counts) = spare().pop().unwrap_or_default();
            batch.in_order(&y_locals, &mut masks);
            let x_terms = ties[0].sums(|position| batch.masks[x_locals[position] as usize]);
            let y_terms = ties[1].sums(|position| masks[position]);
            dispatch!(simd::level(), s => counts.fill(s, &masks));
            job.check()?;
            batch.in_order(&x_everywhere, &mut masks);
            let sums = dispatch!(simd::level(), s => products(s, &rows, &self.orders.x.ties, &masks, &counts, job))?;
            spare().push((masks, counts));
            let lane = |(lane, &size): (usize, &usize)| {
                let [inside, rest] =
                    [(0, size), (1, x_everywhere.len() - size)].map(|(side, size)| {
                        rho(size, sums[side][lane], x_terms[side][lane], y_terms[side][lane])
                    });
                score(size, inside, rest)
            };
            Ok(batch.sizes.iter().enumerate().map(lane).collect())
        })
    }

    /// To first order, which is all that a variance needs. Leaving out a row moves the centred
    /// ranks above it down and those below it up, so the sum of products loses the row's own and
    /// the other target's ranks above the row less those below. A sum of squares loses `n² - t²`
    /// for a row in a run of `t`.
    fn jackknife(&self, cover: &Cover, job: &Job) -> Result<Jackknife> {
        #[derive(Clone, Copy, Default)]
        struct InY {
            rank: i32,
            run: u32,
            /// First the row's rank in `x`; then those above it in `y` less those below.
            moved: f64,
        }
        let views = self.orders.views(cover, job)?;
        let cross = self.orders.cross_within(&views);
        let ([x, y], Orders { x: x_order, y: y_order, .. }) = (views, &self.orders);
        let rows = cover.size();
        let rank = |run: &Range<usize>| (run.start + run.end) as i32 - rows as i32;
        let squares = |run: usize| (rows - run) as f64 * (rows + run) as f64;
        let spread = |view: &View, ties: &[Tie]| {
            let tied: f64 = ties.iter().map(|tie| Ties::term(view.within(tie).len() as f64)).sum();
            (Ties::term(rows as f64) - tied) / 3.0
        };
        let (spreads, mut products) = ([spread(&x, &x_order.ties), spread(&y, &y_order.ties)], 0);

        let mut by_y = vec![InY::default(); rows];
        x.each_run(&x_order.ties, |run| {
            cross[run.clone()]
                .iter()
                .for_each(|&place| by_y[place as usize].moved = rank(&run).into());
        });
        job.check()?;
        let mut below = 0.0;
        y.each_run(&y_order.ties, |run| {
            let own: f64 = by_y[run.clone()].iter().map(|row| row.moved).sum();
            products += i128::from(own as i64) * i128::from(rank(&run));
            by_y[run.clone()].fill(InY {
                rank: rank(&run),
                run: run.len() as u32,
                moved: -2.0 * below - own,
            });
            below += own;
        });
        drop(y);
        let by_x: Vec<InY> = cross.into_iter().map(|place| by_y[place as usize]).collect();
        drop(by_y);
        job.check()?;

        let totals = [products as f64, spreads[0], spreads[1]];
        let r = ratio(totals[0], totals[1], totals[2]);
        let mut changes = vec![0.0; rows];
        let mut below = 0.0;
        x.each_run(&x_order.ties, |run| {
            let own: f64 = by_x[run.clone()].iter().map(|row| f64::from(row.rank)).sum();
            for (row, &local) in by_x[run.clone()].iter().zip(&x.locals[run.clone()]) {
                let products =
                    f64::from(rank(&run)) * f64::from(row.rank) + row.moved - 2.0 * below - own;
                changes[local as usize] =
                    change(r, totals, [products, squares(run.len()), squares(row.run as usize)]);
            }
            below += own;
        });
        Ok(Jackknife { r, changes })
    }
}
