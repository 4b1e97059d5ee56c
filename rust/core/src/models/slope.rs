//! An unusual slope of one target on another (Leman, Feelders and Knobbe 2008).

use super::contrast::{Contrast, Spread};
use super::moments::{Moments, Side};
use super::{Closeness, Fit, Model, Score, Targets, Traits, Variety};
use crate::search::{Cover, Parent, Split};
use crate::{Job, Result};

/// An unexplained share of the variance below this is rounding.
pub const EXACT_FIT: f64 = 1e-12;

pub struct Slope {
    moments: Moments,
    /// The whole table's ratio of spreads: the unit in which slopes are compared.
    unit: f64,
}

impl Slope {
    pub fn new(targets: &Targets) -> Self {
        let moments = Moments::new(targets);
        let whole = moments.side(&moments.everything());
        Self { unit: whole.spreads[1] / whole.spreads[0], moments }
    }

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

impl Model for Slope {
    fn traits(&self) -> Traits {
        Traits::ADDITIVE
    }

    fn score(&self, parent: &Parent, splits: &[&Split], job: &Job) -> Result<Vec<Score>> {
        self.moments.each_cut(parent, splits, job, |inside, rest| self.compare(inside, rest))
    }

    fn fit(&self, cover: &Cover, job: &Job) -> Result<Fit> {
        let covers = [cover, &cover.complement(), &self.moments.everything()];
        let sides = job.map(3, |i| Ok(self.moments.side(covers[i])))?;
        let lines = [0, 1, 2].map(|i| self.line(&sides[i]));
        let spreads = job.map(3, |i| {
            Ok(Spread::jackknife(&self.changes(covers[i], &sides[i])).at_least(lines[i].1))
        })?;
        let [inside, rest, whole] = [0, 1, 2].map(|i| spreads[i]);
        let difference = lines[0].0 - lines[1].0;
        let pooled = whole.pooled(covers[0].size(), covers[1].size());
        let Contrast { p_value, margin } = Contrast::of(difference, [inside, rest], pooled);
        let score = self.compare(&sides[0], &sides[1]);
        let slope = |i: usize| lines[i].0 * self.unit;
        let mean =
            |i: usize, target: usize| self.moments.centres()[target] + sides[i].offsets[target];
        let numbers = [
            ("slope", slope(0)),
            ("slope_complement", slope(1)),
            ("intercept", mean(0, 1) - slope(0) * mean(0, 0)),
            ("intercept_complement", mean(1, 1) - slope(1) * mean(1, 0)),
            ("z", score.strength),
        ];
        let interval = ((difference - margin) * self.unit, (difference + margin) * self.unit);
        Ok(Fit::of_numbers(score.score, &numbers, p_value, Some(interval)))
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
