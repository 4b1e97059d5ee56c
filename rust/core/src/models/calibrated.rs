//! Models for which no formula gives the spread of a score: the dependence measures, and a
//! caller's own function. Random splits of the table show what chance gives at each size.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::contrast::chi_squared_tail;
use super::{Fit, Function, Model, Score, Spec, Targets, Traits, variety};
use crate::measures::{Measure, Method, correlate};
use crate::search::{Cover, Parent, Split};
use crate::{Error, Job, Result};

/// Random splits at each size.
const DRAWS: usize = 48;
/// The fewest rows on a side for which chance is measured.
const FEWEST: usize = 8;
/// The quadratic measures report their values from at most this many rows of a side.
const MOST_QUADRATIC_ROWS: usize = 5000;

enum Statistic {
    /// The subgroup's dependence less the reference's.
    Dependence(Method),
    Function(Function),
}

/// What random subgroups of one size give.
struct Chance {
    log_odds: f64,
    mean: f64,
    log_spread: f64,
}

pub struct Calibrated {
    statistic: Statistic,
    against_all: bool,
    targets: Targets,
    /// The rows on which candidates are scored.
    sample: Cover,
    chance: Vec<Chance>,
}

/// Each candidate costs a whole computation of the measure, so a large table is sampled.
pub fn dependence(method: Method, targets: &Targets, spec: &Spec, job: &Job) -> Result<Calibrated> {
    let most_rows = match method {
        Method::Mic | Method::Hsic | Method::Rdc => 1000,
        _ => 5000,
    };
    Calibrated::new(Statistic::Dependence(method), most_rows, targets, spec, job)
}

pub fn function(targets: &Targets, spec: &Spec, job: &Job) -> Result<Calibrated> {
    let function =
        spec.function.clone().ok_or_else(|| Error::Invalid("No function was given.".into()))?;
    Calibrated::new(Statistic::Function(function), usize::MAX, targets, spec, job)
}

/// `count` of `rows`, at random.
fn draw(mut rows: Vec<u32>, count: usize, table_rows: usize, seed: u64) -> Cover {
    let mut words = vec![0; table_rows.div_ceil(64)];
    for &mut row in rows.partial_shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed), count).0 {
        words[row as usize / 64] |= 1 << (row % 64);
    }
    Cover::from_words(words, table_rows)
}

fn log_odds(size: usize, rows: usize) -> f64 {
    (size as f64 / (rows - size) as f64).ln()
}

impl Calibrated {
    fn new(
        statistic: Statistic,
        most_rows: usize,
        targets: &Targets,
        spec: &Spec,
        job: &Job,
    ) -> Result<Self> {
        let table_rows = targets[0].len();
        let rows = table_rows.min(most_rows);
        let sample = draw(Cover::all(table_rows).rows(), rows, table_rows, spec.seed);
        let mut model = Self {
            statistic,
            against_all: spec.against_all,
            targets: targets.clone(),
            sample,
            chance: Vec::new(),
        };
        let small = std::iter::successors(Some(FEWEST), |size| Some(size * 2))
            .take_while(|size| 3 * size < rows);
        let mut sizes: Vec<usize> =
            small.flat_map(|size| [size, rows - size]).chain([rows / 2]).collect();
        sizes.sort_unstable();
        let sampled = model.sample.rows();
        let values = job.map(sizes.len() * DRAWS, |index| {
            let seed = spec.seed.wrapping_add(1 + index as u64);
            Ok(model
                .measure(
                    &draw(sampled.clone(), sizes[index / DRAWS], table_rows, seed),
                    &job.task(),
                )?
                .0)
        })?;
        for (&size, values) in sizes.iter().zip(values.chunks(DRAWS)) {
            let values: Vec<f64> =
                values.iter().copied().filter(|value| value.is_finite()).collect();
            let count = values.len() as f64;
            let mean = values.iter().sum::<f64>() / count;
            let variance =
                values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
            if values.len() >= DRAWS / 4 && variance > 1e-24 * mean * mean {
                model.chance.push(Chance {
                    log_odds: log_odds(size, rows),
                    mean,
                    log_spread: variance.ln() / 2.0,
                });
            }
        }
        Ok(model)
    }

    fn columns(&self, cover: &Cover) -> Vec<Vec<f64>> {
        self.targets.iter().map(|column| cover.gather(column)).collect()
    }

    fn dependence(&self, method: Method, cover: &Cover, job: &Job) -> Result<f64> {
        let columns = self.columns(cover);
        correlate(method, &columns[0], &columns[1], job)
    }

    /// The statistic of some rows of the sample, and their own dependence.
    fn measure(&self, inside: &Cover, job: &Job) -> Result<(f64, f64)> {
        let reference = if self.against_all {
            self.sample.clone()
        } else {
            self.sample.and(&inside.complement())
        };
        match &self.statistic {
            Statistic::Dependence(method) => {
                let own = self.dependence(*method, inside, job)?;
                Ok((own - self.dependence(*method, &reference, job)?, own))
            }
            Statistic::Function(function) => {
                Ok((function(self.columns(inside), self.columns(&reference))?, f64::NAN))
            }
        }
    }

    /// How many standard deviations `value` lies from what chance gives at this size.
    fn standardise(&self, value: f64, size: usize) -> f64 {
        let at = log_odds(size, self.sample.size());
        let upper = self.chance.partition_point(|chance| chance.log_odds < at);
        let Some(high) = self.chance.get(upper).or(self.chance.last()) else { return f64::NAN };
        let low = &self.chance[upper.saturating_sub(1)];
        let share = if high.log_odds > low.log_odds {
            (at - low.log_odds) / (high.log_odds - low.log_odds)
        } else {
            0.0
        };
        let between = |low: f64, high: f64| low + share * (high - low);
        (value - between(low.mean, high.mean)) / between(low.log_spread, high.log_spread).exp()
    }

    fn score_of(&self, cover: &Cover, job: &Job) -> Result<Score> {
        let inside = cover.and(&self.sample);
        let fewest = inside.size().min(self.sample.size() - inside.size());
        let own_function = matches!(self.statistic, Statistic::Function(_));
        if fewest < if own_function { 1 } else { FEWEST } {
            return Ok(Score::UNDEFINED);
        }
        let (value, own) = self.measure(&inside, job)?;
        let z = self.standardise(value, inside.size());
        Ok(if own_function {
            // Only a high score is evidence. Where chance gives no spread, the score must serve.
            let strength = if self.chance.is_empty() { value } else { z }.max(0.0);
            Score { score: value, strength, ..Score::UNDEFINED }
        } else {
            Score::of_z(z, own)
        })
    }
}

impl Model for Calibrated {
    fn traits(&self) -> Traits {
        let rows = self.sample.size() as f64;
        let (signed, nanos_per_candidate) = match self.statistic {
            Statistic::Dependence(method) => {
                (true, 1e4 + 20.0 * rows + Measure::from(method).nanos(self.sample.size()))
            }
            Statistic::Function(_) => (false, 5e4 + 20.0 * rows),
        };
        Traits {
            signed,
            scored_by_strength: signed,
            nanos_per_candidate,
            nanos_per_row: 1.0,
            nanos_per_table_row: 0.1,
        }
    }

    fn score(&self, parent: &Parent, splits: &[&Split], job: &Job) -> Result<Vec<Score>> {
        let cuts: Vec<_> = splits
            .iter()
            .flat_map(|split| split.cuts.iter().map(move |cut| (split, cut)))
            .collect();
        job.map(cuts.len(), |i| self.score_of(&cuts[i].0.cover(parent, cuts[i].1), &job.task()))
    }

    fn fit(&self, cover: &Cover, job: &Job) -> Result<Fit> {
        let score = self.score_of(cover, job)?;
        // No quadratic form in normal variables has a heavier tail than one square (Székely and
        // Bakirov 2003), and under independence the measures tend to such forms.
        let p_value = chi_squared_tail(1.0 + std::f64::consts::SQRT_2 * score.strength.abs(), 1);
        let p_value = if self.chance.is_empty() {
            f64::NAN
        } else {
            p_value.max(super::contrast::two_sided(score.strength))
        };
        let Statistic::Dependence(method) = self.statistic else {
            return Ok(Fit::of_numbers(score.score, &[], p_value, None));
        };
        let rows = cover.table_rows();
        let value = |side: &Cover| match method {
            Method::Mic | Method::Hsic => {
                self.dependence(method, &draw(side.rows(), MOST_QUADRATIC_ROWS, rows, 0), job)
            }
            _ => self.dependence(method, side, job),
        };
        let reference = if self.against_all {
            ("corr_all", value(&Cover::all(rows))?)
        } else {
            ("corr_complement", value(&cover.complement())?)
        };
        Ok(Fit::of_numbers(
            score.score,
            &[("corr", value(cover)?), reference, ("z", score.strength)],
            p_value,
            None,
        ))
    }

    fn admits(&self, cover: &Cover, variety: usize) -> bool {
        matches!(self.statistic, Statistic::Function(_))
            || variety::on_both_sides(&self.targets, cover, variety)
    }
}
