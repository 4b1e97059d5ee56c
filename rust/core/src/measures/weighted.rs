//! Pearson's, Spearman's and Kendall's correlations of weighted rows, with each row's influence.
//! For whole weights they are those of the table with its rows repeated.

use fearless_simd::{f64x8, prelude::*};

use crate::inference::Estimate;
use crate::inference::ratio::leave_one_out;
use crate::rank::Levels;
use crate::simd::{self, dot, sum_pairs};

/// The sum of `values` at each level.
fn by_level(levels: &Levels, values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut sums = vec![0.0; levels.distinct()];
    levels.dense.iter().zip(values).for_each(|(&level, value)| sums[level as usize] += value);
    sums
}

/// For each row, the sum of `values` over the rows below it, and half of that over its ties.
fn cumulated(levels: &Levels, values: impl Iterator<Item = f64>) -> Vec<f64> {
    let (mut sums, mut below) = (by_level(levels, values), 0.0);
    for sum in &mut sums {
        (*sum, below) = (below + *sum / 2.0, below + *sum);
    }
    crate::data::take(&sums, &levels.dense)
}

/// Midranks, from 0 to 1, of rows with these `shares` of the weight.
pub fn ranks(levels: &Levels, shares: &[f64]) -> Vec<f64> {
    cumulated(levels, shares.iter().copied())
}

/// Pearson's r of two columns with a mean of 0.
pub fn pearson(x: &[f64], y: &[f64], shares: &[f64]) -> Estimate {
    let weighted: Vec<f64> = x.iter().zip(shares).map(|(x, share)| x * share).collect();
    let squares = |values| sum_pairs(values, shares, |value, share| value * value * share);
    let sums = [dot(&weighted, y), squares(x), squares(y)];
    drop(weighted);
    let parts = x.iter().zip(y).zip(shares).map(|((x, y), share)| {
        let part = share / (1.0 - share);
        [x * y * part, x * x * part, y * y * part]
    });
    leave_one_out(sums, parts)
}

/// Spearman's rho, from what is left of the [`ranks`] after their mean, or after covariates too.
/// A row also has an influence through the ranks of the others.
pub fn spearman(levels: [&Levels; 2], centred: [&[f64]; 2], shares: &[f64]) -> Estimate {
    let mut estimate = pearson(centred[0], centred[1], shares);
    let spreads = centred.map(|ranks| sum_pairs(ranks, shares, |r, share| r * r * share).sqrt());
    for (own, other) in [(0, 1), (1, 0)] {
        // How rho moves with each row's rank.
        let (a, b) = ((spreads[0] * spreads[1]).recip(), estimate.value / spreads[own].powi(2));
        let rows = centred[own].iter().zip(centred[other]).zip(shares);
        let below = cumulated(levels[own], rows.map(|((own, other), s)| s * (a * other - b * own)));
        let mean = dot(&below, shares);
        for ((influence, below), share) in estimate.influence.iter_mut().zip(below).zip(shares) {
            *influence -= (below - mean) * share / (1.0 - share);
        }
    }
    estimate
}

/// The children of a node of [`Below`]: two vectors of floats.
const FAN: usize = 16;

/// Sums of the weight below any level, in a tree whose nodes hold the sum before each child.
struct Below {
    tiers: Vec<Vec<[f64; FAN]>>,
    at: Vec<f64>,
    total: f64,
}

impl Below {
    fn new(levels: usize) -> Self {
        let parents = |&nodes: &usize| (nodes > 1).then(|| nodes.div_ceil(FAN));
        let sizes = std::iter::successors(Some(levels.div_ceil(FAN)), parents);
        Self {
            tiers: sizes.map(|nodes| vec![[0.0; FAN]; nodes]).collect(),
            at: vec![0.0; levels],
            total: 0.0,
        }
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, s: S, mut level: usize, weight: f64) {
        /// Any `FAN` of these in a row are zeros up to some child, and then ones.
        const STEP: [[f64; FAN]; 2] = [[0.0; FAN], [1.0; FAN]];
        self.at[level] += weight;
        self.total += weight;
        for tier in &mut self.tiers {
            let (node, after) =
                (&mut tier[level / FAN], &STEP.as_flattened()[FAN - 1 - level % FAN..][..FAN]);
            for half in [0..FAN / 2, FAN / 2..FAN] {
                let more = f64x8::from_slice(s, &after[half.clone()]) * weight;
                (f64x8::from_slice(s, &node[half.clone()]) + more).store_slice(&mut node[half]);
            }
            level /= FAN;
        }
    }

    /// The weight below a level, less that above it.
    #[inline(always)]
    fn balance(&self, level: usize) -> f64 {
        let (mut below, mut place) = (0.0, level);
        for tier in &self.tiers {
            below += tier[place / FAN][place % FAN];
            place /= FAN;
        }
        2.0 * below + self.at[level] - self.total
    }
}

/// Kendall's tau-b.
pub fn kendall([x, y]: [&Levels; 2], shares: &[f64]) -> Estimate {
    let (x, y) = if x.distinct() >= y.distinct() { (x, y) } else { (y, x) };
    if y.distinct() < 2 {
        return Estimate::new(f64::NAN, vec![f64::NAN; shares.len()]);
    }
    let mut seen = Below::new(y.distinct());
    // For each row, its balance in y with the rows below it in x, and with those not above it.
    let mut balances = vec![0.0; shares.len()];
    let (order, level) = (x.order(), |row: u32| y.dense[row as usize] as usize);
    simd::dispatch!(|s| for ends in x.starts.windows(2) {
        let tie = &order[ends[0] as usize..ends[1] as usize];
        if let [row] = *tie {
            balances[row as usize] = 2.0 * seen.balance(level(row));
            seen.add(s, level(row), shares[row as usize]);
            continue;
        }
        for &row in tie {
            balances[row as usize] = seen.balance(level(row));
        }
        for &row in tie {
            seen.add(s, level(row), shares[row as usize]);
        }
        for &row in tie {
            balances[row as usize] += seen.balance(level(row));
        }
    });
    let (y_ranks, x_ties) = (ranks(y, shares), by_level(x, shares.iter().copied()));
    let (mut parts, mut sums) = (Vec::with_capacity(shares.len()), [0.0; 3]);
    for (row, share) in shares.iter().enumerate() {
        let surplus = share * (balances[row] - (2.0 * y_ranks[row] - 1.0));
        let apart_in_x = share * (1.0 - x_ties[x.dense[row] as usize]);
        let apart_in_y = share * (1.0 - seen.at[y.dense[row] as usize]);
        parts.push([surplus, apart_in_x, apart_in_y]);
        sums = [sums[0] + surplus / 2.0, sums[1] + apart_in_x / 2.0, sums[2] + apart_in_y / 2.0];
    }
    leave_one_out(sums, parts.into_iter())
}
