//! Sums over the rows of one batch, by cell. A row whose cell is past the last counts nowhere.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};
use foldhash::HashMap;

use crate::simd;

/// The sums of `w`, `w u`, `w v`, `w u²`, `w v²`, `w u v`, `w²` and 1, for weights `w`.
pub const MOMENTS: usize = 8;
/// Those, and the sums of `w² uⁱ vʲ` for each `i + j` from 0 to 4 and each `j` up to that. They
/// give the variance of any statistic of the first ones. The last lane is idle.
pub const SIDE_MOMENTS: usize = 24;

/// Rows that are worked on at once. They stay in the nearest cache for every column and cell.
const BLOCK: usize = 256;
const LANES: usize = 8;

/// Two scores and a weight for each row. A row with NaN for a score does not count.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub scores: [&'a [f64]; 2],
    pub weights: Option<&'a [f64]>,
}

/// Both scores, the weight and 1 for some rows; zeros for a row that does not count, and past the end.
struct Block([[f64; BLOCK]; 4]);

impl Block {
    #[inline(always)]
    fn fill(&mut self, rows: Rows, range: Range<usize>) {
        let [us, vs, weights, ones] = &mut self.0;
        let (first, second) = (&rows.scores[0][range.clone()], &rows.scores[1][range.clone()]);
        for row in 0..first.len().min(second.len()).min(BLOCK) {
            let counts = !(first[row].is_nan() | second[row].is_nan());
            us[row] = if counts { first[row] } else { 0.0 };
            vs[row] = if counts { second[row] } else { 0.0 };
            ones[row] = if counts { 1.0 } else { 0.0 };
        }
        ones[range.len()..].fill(0.0);
        *weights = *ones;
        if let Some(given) = rows.weights {
            for (weight, given) in weights.iter_mut().zip(&given[range]) {
                *weight *= given;
            }
        }
    }
}

/// Adds each row's moments to its cell in every histogram.
pub fn add_moments(rows: Rows, histograms: &mut [(&[u16], &mut [[f64; MOMENTS]])]) {
    simd::dispatch!(|s| add_moments_in(s, rows, histograms));
}

#[inline(always)]
fn add_moments_in<S: Simd>(s: S, rows: Rows, histograms: &mut [(&[u16], &mut [[f64; MOMENTS]])]) {
    let (count, mut block) = (rows.scores[0].len(), Block([[0.0; BLOCK]; 4]));
    let mut terms = [f64x8::splat(s, 0.0); BLOCK];
    for start in (0..count).step_by(BLOCK) {
        let end = count.min(start + BLOCK);
        block.fill(rows, start..end);
        let [us, vs, weights, ones] = &block.0;
        for row in 0..BLOCK {
            let (u, v, w) = (us[row], vs[row], weights[row]);
            let (wu, wv) = (w * u, w * v);
            terms[row] =
                f64x8::from_slice(s, &[w, wu, wv, wu * u, wv * v, wu * v, w * w, ones[row]]);
        }
        for (cells, sums) in histograms.iter_mut() {
            let sums = &mut **sums;
            for (&cell, &terms) in cells[start..end].iter().zip(&terms) {
                if let Some(sums) = sums.get_mut(usize::from(cell)) {
                    (f64x8::from_slice(s, sums) + terms).store_slice(sums);
                }
            }
        }
    }
}

/// Adds each row's moments to one of at most 31 cells. The scores are measured from that cell's origin,
/// as the powers of distant ones would lose their digits.
pub fn add_sides(
    rows: Rows,
    cells: &[u16],
    origins: &[[f64; 2]],
    sums: &mut [[f64; SIDE_MOMENTS]],
) {
    simd::dispatch!(|s| add_sides_in(s, rows, cells, origins, sums));
}

/// Each row is a lane. The cells take turns, with no weight for the rows of the others.
#[inline(always)]
fn add_sides_in<S: Simd>(
    s: S,
    rows: Rows,
    cells: &[u16],
    origins: &[[f64; 2]],
    sums: &mut [[f64; SIDE_MOMENTS]],
) {
    let (zero, mut block) = (f64x8::splat(s, 0.0), Block([[0.0; BLOCK]; 4]));
    let (mut totals, mut members) = (vec![[zero; SIDE_MOMENTS]; origins.len()], [0.0; BLOCK]);
    for (start, cells) in (0..).step_by(BLOCK).zip(cells.chunks(BLOCK)) {
        block.fill(rows, start..start + cells.len());
        let [us, vs, weights, ones] = &block.0;
        let mut present = 0u32;
        for &cell in cells {
            present |= 1 << cell.min(31);
        }
        for (cell, (origin, total)) in (0..31).zip(origins.iter().zip(&mut totals)) {
            if present >> cell & 1 == 0 {
                continue;
            }
            for (member, &own) in members.iter_mut().zip(cells) {
                *member = if own == cell { 1.0 } else { 0.0 };
            }
            let mut own = *total;
            for row in (0..BLOCK).step_by(LANES) {
                let one = f64x8::from_slice(s, &members[row..row + LANES])
                    * f64x8::from_slice(s, &ones[row..row + LANES]);
                let w = f64x8::from_slice(s, &weights[row..row + LANES]) * one;
                let u = f64x8::from_slice(s, &us[row..row + LANES]) - origin[0];
                let v = f64x8::from_slice(s, &vs[row..row + LANES]) - origin[1];
                let (wu, wv) = (w * u, w * v);
                let (uu, uv, vv) = (wu * u, wu * v, wv * v);
                let terms = [
                    [w, wu, wv, uu, vv, uv, w * w, one],
                    [w * w, w * wu, w * wv, w * uu, w * uv, w * vv, wu * uu, wu * uv],
                    [wu * vv, wv * vv, uu * uu, uu * uv, uu * vv, uv * vv, vv * vv, zero],
                ];
                for term in 0..SIDE_MOMENTS {
                    own[term] += terms[term / LANES][term % LANES];
                }
            }
            *total = own;
        }
    }
    for (sum, lanes) in sums.as_flattened_mut().iter_mut().zip(totals.as_flattened()) {
        *sum += lanes.as_slice().iter().sum::<f64>();
    }
}

/// Adds each row's weight to a contingency table of this `width`, and its square to a second one.
pub fn add_pairs(
    [first, second]: [&[u16]; 2],
    weights: Option<&[f64]>,
    width: usize,
    tables: &mut [f64],
) {
    let size = tables.len() / (1 + usize::from(weights.is_some()));
    let (sums, squares) = tables.split_at_mut(size);
    for (row, (&a, &b)) in first.iter().zip(second).enumerate() {
        let cell = usize::from(a) * width + usize::from(b);
        if usize::from(b) < width && cell < size {
            sums[cell] += weights.map_or(1.0, |weights| weights[row]);
            if let Some(weights) = weights {
                squares[cell] += weights[row] * weights[row];
            }
        }
    }
}

/// The number from 0 up to 1 that each row draws: the output of SplitMix64 (Steele, Lea and Flood
/// 2014) at its position, so that it does not depend on how the table is split.
pub fn draws(positions: &[u64], seed: u64) -> Vec<f64> {
    #[inline(always)]
    fn mix(z: u64) -> u64 {
        let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }
    let (start, mut draws) = (mix(seed), vec![0.0; positions.len()]);
    simd::dispatch!(|_| for (draw, position) in draws.iter_mut().zip(positions) {
        let step = position.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        *draw = f64::from_bits(1f64.to_bits() | mix(start.wrapping_add(step)) >> 12) - 1.0;
    });
    draws
}

/// For each of `hashes`, its place among the `known` ones, or else their number.
pub fn places(hashes: &[u64], known: &[u64]) -> Vec<u16> {
    let places: HashMap<u64, u16> = known.iter().copied().zip(0..).collect();
    hashes.iter().map(|hash| places.get(hash).copied().unwrap_or(known.len() as u16)).collect()
}
