//! A model together with what it was built from, so that it can be built again on shuffled rows.

use std::ops::Range;

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{Question, Settings, find};
use crate::data::{Sample, Table};
use crate::models::{Model, Spec};
use crate::{Job, Result};

pub struct Problem {
    spec: Spec,
    pub sample: Sample,
    pub model: Box<dyn Model>,
}

impl Problem {
    pub fn new(spec: Spec, sample: Sample, job: &Job) -> Result<Self> {
        Ok(Self { model: spec.build(&sample, job)?, spec, sample })
    }

    pub fn question<'a>(&'a self, excluded: &'a [usize]) -> Question<'a> {
        Question { model: self.model.as_ref(), sample: &self.sample, excluded }
    }

    /// The model with whole rows of targets shuffled against the descriptors. Shuffle number
    /// `shuffle` is the same for every problem of one seed and length.
    fn shuffled(&self, shuffle: u64, job: &Job) -> Result<Self> {
        let seed = self.sample.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(shuffle + 1);
        Self::new(
            self.spec.clone(),
            self.sample.shuffled(&mut Xoshiro256PlusPlus::seed_from_u64(seed)),
            job,
        )
    }
}

/// For each of `shuffles`, the greatest evidence that searching all `problems` finds, each with
/// its excluded columns. These are the null distribution of Westfall and Young's (1993) method.
pub fn shuffled_maxima(
    table: &Table,
    problems: &[(&Problem, &[usize])],
    settings: &Settings,
    shuffles: Range<u64>,
    job: &Job,
) -> Result<Vec<f64>> {
    let settings = Settings { top: 0, ..settings.clone() };
    let count = shuffles.end - shuffles.start;
    job.plan(count);
    job.map(count as usize, |index| {
        let task = job.task();
        let shuffled = task.map(problems.len(), |p| {
            problems[p].0.shuffled(shuffles.start + index as u64, &task)
        })?;
        let questions: Vec<Question> = shuffled
            .iter()
            .zip(problems)
            .map(|(own, &(_, excluded))| own.question(excluded))
            .collect();
        let outcomes = find(table, &questions, &settings, &task)?;
        job.advance(1);
        Ok(outcomes.iter().map(|outcome| outcome.evidence).fold(0.0, f64::max))
    })
}
