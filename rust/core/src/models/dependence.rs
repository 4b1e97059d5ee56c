//! Any correlation measure without a kernel of its own. The score is the subgroup's value less the
//! reference's, in standard deviations of what random subgroups of that size give.
//!
//! Each candidate costs two whole computations of the measure. So a large side is sampled, and
//! where a parent has too many cuts, only those with the most promising [`Cosines`] are measured.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::Deserialize;

use super::kernels::cosines::Cosines;
use super::{Fit, Model, Score, Traits, Variety};
use crate::data::{Cover, Parent, Sample, Split, Targets};
use crate::inference::tails::{chi_squared_tail, two_sided};
use crate::inference::{Estimand, FEWEST, NullCalibration, Statistic, normal_scores};
use crate::measures::{Measure, Method, correlate};
use crate::rank::Levels;
use crate::{Job, Result};

/// The quadratic measures report their values from at most this many rows of a side.
const MOST_QUADRATIC_ROWS: usize = 5000;
/// The estimated work that measuring the cuts of one parent may take, and the fewest to measure.
const NANOS_PER_PARENT: f64 = 2e6;
const SHORTEST_LIST: usize = 8;
/// The cosines of each target: enough for a pattern of two cycles.
const COSINES: usize = 4;
/// Standard deviations that the noise of a sample can account for.
const NOISE: f64 = 4.0;

#[derive(Clone, Deserialize)]
pub struct Dependence {
    pub method: Method,
    /// Compare with the whole table, not with the rest.
    pub against_all: bool,
}

struct Fitted {
    method: Method,
    against_all: bool,
    targets: Targets,
    /// All rows in random order. The sample of a side is its first `most_rows` of them.
    order: Vec<u32>,
    most_rows: usize,
    null: NullCalibration,
    cosines: Cosines,
}

impl Dependence {
    pub(super) fn build(&self, sample: &Sample, job: &Job) -> Result<Box<dyn Model>> {
        let (method, targets) = (self.method, &sample.targets);
        let rows = targets[0].len();
        let mut order = Cover::all(rows).rows();
        order.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(sample.seed));
        let mut model = Fitted {
            method,
            against_all: self.against_all,
            targets: targets.clone(),
            order,
            most_rows: match method {
                Method::Mic => 500,
                Method::Hsic | Method::Rdc => 1000,
                Method::Distance | Method::Hoeffding => 2500,
                _ => 5000,
            },
            null: NullCalibration::default(),
            cosines: Cosines::new(sample, if method.is_signed() { 1 } else { COSINES }, job)?,
        };
        // Once both sides are sampled, more rows change nothing. Random splits are therefore made of
        // the first rows in `order`, numbered by their places there.
        let first = &model.order[..rows.min(4 * model.most_rows)];
        let places = Cover::all(first.len()).rows();
        model.null =
            NullCalibration::of(&places, !self.against_all, sample.seed, job, |chosen, job| {
                let inside = Cover::from_rows(chosen, first.len());
                let reference = model.reference(&inside);
                let [own, other] = [inside, reference].map(|side| {
                    model.of_rows(side.iter().take(model.most_rows).map(|place| first[place]), job)
                });
                Ok(own? - other?)
            })?;
        Ok(Box::new(model))
    }
}

impl Fitted {
    fn sees_fine_patterns(&self) -> bool {
        matches!(self.method, Method::Mic | Method::Xi)
    }

    fn reference(&self, cover: &Cover) -> Cover {
        if self.against_all { Cover::all(cover.table_rows()) } else { cover.complement() }
    }

    fn of_rows(&self, rows: impl Iterator<Item = u32>, job: &Job) -> Result<f64> {
        let (x, y): (Vec<f64>, Vec<f64>) =
            rows.map(|row| (self.targets[0][row as usize], self.targets[1][row as usize])).unzip();
        correlate(self.method, &x, &y, job)
    }

    /// The measure on at most `most` rows of `side`.
    fn of_side(&self, side: &Cover, most: usize, job: &Job) -> Result<f64> {
        if side.size() <= most {
            let columns = side.gather_each(&self.targets);
            return correlate(self.method, &columns[0], &columns[1], job);
        }
        let members = self.order.iter().copied().filter(|&row| side.contains(row as usize));
        self.of_rows(members.take(most), job)
    }

    /// The score, and the standard deviations that the samples themselves show.
    fn score_of(&self, cover: &Cover, job: &Job) -> Result<(Score, f64)> {
        let sizes = [cover.size(), cover.table_rows() - cover.size()];
        if sizes[0].min(sizes[1]) < FEWEST {
            return Ok((Score::UNDEFINED, f64::NAN));
        }
        let own = self.of_side(cover, self.most_rows, job)?;
        let other = self.of_side(&self.reference(cover), self.most_rows, job)?;
        let z = self.null.standardise(own - other, sizes[0], sizes[1]);
        // What is clearly no noise would grow with the rows that the samples leave out. Without
        // that, any large part of a subgroup would score as well as the whole of it.
        let variance = |most: usize| sizes.iter().map(|&n| 1.0 / n.min(most) as f64).sum::<f64>();
        let growth = (variance(self.most_rows) / variance(usize::MAX)).sqrt();
        let doubtful = z.clamp(-NOISE, NOISE);
        Ok((Score::of_z(doubtful + (z - doubtful) * growth, own), z))
    }

    fn nanos_per_cut(&self) -> f64 {
        let rows = self.order.len().min(2 * self.most_rows);
        3e3 + 20.0 * rows as f64 + Measure::from(self.method).nanos(rows)
    }

    fn affordable_cuts(&self) -> usize {
        ((NANOS_PER_PARENT / self.nanos_per_cut()) as usize).max(SHORTEST_LIST)
    }

    /// The places of the cuts to measure: all at the root, and otherwise the most promising.
    fn shortlist(&self, parent: &Parent, splits: &[&Split], job: &Job) -> Result<Vec<usize>> {
        let cuts = Split::cuts_of(splits);
        let mut places: Vec<usize> = (0..cuts.len()).collect();
        if parent.rows.len() < self.order.len() && cuts.len() > self.affordable_cuts() {
            let promise = self.cosines.screen(parent, splits, job)?;
            places.sort_by(|&a, &b| promise[b].total_cmp(&promise[a]));
            // The neighbouring thresholds of one column must not fill the list.
            let mut taken = foldhash::HashMap::<usize, usize>::default();
            let turn = |&place: &usize| {
                let count = taken.entry(cuts[place].0.column).or_default();
                *count += 1;
                ((*count - 1) / 2, place)
            };
            let mut turns: Vec<_> = places.iter().map(turn).collect();
            turns.sort_by_key(|&(turn, _)| turn);
            places = turns[..self.affordable_cuts()].iter().map(|&(_, place)| place).collect();
        }
        Ok(places)
    }

    /// A difference counts only as far as both the measure and the cosines show it.
    fn p_value(&self, cover: &Cover, z: f64, job: &Job) -> Result<f64> {
        if z.is_nan() {
            return Ok(z);
        }
        let mut shape = self.cosines.p_value(cover, false, job)?;
        if self.sees_fine_patterns() {
            // These see finer patterns than the cosines do, so a very large z counts by itself. It is
            // read as a standardised square of a normal variable, whose tail is far heavier.
            let alone = chi_squared_tail(1.0 + std::f64::consts::SQRT_2 * z.abs(), 1);
            shape = (2.0 * shape.min(alone)).min(1.0);
        }
        Ok(if shape.is_nan() { shape } else { shape.max(two_sided(z)) })
    }
}

impl Model for Fitted {
    fn traits(&self) -> Traits {
        const TYPICAL_CUTS: f64 = 64.0;
        let measured = (self.affordable_cuts() as f64 / TYPICAL_CUTS).min(1.0);
        Traits {
            nanos_per_candidate: 6e3 + measured * self.nanos_per_cut(),
            finer_than_estimands: self.sees_fine_patterns(),
            nanos_per_row: 0.5,
            nanos_per_table_row: 0.1,
            ..Traits::ADDITIVE
        }
    }

    fn score(&self, parent: &Parent, splits: &[&Split], job: &Job) -> Result<Vec<Score>> {
        let (cuts, places) = (Split::cuts_of(splits), self.shortlist(parent, splits, job)?);
        let measured = job.map(places.len(), |index| {
            let (split, cut) = cuts[places[index]];
            self.score_of(&split.cover(parent, cut), &job.task())
        })?;
        let mut scores = vec![Score::UNDEFINED; cuts.len()];
        places.iter().zip(measured).for_each(|(&place, (score, _))| scores[place] = score);
        Ok(scores)
    }

    fn fit(&self, cover: &Cover, job: &Job) -> Result<Fit> {
        let (score, z) = self.score_of(cover, job)?;
        let most = if self.method.is_quadratic() { MOST_QUADRATIC_ROWS } else { usize::MAX };
        let (own, other) = (cover, &self.reference(cover));
        let values = [vec![self.of_side(own, most, job)?], vec![self.of_side(other, most, job)?]];
        Ok(Fit { z: score.strength, ..Fit::new(score.score, values, self.p_value(cover, z, job)?) })
    }

    /// The correlation for a measure with a sign, and else the first cosines of the copula.
    fn estimands(&self, job: &Job) -> Result<Vec<Estimand>> {
        let levels = [Levels::of(&self.targets[0], job)?, Levels::of(&self.targets[1], job)?];
        let scores = levels.each_ref().map(normal_scores);
        if self.method.is_signed() {
            return Ok(vec![Estimand::of_pair(Statistic::Correlation, &scores)]);
        }
        let [first, second] = levels.map(|levels| 1..=(levels.distinct() - 1).min(COSINES) as u8);
        let orders = first.flat_map(|j| second.clone().map(move |k| [j, k]));
        Ok(orders.map(|orders| Estimand::of_pair(Statistic::Cosines(orders), &scores)).collect())
    }

    fn separates_effects(&self) -> bool {
        true
    }

    fn admits(&self, cover: &Cover, variety: Variety, _: &Job) -> bool {
        variety.is_in(&self.targets, cover)
    }
}
