//! A column as the caller holds it: perhaps strided, perhaps finer than one float can say.

use std::borrow::Cow;
use std::ops::Range;

use super::keys::refine;
use super::pearson::pivot;
use super::{Measure, check_lengths, keep_complete};
use crate::rank::Levels;
use crate::runtime::reserve;
use crate::{Job, Result};

/// Values with NaN for missing ones.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    data: &'a [f64],
    stride: usize,
    residuals: Option<&'a [f64]>,
}

impl<'a> Column<'a> {
    /// Each value is `values[i] + residuals[i]`, and values are ordered as those pairs are. That
    /// carries 64-bit integers, decimals and extended floats without loss.
    pub fn new(values: &'a [f64], residuals: Option<&'a [f64]>) -> Result<Self> {
        check_lengths(values.len(), residuals.unwrap_or(values).len())?;
        Ok(Self { data: values, stride: 1, residuals })
    }

    /// Column `index` of a table that is stored row by row.
    pub fn of_rows(table: &'a [f64], width: usize, index: usize) -> Self {
        Self { data: table.get(index..).unwrap_or_default(), stride: width, residuals: None }
    }

    pub fn rows(&self) -> usize {
        self.data.len().div_ceil(self.stride)
    }

    /// A run of the rows.
    pub(super) fn slice(&self, rows: Range<usize>) -> Self {
        let at = |row: usize| self.data.len().min(row * self.stride);
        let data = &self.data[at(rows.start)..at(rows.end)];
        Self { data, stride: self.stride, residuals: self.residuals.map(|all| &all[rows]) }
    }

    pub(super) fn is_plain(&self) -> bool {
        self.residuals.is_none()
    }

    pub(super) fn get(&self, row: usize) -> f64 {
        self.data[row * self.stride]
    }

    /// Writes the values from row `first` on, less `shift`.
    #[inline(always)]
    pub(super) fn copy_shifted(&self, first: usize, shift: f64, out: &mut [f64]) {
        let data = &self.data[first * self.stride..];
        if self.stride == 1 {
            out.iter_mut().zip(data).for_each(|(out, value)| *out = value - shift);
        } else {
            out.iter_mut().enumerate().for_each(|(i, out)| *out = data[i * self.stride] - shift);
        }
    }

    pub(super) fn values(&self) -> Cow<'a, [f64]> {
        match self.stride {
            1 => self.data.into(),
            stride => self.data.iter().step_by(stride).copied().collect(),
        }
    }
}

impl Measure {
    /// Two columns, at `rows` or whole, as plain floats on which this measure has the same value.
    pub fn floats<'a>(
        &self,
        columns: [Column<'a>; 2],
        rows: Option<&[u32]>,
        job: &Job,
    ) -> Result<[Cow<'a, [f64]>; 2]> {
        check_lengths(columns[0].rows(), columns[1].rows())?;
        let is_plain = columns.iter().all(Column::is_plain);
        let copied = rows.map_or(if is_plain { 0 } else { columns[0].rows() }, <[u32]>::len);
        reserve(copied as f64 * if is_plain { 16.0 } else { 128.0 })?;
        let pick = |column: Column<'a>| match rows {
            Some(rows) => rows.iter().map(|&row| column.get(row as usize)).collect(),
            None => column.values(),
        };
        let values = columns.map(pick);
        if is_plain {
            return Ok(values);
        }
        let narrow = |side: usize| -> Result<Cow<[f64]>> {
            let complete = |items: &[f64]| keep_complete(items, &values[0], &values[1]);
            let coarse = complete(&values[side]);
            let Some(data) = columns[side].residuals else { return Ok(coarse.into()) };
            let fine = complete(&pick(Column { data, stride: 1, residuals: None }));
            Ok(match self.method.is_ordinal() {
                true => same_order(&coarse, &fine, job)?,
                false => same_differences(coarse, &fine),
            }
            .into())
        };
        let (x, y) = job.join(|| narrow(0), || narrow(1));
        Ok([x?, y?])
    }
}

fn same_order(coarse: &[f64], fine: &[f64], job: &Job) -> Result<Vec<f64>> {
    let major = Levels::of(coarse, job)?;
    if !major.has_ties() {
        return Ok(coarse.to_vec());
    }
    let levels = refine(major, &Levels::of(fine, job)?, job)?;
    Ok(levels.dense.into_iter().map(f64::from).collect())
}

/// Measured from a value in the middle, the rounding is small beside the spread.
fn same_differences(mut coarse: Vec<f64>, fine: &[f64]) -> Vec<f64> {
    if !coarse.is_empty() && coarse.iter().all(|value| value.is_finite()) {
        let centre = pivot(coarse.len(), |row| coarse[row]);
        let offset = coarse.iter().position(|&value| value == centre).map_or(0.0, |row| fine[row]);
        coarse.iter_mut().zip(fine).for_each(|(a, b)| *a = (*a - centre) + (b - offset));
    }
    coarse
}
