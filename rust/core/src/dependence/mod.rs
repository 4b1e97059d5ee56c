//! Finding rows that depend on each other, without being told of ids, dates or places.
//!
//! Rows are lined up by each descriptor, by their position, and over pairs of descriptors. A screen
//! of a few thousand rows asks where neighbours resemble each other beyond a smooth trend, or share
//! the values of other columns. The few orders that pass are measured on all rows and cut into
//! [`Clusters`]. A change in a relation alone makes no neighbours alike, and so is not mistaken for this.

mod blocks;
mod runs;
mod screen;
mod signal;

use std::borrow::Cow;

use blocks::Lineup;
use signal::Signal;

use crate::adjust::Projection;
use crate::data::{Clusters, Coded, Table};
use crate::rank::Levels;
use crate::{Job, Result};

/// A factor on the variance below this moves a z of 4 by less than 0.2, and is left alone.
const LEAST_EFFECT: f64 = 1.1;
/// How many times the effect of the known clusters a coarser set must have, to be a finding of its own.
const COARSER: f64 = 1.5;

/// What lines the rows up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Position,
    /// Rows with equal targets.
    Targets,
    Column(usize),
    Pair(usize, usize),
}

pub struct Dependence {
    pub order: Order,
    pub clusters: Clusters,
    /// Whether the clusters are stretches of the order, and not its sets of equal values.
    pub is_serial: bool,
    /// The factor on the variance of an estimate on whole clusters.
    pub effect: f64,
}

/// The ways in which the rows of `table` depend on each other, besides the `known` one.
///
/// It takes two of `targets`, or the only one, to show it. They may hold NaN.
pub fn find(
    table: &Table,
    targets: &[&[f64]],
    known: Option<&Clusters>,
    job: &Job,
) -> Result<Vec<Dependence>> {
    let signals: Vec<Signal> = targets.iter().map(|values| Signal::new(values)).collect();
    let mut found: Vec<Dependence> = Vec::new();
    let suspects = screen::suspects(table, &signals, job)?;
    let mut shown: Vec<&[usize]> = suspects.iter().map(|suspect| &suspect.signals[..]).collect();
    shown.sort_unstable();
    shown.dedup();
    let scored = job.map(shown.len(), |place| {
        Ok(Vec::from_iter(shown[place].iter().map(|&signal| signals[signal].scores())))
    })?;
    let measured = job.map(suspects.len(), |index| {
        let suspect = &suspects[index];
        let mut scores =
            Cow::from(&scored[shown.partition_point(|own| **own < suspect.signals[..])]);
        if let Order::Pair(a, b) = suspect.order {
            level(scores.to_mut(), [a, b].map(|column| table.columns[column].coded));
        }
        let lineup = Lineup::of(suspect, table, &signals, &job.task())?;
        let reach = lineup.reach(&scores, false, suspect.has_units);
        Ok((lineup, reach, scores))
    })?;
    for (suspect, (lineup, reach, scores)) in suspects.iter().zip(measured) {
        job.check()?;
        let adds_to = |other: &Clusters| {
            // In a table that is laid out cluster by cluster, those take in what neighbours share.
            let together = || other.of.windows(2).filter(|two| two[0] == two[1]).count();
            let is_crossed = suspect.order != Order::Position || 2 * together() < table.rows;
            let other = Lineup::of_clusters(other);
            let exceeds = |effect: f64| reach.effect > COARSER * effect.max(1.0);
            (found.iter().all(|found| exceeds(found.effect))
                && exceeds(other.reach(&scores, false, true).effect))
                || (is_crossed
                    && lineup.reach(&other.within(&scores), false, false).effect > COARSER)
        };
        let mut others = known.into_iter().chain(found.iter().map(|found| &found.clusters));
        if reach.effect >= LEAST_EFFECT && others.all(adds_to) {
            // Labels such as titles resemble their alphabetical neighbours a little, and are no series.
            let is_label = |column: usize| !table.columns[column].coded.levels().is_empty();
            let is_units =
                reach.is_from_ties && matches!(suspect.order, Order::Column(c) if is_label(c));
            let block = if is_units { 1 } else { reach.block };
            let (clusters, is_serial) = (lineup.clusters(block), block > 1);
            found.push(Dependence {
                order: suspect.order,
                clusters,
                is_serial,
                effect: reach.effect,
            });
        }
    }
    Ok(found)
}

/// Takes out of the `scores` a plane over two columns, which would pass for a very long reach.
fn level(scores: &mut [Vec<f64>], columns: [&Coded; 2]) {
    let rows = scores[0].len();
    let shares = vec![1.0 / rows as f64; rows];
    let mut plane = Projection::new(&shares, None);
    for coded in columns {
        let places = runs::quantiles(coded);
        plane.add(
            coded.codes[..rows].iter().map(|&code| places[usize::from(code)].into()).collect(),
        );
    }
    scores.iter_mut().for_each(|scores| plane.take_from(scores));
}

/// Stretches of a series that are long enough to be nearly independent. `time` holds no NaN.
pub fn stretches(time: &[f64], targets: &[&[f64]], job: &Job) -> Result<Dependence> {
    let lineup = Lineup::of_levels(Levels::of(time, job)?);
    let scores: Vec<Vec<f64>> = targets.iter().map(|values| Signal::new(values).scores()).collect();
    let mut reaches =
        job.map(scores.len(), |s| Ok((lineup.reach(&scores[s..=s], true, false).effect, s)))?;
    reaches.sort_by(|a, b| b.0.total_cmp(&a.0));
    let strongest: Vec<Vec<f64>> =
        reaches.iter().take(2).map(|&(_, s)| scores[s].clone()).collect();
    let reach = lineup.reach(&strongest, true, true);
    Ok(Dependence {
        order: Order::Position,
        clusters: lineup.clusters(reach.block),
        is_serial: true,
        effect: reach.effect,
    })
}
