//! Subgroups that lie on a line, plane or hyperplane of their own.
//!
//! The flatter a set of rows, the smaller the determinant of its correlation matrix `R`. The score
//! is the gain in Gaussian log-likelihood that is owed to dependence, doubled, when the subgroup and
//! the rest each get their own model: `N ln|R| - n ln|R_G| - (N - n) ln|R_rest|`. A shift or
//! stretch of one column alone gains nothing.

use nalgebra::DMatrix;
use serde::Deserialize;

use super::kernels::moments::{Moments, Side};
use super::{Fit, Model, Score, Traits, Variety};
use crate::data::{Cover, Design, Parent, Sample, Split};
use crate::inference::Contrast;
use crate::inference::tails::bonferroni;
use crate::{Job, Result};

/// Added to every eigenvalue, so that an exact dependency counts as very flat, not infinitely so.
const RIDGE: f64 = 1e-8;

#[derive(Clone, Deserialize)]
pub struct Hyperplane {}

impl Hyperplane {
    pub(super) fn build(&self, sample: &Sample, _: &Job) -> Result<Box<dyn Model>> {
        let (moments, design) = (Moments::new(&sample.targets), sample.design.clone());
        let whole = moments.side(&moments.everything());
        Ok(Box::new(Fitted { whole_term: term(&whole), whole, moments, design }))
    }
}

struct Fitted {
    design: Design,
    moments: Moments,
    whole: Side,
    whole_term: f64,
}

/// The correlation matrix, in which a constant target is unrelated to the others.
fn ridged(side: &Side) -> DMatrix<f64> {
    let count = side.spreads.len();
    side.matrix(count).map(|r| if r.is_nan() { 0.0 } else { r })
        + DMatrix::identity(count, count) * RIDGE
}

fn term(side: &Side) -> f64 {
    let enough = side.rows > 2.0 * side.spreads.len() as f64;
    ridged(side)
        .cholesky()
        .filter(|_| enough)
        .map_or(f64::NAN, |factor| side.rows * factor.ln_determinant())
}

impl Fitted {
    fn compare(&self, inside: &Side, rest: &Side) -> Score {
        let count = self.whole.spreads.len();
        let gain = self.whole_term - term(inside) - term(rest);
        Score::of_chi_squared(gain, gain, count * (count - 1) / 2)
    }

    /// Two hyperplanes differ in a correlation, or in the rows' mean height over one of them.
    fn p_value(&self, covers: [&Cover; 2], sides: &[Side; 2], job: &Job) -> Result<f64> {
        let count = self.whole.spreads.len();
        let columns = |cover, side| {
            (0..count).map(|t| self.moments.standardised(t, cover, side)).collect::<Vec<_>>()
        };
        let pairs: Vec<_> = (1..count).flat_map(|i| (0..i).map(move |j| (i, j))).collect();
        let mut p_values = self.moments.correlation_tests(covers, &pairs, &self.design, job)?;
        let shared = covers.map(|cover| columns(cover, &self.whole));
        for side in sides {
            let eigen = ridged(side).symmetric_eigen();
            let normal = eigen.eigenvectors.column(eigen.eigenvalues.imin());
            let weight = |t: usize| normal[t] * self.whole.spreads[t] / side.spreads[t];
            let heights = shared.each_ref().map(|columns| {
                let height = |row: usize| (0..count).map(|t| weight(t) * columns[t][row]).sum();
                (0..columns[0].len()).map(height).collect::<Vec<f64>>()
            });
            p_values.push(Contrast::of_means(heights, covers, &self.design).p_value);
        }
        Ok(bonferroni(&p_values))
    }
}

impl Model for Fitted {
    fn traits(&self) -> Traits {
        let count = self.whole.spreads.len() as f64;
        let nanos_per_candidate = 1000.0 + count.powi(3);
        Traits {
            signed: false,
            nanos_per_candidate,
            nanos_per_row: 0.02 * count * count,
            ..Traits::ADDITIVE
        }
    }

    fn score(&self, parent: &Parent, splits: &[&Split], job: &Job) -> Result<Vec<Score>> {
        self.moments.each_cut(parent, splits, job, |inside, rest| self.compare(inside, rest))
    }

    fn fit(&self, cover: &Cover, job: &Job) -> Result<Fit> {
        let covers = [cover, &cover.complement()];
        let sides = covers.map(|cover| self.moments.side(cover));
        let score = self.compare(&sides[0], &sides[1]).score;
        let thickness =
            |side: &Side| (ridged(side).symmetric_eigenvalues().min() - RIDGE).max(0.0).sqrt();
        let p_value = if score.is_nan() { score } else { self.p_value(covers, &sides, job)? };
        Ok(Fit::new(score, sides.map(|side| vec![thickness(&side)]), p_value))
    }

    fn admits(&self, cover: &Cover, variety: Variety, _: &Job) -> bool {
        // A constant column is an equation of its own; only a nearly constant one misleads.
        self.moments.targets.chunks(1).all(|column| {
            variety.is_in(column, cover) || !Variety::NOT_CONSTANT.is_in(column, cover)
        })
    }
}
