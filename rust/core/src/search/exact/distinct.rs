//! The diverse list of a model without influence values: no finding is the echo of another.

use nalgebra::{DMatrix, DVector};

use super::candidate::{Candidate, Context, Queue};
use crate::data::Cover;
use crate::search::findings::{MOST_RUNNERS_UP, near_copies};
use crate::{Job, Result};

/// The share of an echo that the linear approximation may miss. A strength saturates, so that of a
/// part of a very strong subgroup is larger than its overlap predicts.
const SLACK: f64 = 0.3;
/// The candidates that are looked at, besides 50 for each place in the list. Each costs a pass.
const PATIENCE: usize = 2000;

/// Up to `top` findings out of `pool`, by their strength less the price of their conditions.
pub fn choose(context: &Context, pool: &[Candidate], job: &Job) -> Result<Vec<Candidate>> {
    let (top, traits) = (context.settings.top, context.model.traits());
    let worth = |c: &Candidate| c.score.strength.powi(2) - context.price(c.conditions);
    let rank = |c: &Candidate| (0, if traits.ranks_by_score { c.score.score } else { worth(c) });
    let (mut queue, mut weak) = (Queue::new(pool, rank), 0);
    let mut list: Vec<(Candidate, Cover)> = Vec::new();
    for _ in 0..PATIENCE + 50 * top {
        let more = list.len() < top && weak < MOST_RUNNERS_UP;
        let Some(candidate) = queue.pop().filter(|_| more).map(|index| &pool[index]) else { break };
        let cover = context.cover(candidate, job)?;
        if list.iter().any(|(_, other)| near_copies(&cover, other)) {
            continue;
        }
        // Chance alone gives a z of 1, so a smaller echo says nothing.
        let (echo, open) = echo(&cover, &list, traits.signed, candidate.score.strength);
        let left = (candidate.score.strength.abs() - (1.0 + SLACK) * echo).max(0.0);
        let stands = echo < 1.0 || left * left > open * context.price(candidate.conditions);
        if stands && context.admits(candidate, &cover, job) {
            weak += usize::from(worth(candidate) < 0.0);
            list.push((candidate.clone(), cover));
        }
    }
    Ok(list.into_iter().map(|(candidate, _)| candidate).collect())
}

/// The part of a subgroup's `strength` that those in `list` predict, and the share of its variance
/// that they leave open.
///
/// To first order a strength is a standardised sum over the subgroup's rows. So two strengths
/// correlate as their subgroups' indicators do, and regressing one on the others needs nothing but
/// the sizes of the overlaps.
fn echo(cover: &Cover, list: &[(Candidate, Cover)], signed: bool, strength: f64) -> (f64, f64) {
    let related = |a: &Cover, b: &Cover| {
        let [rows, shared, a, b] =
            [a.table_rows(), a.overlap(b), a.size(), b.size()].map(|n| n as f64);
        (rows * shared - a * b) / (a * (rows - a) * b * (rows - b)).sqrt()
    };
    // Only the closest few can matter, which keeps a long list cheap.
    let mut closest: Vec<_> = list
        .iter()
        .map(|(other, rows)| (related(cover, rows), other.score.strength, rows))
        .collect();
    closest.sort_by(|a, b| (b.0 * b.1).abs().total_cmp(&(a.0 * a.1).abs()));
    closest.truncate(6);
    let count = closest.len();
    let among = DMatrix::from_fn(count, count, |i, j| match i == j {
        true => 1.0 + 1e-6,
        false => related(closest[i].2, closest[j].2),
    });
    let links = DVector::from_fn(count, |i, _| closest[i].0);
    let Some(weights) = among.cholesky().map(|factor| factor.solve(&links)) else {
        return (f64::INFINITY, 0.0);
    };
    let parts = closest.iter().zip(&weights).map(|((_, strength, _), weight)| weight * strength);
    let echo = match signed {
        true => parts.sum::<f64>() * strength.signum(),
        false => parts.map(|part| part * part).sum::<f64>().sqrt(),
    };
    (echo, (1.0 - weights.dot(&links)).max(0.0))
}
