//! Weighted least squares by Gram-Schmidt, one column at a time.
//!
//! Normal equations would lose half the digits, and a duration can be a billionth of a timestamp.

use super::block::Block;
use crate::simd::{dot, sum_pairs};

/// A column with less of its sum of squares left than this lies in the span of the chosen ones.
const COLLINEAR: f64 = 1e-13;

pub struct Fit {
    pub columns: Vec<usize>,
    pub slopes: Vec<f64>,
    pub residuals: Vec<f64>,
}

pub struct Regression<'a> {
    block: &'a Block,
    weights: &'a [f64],
    /// Orthonormal under the weights, each beside its product with them. The first is constant.
    basis: Vec<(Vec<f64>, Vec<f64>)>,
    columns: Vec<usize>,
    /// For each basis vector past the first, its coefficients on the columns up to its own.
    inverse: Vec<Vec<f64>>,
    slopes: Vec<f64>,
    residuals: Vec<f64>,
}

fn subtract(from: &mut [f64], factor: f64, other: &[f64]) {
    from.iter_mut().zip(other).for_each(|(a, b)| *a -= factor * b);
}

impl<'a> Regression<'a> {
    pub fn new(block: &'a Block, target: usize, weights: &'a [f64]) -> Self {
        let residuals = block.column(target).values.clone();
        let (basis, columns, inverse, slopes) = (vec![], vec![], vec![], vec![]);
        let mut new = Self { block, weights, basis, columns, inverse, slopes, residuals };
        let ones = vec![1.0; weights.len()];
        let length = new.squares(&ones).sqrt();
        new.extend(ones, length);
        new
    }

    fn squares(&self, values: &[f64]) -> f64 {
        sum_pairs(self.weights, values, |weight, value| weight * value * value)
    }

    /// Adds a vector that is orthogonal to the basis, and returns the target's coordinate on it.
    fn extend(&mut self, mut vector: Vec<f64>, length: f64) -> f64 {
        let factor = length.recip();
        vector.iter_mut().for_each(|value| *value *= factor);
        let weighted: Vec<f64> = vector.iter().zip(self.weights).map(|(v, w)| v * w).collect();
        let coordinate = dot(&weighted, &self.residuals);
        subtract(&mut self.residuals, coordinate, &vector);
        self.basis.push((vector, weighted));
        coordinate
    }

    /// Adds a column and returns the target's new coordinate, unless the column is collinear.
    fn add(&mut self, column: usize) -> Option<f64> {
        let mut vector = self.block.column(column).values.clone();
        let whole = self.squares(&vector);
        let mut recipe = vec![0.0; self.columns.len()];
        for (place, (unit, weighted)) in self.basis.iter().enumerate() {
            let along = dot(weighted, &vector);
            subtract(&mut vector, along, unit);
            if place > 0 {
                subtract(&mut recipe, along, &self.inverse[place - 1]);
            }
        }
        let left = self.squares(&vector);
        // This sum is made afresh, so it is good to more digits than those that the pool updates.
        if left <= COLLINEAR * COLLINEAR.sqrt() * whole || !left.is_normal() {
            return None;
        }
        recipe.push(1.0);
        recipe.iter_mut().for_each(|value| *value /= left.sqrt());
        let coordinate = self.extend(vector, left.sqrt());
        self.slopes.push(0.0);
        subtract(&mut self.slopes, -coordinate, &recipe);
        self.inverse.push(recipe);
        self.columns.push(column);
        Some(coordinate)
    }

    pub fn fit(mut self, columns: &[usize]) -> Fit {
        for &column in columns {
            self.add(column);
        }
        Fit { columns: self.columns, slopes: self.slopes, residuals: self.residuals }
    }

    /// At most `most` columns of `pool` that each explain more than chance would, in their order.
    /// The first are `start`, and then `on_trust` more are tried whatever they gain.
    pub fn select(
        mut self,
        pool: &[usize],
        start: &[usize],
        most: usize,
        on_trust: usize,
        rows: usize,
    ) -> Vec<usize> {
        let block = self.block;
        let values = |place: usize| &block.column(pool[place]).values[..];
        let whole: Vec<f64> = (0..pool.len()).map(|place| self.squares(values(place))).collect();
        let weighted: Vec<f64> =
            self.residuals.iter().zip(self.weights).map(|(r, w)| r * w).collect();
        let mut products: Vec<f64> =
            (0..pool.len()).map(|place| dot(&weighted, values(place))).collect();
        let mut left = whole.clone();
        let floor = 1e-24 * self.squares(&self.residuals);
        // The largest F statistic among columns of noise is near 2 ln(columns).
        let chance = 2.0 * (pool.len() as f64).ln() + 2.0;
        let needed = |this: &Self| {
            let free = rows.saturating_sub(this.columns.len() + 1).max(1);
            chance * this.squares(&this.residuals).max(floor) / free as f64
        };
        let mut coordinate = Some(0.0);
        let mut forced = start.iter().filter_map(|column| pool.binary_search(column).ok());
        while self.columns.len() < most {
            if let (Some(coordinate), Some((_, newest))) = (coordinate, self.basis.last()) {
                for place in 0..pool.len() {
                    let along = dot(newest, values(place));
                    left[place] -= along * along;
                    products[place] -= along * coordinate;
                }
            }
            let best = || {
                let open = (0..pool.len()).filter(|&place| left[place] > COLLINEAR * whole[place]);
                let (place, gain) = open
                    .map(|place| (place, products[place].powi(2) / left[place]))
                    .reduce(|best, next| if next.1 > best.1 { next } else { best })?;
                (self.columns.len() < start.len() + on_trust || gain >= needed(&self))
                    .then_some(place)
            };
            let Some(place) = forced.next().or_else(best) else { break };
            left[place] = 0.0;
            coordinate = self.add(pool[place]);
        }
        let needed = needed(&self);
        self.eliminate(needed)
    }

    /// The columns that remain when the weakest is dropped for as long as it gains under `needed`.
    fn eliminate(mut self, needed: f64) -> Vec<usize> {
        // Row j of the inverse factor has the squared length of slope j's variance.
        let count = self.columns.len();
        let row = |j: usize| self.inverse.iter().map(|of| of.get(j).map_or(0.0, |&v| v)).collect();
        let mut rows: Vec<Vec<f64>> = (0..count).map(row).collect();
        loop {
            let gains =
                rows.iter().zip(&self.slopes).map(|(row, slope)| slope * slope / dot(row, row));
            let weakest = gains.enumerate().min_by(|a, b| a.1.total_cmp(&b.1));
            let Some((place, _)) = weakest.filter(|&(_, gain)| gain < needed) else { break };
            let (gone, slope) = (rows.remove(place), self.slopes.remove(place));
            self.columns.remove(place);
            for (row, other) in rows.iter_mut().zip(&mut self.slopes) {
                let share = dot(row, &gone) / dot(&gone, &gone);
                *other -= share * slope;
                subtract(row, share, &gone);
            }
        }
        self.columns.sort_unstable();
        self.columns
    }
}
