//! The size of a search, told before it starts.

use super::nominal::{ALL_SETS_UP_TO, MOST_SINGLES};
use super::{Settings, Strategy};
use crate::data::coded::{Kind, sole_value};
use crate::data::{Descriptor, Table};
use crate::models::Traits;

/// Estimates that depend on the job alone, never on a clock or on the machine.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// An upper bound on the conditions that one step chooses from, sets of levels aside.
    pub choices: f64,
    /// About how many candidates get a score.
    pub candidates: f64,
    /// About how long that takes on one core, in nanoseconds.
    pub nanos: f64,
}

impl Workload {
    pub fn of(table: &Table, excluded: &[usize], traits: &Traits, settings: &Settings) -> Self {
        let columns =
            table.columns.iter().enumerate().filter(|(index, _)| !excluded.contains(index));
        let (choices, tried) = columns
            .map(|(_, column)| cuts(column, settings))
            .fold((0.0, 0.0), |sum, (all, tried)| (sum.0 + all as f64, sum.1 + tried as f64));
        let (mut candidates, mut nanos, mut parents) = (0.0, 0.0, 1.0);
        let mut parent_rows = table.rows as f64;
        for level in 0..settings.depth {
            let scored = match settings.strategy {
                Strategy::Beam => f64::min(parents, settings.beam_width as f64) * tried,
                Strategy::Exhaustive => {
                    parents * (tried - level as f64).max(0.0) / (level + 1) as f64
                }
            };
            let rows =
                traits.nanos_per_table_row * table.rows as f64 + traits.nanos_per_row * parent_rows;
            nanos += scored * (traits.nanos_per_candidate + rows);
            candidates += scored;
            parents = scored;
            parent_rows *= 0.6;
        }
        Self { choices, candidates, nanos }
    }
}

/// The most cuts of a column in one parent, and how many of them a search tries.
fn cuts(column: &Descriptor, settings: &Settings) -> (usize, usize) {
    let coded = column.coded;
    let nulls = 2 * usize::from(coded.has_nulls());
    match &coded.kind {
        Kind::Ordered { edges } => {
            let values = |(bucket, &count): (usize, &u32)| match sole_value(edges, bucket) {
                Some(_) => count.min(1) as usize,
                None => count as usize,
            };
            let distinct: usize = coded.counts[..=edges.len()].iter().enumerate().map(values).sum();
            let cuts = 2 * distinct.min(settings.bins).saturating_sub(1) + nulls;
            (cuts, cuts)
        }
        Kind::Nominal { levels } => {
            let singles = |levels: usize| if levels > 2 { 2 * levels } else { levels } + nulls;
            let tried = match settings.strategy {
                Strategy::Beam => singles(levels.len().min(MOST_SINGLES)),
                Strategy::Exhaustive if settings.sets && levels.len() <= ALL_SETS_UP_TO => {
                    (1 << levels.len()) - 2.min(1 << levels.len()) + nulls
                }
                Strategy::Exhaustive => singles(levels.len()),
            };
            (singles(levels.len()), tried)
        }
    }
}
