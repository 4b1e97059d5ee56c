//! The vector kernels. Each works on one tile, with a row in each lane.

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, mask64x8};

use super::quadratic::Quadratic;
use super::table::{LANES, Lanes};
use crate::simd;

const PARTS: usize = LANES / 8;

/// A sum that is still spread over the lanes of a vector.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Partial(pub [f64; 8]);

#[inline(always)]
fn load<S: Simd>(s: S, lanes: &Lanes, part: usize) -> f64x8<S> {
    f64x8::from_slice(s, &lanes.0[part * 8..][..8])
}

#[inline(always)]
fn store<S: Simd>(vector: f64x8<S>, lanes: &mut Lanes, part: usize) {
    vector.store_slice(&mut lanes.0[part * 8..][..8]);
}

#[inline(always)]
fn evaluate_in<S: Simd>(s: S, form: &Quadratic, tile: &[Lanes]) -> [f64x8<S>; PARTS] {
    let zero = [f64x8::splat(s, 0.0); PARTS];
    let mut total = zero;
    if form.round != 0.0 {
        for (column, &origin) in tile.iter().zip(&form.origin) {
            for (part, sum) in total.iter_mut().enumerate() {
                let offset = load(s, column, part) - origin;
                *sum = offset.mul_add(offset, *sum);
            }
        }
        for sum in &mut total {
            *sum *= form.round;
        }
    }
    for (index, axis) in form.axes.chunks_exact(tile.len()).enumerate() {
        let axis = if form.triangular { &axis[..=index] } else { axis };
        let mut along = zero;
        for ((column, &origin), &factor) in tile.iter().zip(&form.origin).zip(axis) {
            for (part, sum) in along.iter_mut().enumerate() {
                *sum = (load(s, column, part) - origin).mul_add(factor, *sum);
            }
        }
        for (sum, &along) in total.iter_mut().zip(&along) {
            *sum = (along * form.axial).mul_add(along, *sum);
        }
    }
    total
}

/// Writes `form` at each row into `values`, and returns the lanes where it is at most `limit`.
pub fn evaluate(form: &Quadratic, tile: &[Lanes], limit: f64, values: &mut Lanes) -> u32 {
    simd::dispatch!(|s| {
        let mut within = 0;
        for (part, &value) in evaluate_in(s, form, tile).iter().enumerate() {
            store(value, values, part);
            within |= (value.simd_le(limit).to_bitmask() as u32) << (part * 8);
        }
        within
    })
}

#[inline(always)]
fn accumulate_in<S: Simd>(
    s: S,
    tile: &[Lanes],
    origin: &[f64],
    weights: [f64x8<S>; PARTS],
    sums: &mut [Partial],
) {
    #[inline(always)]
    fn add<S: Simd>(s: S, sum: &mut Partial, parts: [f64x8<S>; PARTS]) {
        let total = (parts[0] + parts[1]) + (parts[2] + parts[3]);
        (f64x8::from_slice(s, &sum.0) + total).store_slice(&mut sum.0);
    }
    add(s, &mut sums[0], weights);
    let mut next = 1;
    for (index, (column, &centre)) in tile.iter().zip(origin).enumerate() {
        let mut weighted = weights;
        for (part, value) in weighted.iter_mut().enumerate() {
            *value *= load(s, column, part) - centre;
        }
        add(s, &mut sums[next], weighted);
        let products = &mut sums[next + 1..next + 2 + index];
        for ((sum, other), &centre) in products.iter_mut().zip(tile).zip(origin) {
            let mut total = f64x8::from_slice(s, &sum.0);
            for (part, &value) in weighted.iter().enumerate() {
                total = (load(s, other, part) - centre).mul_add(value, total);
            }
            total.store_slice(&mut sum.0);
        }
        next += index + 2;
    }
}

/// Adds the weighted rows, measured from `origin`, to `sums`: first the weight, then for each
/// column its sum and its products with the columns up to itself.
pub fn accumulate(tile: &[Lanes], origin: &[f64], weights: &Lanes, sums: &mut [Partial]) {
    simd::dispatch!(|s| {
        let parts =
            [load(s, weights, 0), load(s, weights, 1), load(s, weights, 2), load(s, weights, 3)];
        if ((parts[0] + parts[1]) + (parts[2] + parts[3])).simd_gt(0.0).any_true() {
            accumulate_in(s, tile, origin, parts, sums);
        }
    });
}

/// One where `mask` has the lane, and zero elsewhere.
#[inline(always)]
fn indicator<S: Simd>(s: S, mask: u32, part: usize) -> f64x8<S> {
    let chosen = mask64x8::from_bitmask(s, u64::from((mask >> (part * 8)) as u8));
    chosen.select(f64x8::splat(s, 1.0), f64x8::splat(s, 0.0))
}

/// As [`accumulate`], with a weight of one for the lanes in `mask`.
pub fn accumulate_masked(tile: &[Lanes], origin: &[f64], mask: u32, sums: &mut [Partial]) {
    simd::dispatch!(|s| {
        let mut weights = [f64x8::splat(s, 0.0); PARTS];
        for (part, weight) in weights.iter_mut().enumerate() {
            *weight = indicator(s, mask, part);
        }
        accumulate_in(s, tile, origin, weights, sums);
    });
}

/// The dot product of columns `first` and `second` of some tiles.
pub fn dot(tiles: &[Lanes], width: usize, first: usize, second: usize) -> f64 {
    simd::dispatch!(|s| {
        let mut sums = [f64x8::splat(s, 0.0); PARTS];
        for tile in tiles.chunks_exact(width) {
            for (part, sum) in sums.iter_mut().enumerate() {
                *sum = load(s, &tile[first], part).mul_add(load(s, &tile[second], part), *sum);
            }
        }
        ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum()
    })
}

/// Adds `factor` times column `source` to column `target` of some tiles.
pub fn add_multiple(tiles: &mut [Lanes], width: usize, source: usize, factor: f64, target: usize) {
    simd::dispatch!(|s| {
        for tile in tiles.chunks_exact_mut(width) {
            for part in 0..PARTS {
                let sum =
                    load(s, &tile[source], part).mul_add(factor, load(s, &tile[target], part));
                store(sum, &mut tile[target], part);
            }
        }
    });
}

/// `exp(-x)` for `x >= 0` to a relative 1e-5, and exactly zero from 30 on.
#[inline(always)]
fn decay<S: Simd>(s: S, x: f64x8<S>) -> f64x8<S> {
    // The Taylor series of exp(-x / 128), squared seven times.
    let small = x.min(30.0) * (-1.0 / 128.0);
    let mut power = f64x8::splat(s, 1.0 / 720.0);
    for factor in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        power = power.mul_add(small, factor);
    }
    for _ in 0..7 {
        power *= power;
    }
    x.simd_lt(30.0).select(power, f64x8::splat(s, 0.0))
}

/// Turns each `costs[k] + offsets[k]`, a negative log density, into its share of the row's total
/// density; lanes outside `mask` get zeros. Returns each row's least such sum.
pub fn share_out(costs: &mut [Lanes], offsets: &[f64], mask: u32) -> Lanes {
    simd::dispatch!(|s| {
        let mut least = Lanes::default();
        for part in 0..PARTS {
            let mut best = f64x8::splat(s, f64::MAX);
            for (cost, &offset) in costs.iter().zip(offsets) {
                best = best.min(load(s, cost, part) + offset);
            }
            let mut total = f64x8::splat(s, 0.0);
            for (cost, &offset) in costs.iter_mut().zip(offsets) {
                let share = decay(s, load(s, cost, part) + offset - best);
                store(share, cost, part);
                total += share;
            }
            let filled = indicator(s, mask, part);
            let scale = filled / total;
            for cost in costs.iter_mut() {
                store(load(s, cost, part) * scale, cost, part);
            }
            store(best * filled, &mut least, part);
        }
        least
    })
}
