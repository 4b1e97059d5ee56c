//! The coordinates that the mixture works in: the box of the noise is the unit cube.

use foldhash::HashSet;

use super::Components;
use super::em::Mixture;
use crate::clusters::{Quadratic, Table};
use crate::rank::quantile;
use crate::{Job, Result};

/// No component is thinner than this share of a column's extent.
const LEAST_BLUR: f64 = 1e-6;
/// Scaled values are held within this, so that their squares stay finite.
const FARTHEST: f64 = 1e12;

struct Column {
    index: usize,
    centre: f64,
    extent: f64,
    /// The distance between neighbouring values that the column can take, over its extent.
    step: f64,
}

impl Column {
    /// `None` for a constant column.
    fn measure(index: usize, mut values: Vec<f64>) -> Option<Self> {
        values.sort_unstable_by(f64::total_cmp);
        let count = values.len();
        let (centre, low, high) =
            (values[count / 2], values[count / 100], values[count - 1 - count / 100]);
        if low < high {
            // A few wild values must not stretch the box.
            let margin = (high - low) / 2.0;
            values.retain(|value| (low - margin..=high + margin).contains(value));
        }
        let mut gaps: Vec<f64> = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
        gaps.retain(|&gap| gap > 0.0);
        let gap = quantile(&mut gaps, 0.5);
        let extent = values[values.len() - 1] - values[0] + gap;
        // Where values seldom repeat, the gaps come from sampling and the true step is smaller.
        let repeats = 1.0 - gaps.len() as f64 / values.len() as f64;
        let step = gap * (2.0 * repeats).clamp(1.0 / 16.0, 1.0) / extent;
        extent.is_normal().then_some(Self { index, centre, extent, step })
    }
}

pub struct Units {
    /// The columns that vary.
    columns: Vec<Column>,
    width: usize,
    /// Whether equal rows are too unlikely to be chance.
    continuous: bool,
}

impl Units {
    pub fn measure(job: &Job, table: Table, rows: &[usize]) -> Result<Self> {
        let of = |rows: &[usize]| -> Result<Vec<Column>> {
            let column = |index| {
                Column::measure(index, rows.iter().map(|&row| table.get(row, index)).collect())
            };
            Ok(job.map(table.width, |index| Ok(column(index)))?.into_iter().flatten().collect())
        };
        let distinct = distinct_rows(table, rows.to_vec());
        let columns = of(&distinct)?;
        let log_cells: f64 = columns.iter().map(|column| -column.step.ln()).sum();
        let continuous = log_cells > (100.0 * distinct.len() as f64).ln();
        let columns = if continuous { columns } else { of(rows)? };
        Ok(Self { columns, width: table.width, continuous })
    }

    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// Copies of a row are no new evidence, and a few rows copied often would pass for a flat. On
    /// a coarse grid they are the only evidence there is, and stay.
    pub fn without_copies(&self, table: Table, rows: Vec<usize>) -> Vec<usize> {
        if self.continuous { distinct_rows(table, rows) } else { rows }
    }

    /// The variance that each value is taken to be blurred by. It is a little over the step²/12 of
    /// rounding, so that one level of a discrete column never pays as a cluster by itself.
    pub fn blur(&self) -> Vec<f64> {
        self.columns.iter().map(|c| (c.step * c.step / 8.0).max(LEAST_BLUR * LEAST_BLUR)).collect()
    }

    /// The scaled values of `rows`, one row after another.
    pub fn scale(&self, table: Table, rows: &[usize]) -> Vec<f64> {
        let scaled = |row: usize, c: &Column| (table.get(row, c.index) - c.centre) / c.extent;
        let all = rows.iter().flat_map(|&row| self.columns.iter().map(move |c| scaled(row, c)));
        all.map(|value| value.clamp(-FARTHEST, FARTHEST)).collect()
    }

    pub fn restore(&self, mixture: &Mixture) -> Components {
        let mut forms = vec![Quadratic::projections(vec![0.0; self.width], Vec::new())];
        for component in &mixture.components {
            let scaled = &component.form;
            let (mut origin, mut axes) =
                (vec![0.0; self.width], vec![0.0; self.width * self.columns.len()]);
            for (at, column) in self.columns.iter().enumerate() {
                origin[column.index] = column.centre + scaled.origin[at] * column.extent;
                for (axis, old) in axes
                    .chunks_exact_mut(self.width)
                    .zip(scaled.axes.chunks_exact(self.columns.len()))
                {
                    axis[column.index] = old[at] / column.extent;
                }
            }
            forms.push(Quadratic::projections(origin, axes));
        }
        Components { forms, offsets: mixture.offsets(self.columns.len()) }
    }
}

fn distinct_rows(table: Table, mut rows: Vec<usize>) -> Vec<usize> {
    use std::hash::{BuildHasher, Hasher};
    let (hasher, mut seen) = (foldhash::quality::FixedState::default(), HashSet::default());
    seen.reserve(rows.len());
    // Two rows in 2^64 share a hash, and then a sample is merely one row short.
    rows.retain(|&row| {
        let mut hash = hasher.build_hasher();
        (0..table.width).for_each(|column| hash.write_u64(table.get(row, column).to_bits()));
        seen.insert(hash.finish())
    });
    rows
}
