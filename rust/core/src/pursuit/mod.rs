//! Proposals for identities: each column as a sparse sum of the others that fits most rows closely.
//!
//! This is orthogonal least squares (forward selection, then backward elimination) inside
//! iteratively reweighted least squares with Cauchy weights. A missing or wild cell is filled in,
//! and adds its variance to its row, so a row counts for every sum that does not need that cell.

mod block;
mod regression;
#[cfg(test)]
mod tests;

use crate::{Job, Result};
use block::Block;

use crate::rank::quantile;
use regression::{Fit, Regression};

/// The columns among which sums are sought.
pub struct Features<'a> {
    /// One slice a column, with NaN for a missing value.
    pub columns: Vec<&'a [f64]>,
    /// How far rounding may have moved a typical value of each column.
    pub noise: &'a [f64],
    /// For a feature made of two columns, those two: it explains neither. Otherwise itself twice.
    pub parents: &'a [[usize; 2]],
    /// The columns to explain.
    pub targets: &'a [usize],
    pub most_terms: usize,
}

/// `target` is about a constant plus the sum of `terms`, each a column with its coefficient.
#[derive(Debug)]
pub struct Proposal {
    pub block: usize,
    pub target: usize,
    pub terms: Vec<(usize, f64)>,
}

/// Selections of terms, and refits after each. A sum with rare terms and gaps needs up to five.
const ROUNDS: usize = 8;
const REFITS: usize = 3;
/// A round that leaves more of the residuals' scale than this is the last.
const STALLED: f64 = 0.8;
/// The same for a refit.
const SETTLED: f64 = 0.9;
/// The scale of the residuals before any fit is 1, give or take the sample.
const UNFITTED: f64 = 1.15;
/// The Cauchy weight halves at this many median residuals: two standard deviations.
const CAUCHY: f64 = 3.0;
/// The share of the rows that a proposal must fit. Judging it is left to the caller.
const MOST_ROWS: f64 = 0.75;
/// Residuals past this share of the target's spread are a trend, however coarse the rounding.
const LOOSEST: f64 = 0.2;
/// Residuals below this share of the target's spread are the error of the arithmetic.
const EXACT: f64 = 1e-11;

/// The proposals for each set of rows in `blocks`.
pub fn propose(features: &Features, blocks: &[&[u32]], job: &Job) -> Result<Vec<Proposal>> {
    let found = job.map(blocks.len(), |number| {
        let block = Block::new(&features.columns, blocks[number]);
        job.map(features.targets.len(), |place| {
            let target = features.targets[place];
            let terms = Pursuit::new(&block, features, target).and_then(Pursuit::run);
            Ok(terms.map(|terms| Proposal { block: number, target, terms }))
        })
    })?;
    Ok(found.into_iter().flatten().flatten().collect())
}

struct Pursuit<'a> {
    block: &'a Block,
    features: &'a Features<'a>,
    target: usize,
    /// The rows in which the target is known.
    known: Vec<usize>,
    weights: Vec<f64>,
    /// The rows that have the cells which the current fit needs most.
    complete: Vec<usize>,
}

impl<'a> Pursuit<'a> {
    fn new(block: &'a Block, features: &'a Features, target: usize) -> Option<Self> {
        let column = block.columns[target].as_ref()?;
        let mut weights: Vec<f64> = column.values.iter().map(|y| 1.0 / (9.0 + y * y)).collect();
        for &row in &column.unknown {
            weights[row] = 0.0;
        }
        let known: Vec<usize> = (0..weights.len()).filter(|&row| weights[row] > 0.0).collect();
        (known.len() >= 4).then(|| Self {
            block,
            features,
            target,
            known,
            weights,
            complete: vec![],
        })
    }

    fn run(mut self) -> Option<Vec<(usize, f64)>> {
        let block = self.block;
        let pool: Vec<usize> = (0..block.columns.len())
            .filter(|&j| block.columns[j].is_some())
            .filter(|&j| !self.features.parents[j].contains(&self.target))
            .collect();
        let rows = self.known.len();
        // Half of the rows stay free, or the weights would settle on any rows that are fitted.
        let most = self.features.most_terms.min((rows / 2).max(2));
        let (mut best, mut scale): (Option<Fit>, f64) = (None, UNFITTED);
        for round in 0..ROUNDS {
            // Each half of a difference explains little alone, and so does each term of a long sum.
            let on_trust = if round == 0 { self.features.most_terms / 3 } else { 2 };
            let start = best.as_ref().map_or(&[][..], |fit| &fit.columns[..]);
            let chosen = Regression::new(block, self.target, &self.weights)
                .select(&pool, start, most, on_trust, rows);
            if chosen.is_empty() {
                break;
            }
            let before = scale;
            let same = best.as_ref().is_some_and(|fit| fit.columns == chosen);
            for _ in 0..REFITS {
                let fit = Regression::new(block, self.target, &self.weights).fit(&chosen);
                let last = std::mem::replace(&mut scale, self.reweigh(&fit));
                best = Some(fit);
                if scale > SETTLED * last {
                    break;
                }
            }
            // A close fit may still lack a rare term, so it goes on until its terms settle.
            if scale > STALLED * before && (same || scale > 0.1 * LOOSEST) {
                break;
            }
        }
        self.accept(&best?)
    }

    /// Sets the weights from the residuals, and returns their scale.
    fn reweigh(&mut self, fit: &Fit) -> f64 {
        let mut doubt = vec![0.0; self.weights.len()];
        for (&j, slope) in fit.columns.iter().zip(&fit.slopes) {
            let column = self.block.column(j);
            for &row in &column.unknown {
                doubt[row] += slope * slope * column.variance;
            }
        }
        let enough = (3 * fit.columns.len() + 6) as f64 / self.known.len() as f64;
        let within = |limit: f64| -> Vec<usize> {
            self.known.iter().copied().filter(|&row| doubt[row] <= limit).collect()
        };
        let mut complete = within(0.0);
        if complete.len() as f64 <= enough.min(0.5) * self.known.len() as f64 {
            let mut doubts: Vec<f64> = self.known.iter().map(|&row| doubt[row]).collect();
            complete = within(quantile(&mut doubts, enough.min(0.5)));
        }
        self.complete = complete;
        let spent = 0.5 * fit.columns.len() as f64 / self.complete.len() as f64;
        let scale = self.residual(fit, 0.5 + spent).max(EXACT);
        let mut width = CAUCHY * scale;
        if scale <= EXACT {
            // The rows that miss keep enough weight to show a further term.
            let sizes = self.complete.iter().map(|&row| fit.residuals[row].abs());
            let mut misses: Vec<f64> = sizes.filter(|&size| size > 1e3 * EXACT).collect();
            width = width.max(1e-4 * quantile(&mut misses, 0.5));
        }
        for &row in &self.known {
            self.weights[row] = 1.0 / (width * width + fit.residuals[row].powi(2) + doubt[row]);
        }
        scale
    }

    /// A quantile of the residuals' sizes. It must also hold where the target is off its median,
    /// or a constant would fit a column that is mostly zero.
    fn residual(&self, fit: &Fit, share: f64) -> f64 {
        let target = &self.block.column(self.target).values;
        let size = |&row: &usize| fit.residuals[row].abs();
        let mut all: Vec<f64> = self.complete.iter().map(size).collect();
        let is_off = |row: &&usize| target[**row] != 0.0;
        let off = || self.complete.iter().filter(is_off).map(size).collect::<Vec<f64>>();
        match self.complete.iter().filter(is_off).count() {
            0 => 1.0,
            count if 10 * count > 9 * all.len() => quantile(&mut all, share),
            _ => quantile(&mut all, share).max(quantile(&mut off(), share)),
        }
    }

    /// The terms in the columns' own units, if rounding could account for the residuals.
    fn accept(&self, fit: &Fit) -> Option<Vec<(usize, f64)>> {
        let spread = self.block.column(self.target).spread;
        let own = |(&j, slope): (&usize, &f64)| (j, slope * spread / self.block.column(j).spread);
        let terms: Vec<(usize, f64)> = fit.columns.iter().zip(&fit.slopes).map(own).collect();
        let noise = self.features.noise;
        let rounding =
            noise[self.target] + terms.iter().map(|&(j, c)| c.abs() * noise[j]).sum::<f64>();
        let limit = (rounding / spread + 1e3 * EXACT).min(LOOSEST);
        (self.residual(fit, MOST_ROWS) <= limit).then_some(terms)
    }
}
