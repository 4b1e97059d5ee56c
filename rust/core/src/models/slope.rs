//! An unusual slope of one target on another (Leman, Feelders and Knobbe 2008).

use serde::Deserialize;

use super::kernels::moments::{Moments, Side};
use super::{Closeness, Fit, Model, Score, Traits, Variety};
use crate::data::{Cover, Parent, Sample, Split};
use crate::inference::{Estimand, Estimate, Estimator, Inference, Statistic, standard_scores};
use crate::{Job, Result};

/// An unexplained share of the variance below this is rounding.
pub const EXACT_FIT: f64 = 1e-12;

#[derive(Clone, Deserialize)]
pub struct Slope {}

impl Slope {
    pub(super) fn build(&self, sample: &Sample, _: &Job) -> Result<Box<dyn Model>> {
        let (moments, inference) = (Moments::new(&sample.targets), Inference::new(&sample.design));
        let whole = moments.side(&moments.everything());
        Ok(Box::new(Fitted { unit: whole.spreads[1] / whole.spreads[0], moments, inference }))
    }
}

struct Fitted {
    moments: Moments,
    inference: Inference,
    /// The whole table's ratio of spreads: the unit in which slopes are compared.
    unit: f64,
}

impl Fitted {
    /// A side's slope and its variance, in `unit`s, and how closely it fits.
    fn line(&self, side: &Side) -> (f64, f64, Closeness) {
        let ratio = side.spreads[1] / side.spreads[0] / self.unit;
        let r = if ratio == 0.0 { 0.0 } else { side.correlation(0, 1) };
        let unexplained = 1.0 - r * r;
        let variance = ratio * ratio * unexplained.max(EXACT_FIT) / (side.rows - 2.0);
        (r * ratio, variance, Closeness::of(r, unexplained < EXACT_FIT || ratio == 0.0))
    }

    fn compare(&self, inside: &Side, rest: &Side) -> Score {
        let (a, b) = (self.line(inside), self.line(rest));
        if [a.2, b.2] == [Closeness::Perfect; 2] && (a.0 - b.0).abs() <= 1e-6 * a.0.abs() {
            return Score::UNDEFINED;
        }
        Score {
            closeness: [a.2, b.2],
            ..Score::of_z((a.0 - b.0) / (a.1 + b.1).sqrt(), a.0 * self.unit)
        }
    }

    /// The change in the slope that leaving out each row makes.
    fn changes(&self, cover: &Cover, side: &Side) -> Vec<f64> {
        if side.spreads[1] == 0.0 {
            return vec![0.0; cover.size()];
        }
        let [xs, ys] = [0, 1].map(|target| self.moments.standardised(target, cover, side));
        let (r, ratio) = (side.correlation(0, 1), side.spreads[1] / side.spreads[0] / self.unit);
        let change =
            |(x, y): (&f64, &f64)| ratio * x * (y - r * x) / (side.rows - 1.0 - x * x).max(1e-9);
        xs.iter().zip(&ys).map(change).collect()
    }
}

impl Estimator for Fitted {
    fn estimates(&self, rows: &Cover, _: &Job) -> Result<Vec<Estimate>> {
        let side = self.moments.side(rows);
        let (slope, least_variance, _) = self.line(&side);
        Ok(vec![Estimate { least_variance, ..Estimate::new(slope, self.changes(rows, &side)) }])
    }
}

impl Model for Fitted {
    fn traits(&self) -> Traits {
        Traits::ADDITIVE
    }

    fn score(&self, parent: &Parent, splits: &[&Split], job: &Job) -> Result<Vec<Score>> {
        self.moments.each_cut(parent, splits, job, |inside, rest| self.compare(inside, rest))
    }

    fn fit(&self, cover: &Cover, job: &Job) -> Result<Fit> {
        let contrast = self.inference.contrasts(self, cover, job)?[0];
        let sides = [cover, &cover.complement()].map(|rows| self.moments.side(rows));
        let score = self.compare(&sides[0], &sides[1]);
        let lines = [0, 1].map(|side| {
            let slope = contrast.values[side] * self.unit;
            let mean = |target: usize| self.moments.centres()[target] + sides[side].offsets[target];
            vec![slope, mean(1) - slope * mean(0)]
        });
        Ok(Fit {
            z: score.strength,
            closeness: score.closeness,
            interval: Some(contrast.interval(self.unit)),
            ..Fit::new(score.score, lines, contrast.p_value)
        })
    }

    fn estimands(&self, _: &Job) -> Result<Vec<Estimand>> {
        let scores = [0, 1].map(|target| standard_scores(&self.moments.targets[target]));
        Ok(vec![Estimand::of_pair(Statistic::Slope, &scores)])
    }

    fn separates_effects(&self) -> bool {
        true
    }

    fn admits(&self, cover: &Cover, variety: Variety, _: &Job) -> bool {
        // The response counts too: a run of zeros has the slope 0, with no error at all.
        variety.is_in(&self.moments.targets, cover)
    }

    fn influence(&self, _: &Job) -> Option<Vec<f64>> {
        let everything = self.moments.everything();
        Some(self.changes(&everything, &self.moments.side(&everything)))
    }
}
