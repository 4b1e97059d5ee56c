//! Split points fixed on the whole table, and an order in which each conjunction comes up once.

use std::ops::Range;
use std::sync::Arc;

use super::nominal::Levels;
use super::{Settings, ordered};
use crate::data::coded::{Kind, histogram};
use crate::data::{Condition, Cover, Description, Parent, Split, Table, Test};
use crate::{Job, Result};

/// The cuts of one column on the whole table.
pub struct Fixed {
    split: Split,
    /// The split's cells, padded as [`Parent::gather`] wants them, and their counts.
    cells: Vec<u16>,
    counts: Vec<u32>,
}

impl Fixed {
    pub fn all(table: &Table, settings: &Settings, job: &Job) -> Result<Vec<Self>> {
        let everything = Parent::new(Cover::all(table.rows));
        let sizes = settings.min_size..table.rows;
        job.map(table.columns.len(), |index| {
            let column = &table.columns[index];
            let mut split = match &column.coded.kind {
                Kind::Ordered { edges } => {
                    ordered::split(index, column, edges, &everything, settings.bins, &sizes)
                }
                Kind::Nominal { .. } => {
                    Levels::new(index, column, &everything).complete(settings.sets, &sizes)
                }
            };
            let cells = std::mem::replace(&mut split.cells, Arc::new(Vec::new().into()));
            let mut cells = Arc::try_unwrap(cells).map_or_else(|shared| shared.to_vec(), Vec::from);
            let counts = histogram(&cells, split.slot_of.len());
            cells.resize(cells.len().next_multiple_of(64), 0);
            Ok(Self { split, cells, counts })
        })
    }

    /// The cuts that may follow `description`, within its rows.
    pub fn within(
        &self,
        description: &Description,
        parent: &Parent,
        sizes: &Range<usize>,
    ) -> Option<Split> {
        let Split { column, slot_of, cuts, .. } = &self.split;
        let last = description.conditions().last();
        let mut cuts = cuts.iter().filter(|cut| follows(last, *column, &cut.test)).peekable();
        cuts.peek()?;
        let (cells, counts) = parent.gather(&self.cells, &self.counts);
        let slots = self.split.sizes.len() as u16;
        let mut split = Split::new(*column, Arc::new(cells), &counts, slot_of.clone(), slots);
        cuts.for_each(|cut| split.add(cut.slots, sizes, || cut.test.clone()));
        Some(split)
    }
}

/// Conditions come by column. A column comes twice only where no single cut gives the same rows:
/// in an interval, or in a list of excluded levels.
fn follows(last: Option<&Condition>, column: usize, test: &Test) -> bool {
    last.is_none_or(|last| match (&last.test, test) {
        _ if last.column != column => last.column < column,
        (Test::AtLeast(_), Test::AtMost(_)) => true,
        (Test::NotIn(earlier), Test::NotIn(later)) => earlier.last() < later.first(),
        _ => false,
    })
}
