//! Spearman's rho of every cut and of its rest, with ranks taken within each side.
//!
//! Twice a midrank, less one, is the number of a side's rows before a run of equal values plus the
//! number up to its end. For a cut these are running counts, and for its rest the whole table's
//! less the cut's. So one pass in `y` order and one in `x` order serve both sides of all lanes, in
//! exact integers.

use fearless_simd::{dispatch, mask8x16, mask32x16, prelude::*, u8x16, u32x16, u64x8};

use super::lanes::{self, Batch, count};
use super::orders::{Orders, Tie, View};
use super::{Jackknife, Kernel, ratio};
use crate::measures::Method;
use crate::models::{Score, Targets, Traits};
use crate::search::{Cover, Parent, Split};
use crate::{Job, Result, simd};

type Ties = lanes::Ties<true>;

/// The lanes of one pass.
const WIDTH: usize = 16;
/// Running counts are stored as a byte each, on top of a full count this many positions apart.
const STRIDE: usize = 256;

pub struct Spearman {
    orders: Orders,
    /// For each position in `x`, the row's run in `y`.
    y_runs: Vec<Tie>,
}

/// One row of the table, as a parent sees it.
struct Row {
    /// The parent's rows before the row's run in `y`, and up to that run's end.
    y_run: [u32; 2],
    /// The same two counts for the whole table, added.
    y_rank: u32,
    /// The row's local number; one past the last if it is not in the parent.
    local: u32,
}

impl Spearman {
    pub fn new(targets: &Targets, job: &Job) -> Result<Self> {
        let orders = Orders::new(targets, job)?;
        let mut runs: Vec<Tie> =
            (0..orders.cross.len() as u32).map(|place| place..place + 1).collect();
        orders
            .y
            .ties
            .iter()
            .for_each(|tie| runs[tie.start as usize..tie.end as usize].fill(tie.clone()));
        Ok(Self {
            y_runs: orders.cross.iter().map(|&place| runs[place as usize].clone()).collect(),
            orders,
        })
    }

    fn rows(&self, [x, y]: &[View; 2]) -> Vec<Row> {
        let size = x.locals.len() as u32;
        let row = |(run, before): (&Tie, &[u32])| {
            let local = x.locals.get(before[0] as usize).copied().unwrap_or(size);
            Row {
                y_run: [y.before[run.start as usize], y.before[run.end as usize]],
                y_rank: run.start + run.end,
                local: std::hint::select_unpredictable(before[1] > before[0], local, size),
            }
        };
        self.y_runs.iter().zip(x.before.windows(2)).map(row).collect()
    }
}

/// For each position in the parent's `y` order, how many rows of each lane come before.
struct Counts {
    bases: Vec<[u32; WIDTH]>,
    offsets: Vec<[u8; WIDTH]>,
}

impl Counts {
    #[inline(always)]
    fn new<S: Simd>(s: S, masks: &[u32], shift: usize) -> Self {
        let mut offsets = vec![[0; WIDTH]; masks.len() + 1];
        let mut bases = Vec::with_capacity(masks.len() / STRIDE + 1);
        let mut base = u32x16::splat(s, 0);
        for (block, offsets) in offsets.chunks_mut(STRIDE).enumerate() {
            bases.push(base.to_array());
            let masks = &masks[block * STRIDE..];
            let mut running = u8x16::splat(s, 0);
            for (offset, &mask) in offsets[1..].iter_mut().zip(masks) {
                running =
                    mask8x16::from_bitmask(s, (mask >> shift).into()).select(running + 1, running);
                *offset = running.to_array();
            }
            base = count(
                s,
                base + widen(s, running.as_array()),
                masks.get(STRIDE - 1).map_or(0, |m| m >> shift),
            );
        }
        Self { bases, offsets }
    }

    #[inline(always)]
    fn at<S: Simd>(&self, s: S, position: u32) -> u32x16<S> {
        let position = position as usize;
        u32x16::load_array_ref(s, &self.bases[position / STRIDE])
            + widen(s, &self.offsets[position])
    }
}

#[inline(always)]
fn widen<S: Simd>(s: S, bytes: &[u8; WIDTH]) -> u32x16<S> {
    u32x16::load_array(s, bytes.map(u32::from))
}

/// Sums of products of doubled ranks, for the lanes and for their rests.
struct Products<S: Simd> {
    /// By side, then by even and odd lanes.
    partial: [[u64x8<S>; 2]; 2],
}

impl<S: Simd> Products<S> {
    /// Adds one row, whose doubled rank in `x` is `inside` or `outside`, by lane.
    #[inline(always)]
    fn add(
        &mut self,
        s: S,
        counts: &Counts,
        row: &Row,
        mask: u32,
        inside: u32x16<S>,
        outside: u32x16<S>,
    ) {
        let member = mask32x16::from_bitmask(s, mask.into());
        let zero = u32x16::splat(s, 0);
        let y_inside = counts.at(s, row.y_run[0]) + counts.at(s, row.y_run[1]);
        let y_outside = u32x16::splat(s, row.y_rank) - y_inside;
        let factors =
            [(member.select(inside, zero), y_inside), (member.select(zero, outside), y_outside)];
        for (sums, (x, y)) in self.partial.iter_mut().zip(factors) {
            let (x, y): (u64x8<S>, u64x8<S>) = (x.bitcast(), y.bitcast());
            sums[0] += (x & 0xffff_ffff) * (y & 0xffff_ffff);
            sums[1] += (x >> 32) * (y >> 32);
        }
    }

    #[inline(always)]
    fn drain(&mut self, s: S, totals: &mut [[u128; WIDTH]; 2]) {
        for (sums, totals) in self.partial.iter_mut().zip(totals) {
            let arrays = [sums[0].to_array(), sums[1].to_array()];
            totals
                .iter_mut()
                .enumerate()
                .for_each(|(lane, total)| *total += u128::from(arrays[lane % 2][lane / 2]));
            *sums = [u64x8::splat(s, 0); 2];
        }
    }
}

/// The sums of products for the 16 lanes from `shift` on.
#[inline(always)]
fn products<S: Simd>(
    s: S,
    rows: &[Row],
    x_ties: &[Tie],
    masks: &[u32],
    y_masks: &[u32],
    shift: usize,
    job: &Job,
) -> Result<[[u128; WIDTH]; 2]> {
    let counts = Counts::new(s, y_masks, shift);
    let mask_of = |row: &Row| masks[row.local as usize] >> shift;
    // A product is below (2n)², so this many fit in 64 bits.
    let span = (u64::MAX / (2 * rows.len() as u64 + 1).pow(2)).min(1 << 16) as usize;
    let mut totals = [[0; WIDTH]; 2];
    let mut products = Products { partial: [[u64x8::splat(s, 0); 2]; 2] };
    // Twice the rows of each lane that came before.
    let mut twice = u32x16::splat(s, 0);
    let mut ties = x_ties.iter().map(|tie| tie.start as usize..tie.end as usize).peekable();
    let mut tied_ranks = [twice; 2];
    let (mut position, mut tied_until) = (0, 0);
    while position < rows.len() {
        job.check()?;
        let stop = rows.len().min(position + span);
        while position < stop {
            if let Some(tie) = ties.next_if(|tie| tie.start == position) {
                let mut members = u32x16::splat(s, 0);
                for row in &rows[tie.clone()] {
                    members = count(s, members, mask_of(row));
                }
                tied_ranks = [
                    twice + members,
                    u32x16::splat(s, (tie.start + tie.end) as u32) - twice - members,
                ];
                twice += members + members;
                tied_until = tie.end;
            }
            if position < tied_until {
                let end = stop.min(tied_until);
                for row in &rows[position..end] {
                    products.add(s, &counts, row, mask_of(row), tied_ranks[0], tied_ranks[1]);
                }
                position = end;
            } else {
                let end = ties.peek().map_or(stop, |tie| stop.min(tie.start));
                let mut rank = u32x16::splat(s, 2 * position as u32 + 1);
                for row in &rows[position..end] {
                    let mask = mask_of(row);
                    products.add(s, &counts, row, mask, twice + 1, rank - twice);
                    twice = mask32x16::from_bitmask(s, mask.into()).select(twice + 2, twice);
                    rank += 2;
                }
                position = end;
            }
        }
        products.drain(s, &mut totals);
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
        let rows = self.rows(&views);
        let ties =
            [Ties::new(&self.orders.x.ties, &views[0]), Ties::new(&self.orders.y.ties, &views[1])];
        let [x_locals, y_locals] = views.map(|view| view.locals);
        lanes::each_batch(splits, job, |_, batch: &Batch| {
            let y_masks = batch.in_order(&y_locals);
            let x_terms = ties[0].sums(|position| batch.masks[x_locals[position] as usize]);
            let y_terms = ties[1].sums(|position| y_masks[position]);
            let mut scores = Vec::with_capacity(batch.sizes.len());
            for sizes in batch.sizes.chunks(WIDTH) {
                let shift = scores.len();
                let sums = dispatch!(simd::level(), s => products(s, &rows, &self.orders.x.ties, &batch.masks, &y_masks, shift, job))?;
                for (lane, &size) in sizes.iter().enumerate() {
                    let [inside, rest] = [(0, size), (1, rows.len() - size)].map(|(side, size)| {
                        rho(
                            size,
                            sums[side][lane],
                            x_terms[side][shift + lane],
                            y_terms[side][shift + lane],
                        )
                    });
                    scores.push(score(size, inside, rest));
                }
            }
            Ok(scores)
        })
    }

    fn jackknife(&self, cover: &Cover, job: &Job) -> Result<Jackknife> {
        let views = self.orders.views(cover, job)?;
        let cross = self.orders.cross_within(&views);
        let rows = cover.size() as f64;
        let ties = [&self.orders.x.ties, &self.orders.y.ties];
        let [u, v] = [0, 1].map(|axis| {
            views[axis].per_position(ties[axis], |run| (run.start + run.end) as f64 - rows)
        });
        let v_by_x: Vec<f64> = cross.iter().map(|&place| v[place as usize]).collect();
        let mut u_by_y = vec![0.0; u.len()];
        cross.iter().zip(&u).for_each(|(&place, &rank)| u_by_y[place as usize] = rank);
        job.check()?;
        // Leaving out a row moves every rank above it down and, as ranks are centred, every rank
        // below it up: each sum changes by what lies above the row less what lies below.
        let above_less_below = |axis: usize, values: &[f64]| {
            let mut before = vec![0.0; values.len() + 1];
            (0..values.len()).for_each(|place| before[place + 1] = before[place] + values[place]);
            views[axis].per_position(ties[axis], |run| -(before[run.start] + before[run.end]))
        };
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let totals = [dot(&u, &v_by_x), dot(&u, &u), dot(&v, &v)];
        let (uv, uu) = (above_less_below(0, &v_by_x), above_less_below(0, &u));
        let (vu, vv) = (above_less_below(1, &u_by_y), above_less_below(1, &v));
        job.check()?;
        // To first order, which is all that a variance needs.
        let shares = cross.iter().enumerate().map(|(i, &j)| {
            let j = j as usize;
            [u[i] * v[j] + uv[i] + vu[j], u[i] * u[i] + 2.0 * uu[i], v[j] * v[j] + 2.0 * vv[j]]
        });
        let jackknife = Jackknife::of(totals, shares);
        Ok(Jackknife { changes: views[0].by_row(&jackknife.changes), ..jackknife })
    }
}
