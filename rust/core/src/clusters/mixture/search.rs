//! Choosing the components: insert what pays, and merge or delete what does not.
//!
//! Insertion follows Verbeek, Vlassis and Kröse, "Efficient Greedy Learning of Gaussian Mixture
//! Models" (2003): a candidate grows against the fixed mixture. Candidates start from a row and its
//! nearest neighbours, which on a flat already point along it.

use nalgebra::DVector;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::component::{Component, Sample};
use super::em::{Mixture, Pass, sum};
use crate::clusters::moments::Moments;
use crate::clusters::table::LANES;
use crate::clusters::{Quadratic, Rng, forks};
use crate::{Job, Result};

const CANDIDATES: usize = 24;
const MAX_ROUNDS: usize = 20;
/// The search ends after this many rounds in a row without a gain.
const PATIENCE: usize = 2;
/// Insertions that may fail in one round.
const MAX_FAILURES: usize = 3;
const GROWTH_STEPS: usize = 25;
const TRIAL_STEPS: usize = 12;
const REMOVAL_STEPS: usize = 4;
const FINAL_STEPS: usize = 50;

struct Search<'a> {
    job: &'a Job,
    sample: &'a Sample,
    mixture: Mixture,
    pass: Pass,
}

/// The best mixture found from nothing, with at most `most` components.
pub fn grow(job: &Job, sample: &Sample, most: usize, rng: &mut Rng) -> Result<Mixture> {
    let mut search = Search::new(job, sample, Mixture::noise())?;
    let mut idle = 0;
    job.plan((PATIENCE * CANDIDATES) as u64);
    for _ in 0..MAX_ROUNDS {
        if search.insert(most, rng)? {
            search.simplify()?;
            job.plan(((idle + 1) * CANDIDATES) as u64);
            idle = 0;
        } else {
            idle += 1;
        }
        if idle == PATIENCE {
            break;
        }
    }
    refine(job, sample, search.mixture)
}

/// `mixture` fitted to `sample`, without the components that do not pay there.
pub fn refine(job: &Job, sample: &Sample, mixture: Mixture) -> Result<Mixture> {
    let mut search = Search::new(job, sample, mixture)?;
    search.simplify()?;
    Ok(search.mixture)
}

/// `mixture` with those components of `extra`, a mixture of its noise, that pay.
pub fn extend(
    job: &Job,
    sample: &Sample,
    mixture: Mixture,
    extra: Mixture,
    most: usize,
) -> Result<Mixture> {
    let noise = mixture.background_share();
    let mut search = Search::new(job, sample, mixture)?;
    for mut component in extra.components {
        component.moments.weight *= noise;
        let mut trial = search.mixture.clone();
        trial.components.push(component);
        if trial.components.len() <= most {
            search.adopt_if_better(trial, TRIAL_STEPS)?;
        }
    }
    Ok(search.mixture)
}

impl<'a> Search<'a> {
    fn new(job: &'a Job, sample: &'a Sample, mixture: Mixture) -> Result<Self> {
        let (mixture, pass) = mixture.settle(job, sample, None, FINAL_STEPS)?;
        Ok(Self { job, sample, mixture, pass })
    }

    fn adopt_if_better(&mut self, trial: Mixture, steps: usize) -> Result<bool> {
        let (mixture, pass) = trial.settle(self.job, self.sample, None, steps)?;
        let better = pass.total < self.pass.total - 1.0;
        if better {
            (self.mixture, self.pass) = (mixture, pass);
        }
        Ok(better)
    }

    /// One round of candidates. True if any was taken. A candidate's number chooses its kind of start,
    /// so that a round has every kind in every size, and three that are thinner copies of a component.
    fn insert(&mut self, most: usize, rng: &mut Rng) -> Result<bool> {
        let rngs = forks(rng, CANDIDATES);
        let grown = self.job.map(CANDIDATES, |index| {
            let rng = &mut rngs[index].clone();
            let start = match self.mixture.components.choose(&mut rng.clone()) {
                Some(host) if index % 8 == 7 => self.thinner(host),
                _ => self.start(index, rng),
            };
            let grown =
                start.map_or(Ok(None), |start| self.develop(&self.job.task(), start, GROWTH_STEPS));
            self.job.advance(1);
            grown
        })?;
        let mut grown: Vec<_> = grown.into_iter().flatten().collect();
        grown.sort_by(|a, b| b.1.total_cmp(&a.1));

        let (mut taken, mut failures) = (false, 0);
        for (candidate, _) in grown {
            if failures == MAX_FAILURES || self.mixture.components.len() >= most {
                break;
            }
            // Most candidates repeat one just taken. The others may gain more once the rest of
            // the mixture makes room, so they need not yet pay their whole price.
            let Some((candidate, gain)) = self.develop(self.job, candidate, 1)? else { continue };
            if gain < -0.5 * candidate.price(self.sample) {
                continue;
            }
            let mut trial = self.mixture.clone();
            trial.components.iter_mut().for_each(|c| c.moments.weight *= 1.0 - candidate.share());
            trial.components.push(candidate);
            if self.adopt_if_better(trial, TRIAL_STEPS)? {
                taken = true;
            } else {
                failures += 1;
            }
        }
        Ok(taken)
    }

    /// The neighbourhood of a random row, for every other candidate a row of the noise.
    fn start(&self, index: usize, rng: &mut Rng) -> Option<Component> {
        let tiles = &self.sample.tiles;
        let is_noise = |row: usize| self.pass.unexplained[row / LANES].0[row % LANES] > 0.5;
        let mut rows: Vec<usize> =
            (0..tiles.rows).filter(|&row| index % 2 == 1 || is_noise(row)).collect();
        let least = self.sample.min_size() as usize;
        if rows.len() < least {
            rows = (0..tiles.rows).collect();
        }
        // Enough rows for a low rank, or for a full covariance.
        let enough = if index % 12 < 6 { least } else { 2 * (tiles.width + 2) };
        let size = match index {
            0 => rows.len(),
            _ => (enough << (index / 2 % 3)).min(rows.len() / 3).max(least).min(rows.len()),
        };
        let centre = tiles.row(rows[rng.random_range(0..rows.len())]);
        let squares = Quadratic::ball(centre).over(tiles);
        rows.select_nth_unstable_by(size - 1, |&a, &b| squares[a].total_cmp(&squares[b]));
        let mut moments = Moments::of(&tiles.select(&rows[..size]));
        // Wider than its rows, so that it does not shut out the next ones.
        moments.covariance *= if index == 0 { 1.0 } else { 3.0 };
        moments.weight = (4.0 * moments.weight / tiles.rows as f64).min(0.5);
        Component::new(moments, self.sample)
    }

    /// A tenth as thick as `host`, across the axes below its widest gap. A neighbourhood cannot
    /// start a thin flat inside a thick one, since it holds rows of both.
    fn thinner(&self, host: &Component) -> Option<Component> {
        let mut moments = host.moments.clone();
        let (axes, width) = (moments.axes(), moments.mean.len());
        let gap = |&place: &usize| axes.variances[place - 1] / axes.variances[place].max(1e-12);
        let dim = (1..width).max_by(|a, b| gap(a).total_cmp(&gap(b)))?;
        for (axis, variance) in axes.vectors.chunks_exact(width).zip(&axes.variances).skip(dim) {
            let axis = DVector::from_column_slice(axis);
            moments.covariance.ger(-0.99 * variance, &axis, &axis, 1.0);
        }
        moments.weight /= 4.0;
        Component::new(moments, self.sample)
    }

    /// `candidate` grown against the present mixture, and its gain less its price.
    fn develop(
        &self,
        job: &Job,
        candidate: Component,
        steps: usize,
    ) -> Result<Option<(Component, f64)>> {
        let alone = Mixture { components: vec![candidate] };
        let (mut alone, pass) = alone.settle(job, self.sample, Some(&self.pass.costs), steps)?;
        Ok(alone.components.pop().map(|grown| (grown, sum(&self.pass.costs) - pass.total)))
    }

    /// Merges and deletes components for as long as that pays.
    fn simplify(&mut self) -> Result<()> {
        let mut k = self.mixture.components.len();
        while k > 0 {
            k -= 1;
            let mut rest = self.mixture.clone();
            let removed = rest.components.remove(k);
            let merged = self.merged(&rest, &removed)?;
            if !merged.map_or(Ok(false), |merged| self.adopt_if_better(merged, REMOVAL_STEPS))? {
                self.adopt_if_better(rest, REMOVAL_STEPS)?;
            }
            k = k.min(self.mixture.components.len());
        }
        Ok(())
    }

    /// `rest` with `removed` merged into the component that suits it best, unless that is hopeless.
    fn merged(&self, rest: &Mixture, removed: &Component) -> Result<Option<Mixture>> {
        let cost = |c: &Component| c.share() * (c.peak - c.share().ln());
        let unions = self.job.task().map(rest.components.len(), |k| {
            let other = &rest.components[k];
            let union = Component::new(other.moments.merged(&removed.moments), self.sample);
            Ok(union.map(|union| (cost(&union) - cost(other) - cost(removed), k, union)))
        })?;
        let best = unions.into_iter().flatten().min_by(|a, b| a.0.total_cmp(&b.0));
        let price = removed.price(self.sample) / self.sample.tiles.rows as f64;
        // A few steps of fitting win back part of the loss, so the bound is a loose one.
        Ok(best.filter(|(loss, _, union)| *loss < price + 0.2 * union.share()).map(
            |(_, k, union)| {
                let mut merged = rest.clone();
                merged.components[k] = union;
                merged
            },
        ))
    }
}
