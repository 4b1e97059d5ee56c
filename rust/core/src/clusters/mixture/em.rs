//! Expectation-maximisation for Gaussians over a background.

use super::component::{Component, Sample};
use crate::clusters::kernels::{evaluate, share_out};
use crate::clusters::moments::Sums;
use crate::clusters::table::Lanes;
use crate::{Job, Result};

const TILES_PER_TASK: usize = 48;

/// The share that the components leave belongs to the background.
#[derive(Clone)]
pub struct Mixture {
    pub components: Vec<Component>,
}

/// What one pass over the rows tells of a mixture.
pub struct Pass {
    /// Each row's cost, the negative log density under its best component; zero for padding.
    pub costs: Vec<Lanes>,
    /// Each row's probability of being background.
    pub unexplained: Vec<Lanes>,
    /// The sum of the costs and the prices: the integrated classification likelihood (Biernacki,
    /// Celeux and Govaert, 2000). Unlike plain BIC it gains nothing from cutting an evenly filled
    /// flat into pieces.
    pub total: f64,
    /// The mixture after one step.
    pub next: Mixture,
}

impl Mixture {
    pub fn noise() -> Self {
        Self { components: Vec::new() }
    }

    pub fn background_share(&self) -> f64 {
        (1.0 - self.components.iter().map(Component::share).sum::<f64>()).max(1e-4)
    }

    /// The constant part of each cost, the background's first.
    pub fn offsets(&self, width: usize) -> Vec<f64> {
        // A box fits an evenly filled column better than a Gaussian does, by ln(πe/6)/2. Over many
        // columns that would outweigh a real equation among a few, so the box hands it back.
        let handicap = 0.1765 * width.saturating_sub(5) as f64;
        let own = self.components.iter().map(|component| component.peak - component.share().ln());
        std::iter::once(handicap - self.background_share().ln()).chain(own).collect()
    }

    /// One step. `background` holds each row's cost under it; `None` is the uniform noise.
    pub fn pass(&self, job: &Job, sample: &Sample, background: Option<&[Lanes]>) -> Result<Pass> {
        let tiles = &sample.tiles;
        let offsets = self.offsets(if background.is_some() { 0 } else { tiles.width });
        let parts = job.map(tiles.count().div_ceil(TILES_PER_TASK), |task| {
            let mut sums: Vec<_> =
                self.components.iter().map(|c| Sums::around(&c.form.origin)).collect();
            let mut shares = vec![Lanes::default(); offsets.len()];
            let mut rows = Vec::with_capacity(TILES_PER_TASK);
            for tile in (task * TILES_PER_TASK..tiles.count()).take(TILES_PER_TASK) {
                job.check()?;
                shares[0] = background.map_or_else(Lanes::default, |costs| costs[tile]);
                for (component, cost) in self.components.iter().zip(&mut shares[1..]) {
                    evaluate(&component.form, tiles.tile(tile), 0.0, cost);
                }
                rows.push((share_out(&mut shares, &offsets, tiles.filled(tile)), shares[0]));
                for (sums, weights) in sums.iter_mut().zip(&shares[1..]) {
                    sums.add_weighted(tiles.tile(tile), weights);
                }
            }
            Ok((rows, sums.iter().map(Sums::finish).collect::<Vec<_>>()))
        })?;

        let components = job.task().map(self.components.len(), |k| {
            let mut moments =
                parts[1..].iter().fold(parts[0].1[k].clone(), |all, part| all.merged(&part.1[k]));
            let rows = moments.weight;
            moments.weight /= tiles.rows as f64;
            let component = (rows >= sample.min_size()).then(|| Component::new(moments, sample));
            Ok(component.flatten().filter(|component| rows >= component.min_size()))
        })?;
        let (costs, unexplained): (Vec<_>, _) =
            parts.iter().flat_map(|part| &part.0).copied().unzip();
        let prices: f64 = self.components.iter().map(|c| c.price(sample)).sum();
        let total = sum(&costs) + prices;
        Ok(Pass {
            costs,
            unexplained,
            total,
            next: Self { components: components.into_iter().flatten().collect() },
        })
    }

    /// Up to `steps` steps, or until they stop paying. Returns the last mixture and its pass.
    pub fn settle(
        mut self,
        job: &Job,
        sample: &Sample,
        background: Option<&[Lanes]>,
        steps: usize,
    ) -> Result<(Self, Pass)> {
        let mut pass = self.pass(job, sample, background)?;
        let tolerance = 0.05 + 5e-5 * sample.tiles.rows as f64;
        for _ in 0..steps {
            let before = pass.total;
            self = pass.next;
            pass = self.pass(job, sample, background)?;
            if (before - pass.total).abs() < tolerance
                && pass.next.components.len() == self.components.len()
            {
                break;
            }
        }
        Ok((self, pass))
    }
}

pub fn sum(tiles: &[Lanes]) -> f64 {
    let mut total = Lanes::default();
    for tile in tiles {
        total.0.iter_mut().zip(&tile.0).for_each(|(total, value)| *total += value);
    }
    total.0.iter().sum()
}
